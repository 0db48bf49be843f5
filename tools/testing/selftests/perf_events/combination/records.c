// SPDX-License-Identifier: GPL-2.0
/* PERF_SAMPLE_READ and PERF_RECORD_READ. */
#include "totals.h"

static void identify_records(struct scene *scene, __u64 sample_type)
{
	for_each_member(group, i, scene) {
		struct perf_event_attr *attr = &scene->member[group][i].attr;

		attr->sample_id_all = 1;
		attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | sample_type;
	}
}

static struct sighting find_member(struct __test_metadata *_metadata, const struct scene *scene,
				   __u64 id)
{
	for_each_member(group, i, scene) {
		const struct event *event = &scene->member[group][i];

		if (event->id == id)
			return (struct sighting){ group, i, event->attr.read_format };
	}
	ASSERT_THAT(false, "a record has the id %llu, which no member has", id);
	return (struct sighting){};
}

FIXTURE(sample)
{
	struct scene scene;
};

FIXTURE_VARIANT(sample)
{
	struct scene_config config;
};

EACH_TARGET(sample);
EACH_MAPPABLE_FAMILY(sample);
EACH_GROUPING(sample, self_on_cpu_clones, ON_SELF, true, WITH_CLONES);

FIXTURE_SETUP(sample)
{
	scene_init(_metadata, &self->scene, &variant->config);
	if (variant->config.inheritance)
		REQUIRE(lacks_inherited_sample_read());
	identify_records(&self->scene, PERF_SAMPLE_READ);
	scene_play(_metadata, &self->scene);
}

FIXTURE_TEARDOWN(sample)
{
}

/* The members differ in read_format, so a sample's identifier has to say how to decode it. */
static bool take_sample(struct __test_metadata *_metadata, struct scene *scene,
			struct sighting *seen)
{
	struct ring *ring = &scene->ring;
	struct record record;

	while (ring->page->data_tail != ring_head(ring)) {
		__u64 tail = ring->page->data_tail;
		const struct perf_event_header *header = (void *)ring->data + tail % ring->size;
		const __u64 *id = (void *)ring->data + (tail + sizeof(*header)) % ring->size;

		if (header->type != PERF_RECORD_SAMPLE) {
			NEXT_RECORD(ring, PERF_RECORD_LOST);
			continue;
		}
		*seen = find_member(_metadata, scene, *id);
		ring->attr.read_format = seen->format;
		record = NEXT_RECORD(ring, PERF_RECORD_SAMPLE);
		seen->counts = record.sample.read;
		return true;
	}
	return false;
}

static void expect_samples(struct __test_metadata *_metadata, struct scene *scene, int who,
			   int source)
{
	const struct grouping *grouping = &scene->config.grouping;
	bool sampled = is_watched(scene, who) && (source == FIRST_SOURCE || grouping->size > 1);
	struct totals least, most, all;
	struct sighting seen;
	int samples = 0;

	scene_note(scene, who, source, 1);
	least = LEAST(scene, ONLY(who));
	ASSERT_OK(actor_cause(&scene->actors[who], source, 1));
	most = MOST(scene, ONLY(who));

	/* Only the counts are promised to be the thread's own. */
	all = MOST(scene, EVERYBODY);
	memcpy(most.lost, all.lost, sizeof(most.lost));
	if (who != SUBJECT && watches_tasks(scene))
		memset(least.lost, 0, sizeof(least.lost));
	if (who == SUBJECT) {
		all = MOST(scene, ONLY(SUBJECT) | ONLY(EXITED));
		most.enabled = all.enabled;
		most.running = all.running;
	}

	for (; take_sample(_metadata, scene, &seen); samples++) {
		ASSERT_EQ(source, grouping->role[seen.member]);
		expect_fields(_metadata, scene, &seen, &least, &most);
		expect_losses(_metadata, scene, &seen, &least, &most);
	}
	ASSERT_EQ(sampled ? scene->groups : 0, samples);
}

/*
 * In every read_format, and whichever member of a group takes it, a sample with PERF_SAMPLE_READ
 * has the counts, times, ids and losses of that moment. With inherit, the counts are those of the
 * sampled thread alone.
 * Source: perf_event_open(2), PERF_SAMPLE_READ; commit "perf: Support PERF_SAMPLE_READ with
 * inherit".
 */
TEST_F(sample, every_field)
{
	struct scene *scene = &self->scene;

	scene_switch(_metadata, scene, true);
	for (int who = 0; who < ACTORS && scene->actors[who].alive; who++) {
		for (int source = 0; source < SOURCES; source++)
			expect_samples(_metadata, scene, who, source);
	}
}

FIXTURE(exit_record)
{
	struct scene scene;
};

FIXTURE_VARIANT(exit_record)
{
	struct scene_config config;
};

EACH_GROUPING(exit_record, task_on_cpu_family, ON_SLEEPING_TASK, true, WITH_FAMILY);

FIXTURE_SETUP(exit_record)
{
	scene_init(_metadata, &self->scene, &variant->config);
	identify_records(&self->scene, 0);
	for_each_member(group, i, &self->scene)
		self->scene.member[group][i].attr.inherit_stat = 1;
	scene_play(_metadata, &self->scene);
}

FIXTURE_TEARDOWN(exit_record)
{
}

/*
 * With inherit_stat, each event of a child that exits writes one PERF_RECORD_READ, in its
 * read_format, with the count and the times of that child alone.
 *
 * The child's groups are being taken apart then, so of PERF_FORMAT_GROUP only the layout is known.
 * Source: perf_event_open(2), inherit_stat and PERF_RECORD_READ.
 */
TEST_F(exit_record, every_field)
{
	struct scene *scene = &self->scene;
	struct totals least = LEAST(scene, ONLY(EXITED)), most = MOST(scene, ONLY(EXITED));
	struct record record;
	int got, records = 0;

	while ((got = ring_next(&scene->ring, &record)) > 0) {
		struct sighting seen;

		if (record.header.type != PERF_RECORD_READ)
			continue;
		records++;
		seen = find_member(_metadata, scene, record.sample.identifier);
		ASSERT_EQ(scene->descendants[EXITED].pid, *(const __u32 *)record.body.at);
		ASSERT_OK(decode_exit_record(&seen.counts, seen.format, &record));
		if (!(seen.format & PERF_FORMAT_GROUP))
			expect_fields(_metadata, scene, &seen, &least, &most);
	}
	ASSERT_OK(got);
	NAMED_CHECK(read_record, EXPECT_EQ(scene->groups * scene->config.grouping.size, records));
}
