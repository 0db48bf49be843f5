// SPDX-License-Identifier: GPL-2.0
/* The cases of throttle_test that mainline fails. */
#include "throttle_test.c"

#include "failing/throttle/watchdog.c"

FIXTURE_VARIANT_ADD(throttled, cycles_faults) { {
	.sampler = CYCLES, .source = &source_faults, .counters = 1,
} };

FIXTURE_VARIANT_ADD(way_out, cycles) { {
	.sampler = CYCLES, .source = &source_faults, .counters = 1,
} };

static int disable_and_enable(struct throttled_group *tg)
{
	return event_disable(tg->leader) ?: event_enable(tg->leader);
}

static bool try_enable(struct __test_metadata *_metadata, struct throttled_group *tg)
{
	return try_action(_metadata, tg, disable_and_enable, false);
}

/*
 * Disabling and enabling a throttled group writes one PERF_RECORD_UNTHROTTLE and restarts all
 * members, without waiting for a tick.
 * Source: no written promise; event_sched_in() in kernel/events/core.c.
 */
TEST_F(way_out, disable_and_enable)
{
	repeat_tries(_metadata, &self->tg, try_enable);
}

FIXTURE_VARIANT_ADD(switched_out, writes) { { TASK_CLOCK, &source_writes, .counters = 1 } };
FIXTURE_VARIANT_ADD(switched_out, syscalls) { { CPU_CLOCK, &source_syscalls, .counters = 1 } };
FIXTURE_VARIANT_ADD(switched_out, cycles) { { CYCLES, &source_faults, .counters = 1 } };

/* A task that is switched out while throttled is restarted by its return, and not by a tick. */
static bool try_restart_by_tick(struct __test_metadata *_metadata, struct throttled_group *tg)
{
	int restarts = tg->seen[PERF_RECORD_UNTHROTTLE], by_tick = tg->tick_unthrottles;

	WORK_UNTIL(tg, count_seen(_metadata, tg, PERF_RECORD_UNTHROTTLE) > restarts);
	return tg->tick_unthrottles > by_tick;
}

/*
 * task-clock counts the time for which its task runs, so being throttled and restarted never
 * takes its count above time_running.
 * Source: perf_event_open(2), PERF_COUNT_SW_TASK_CLOCK and "time_enabled, time_running".
 */
TEST(task_clock_never_gains_time)
{
	const struct group_config config = { .sampler = TASK_CLOCK };
	struct counts counts;
	struct throttled_group tg;

	throttled_group_init(_metadata, &tg, &config);
	tg.leader->attr.context_switch = 1;
	throttled_group_open(_metadata, &tg);
	ASSERT_OK(event_enable(tg.leader));
	repeat_tries(_metadata, &tg, try_restart_by_tick);
	WORK_UNTIL(&tg, is_throttled(_metadata, &tg));
	ASSERT_OK(event_disable(tg.leader));

	ASSERT_OK(event_read(tg.leader, &counts));
	ASSERT_LT(0, counts.value[0]);
	NAMED_CHECK(no_time_gained, ASSERT_LE(counts.value[0], counts.running));
}

static bool try_new_period(struct __test_metadata *_metadata, struct throttled_group *tg)
{
	struct event *other = &tg->group.member[tg->first_counter];
	struct counts before = READ_COUNTS(tg->leader), after;
	long switches;
	bool disturbed;

	take_all_records(_metadata, tg);
	ASSERT_OK(tick_wait());
	switches = switch_count();
	ASSERT_OK(event_enable(tg->leader));
	while (!is_throttled(_metadata, tg) && !tick_seen())
		work_a_little();
	ASSERT_OK(event_set_period(other, other->attr.sample_period));
	ASSERT_OK(event_disable(tg->leader));
	/* Either would restart the clock in another way. */
	disturbed = tick_seen() || switches != switch_count();

	after = READ_COUNTS(tg->leader);
	if (!disturbed)
		NAMED_CHECK(no_time_gained, ASSERT_LE(after.value[0] - before.value[0],
						      after.running - before.running));
	return !disturbed;
}

/*
 * A throttled task-clock does not count more than its time_running when
 * PERF_EVENT_IOC_PERIOD on another member restarts its group.
 * Source: perf_event_open(2), PERF_COUNT_SW_TASK_CLOCK and "time_enabled, time_running".
 */
TEST(task_clock_gains_no_time_from_a_new_period)
{
	const struct group_config config = {
		TASK_CLOCK, &source_faults, .counters = 1, .counters_sample = true,
	};
	struct throttled_group tg;

	throttled_group_init(_metadata, &tg, &config);
	throttled_group_open(_metadata, &tg);
	repeat_tries(_metadata, &tg, try_new_period);
}

FIXTURE_VARIANT_ADD(limit, cycles_two_a_tick) { CYCLES, .per_tick = 2 };

FIXTURE_VARIANT_ADD(cycles_pair, throttled) { .throttle = true };
FIXTURE_VARIANT_ADD(cycles_pair, throttled_whole_cpu) { .throttle = true, .whole_cpu = true };
FIXTURE_VARIANT_ADD(cycles_pair, throttled_inherited) { .throttle = true, .inherit = true };
