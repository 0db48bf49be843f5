// SPDX-License-Identifier: GPL-2.0
/*
 * Leader sampling of {cycles,cycles}:u. The kernel starts, stops and reads the
 * two counters in kernel mode, which neither counts, so they must be equal.
 */

#define PAIR_SAMPLES	12

FIXTURE(cycles_pair)
{
	struct rig rig;
};

FIXTURE_VARIANT(cycles_pair)
{
	bool throttle;
	bool whole_cpu;
	bool inherit;
};

FIXTURE_VARIANT_ADD(cycles_pair, unthrottled) {};
FIXTURE_VARIANT_ADD(cycles_pair, throttled) { .throttle = true };
FIXTURE_VARIANT_ADD(cycles_pair, throttled_whole_cpu) { .throttle = true, .whole_cpu = true };
FIXTURE_VARIANT_ADD(cycles_pair, throttled_inherited) { .throttle = true, .inherit = true };

FIXTURE_SETUP(cycles_pair)
{
	const struct design design = {
		CYCLES, .whole_cpu = variant->whole_cpu, .inherit = variant->inherit,
	};
	struct rig *rig = &self->rig;
	struct event *twin = &rig->group.member[1];

	rig_init(_metadata, rig, &design);
	if (variant->inherit)
		REQUIRE(lacks_inherited_sample_read());
	*twin = *rig->leader;
	twin->attr.sample_period = 0;
	rig->group.size = 2;
	rig->leader->attr.sample_type |= PERF_SAMPLE_READ;
	rig_open(_metadata, rig);
	if (!variant->throttle)
		lift_limit(_metadata);
}

FIXTURE_TEARDOWN(cycles_pair)
{
}

/* This is the check that perf's own record.sh makes, without its 80% tolerance. */
TEST_F(cycles_pair, members_are_equal)
{
	struct rig *rig = &self->rig;
	const struct counts *read = &rig->record.sample.read;

	ASSERT_OK(event_enable(rig->leader));
	if (variant->inherit)
		ASSERT_OK(child_finish(child_start(work_for_some_ticks, NULL)));

	while (rig->seen[PERF_RECORD_SAMPLE] < PAIR_SAMPLES ||
	       (variant->throttle && rig->seen[PERF_RECORD_UNTHROTTLE] < GOOD_TRIES)) {
		ASSERT_GT(MAX_TRIES, rig->seen[PERF_RECORD_SAMPLE])
			TH_LOG("never throttled: %s", event_describe(rig->sampler));
		WORK_UNTIL(rig, rig_next(_metadata, rig));
		if (rig->record.header.type != PERF_RECORD_SAMPLE)
			continue;
		ASSERT_EQ(2, read->nr);
		ASSERT_LE(CYCLES_PERIOD, read->value[0]);
		ASSERT_EQ(read->value[0], read->value[1])
			TH_LOG("in sample %d, after %d throttles", rig->seen[PERF_RECORD_SAMPLE],
			       rig->seen[PERF_RECORD_THROTTLE]);
	}
}
