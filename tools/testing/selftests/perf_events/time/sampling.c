// SPDX-License-Identifier: GPL-2.0
/*
 * The samples of cpu-clock against a POSIX timer. Nothing limits how late an interrupt is, but the
 * timers of a CPU fire in order.
 */
#include <sched.h>

#include "lib/cpu/cpumask.h"
#include "lib/cpu/tick.h"
#include "lib/harness/bracket.h"
#include "lib/machine/sysctl.h"
#include "rate.h"

#define TIMER_PERIODS	2
/* Long beside a wake-up, even an emulated one. */
#define WAKE_UP_NS	500000

enum timing { BY_PERIOD, BY_FREQUENCY, WITH_A_PAUSE };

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

static struct bracket timed_ioctl(struct __test_metadata *_metadata, const struct event *event,
				  unsigned long request)
{
	__u64 before = clock_ns(CLOCK_MONOTONIC);

	ASSERT_OK(event_ioctl(event, request, 0));
	return (struct bracket){ before, clock_ns(CLOCK_MONOTONIC) };
}

/* Returns when @event was enabled, or would have been to get as far without a pause. */
static struct bracket start_sampling(struct __test_metadata *_metadata, const struct event *event,
				     __u64 before_pause)
{
	struct bracket start = timed_ioctl(_metadata, event, PERF_EVENT_IOC_ENABLE), pause, restart;

	if (!before_pause)
		return start;
	spin_ns(before_pause);
	pause = timed_ioctl(_metadata, event, PERF_EVENT_IOC_DISABLE);
	spin_aside();
	restart = timed_ioctl(_metadata, event, PERF_EVENT_IOC_ENABLE);
	return (struct bracket){ start.least + restart.least - pause.most,
				 start.most + restart.most - pause.least };
}

static void time_samples(struct __test_metadata *_metadata, timer_t timer, enum timing timing)
{
	__u64 period = MIN(tries.span / TIMER_PERIODS + tick_ns() / 4, NSEC_PER_SEC);
	bool pauses = timing == WITH_A_PAUSE;
	struct bracket origin;
	struct event event;
	struct ring ring;
	__u32 updates;

	event_init(&event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	event_sample(&event, period, PERF_SAMPLE_TIME);
	event.attr.use_clockid = 1;
	event.attr.clockid = CLOCK_MONOTONIC;
	if (timing == BY_FREQUENCY) {
		event.attr.freq = 1;
		event.attr.sample_freq = NSEC_PER_SEC / period;
		period = NSEC_PER_SEC / event.attr.sample_freq;
	}
	ASSERT_OPEN_RING(&event, TARGET_CPU(test_cpu(0)), &ring, 1);
	/* Each start of the event updates the page once. Any more, and its timer was moved. */
	updates = ring.page->lock + 2 * (1 + pauses);
	origin = start_sampling(_metadata, &event, pauses * period / 4);

	for (int n = 1; n <= TIMER_PERIODS; n++) {
		struct bracket expiry = { origin.least + n * period, origin.most + n * period };
		struct bracket due = { n * period };
		__u64 sampled;

		due.most = outlast_timer(_metadata, timer, &ring, expiry) - origin.least;
		/* After a whole period's delay, the kernel leaves a sample out. */
		if (ring.page->lock > updates || due.most >= due.least + period)
			discard_try();
		if (tries.discarded)
			break;
		sampled = NEXT_SAMPLE(&ring).time - origin.least;
		EXPECT_BETWEEN(due.least, sampled, due.most);
		if (n == TIMER_PERIODS)
			require_narrow(due, sampled);
	}
	ring_unmap(&ring);
	event_close(&event);
}

static void expect_timely_samples(struct __test_metadata *_metadata, enum timing timing)
{
	struct sigevent notify = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN };
	timer_t timer;
	long limit;

	REQUIRE(lacks_cpu_events() ?: lacks_local_timers());
	ASSERT_OK(sysctl_get(SYSCTL_SAMPLE_RATE, &limit) ?: block_signal(SIGRTMIN));
	if (limit <= TIMER_PERIODS * ticks_per_second())
		SKIP_CASE("needs kernel.perf_event_max_sample_rate above two samples a tick");
	ASSERT_EQ(0, timer_create(CLOCK_MONOTONIC, &notify, &timer));
	UNTIL_NARROW {
		time_samples(_metadata, timer, timing);
	}
}

/*
 * A sampling cpu-clock overflows each time that sample_period nanoseconds have passed: no sooner,
 * and no later than any other timer for that moment.
 * Source: perf_event_open(2), sample_period and PERF_COUNT_SW_CPU_CLOCK; details from
 * perf_swevent_hrtimer() in kernel/events/core.c.
 */
TEST_F(rate, of_samples)
{
	expect_timely_samples(_metadata, BY_PERIOD);
}

/*
 * With sample_freq, cpu-clock overflows so many times a second, at even intervals.
 * Source: perf_event_open(2), sample_freq; details from perf_swevent_init_hrtimer() in
 * kernel/events/core.c.
 */
TEST_F(rate, of_samples_at_a_frequency)
{
	expect_timely_samples(_metadata, BY_FREQUENCY);
}

/*
 * The period of cpu-clock stands still while the event is disabled, and then goes on from there.
 * Source: perf_event_open(2), sample_period and PERF_EVENT_IOC_DISABLE; details from
 * perf_swevent_cancel_hrtimer() in kernel/events/core.c.
 */
TEST_F(rate, of_samples_after_a_pause)
{
	expect_timely_samples(_metadata, WITH_A_PAUSE);
}
