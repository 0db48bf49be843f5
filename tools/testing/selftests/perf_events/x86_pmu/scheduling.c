// SPDX-License-Identifier: GPL-2.0
/* Which event gets which counter, and what becomes of the others' counts meanwhile. */
#include "counters.h"

/* Skips if other users of the PMU leave no room for one more event beside those. */
static void require_room(struct __test_metadata *_metadata, const struct core *core)
{
	struct event plain[SITTING_EVENTS + 1];

	for (int i = 0; i < ARRAY_SIZE(plain); i++) {
		init_on_core(&plain[i], core, PERF_COUNT_HW_INSTRUCTIONS);
		ASSERT_OPEN(&plain[i], TARGET_SELF, NULL);
		ASSERT_OK(event_enable(&plain[i]));
		pinned_count(_metadata, &plain[i]);
	}
	for (int i = 0; i < ARRAY_SIZE(plain); i++)
		event_close(&plain[i]);
}

/*
 * An event that only one counter can hold gets it, if the event that is there can move to
 * another. No count is lost or gained in the move.
 *
 * From Ice Lake on, instructions:ppp needs fixed counter 0. Before, any general counter will do.
 * Source: perf_event_open(2), pinned; details from x86_schedule_events() in
 * arch/x86/events/core.c.
 */
TEST_F(constraint, moves_other_events)
{
	struct event sitting[SITTING_EVENTS], choosy;

	on_each_core(core, &self->cores) {
		__u64 least = LOOP;

		require_pebs(_metadata, core);
		require_room(_metadata, core);
		init_on_core(&choosy, core, PERF_COUNT_HW_INSTRUCTIONS);
		choosy.attr.precise_ip = 3;
		event_sample(&choosy, 100 * least, PERF_SAMPLE_IP);
		ASSERT_OPEN(&choosy, TARGET_SELF, NULL);
		/* If it gets no counter even now, other users of the PMU are to blame. */
		ASSERT_OK(event_enable(&choosy));
		pinned_count(_metadata, &choosy);
		ASSERT_OK(event_disable(&choosy));

		for (int i = 0; i < SITTING_EVENTS; i++) {
			init_on_core(&sitting[i], core, PERF_COUNT_HW_INSTRUCTIONS);
			ASSERT_OPEN(&sitting[i], TARGET_SELF, NULL);
			ASSERT_OK(event_enable(&sitting[i]));
			known_cause_rounds(LOOP_ROUNDS);
		}
		ASSERT_OK(event_enable(&choosy));
		known_cause_rounds(LOOP_ROUNDS);

		/* From the last to be enabled to the first, each has seen one loop more. */
		ASSERT_OK(event_disable(&choosy));
		EXPECT_BETWEEN(least, READ_VALUE(&choosy), 2 * least - 1);
		for (int i = SITTING_EVENTS - 1; i >= 0; i--) {
			__u64 loops = SITTING_EVENTS - i + 1;

			EXPECT_BETWEEN(loops * least, READ_VALUE(&sitting[i]),
				       (loops + 1) * least - 1);
			event_close(&sitting[i]);
		}
		event_close(&choosy);
	}
}

/*
 * An event that makes its group too large for the PMU is refused with EINVAL, and the group
 * stays as it was.
 * Source: perf_event_open(2), EINVAL.
 */
TEST_F(constraint, oversized_group_is_refused)
{
	struct group group;

	on_each_core(core, &self->cores) {
		struct event *leader = group.member;
		int err = 0;

		for (group.size = 0; !err && group.size < MAX_GROUP; group.size += !err) {
			struct event *member = &group.member[group.size];

			init_on_core(member, core, PERF_COUNT_HW_INSTRUCTIONS);
			member->attr.pinned = 0;
			member->attr.disabled = !group.size;
			member->attr.read_format |= PERF_FORMAT_GROUP;
			err = event_open(member, TARGET_SELF, group.size ? leader : NULL);
		}
		EXPECT_ERROR(EINVAL, err);
		ASSERT_LE(2, group.size);
		EXPECT_EQ(group.size, READ_COUNTS(leader).nr);
		group_close(&group);
	}
}

/*
 * A software event takes no counter, so it can lead or join a group that fills the PMU.
 * Source: perf_event_open(2), group_fd; details from collect_events() in arch/x86/events/core.c.
 */
TEST_F(constraint, software_members_take_no_counter)
{
	struct event leader, last;
	struct group hardware;

	on_each_core(core, &self->cores) {
		require_idle_pmu(_metadata, core);
		event_init_software(&leader, PERF_COUNT_SW_TASK_CLOCK);
		last = leader;
		leader.attr.disabled = 1;
		ASSERT_OPEN(&leader, TARGET_SELF, NULL);
		hardware.size = free_counters(_metadata, core);
		for (int i = 0; i < hardware.size; i++) {
			init_on_core(&hardware.member[i], core, PERF_COUNT_HW_INSTRUCTIONS);
			hardware.member[i].attr.pinned = 0;
			hardware.member[i].attr.disabled = 0;
			ASSERT_OPEN(&hardware.member[i], TARGET_SELF, &leader);
		}
		ASSERT_OPEN(&last, TARGET_SELF, &leader);
		ASSERT_OK(event_enable(&leader));
		known_cause_rounds(LOOP_ROUNDS);
		for (int i = 0; i < hardware.size; i++)
			EXPECT_EQ(1, READ_VALUE(&hardware.member[i]) / LOOP);
		event_close(&last);
		group_close(&hardware);
		event_close(&leader);
	}
}

#define SHUFFLED_STEPS	48

struct tenant {
	struct event event;
	/* Only a sampler has one. */
	struct ring ring;
	bool enabled;
	int loops;
};

/* Counters of instructions and of branches, so that a count on the wrong counter shows. */
static void open_tenant(struct __test_metadata *_metadata, const struct core *core,
			struct tenant *tenant, int number)
{
	*tenant = (struct tenant){};
	init_on_core(&tenant->event, core, number % 2 ? PERF_COUNT_HW_BRANCH_INSTRUCTIONS :
							PERF_COUNT_HW_INSTRUCTIONS);
	/* A sampler has a period to keep as well. */
	if (number % 3 == 2)
		event_sample(&tenant->event, 3 * LOOP / 2, 0);
	ASSERT_OPEN(&tenant->event, TARGET_SELF, NULL);
	if (tenant->event.attr.sample_period)
		ASSERT_OK(ring_map(&tenant->ring, &tenant->event, 1));
}

static void close_tenant(struct tenant *tenant)
{
	if (tenant->ring.page)
		ring_unmap(&tenant->ring);
	event_close(&tenant->event);
}

static __u64 loops_counted(struct __test_metadata *_metadata, struct tenant *tenant, int number)
{
	if (tenant->ring.page)
		require_no_throttling(_metadata, &tenant->ring);
	return pinned_count(_metadata, &tenant->event) / (number % 2 ? LOOP_ROUNDS : LOOP);
}

/*
 * Events come and go in any order, and groups fail to fit between them, without moving the count
 * of any that stays.
 * Source: perf_event_open(2), PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE and pinned.
 */
TEST_F(constraint, events_come_and_go)
{
	struct tenant tenants[MAX_GROUP];
	struct group too_large;
	unsigned int seed = 1;

	REQUIRE(lacks_hardware_event(PERF_COUNT_HW_BRANCH_INSTRUCTIONS));
	ASSERT_OK(keep_sample_rate());
	on_each_core(core, &self->cores) {
		int count = free_counters(_metadata, core), enabled = 0;

		for (int i = 0; i < count; i++)
			open_tenant(_metadata, core, &tenants[i], i);
		open_group(_metadata, core, &too_large, MAX_GROUP, true);
		for (int step = 0; step < SHUFFLED_STEPS && count; step++) {
			struct tenant *chosen = &tenants[rand_r(&seed) % count];

			chosen->enabled = !chosen->enabled;
			enabled += chosen->enabled ? 1 : -1;
			ASSERT_OK((chosen->enabled ? event_enable : event_disable)(&chosen->event));
			if (enabled && step % 3 == 0)
				ASSERT_OK(event_enable(too_large.member));
			if (step % 8 == 7)
				switch_out();
			known_cause_rounds(LOOP_ROUNDS);
			for (int i = 0; i < count; i++) {
				tenants[i].loops += tenants[i].enabled;
				ASSERT_EQ(tenants[i].loops,
					  loops_counted(_metadata, &tenants[i], i))
					TH_LOG("event %d of %d, in step %d", i, count, step);
			}
		}
		group_close(&too_large);
		for (int i = 0; i < count; i++)
			close_tenant(&tenants[i]);
	}
}

/*
 * Only one counter can sample cycles with precise_ip 3, and on Sapphire Rapids only one
 * instructions. With precise_ip 2 a group can have two of either.
 * Source: no written promise; glc_get_event_constraints() in arch/x86/events/intel/core.c.
 */
TEST_F(constraint, most_precise_is_for_one)
{
	struct event events[2];
	int opened;

	on_each_core(core, &self->cores) {
		require_pebs(_metadata, core);
		if (!IS_NAMED(core, "skylake", "sapphire_rapids", "alderlake_hybrid"))
			SKIP_CASE("needs Skylake, Sapphire Rapids or Alder Lake");
		for (int id = 0; id <= IS_NAMED(core, "sapphire_rapids"); id++) {
			for (int level = 2; level <= 3; level++) {
				init_on_core(&events[0], core, id);
				event_sample(&events[0], LOOP, PERF_SAMPLE_IP);
				events[0].attr.precise_ip = level;
				events[1] = events[0];
				EXPECT_ERROR(level == 3 ? EINVAL : 0,
					     open_together(events, 2, &opened));
				EXPECT_LE(1, opened);
			}
		}
	}
}
