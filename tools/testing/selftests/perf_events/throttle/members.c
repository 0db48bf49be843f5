// SPDX-License-Identifier: GPL-2.0
/* What the members of a throttled group do, and the records that say so. */

FIXTURE(throttled)
{
	struct rig rig;
};

FIXTURE_VARIANT(throttled)
{
	struct design design;
};

FIXTURE_VARIANT_ADD(throttled, cpu_clock_faults) { {
	.sampler = CPU_CLOCK, .source = &source_faults, .counters = 1,
} };

FIXTURE_VARIANT_ADD(throttled, whole_cpu_calls) { {
	.sampler = CPU_CLOCK, .source = &source_calls, .counters = 1, .whole_cpu = true,
} };

FIXTURE_VARIANT_ADD(throttled, task_clock_faults) { {
	.sampler = TASK_CLOCK, .source = &source_faults, .counters = 1,
} };

FIXTURE_VARIANT_ADD(throttled, whole_cpu_runtime_writes) { {
	.sampler = RUNTIME, .source = &source_writes, .counters = 1, .whole_cpu = true,
} };

FIXTURE_VARIANT_ADD(throttled, whole_cpu_syscalls) { {
	.sampler = CPU_CLOCK, .source = &source_syscalls, .counters = 2, .whole_cpu = true,
} };

FIXTURE_VARIANT_ADD(throttled, sixteen_members) { {
	.sampler = CPU_CLOCK, .source = &source_faults, .counters = 15,
} };

FIXTURE_VARIANT_ADD(throttled, sampling_siblings) { {
	.sampler = CPU_CLOCK, .source = &source_faults, .counters = 2, .counters_sample = true,
} };

FIXTURE_VARIANT_ADD(throttled, sampler_is_sibling) { {
	.sampler = CPU_CLOCK, .source = &source_syscalls, .counters = 2, .sampler_follows = true,
	.whole_cpu = true,
} };

FIXTURE_VARIANT_ADD(throttled, cycles_faults) { {
	.sampler = CYCLES, .source = &source_faults, .counters = 1,
} };

FIXTURE_SETUP(throttled)
{
	rig_start(_metadata, &self->rig, &variant->design);
	/* A uprobe's first hit is slow. */
	variant->design.source->cause(1);
}

FIXTURE_TEARDOWN(throttled)
{
}

static bool try_standing_still(struct __test_metadata *_metadata, struct rig *rig)
{
	struct counts moved;

	WORK_UNTIL(rig, is_throttled(_metadata, rig));
	measure_hits(_metadata, rig, &moved);
	/* Every way out of the throttled state writes a record. */
	if (rig_catch_up(_metadata, rig))
		return false;
	expect_counters_moved(_metadata, rig, &moved, 0);
	return true;
}

/*
 * The members of a group cover the same stretches of execution
 * (perf_event_open(2)), so throttling one stops them all: commit 9734e25fbf5a
 * ("perf: Fix the throttle logic for a group").
 */
TEST_F(throttled, members_stand_still)
{
	repeat_tries(_metadata, &self->rig, try_standing_still);
}

static bool try_counting_again(struct __test_metadata *_metadata, struct rig *rig)
{
	throttle_once(_metadata, rig);
	WORK_UNTIL(rig, !is_throttled(_metadata, rig));
	return expect_group_runs(_metadata, rig);
}

/* After PERF_RECORD_UNTHROTTLE no hit is lost, and the sampler samples again. */
TEST_F(throttled, members_count_again)
{
	repeat_tries(_metadata, &self->rig, try_counting_again);
}

/* Checks the THROTTLE or UNTHROTTLE in rig->record, and returns its body. */
static struct throttle_body expect_throttle_record(struct __test_metadata *_metadata,
						   struct rig *rig, __u64 not_before)
{
	const struct record *record = &rig->record;
	struct throttle_body body;

	ASSERT_EQ(sizeof(body), record->body.count);
	memcpy(&body, record->body.at, sizeof(body));
	ASSERT_EQ(rig->leader->id, body.id);
	ASSERT_EQ(rig->leader->id, record->sample.id);
	ASSERT_EQ(test_cpu(0), record->sample.cpu);
	ASSERT_LE(not_before, body.time);
	ASSERT_LE(body.time, record->sample.time);
	ASSERT_GE(clock_ns(CLOCK_MONOTONIC), record->sample.time);
	return body;
}

/*
 * THROTTLE and UNTHROTTLE alternate, once for the whole group, in the leader's
 * ring and with its id ("perf: Only dump the throttle log for the leader").
 * Between the two comes only the sample whose overflow caused the first.
 */
TEST_F(throttled, records_name_the_leader)
{
	struct rig *rig = &self->rig;
	struct ring sibling_ring;
	__u64 time = 1;
	int late_samples = 0;

	ASSERT_OK(ring_map(&sibling_ring, &rig->group.member[1], 1));
	while (rig->seen[PERF_RECORD_UNTHROTTLE] < GOOD_TRIES) {
		bool was_throttled = rig->throttled;
		struct throttle_body body;

		WORK_UNTIL(rig, rig_next(_metadata, rig));
		if (rig->record.header.type == PERF_RECORD_SAMPLE) {
			ASSERT_EQ(rig->sampler->id, rig->record.sample.id);
			time = rig->record.sample.time;
			ASSERT_GE(1, late_samples += was_throttled);
			ASSERT_GT(MAX_TRIES, rig->seen[PERF_RECORD_SAMPLE])
				TH_LOG("never throttled: %s", event_describe(rig->sampler));
			continue;
		}
		ASSERT_EQ(was_throttled ? PERF_RECORD_UNTHROTTLE : PERF_RECORD_THROTTLE,
			  rig->record.header.type);
		body = expect_throttle_record(_metadata, rig, time);
		ASSERT_EQ(rig->leader->id, body.stream_id);
		time = body.time;
		late_samples = 0;
	}
	ASSERT_OK(event_disable(rig->leader));
	ASSERT_EQ(0, ring_drain(&sibling_ring, PERF_RECORD_THROTTLE));
}

static int work_for_some_ticks(void *unused)
{
	for (int i = 0; i < 2 * GOOD_TRIES; i++) {
		if (tick_wait())
			return -1;
	}
	return 0;
}

/* For an inherited event, id is that of the event opened and stream_id the copy's own. */
TEST(inherited_group_reports_both_ids)
{
	const struct design design = { .sampler = CPU_CLOCK, .inherit = true };
	__u64 start = clock_ns(CLOCK_MONOTONIC), copy = 0;
	struct rig rig;
	pid_t child;

	rig_start(_metadata, &rig, &design);
	keep_own_events(_metadata);
	child = child_start(work_for_some_ticks, NULL);
	ASSERT_OK(child);
	ASSERT_OK(child_finish(child));
	ASSERT_OK(event_disable(rig.leader));

	while (rig_next(_metadata, &rig)) {
		if (rig.record.header.type == PERF_RECORD_SAMPLE || rig.record.sample.tid != child)
			continue;
		copy = expect_throttle_record(_metadata, &rig, start).stream_id;
		ASSERT_NE(rig.leader->id, copy);
	}
	ASSERT_NE(0, copy)
		TH_LOG("the child was never throttled");
}
