// SPDX-License-Identifier: GPL-2.0
/* struct perf_event_mmap_page, which does not depend on read_format. */
#include "lib/event/user_time.h"
#include "totals.h"

FIXTURE(user_page)
{
	struct scene scene;
};

FIXTURE_VARIANT(user_page)
{
	struct scene_config config;
};

EACH_TARGET(user_page);
EACH_MAPPABLE_FAMILY(user_page);

FIXTURE_SETUP(user_page)
{
	scene_init(_metadata, &self->scene, &variant->config);
	/* One to map while it is disabled, and one while it is enabled. */
	self->scene.groups = 2;
	self->scene.wants_ring = false;
	scene_play(_metadata, &self->scene);
}

FIXTURE_TEARDOWN(user_page)
{
}

static void expect_pages(struct __test_metadata *_metadata, struct scene *scene, int group,
			 bool clock_runs)
{
	for (int i = 0; i < scene->config.grouping.size; i++) {
		struct totals least = LEAST(scene, ONLY(SUBJECT) | ONLY(EXITED)), most;
		struct sighting seen = { group, i, FORMAT_TIMES };
		struct perf_event_mmap_page page;
		struct ring ring;

		ASSERT_OK(ring_map(&ring, &scene->member[group][i], 0));
		user_page_snapshot(&page, ring.page);
		most = MOST(scene, EVERYBODY);
		/* Mapping does not read the PMU. */
		if (clock_runs)
			least.clock = 0;

		seen.counts = (struct counts){ 1, page.time_enabled, page.time_running };
		seen.counts.value[0] = page.offset;
		ASSERT_EQ(0, page.index);
		expect_fields(_metadata, scene, &seen, &least, &most);
	}
}

/*
 * The user page of a newly mapped event has its count and its times so far. They include those of
 * children that have exited, and may leave out those of the living.
 * Source: include/uapi/linux/perf_event.h, struct perf_event_mmap_page; details from
 * perf_event_update_userpage() in kernel/events/core.c.
 */
TEST_F(user_page, every_field)
{
	struct scene *scene = &self->scene;

	expect_pages(_metadata, scene, 0, false);
	scene_switch(_metadata, scene, true);
	scene_work(_metadata, scene);
	expect_pages(_metadata, scene, 1, !scene->actors[SUBJECT].worker);
}
