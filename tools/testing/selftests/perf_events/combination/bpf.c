// SPDX-License-Identifier: GPL-2.0
/* bpf_perf_event_read_value(), which takes no inherited event and ignores read_format. */
#include "bpf_counter/reader.h"
#include "lib/harness/bracket.h"
#include "totals.h"

FIXTURE(bpf)
{
	struct reader reader;
	struct scene scene;
};

FIXTURE_VARIANT(bpf)
{
	struct scene_config config;
};

EACH_TARGET(bpf);

FIXTURE_SETUP(bpf)
{
	scene_init(_metadata, &self->scene, &variant->config);
	/* First, so that a subject that is forked has the program too. */
	reader_load(_metadata, &self->reader);
	self->scene.groups = 1;
	scene_play(_metadata, &self->scene);
}

FIXTURE_TEARDOWN(bpf)
{
}

static int read_slot(void *arg)
{
	struct reader *reader = arg;

	reader->state->flags = SLOT;
	return progs_run(&reader->progs, "read_value", -1) ?: reader->state->result;
}

/* @worker runs the program, or with NULL the caller. */
static void expect_values(struct __test_metadata *_metadata, FIXTURE_DATA(bpf) * self,
			  struct worker *worker)
{
	const struct bpf_perf_event_value *value = &self->reader.state->value;
	struct scene *scene = &self->scene;

	for_each_member(group, i, scene) {
		struct sighting seen = { group, i, FORMAT_TIMES };
		struct totals least, most;

		ASSERT_OK(event_map_set(self->reader.events, SLOT, scene->member[group][i].fd));
		least = LEAST(scene, EVERYBODY);
		ASSERT_OK(worker ? worker_call(worker, read_slot, &self->reader) :
				   read_slot(&self->reader));
		most = MOST(scene, EVERYBODY);
		seen.counts = (struct counts){ 1, value->enabled, value->running };
		seen.counts.value[0] = value->counter;
		expect_fields(_metadata, scene, &seen, &least, &most);
	}
}

/*
 * bpf_perf_event_read_value() gives the current count and times of each member of a group, enabled
 * or not. For a cgroup it does so whether or not the task that runs the program is in it.
 * Source: include/uapi/linux/bpf.h, bpf_perf_event_read_value; commit 09f5e7dc7ad7 ("perf: Fix
 * perf_event_read_local() time").
 */
TEST_F(bpf, every_field)
{
	struct scene *scene = &self->scene;

	expect_values(_metadata, self, scene->actors[SUBJECT].worker);
	scene_switch(_metadata, scene, true);
	scene_work(_metadata, scene);
	if (variant->config.place == ON_CGROUP)
		expect_values(_metadata, self, NULL);
	expect_values(_metadata, self, scene->actors[SUBJECT].worker);
}

FIXTURE(bpf_clock)
{
	struct stopwatch watch;
	struct reader reader;
	struct event event;
};

FIXTURE_VARIANT(bpf_clock)
{
	enum perf_sw_ids id;
	bool whole_cpu;
	bool is_sibling;
};

FIXTURE_VARIANT_ADD(bpf_clock, task) { PERF_COUNT_SW_TASK_CLOCK };
FIXTURE_VARIANT_ADD(bpf_clock, cpu) { PERF_COUNT_SW_CPU_CLOCK, true };
FIXTURE_VARIANT_ADD(bpf_clock, sibling) { PERF_COUNT_SW_CPU_CLOCK, .is_sibling = true };

FIXTURE_SETUP(bpf_clock)
{
	struct target target = variant->whole_cpu ? TARGET_CPU(test_cpu(0)) : TARGET_SELF;
	struct event leader;

	reader_load(_metadata, &self->reader);
	ASSERT_OK(stopwatch_open(&self->watch));
	event_init_software(&self->event, variant->id);
	self->event.attr.disabled = 1;
	leader = self->event;
	leader.attr.disabled = 0;
	if (variant->is_sibling)
		ASSERT_OPEN(&leader, target, NULL);
	ASSERT_OPEN(&self->event, target, variant->is_sibling ? &leader : NULL);
	ASSERT_OK(event_map_set(self->reader.events, SLOT, self->event.fd));
}

FIXTURE_TEARDOWN(bpf_clock)
{
}

/*
 * bpf_perf_event_read_value() gives the count and the times of a clock event in nanoseconds, up to
 * the moment of the call.
 * Source: include/uapi/linux/bpf.h, bpf_perf_event_read_value.
 */
TEST_F(bpf_clock, keeps_pace)
{
	const struct bpf_perf_event_value *value = &self->reader.state->value;

	UNTIL_NARROW {
		struct counts before = READ_COUNTS(&self->event);
		struct edge start = EDGE_ON(&self->watch, ASSERT_OK(event_enable(&self->event)));
		struct bracket passed;
		struct edge read;

		spin_span();
		read = EDGE_ON(&self->watch, ASSERT_OK(read_slot(&self->reader)));
		passed = run_between(start, read);
		ASSERT_OK(event_disable(&self->event));
		EXPECT_WITHIN(passed, value->counter - before.value[0]);
		EXPECT_WITHIN(passed, value->enabled - before.enabled);
		EXPECT_WITHIN(passed, value->running - before.running);
	}
}
