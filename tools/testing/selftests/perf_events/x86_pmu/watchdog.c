// SPDX-License-Identifier: GPL-2.0
/* The NMI watchdog keeps a counter of each CPU for itself. */
#include "counters.h"

FIXTURE(beside)
{
	struct cores cores;
};

FIXTURE_VARIANT(beside)
{
	bool watchdog;
};

FIXTURE_VARIANT_ADD(beside, nmi_watchdog) { .watchdog = true };
FIXTURE_VARIANT_ADD(beside, pinned_cpu_event) {};

FIXTURE_SETUP(beside)
{
	require_cores(_metadata, &self->cores);
	REQUIRE(lacks_cpu_events());
	if (variant->watchdog)
		REQUIRE(lacks_disposable() ?: lacks_sysctl(SYSCTL_NMI_WATCHDOG));
	if (nmi_watchdog_is_on() && !lacks_disposable() && !lacks_sysctl(SYSCTL_NMI_WATCHDOG))
		ASSERT_OK(sysctl_set(SYSCTL_NMI_WATCHDOG, 0));
	/* It may have Intel's fixed counter for cycles, which require_idle_pmu() does not try. */
	if (nmi_watchdog_is_on())
		SKIP_CASE(BUSY_PMU);
}

FIXTURE_TEARDOWN(beside)
{
}

/* Takes a counter for cycles on the core's CPU, or gives it back. */
static void hold_counter(struct __test_metadata *_metadata, const struct core *core, bool watchdog,
			 bool hold)
{
	static struct event holder;

	if (watchdog) {
		if (sysctl_set(SYSCTL_NMI_WATCHDOG, hold))
			SKIP_CASE("needs CONFIG_HARDLOCKUP_DETECTOR_PERF");
	} else if (hold) {
		init_on_core(&holder, core, PERF_COUNT_HW_CPU_CYCLES);
		ASSERT_OPEN(&holder, TARGET_CPU(core->cpu), NULL);
		ASSERT_OK(event_enable(&holder));
	} else {
		event_close(&holder);
	}
}

/*
 * The NMI watchdog, like any pinned event of a CPU, keeps its counter. A group that needs that
 * counter opens, but does not run until it is free, and meanwhile other events count.
 * Source: perf_event_open(2), pinned and "time_enabled, time_running";
 * tools/perf/Documentation/perf-list.txt, "EVENT GROUPS".
 */
TEST_F(beside, largest_group_waits)
{
	struct event single, *cycles;
	struct group largest;
	struct counts counts;

	on_each_core(core, &self->cores) {
		require_idle_pmu(_metadata, core);
		/* Intel has a fixed counter for cycles too, which this group must need as well. */
		open_group(_metadata, core, &largest, MAX_GROUP, false);
		cycles = &largest.member[largest.size];
		init_on_core(cycles, core, PERF_COUNT_HW_CPU_CYCLES);
		cycles->attr.pinned = 0;
		cycles->attr.disabled = 0;
		largest.size += !event_open(cycles, TARGET_SELF, largest.member);

		hold_counter(_metadata, core, variant->watchdog, true);
		init_on_core(&single, core, PERF_COUNT_HW_INSTRUCTIONS);
		ASSERT_OPEN(&single, TARGET_SELF, NULL);
		ASSERT_OK(event_enable(largest.member) ?: event_enable(&single));
		known_cause_rounds(LOOP_ROUNDS);
		EXPECT_EQ(1, READ_VALUE(&single) / LOOP);
		event_close(&single);
		switch_out();
		counts = READ_COUNTS(largest.member);
		if (variant->watchdog && counts.running)
			SKIP_CASE("needs a watchdog that uses the PMU, not another CPU");
		EXPECT_EQ(0, counts.running);
		EXPECT_EQ(0, counts.value[0]);

		hold_counter(_metadata, core, variant->watchdog, false);
		switch_out();
		known_cause_rounds(LOOP_ROUNDS);
		EXPECT_EQ(1, READ_VALUE(largest.member) / LOOP);
		group_close(&largest);
	}
}
