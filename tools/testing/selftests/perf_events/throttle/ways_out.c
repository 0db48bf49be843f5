// SPDX-License-Identifier: GPL-2.0
/*
 * Every way out of the throttled state writes one PERF_RECORD_UNTHROTTLE and
 * restarts the whole group. A try counts only if no other way can have done it.
 */

FIXTURE(way_out)
{
	struct rig rig;
};

FIXTURE_VARIANT(way_out)
{
	struct design design;
};

FIXTURE_VARIANT_ADD(way_out, task) { {
	.sampler = CPU_CLOCK, .source = &source_faults, .counters = 2,
} };

FIXTURE_VARIANT_ADD(way_out, pinned) { {
	.sampler = TASK_CLOCK, .source = &source_faults, .counters = 1, .pinned = true,
} };

FIXTURE_VARIANT_ADD(way_out, whole_cpu) { {
	.sampler = CPU_CLOCK, .source = &source_writes, .counters = 1, .whole_cpu = true,
} };

FIXTURE_VARIANT_ADD(way_out, sampler_is_sibling) { {
	.sampler = CPU_CLOCK, .source = &source_faults, .counters = 2, .sampler_follows = true,
} };

FIXTURE_VARIANT_ADD(way_out, cycles) { {
	.sampler = CYCLES, .source = &source_faults, .counters = 1,
} };

FIXTURE_SETUP(way_out)
{
	rig_init(_metadata, &self->rig, &variant->design);
	self->rig.leader->attr.context_switch = !variant->design.whole_cpu;
	rig_open(_metadata, &self->rig);
	ASSERT_OK(event_enable(self->rig.leader));
}

FIXTURE_TEARDOWN(way_out)
{
}

static bool try_tick(struct __test_metadata *_metadata, struct rig *rig)
{
	int by_tick;

	if (!throttle_once(_metadata, rig))
		return false;
	by_tick = rig->tick_unthrottles;
	ASSERT_OK(tick_wait());

	ASSERT_FALSE(is_throttled(_metadata, rig) && rig->tick_unthrottles == by_tick &&
		     !rig->switched)
		TH_LOG("still throttled after a tick: %s", event_describe(rig->sampler));
	return rig->tick_unthrottles > by_tick && expect_group_runs(_metadata, rig);
}

/* The limit is one for each tick, so throttling lasts no longer than that. */
TEST_F(way_out, next_tick)
{
	repeat_tries(_metadata, &self->rig, try_tick);
}

static bool try_action(struct __test_metadata *_metadata, struct rig *rig,
		       int (*action)(struct rig *rig), bool switches)
{
	long switches_before;
	int unthrottles;

	throttle_once(_metadata, rig);
	ASSERT_OK(tick_watch_start());
	switches_before = switch_count();
	if (!is_throttled(_metadata, rig))
		return false;
	unthrottles = rig->seen[PERF_RECORD_UNTHROTTLE];

	ASSERT_OK(action(rig));
	rig_catch_up(_metadata, rig);
	if (tick_seen() || switches != (switch_count() != switches_before))
		return false;
	ASSERT_EQ(unthrottles + 1, rig->seen[PERF_RECORD_UNTHROTTLE]);
	return expect_group_runs(_metadata, rig);
}

static int disable_and_enable(struct rig *rig)
{
	return event_disable(rig->leader) ?: event_enable(rig->leader);
}

static bool try_enable(struct __test_metadata *_metadata, struct rig *rig)
{
	return try_action(_metadata, rig, disable_and_enable, false);
}

/* A group that was disabled while throttled starts afresh. */
TEST_F(way_out, disable_and_enable)
{
	repeat_tries(_metadata, &self->rig, try_enable);
}

static int set_period(struct rig *rig)
{
	return event_set_period(rig->sampler, rig->sampler->attr.sample_period);
}

static bool try_period(struct __test_metadata *_metadata, struct rig *rig)
{
	return try_action(_metadata, rig, set_period, false);
}

/* PERF_EVENT_IOC_PERIOD restarts the event, and so must restart its group. */
TEST_F(way_out, new_period)
{
	repeat_tries(_metadata, &self->rig, try_period);
}

static int sleep_briefly(struct rig *rig)
{
	return usleep(tick_ns() / 1000 / 20) ? -errno : 0;
}

static bool try_sleep(struct __test_metadata *_metadata, struct rig *rig)
{
	return try_action(_metadata, rig, sleep_briefly, true);
}

static int move_to_other_cpu(struct rig *rig)
{
	return pin_to_cpu(test_cpu(sched_getcpu() == test_cpu(0)));
}

static bool try_migration(struct __test_metadata *_metadata, struct rig *rig)
{
	return try_action(_metadata, rig, move_to_other_cpu, true);
}

FIXTURE(switched_out)
{
	struct rig rig;
};

FIXTURE_VARIANT(switched_out)
{
	struct design design;
};

/* Each kind of event has code of its own for being scheduled in. */
FIXTURE_VARIANT_ADD(switched_out, faults) { { CPU_CLOCK, &source_faults, .counters = 2 } };
FIXTURE_VARIANT_ADD(switched_out, writes) { { TASK_CLOCK, &source_writes, .counters = 1 } };
FIXTURE_VARIANT_ADD(switched_out, syscalls) { { CPU_CLOCK, &source_syscalls, .counters = 1 } };
FIXTURE_VARIANT_ADD(switched_out, cycles) { { CYCLES, &source_faults, .counters = 1 } };

FIXTURE_SETUP(switched_out)
{
	rig_start(_metadata, &self->rig, &variant->design);
}

FIXTURE_TEARDOWN(switched_out)
{
}

/* The tick restarts only the task that it interrupts, so scheduling in must do the rest. */
TEST_F(switched_out, resumes_on_the_same_cpu)
{
	repeat_tries(_metadata, &self->rig, try_sleep);
}

/* The tick of the new CPU does not even know that something was throttled. */
TEST_F(switched_out, resumes_on_another_cpu)
{
	REQUIRE(lacks_two_cpus());
	repeat_tries(_metadata, &self->rig, try_migration);
}

/* Closes the sampler while it is throttled. False if a tick or a switch came first. */
static bool try_close(struct __test_metadata *_metadata, struct rig *rig)
{
	const struct design design = rig->design;
	struct event *counter;
	bool undisturbed;
	__u64 before;
	long switches;

	rig_start(_metadata, rig, &design);
	counter = &rig->group.member[rig->first_counter];
	WORK_UNTIL(rig, is_throttled(_metadata, rig));
	ASSERT_OK(tick_watch_start());
	switches = switch_count();
	undisturbed = is_throttled(_metadata, rig);
	/* A mapping would keep the leader alive. */
	ring_unmap(&rig->ring);
	undisturbed &= !tick_seen() && switches == switch_count();
	event_close(rig->sampler);

	ASSERT_OK(tick_wait());
	before = READ_VALUE(counter);
	design.source->cause(HITS);
	ASSERT_EQ(before + HITS, READ_VALUE(counter));
	group_close(&rig->group);
	return undisturbed;
}

/* The siblings of a closed leader go on alone (perf_event_open(2)), by the next tick. */
TEST(closing_the_leader_frees_its_siblings)
{
	struct rig rig = { .design = { CPU_CLOCK, &source_writes, 1, .whole_cpu = true } };

	repeat_tries(_metadata, &rig, try_close);
}

/* The group is not left waiting for the member that throttled it. */
TEST(closing_the_sampler_frees_its_group)
{
	struct rig rig = { .design = {
		CPU_CLOCK, &source_writes, 1, .sampler_follows = true, .whole_cpu = true,
	} };

	repeat_tries(_metadata, &rig, try_close);
}
