// SPDX-License-Identifier: GPL-2.0
/* perf's nanoseconds against those of the cycle counter, of the clock source and of timers. */
#include <sched.h>

#include "lib/cpu/cpumask.h"
#include "lib/cpu/tick.h"
#include "lib/event/user_time.h"
#include "lib/harness/bracket.h"
#include "lib/machine/sysctl.h"
#include "lib/util/file.h"
#include "common.h"

/*
 * sched_clock() and the clock source each scale the counter by a rounded multiplier, which has
 * more than 16 bits for any counter below 10 GHz.
 */
#define MULTIPLIER_BITS	16
#define TIMER_PERIODS	2
/* Long beside a wake-up, even an emulated one. */
#define WAKE_UP_NS	500000

FIXTURE(rate)
{
	struct stopwatch watch;
};

FIXTURE_SETUP(rate)
{
	REQUIRE(lacks_perf());
	ASSERT_OK(pin_to_cpu(test_cpu(0)) ?: stopwatch_open(&self->watch));
}

FIXTURE_TEARDOWN(rate)
{
}

/*
 * With time_zero, time_mult and time_shift as they once were in the user page, the cycle counter
 * goes on giving the timestamps of later records.
 * Source: include/uapi/linux/perf_event.h, time_zero.
 */
TEST_F(rate, of_the_cycle_counter)
{
	struct perf_event_mmap_page page;
	struct edge start, read;
	__u64 cycles;

	REQUIRE(lacks_user_time(self->watch.ring.page));
	UNTIL_NARROW {
		start = EDGE(user_page_snapshot(&page, self->watch.ring.page));
		spin_span();
		read = EDGE(cycles = read_cycles());
		EXPECT_WITHIN(((struct bracket){ read.before.time - start.after.time,
						 read.after.time - start.after.time }),
			      page.time_zero + cycles_to_ns(&page, cycles) - start.after.time);
	}
}

/* Any other pair of clocks is calibrated separately, and nothing says how well. */
static const char *lacks_common_counter(const struct stopwatch *watch)
{
	char source[32] = "";

	file_read(source, sizeof(source),
		  "/sys/devices/system/clocksource/clocksource0/current_clocksource");
	if (strcmp(source, "tsc") && strcmp(source, "arch_sys_counter"))
		return "needs the cycle counter as the clock source";
	return lacks_user_time(watch->ring.page);
}

/*
 * perf's times are nanoseconds. Where they and CLOCK_MONOTONIC_RAW come from the same cycle
 * counter, the two have the same rate.
 * Source: include/uapi/linux/perf_event.h, time_mult; Documentation/timers/timekeeping.rst,
 * sched_clock().
 */
TEST_F(rate, of_the_raw_clock)
{
	struct edge start, end;
	struct bracket passed;
	__u64 from, to;

	REQUIRE(lacks_common_counter(&self->watch));
	UNTIL_NARROW {
		start = EDGE(from = clock_ns(CLOCK_MONOTONIC_RAW));
		spin_span();
		end = EDGE(to = clock_ns(CLOCK_MONOTONIC_RAW));
		REQUIRE(lacks_common_counter(&self->watch));

		passed = time_between(start, end);
		passed.least -= passed.least >> MULTIPLIER_BITS;
		passed.most += passed.most >> MULTIPLIER_BITS;
		EXPECT_WITHIN(passed, to - from);
	}
}

/* A CPU in nohz_full hands the case's timer to another, but keeps perf's. */
static const char *lacks_local_timers(void)
{
	struct cpumask isolated;

	if (!cpumask_read(&isolated, SYSFS_CPUS, "nohz_full") &&
	    cpumask_test(&isolated, test_cpu(0)))
		return "needs a first CPU that is not in nohz_full";
	return lacks_high_res_timers() ?: lacks_tick_watch();
}

/*
 * Waits for a timer at the end of @due, and returns the time by which it has fired, and with it
 * every earlier one. The try counts only if the sample for @ring would interrupt the case itself.
 */
static __u64 outlast_timer(struct __test_metadata *_metadata, timer_t timer,
			   const struct ring *ring, struct bracket due)
{
	__u64 local = due.most + clock_offset_ns(CLOCK_MONOTONIC), now = clock_ns(CLOCK_MONOTONIC);
	struct itimerspec when = { .it_value = { local / NSEC_PER_SEC, local % NSEC_PER_SEC } };
	siginfo_t info;
	long switches;
	bool pending;

	ASSERT_EQ(0, timer_settime(timer, TIMER_ABSTIME, &when, NULL));
	/* A task that has just slept is less likely to be preempted. */
	if (now + WAKE_UP_NS < due.least)
		usleep((due.least - now - WAKE_UP_NS) / 1000 * 7 / 8);
	switches = switch_count();
	if (clock_ns(CLOCK_MONOTONIC) >= due.least)
		discard_try();
	do {
		pending = take_signal(SIGRTMIN, &info);
	} while (pending && ring_head(ring) == ring->page->data_tail);
	if (switch_count() != switches)
		discard_try();

	/* PREEMPT_RT has a thread send the signal. */
	while (pending && take_signal(SIGRTMIN, &info))
		sched_yield();
	return clock_ns(CLOCK_MONOTONIC);
}

/*
 * A sampling cpu-clock overflows each time that sample_period nanoseconds have passed: no sooner,
 * and no later than any other timer for that moment.
 *
 * Nothing limits how late an interrupt is, but the timers of a CPU fire in order.
 * Source: perf_event_open(2), sample_period and PERF_COUNT_SW_CPU_CLOCK; details from
 * perf_swevent_hrtimer() in kernel/events/core.c.
 */
TEST_F(rate, of_samples)
{
	struct sigevent notify = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN };
	struct event event;
	struct ring ring;
	timer_t timer;
	long limit;

	REQUIRE(lacks_cpu_events() ?: lacks_local_timers());
	ASSERT_OK(sysctl_get(SYSCTL_SAMPLE_RATE, &limit) ?: block_signal(SIGRTMIN));
	if (limit <= TIMER_PERIODS * ticks_per_second())
		SKIP_CASE("needs kernel.perf_event_max_sample_rate above two samples a tick");
	ASSERT_EQ(0, timer_create(CLOCK_MONOTONIC, &notify, &timer));
	event_init(&event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	event.attr.use_clockid = 1;
	event.attr.clockid = CLOCK_MONOTONIC;

	UNTIL_NARROW {
		__u64 period = tries.span / TIMER_PERIODS + tick_ns() / 4, before, after;
		__u32 updates;

		event_sample(&event, period, PERF_SAMPLE_TIME);
		ASSERT_OPEN_RING(&event, TARGET_CPU(test_cpu(0)), &ring, 1);
		/* Starting the event updates the page once. Any more, and its timer was moved. */
		updates = ring.page->lock + 2;
		before = clock_ns(CLOCK_MONOTONIC);
		ASSERT_OK(event_enable(&event));
		after = clock_ns(CLOCK_MONOTONIC);

		for (int n = 1; n <= TIMER_PERIODS; n++) {
			struct bracket expiry = { before + n * period, after + n * period };
			struct bracket due = { n * period };
			__u64 sampled;

			due.most = outlast_timer(_metadata, timer, &ring, expiry) - before;
			/* After a whole period's delay, the kernel leaves a sample out. */
			if (ring.page->lock > updates || due.most >= due.least + period)
				discard_try();
			if (tries.discarded)
				break;
			sampled = NEXT_SAMPLE(&ring).time - before;
			EXPECT_BETWEEN(due.least, sampled, due.most);
			if (n == TIMER_PERIODS)
				require_narrow(due, sampled);
		}
		ring_unmap(&ring);
		event_close(&event);
	}
}
