// SPDX-License-Identifier: GPL-2.0
/*
 * When cpu-clock takes its samples. Nothing limits how late an interrupt is, but the timers of a
 * CPU fire in order. So a POSIX timer is set on either side of each sample that is due, and the
 * sample holds a count of those that have fired.
 */
#include "lib/cpu/tick.h"
#include "lib/harness/bracket.h"
#include "lib/machine/sysctl.h"
#include "lib/machine/trace.h"
#include "rate.h"

#define PERIODS		2
#define TIMERS		(2 * PERIODS)
/* Long beside a wake-up, even in an emulator on a busy host. */
#define WAKE_UP_NS	30000000
#define SIGNAL_SENT	"signal/signal_generate"
/* One that no other program is likely to use. */
#define TIMER_SIGNAL	55
/* The flag is for an interrupt. With PREEMPT_RT a thread runs POSIX timers, and so out of order. */
#define TIMER_FILTER	"sig == 55 && common_flags & 8"

enum timing { BY_PERIOD, BY_FREQUENCY, WITH_A_PAUSE };

/* Returns the period, which is about @wanted. */
static __u64 open_sampler(struct __test_metadata *_metadata, struct group *group, struct ring *ring,
			  enum timing timing, __u64 wanted)
{
	struct event *clock = &group->member[0], *signals = &group->member[1];

	event_init(clock, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	event_sample(clock, wanted, PERF_SAMPLE_READ);
	if (timing == BY_FREQUENCY) {
		clock->attr.freq = 1;
		clock->attr.sample_freq = NSEC_PER_SEC / wanted;
	}
	ASSERT_OK(event_init_tracepoint(signals, SIGNAL_SENT));
	signals->filter = TIMER_FILTER;
	group->size = 2;
	ASSERT_OK(group_open(group, TARGET_CPU(test_cpu(0))) ?: ring_map(ring, clock, 1));
	return clock->attr.freq ? NSEC_PER_SEC / clock->attr.sample_freq : wanted;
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

static void set_timer(struct __test_metadata *_metadata, timer_t timer, __u64 due)
{
	__u64 local = due + clock_offset_ns(CLOCK_MONOTONIC);
	struct itimerspec when = { .it_value = { local / NSEC_PER_SEC, local % NSEC_PER_SEC } };

	ASSERT_EQ(0, timer_settime(timer, TIMER_ABSTIME, &when, NULL));
}

/*
 * Waits for the two timers around a sample that is due no sooner than @due. Returns whether the
 * case itself was running meanwhile, as some kernels take no samples of some other tasks.
 */
static bool witness_sample(__u64 due)
{
	__u64 now = clock_ns(CLOCK_MONOTONIC);
	siginfo_t info;
	long switches;
	bool awake;

	/* Even a real-time task is preempted if it spins for long. */
	if (now + WAKE_UP_NS < due)
		usleep((due - now - WAKE_UP_NS) / 1000);
	switches = switch_count();
	awake = clock_ns(CLOCK_MONOTONIC) < due;
	for (int fired = 0; fired < 2;) {
		fired += !take_signal(TIMER_SIGNAL, &info);
		/* The thread that PREEMPT_RT has for timers needs the CPU. */
		if (clock_ns(CLOCK_MONOTONIC) > due + WAKE_UP_NS)
			usleep(1000);
	}
	return awake && switch_count() == switches;
}

/* Returns whether that was in time. A timer that is already due may fire with no interrupt. */
static bool enclose_samples(struct __test_metadata *_metadata, const timer_t timers[TIMERS],
			    struct bracket origin, __u64 period)
{
	for (int n = 1; n <= PERIODS; n++) {
		set_timer(_metadata, timers[2 * n - 2], origin.least + n * period - 1);
		set_timer(_metadata, timers[2 * n - 1], origin.most + n * period + 1);
	}
	return clock_ns(CLOCK_MONOTONIC) < origin.least + period;
}

static void judge_samples(struct __test_metadata *_metadata, struct ring *ring)
{
	for (int n = 1; n <= PERIODS; n++) {
		struct record record;

		ASSERT_THAT(ring_next(ring, &record) == 1, "sample %d comes late or never", n);
		ASSERT_EQ(PERF_RECORD_SAMPLE, record.header.type);
		EXPECT_THAT(record.sample.read.value[1] >= 2 * n - 1, "sample %d comes early", n);
		EXPECT_THAT(record.sample.read.value[1] <= 2 * n - 1, "sample %d comes late", n);
	}
}

static void time_samples(struct __test_metadata *_metadata, const timer_t timers[TIMERS],
			 enum timing timing)
{
	bool pauses = timing == WITH_A_PAUSE, enclosed, undisturbed = true;
	struct bracket origin;
	struct group group;
	struct ring ring;
	__u64 fired, period = open_sampler(_metadata, &group, &ring, timing,
					   MIN(tries.span + tick_ns() / 4, NSEC_PER_SEC));
	/* Each start of the event updates the page once. Any more, and its timer was moved. */
	__u32 updates = ring.page->lock + 2 * (1 + pauses);

	origin = start_sampling(_metadata, group.member, pauses * period / 8);
	enclosed = enclose_samples(_metadata, timers, origin, period);
	/* This also rules out a whole period's delay, after which the kernel skips a sample. */
	for (int n = 1; n <= PERIODS; n++)
		undisturbed &= witness_sample(origin.least + n * period);
	undisturbed &= enclosed && ring.page->lock <= updates;
	ASSERT_OK(event_disable(group.member));
	fired = READ_COUNTS(group.member).value[1];
	/* A try that drags on can be throttled, and so miss some. */
	if ((enclosed && !fired) || (undisturbed && fired != TIMERS))
		SKIP_CASE("needs POSIX timers that fire in an interrupt of their own CPU");
	if (undisturbed) {
		judge_samples(_metadata, &ring);
		require_narrow((struct bracket){ period, period + origin.most - origin.least },
			       period);
	} else {
		require_longer_try();
	}
	ring_unmap(&ring);
	group_close(&group);
}

static void expect_timely_samples(struct __test_metadata *_metadata, enum timing timing)
{
	struct sigevent notify = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = TIMER_SIGNAL };
	timer_t timers[TIMERS];
	long limit;

	REQUIRE(lacks_cpu_events() ?: lacks_tracepoint(SIGNAL_SENT) ?: lacks_high_res_timers() ?:
		lacks_tick_watch());
	ASSERT_OK(sysctl_get(SYSCTL_SAMPLE_RATE, &limit) ?: block_signal(TIMER_SIGNAL));
	if (limit <= PERIODS * ticks_per_second())
		SKIP_CASE("needs kernel.perf_event_max_sample_rate above two samples a tick");
	for (int i = 0; i < TIMERS; i++)
		ASSERT_EQ(0, timer_create(CLOCK_MONOTONIC, &notify, &timers[i]));
	UNTIL_NARROW {
		time_samples(_metadata, timers, timing);
	}
}

/*
 * A sampling cpu-clock overflows each time that sample_period nanoseconds have passed: after any
 * timer for an earlier moment, and before any for a later one.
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
