// SPDX-License-Identifier: GPL-2.0
/* Throttling may cost a clock event some time, but can never give it any. */

/* task-clock counts the very time that time_running does. */
TEST(task_clock_never_gains_time)
{
	const struct design design = { .sampler = TASK_CLOCK };
	struct counts counts;
	struct rig rig;

	rig_init(_metadata, &rig, &design);
	rig.leader->attr.context_switch = 1;
	rig_open(_metadata, &rig);
	ASSERT_OK(event_enable(rig.leader));
	WORK_UNTIL(&rig, is_throttled(_metadata, &rig) && rig.tick_unthrottles >= GOOD_TRIES);
	ASSERT_OK(event_disable(rig.leader));

	ASSERT_OK(event_read(rig.leader, &counts));
	ASSERT_LT(0, counts.value[0]);
	ASSERT_LE(counts.value[0], counts.running);
}

/* cpu-clock starts before time_running does, so a second one brackets it instead. */
TEST(cpu_clock_never_gains_time)
{
	const struct design design = { .sampler = CPU_CLOCK, .whole_cpu = true };
	struct event outer;
	struct rig rig;

	rig_init(_metadata, &rig, &design);
	rig_open(_metadata, &rig);
	/* Pinned, so that the kernel does not stop it to schedule the other. */
	event_init(&outer, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	outer.attr.pinned = 1;
	ASSERT_OPEN(&outer, TARGET_CPU(test_cpu(0)), NULL);
	ASSERT_OK(event_enable(rig.leader));
	WORK_UNTIL(&rig, count_seen(_metadata, &rig, PERF_RECORD_UNTHROTTLE) > GOOD_TRIES);
	ASSERT_OK(event_disable(rig.leader));

	ASSERT_LT(0, READ_VALUE(rig.leader));
	ASSERT_LE(READ_VALUE(rig.leader), READ_VALUE(&outer));
}
