// SPDX-License-Identifier: GPL-2.0
/* kernel.perf_event_max_sample_rate and kernel.perf_cpu_time_max_percent. */
#include "throttle/throttled_group.h"
#include "common.h"

FIXTURE(sample_rate)
{
	/* One hit of its tracepoint has more overflows than any limit here, and no tick inside. */
	struct throttled_group tg;
};

FIXTURE_SETUP(sample_rate)
{
	const struct group_config config = { RUNTIME, .whole_cpu = true };

	throttled_group_init(_metadata, &self->tg, &config);
	self->tg.sampler->attr.sample_period = 1;
	throttled_group_open(_metadata, &self->tg);
	ASSERT_OK(event_enable(self->tg.leader));
}

FIXTURE_TEARDOWN(sample_rate)
{
}

static bool take_until_unthrottle(struct __test_metadata *_metadata, struct throttled_group *tg)
{
	while (take_record(_metadata, tg)) {
		if (tg->record.header.type == PERF_RECORD_UNTHROTTLE)
			return true;
	}
	return false;
}

/* From one PERF_RECORD_UNTHROTTLE that is yet to come until the next. */
static void expect_burst(struct __test_metadata *_metadata, struct throttled_group *tg, int limit)
{
	long rate;

	take_all_records(_metadata, tg);
	WORK_UNTIL(tg, take_until_unthrottle(_metadata, tg));
	memset(tg->seen, 0, sizeof(tg->seen));
	WORK_UNTIL(tg, take_until_unthrottle(_metadata, tg));

	ASSERT_OK(sysctl_get(SYSCTL_SAMPLE_RATE, &rate));
	if (rate < limit * ticks_per_second())
		INCONCLUSIVE("somebody's slow interrupts lowered the sample rate");
	EXPECT_EQ(limit * ticks_per_second(), rate);
	EXPECT_EQ(limit, tg->seen[PERF_RECORD_SAMPLE]);
	EXPECT_EQ(1, tg->seen[PERF_RECORD_THROTTLE]);
}

/*
 * A new kernel.perf_event_max_sample_rate, higher or lower, applies from the next tick to an event
 * that is already sampling.
 * Source: perf_event_open(2), perf_event_max_sample_rate; details from
 * __perf_event_account_interrupt() in kernel/events/core.c.
 */
TEST_F(sample_rate, applies_to_a_running_event)
{
	static const int limits[] = { LOW_LIMIT, 7, 3 };

	for (int i = 0; i < ARRAY_SIZE(limits); i++) {
		limit_samples_per_tick(_metadata, limits[i]);
		expect_burst(_metadata, &self->tg, limits[i]);
	}
}

/*
 * kernel.perf_cpu_time_max_percent takes nothing outside 0 to 100. By itself, changing it leaves
 * the sample rate, and the throttling of a running event, as they are.
 * Source: Documentation/admin-guide/sysctl/kernel.rst, perf_cpu_time_max_percent.
 */
TEST_F(sample_rate, outlasts_a_new_percentage)
{
	EXPECT_ERROR(EINVAL, sysctl_set(SYSCTL_CPU_PERCENT, -1));
	EXPECT_ERROR(EINVAL, sysctl_set(SYSCTL_CPU_PERCENT, 101));
	ASSERT_OK(sysctl_set(SYSCTL_CPU_PERCENT, 99));
	expect_burst(_metadata, &self->tg, LOW_LIMIT);
	ASSERT_OK(sysctl_set(SYSCTL_CPU_PERCENT, 10));
	expect_burst(_metadata, &self->tg, LOW_LIMIT);
}

/*
 * An event whose sample_freq is above a newly lowered kernel.perf_event_max_sample_rate goes on
 * counting and is still inherited. An open or PERF_EVENT_IOC_PERIOD is held to the current limit.
 * Source: perf_event_open(2), EINVAL; details from _perf_event_period() in kernel/events/core.c.
 */
TEST(frequency_follows_the_limit)
{
	const long low = 2 * ticks_per_second(), high = 2 * low;
	struct event event, another;
	struct worker child;

	REQUIRE(lacks_sample_rate_control());
	INIT_FROM(&event, &source_syscalls);
	event.attr.inherit = 1;
	event.attr.freq = 1;
	event.attr.sample_freq = high;
	/* Then a hit is one overflow, which cannot throttle. */
	event.attr.sample_type = PERF_SAMPLE_PERIOD;
	another = event;
	ASSERT_OK(sysctl_set(SYSCTL_SAMPLE_RATE, high));
	ASSERT_OPEN(&event, TARGET_SELF, NULL);

	ASSERT_OK(sysctl_set(SYSCTL_SAMPLE_RATE, low));
	EXPECT_ERROR(EINVAL, event_probe(&another, TARGET_SELF));
	EXPECT_ERROR(EINVAL, event_set_period(&event, high));
	EXPECT_ERROR(EINVAL, event_set_period(&event, low + 1));
	ASSERT_OK(worker_fork(&child));
	ASSERT_OK(worker_cause(&child, &source_syscalls, 1));
	source_syscalls.cause(1);
	EXPECT_COUNT(2, &event);
	EXPECT_ERROR(0, event_set_period(&event, low));

	ASSERT_OK(sysctl_set(SYSCTL_SAMPLE_RATE, 2 * high));
	EXPECT_ERROR(0, event_probe(&another, TARGET_SELF));
	EXPECT_ERROR(0, event_set_period(&event, 2 * high));
}

/* 1% of its period is a nanosecond, which any interrupt exceeds. */
#define ABSURD_RATE	(NSEC_PER_SEC / 100)
#define INTERRUPTS	10

static const char *lacks_timed_interrupts(void)
{
#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || defined(__powerpc64__)
	return lacks_hardware_event(PERF_COUNT_HW_CPU_CYCLES);
#else
	return "needs a PMU driver that times its interrupts";
#endif
}

static long rate_after_interrupts(struct __test_metadata *_metadata, struct throttled_group *tg)
{
	int samples = count_seen(_metadata, tg, PERF_RECORD_SAMPLE);
	long rate;

	WORK_UNTIL(tg, count_seen(_metadata, tg, PERF_RECORD_SAMPLE) > samples + INTERRUPTS);
	ASSERT_OK(sysctl_get(SYSCTL_SAMPLE_RATE, &rate));
	return rate;
}

/*
 * With kernel.perf_cpu_time_max_percent at 0, slow PMU interrupts leave the sample rate alone. Once
 * it is set under a running event, they lower kernel.perf_event_max_sample_rate.
 * Source: Documentation/admin-guide/sysctl/kernel.rst, perf_cpu_time_max_percent.
 */
TEST(slow_interrupts_lower_the_rate)
{
	const struct group_config config = { CYCLES };
	struct throttled_group tg;

	REQUIRE(lacks_disposable() ?: lacks_timed_interrupts() ?: lacks_lowest_sample_rate());
	throttled_group_init(_metadata, &tg, &config);
	throttled_group_open(_metadata, &tg);
	ASSERT_OK(sysctl_set(SYSCTL_SAMPLE_RATE, ABSURD_RATE) ?: sysctl_set(SYSCTL_CPU_PERCENT, 0));
	ASSERT_OK(event_enable(tg.leader));
	EXPECT_EQ(ABSURD_RATE, rate_after_interrupts(_metadata, &tg));

	ASSERT_OK(sysctl_set(SYSCTL_CPU_PERCENT, 1));
	EXPECT_BETWEEN(ticks_per_second(), rate_after_interrupts(_metadata, &tg), ABSURD_RATE - 1);
}
