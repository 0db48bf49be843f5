// SPDX-License-Identifier: GPL-2.0
/* The time in samples and in other records, with each clock. */
#include <sys/mman.h>
#include <sys/timex.h>

#include "lib/cpu/tick.h"
#include "lib/harness/bracket.h"
#include "lib/machine/sysctl.h"
#include "lib/util/privilege.h"
#include "lib/work/worker.h"

/* Without use_clockid. */
#define PERF_CLOCK	(-1)

/* The body of PERF_RECORD_FORK and PERF_RECORD_EXIT. */
struct task_body {
	__u32 pid, ppid, tid, ptid;
	__u64 time;
};

FIXTURE(stamps)
{
	struct stopwatch watch;
	clockid_t clock;
	struct event event;
	struct ring ring;
	/* Times are taken from here on, so a bracket is narrow beside the time since. */
	__u64 origin;
	/* The reading of the clock and of the ring's head that the next records come after. */
	__u64 start;
	__u64 head;
};

FIXTURE_VARIANT(stamps)
{
	clockid_t clock;
};

FIXTURE_VARIANT_ADD(stamps, perf_clock) { PERF_CLOCK };
FIXTURE_VARIANT_ADD(stamps, monotonic) { CLOCK_MONOTONIC };
FIXTURE_VARIANT_ADD(stamps, monotonic_raw) { CLOCK_MONOTONIC_RAW };
FIXTURE_VARIANT_ADD(stamps, realtime) { CLOCK_REALTIME };
FIXTURE_VARIANT_ADD(stamps, boottime) { CLOCK_BOOTTIME };
FIXTURE_VARIANT_ADD(stamps, tai) { CLOCK_TAI };

FIXTURE_SETUP(stamps)
{
	INIT_FROM(&self->event, &source_faults);
	ASSERT_OK(pin_to_cpu(test_cpu(0)) ?: stopwatch_open(&self->watch));
	self->clock = variant->clock;
	self->event.attr.sample_type = PERF_SAMPLE_TIME;
	self->event.attr.sample_id_all = 1;
	self->event.attr.use_clockid = variant->clock != PERF_CLOCK;
	self->event.attr.clockid = self->event.attr.use_clockid ? variant->clock : 0;
}

FIXTURE_TEARDOWN(stamps)
{
}

static __u64 read_clock(FIXTURE_DATA(stamps) * self)
{
	return self->clock == PERF_CLOCK ? stopwatch_now(&self->watch) : clock_ns(self->clock);
}

static void open_window(FIXTURE_DATA(stamps) * self)
{
	self->start = read_clock(self);
	self->head = ring_head(&self->ring);
}

/*
 * Checks every time in the records since open_window(), and returns how many were of @type. The
 * ring's head tells which those are, whatever else the case has caused.
 */
static int close_window(struct __test_metadata *_metadata, FIXTURE_DATA(stamps) * self, __u32 type)
{
	__u64 head = ring_head(&self->ring), end = read_clock(self);
	struct bracket window = { self->start - self->origin, end - self->origin };
	struct record record;
	int found = 0;

	if (self->clock == CLOCK_REALTIME || self->clock == CLOCK_TAI) {
		if (end < self->start || self->start < self->origin)
			INCONCLUSIVE("the clock was set back");
	}
	while (self->ring.page->data_tail < head) {
		const struct throttle_body *throttle;
		const struct task_body *task;

		ASSERT_EQ(1, ring_next(&self->ring, &record));
		if (self->ring.page->data_tail <= self->head)
			continue;
		throttle = record.body.at;
		task = record.body.at;
		found += record.header.type == type;
		EXPECT_WITHIN(window, record.sample.time - self->origin);
		if (record.header.type == PERF_RECORD_FORK ||
		    record.header.type == PERF_RECORD_EXIT)
			EXPECT_WITHIN(window, task->time - self->origin);
		if (record.header.type == PERF_RECORD_THROTTLE ||
		    record.header.type == PERF_RECORD_UNTHROTTLE)
			EXPECT_WITHIN(window, throttle->time - self->origin);
	}
	return found;
}

/* The statements must cause a record of @type. */
#define EXPECT_STAMPED(type, ...) do {						\
	open_window(self);							\
	__VA_ARGS__;								\
	EXPECT_THAT(close_window(_metadata, self, type), "no %s came", #type);	\
} while (0)

static void expect_pace(struct __test_metadata *_metadata, FIXTURE_DATA(stamps) * self)
{
	self->event.attr.sample_period = 1;
	self->event.attr.comm = 1;
	ASSERT_OPEN_RING(&self->event, TARGET_SELF, &self->ring, 1);
	self->origin = read_clock(self);
	UNTIL_NARROW {
		spin_span();
		/* The first fault after a while is slow. */
		source_faults.cause(1);
		EXPECT_STAMPED(PERF_RECORD_SAMPLE, source_faults.cause(1));
		EXPECT_STAMPED(PERF_RECORD_COMM, stopwatch_mark());
	}
}

/*
 * The times in samples and in the sample_id of other records keep pace with the clock that
 * clockid names. Without use_clockid, those of all events come from one clock.
 * Source: perf_event_open(2), PERF_SAMPLE_TIME, sample_id_all and use_clockid.
 */
TEST_F(stamps, keep_pace)
{
	expect_pace(_metadata, self);
}

static int adjust_clocks(const char *name, const char *value)
{
	struct timex timex = { .modes = ADJ_TICK | ADJ_TAI };
	long tick, tai;

	if (sscanf(value, "%ld %ld", &tick, &tai) != 2)
		return -EINVAL;
	timex.tick = tick;
	timex.constant = tai;
	return adjtimex(&timex) < 0 ? -errno : 0;
}

/*
 * Timestamps follow the very clock that clockid names, also while adjtimex(2) makes
 * CLOCK_MONOTONIC differ in rate from CLOCK_MONOTONIC_RAW, and CLOCK_TAI from CLOCK_REALTIME.
 * Source: perf_event_open(2), use_clockid and clockid.
 */
TEST_F(stamps, follow_an_adjusted_clock)
{
	struct timex timex = {};
	char value[64];

	REQUIRE(lacks_disposable() ?: lacks_capabilities(CAPABILITY(CAP_SYS_TIME)));
	ASSERT_LE(0, adjtimex(&timex));
	snprintf(value, sizeof(value), "%ld %d", (long)timex.tick, timex.tai);
	ASSERT_OK(undo_after_case(adjust_clocks, "the tick and TAI offset of adjtimex(2)", value));
	/* 5% faster, and a second further ahead. */
	snprintf(value, sizeof(value), "%ld %d", 1050000 / sysconf(_SC_CLK_TCK), timex.tai + 1);
	ASSERT_OK(adjust_clocks(NULL, value));
	/* The new rate applies from the next tick. */
	usleep(2 * tick_ns() / 1000);
	expect_pace(_metadata, self);
}

/*
 * The records of a fork, an exit, a mapping, a context switch and a loss each have the time at
 * which they were written, on their event's clock. So has the time field of PERF_RECORD_FORK and
 * PERF_RECORD_EXIT.
 * Source: perf_event_open(2), sample_id_all, use_clockid and MMAP layout.
 */
TEST_F(stamps, in_side_band_records)
{
	struct perf_event_attr *attr = &self->event.attr;
	struct worker child;
	void *page;

	attr->inherit = 1;
	attr->task = 1;
	attr->comm = 1;
	attr->mmap_data = 1;
	attr->context_switch = 1;
	ASSERT_OPEN_RING(&self->event, TARGET_TASK_ON(0, test_cpu(0)), &self->ring, 16 * 1024);
	UNTIL_NARROW {
		/* The origin is the clock's own, so its value has only to be old enough. */
		usleep(tries.span / 1000);
		EXPECT_STAMPED(PERF_RECORD_FORK, ASSERT_OK(worker_fork(&child)));
		EXPECT_STAMPED(PERF_RECORD_SWITCH, ASSERT_OK(worker_pin(&child, test_cpu(0))));
		EXPECT_STAMPED(PERF_RECORD_EXIT, ASSERT_OK(worker_exit(&child)));
		EXPECT_STAMPED(PERF_RECORD_MMAP,
			       page = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
		munmap(page, 1);

		ASSERT_OK(event_ioctl(&self->event, PERF_EVENT_IOC_PAUSE_OUTPUT, 1));
		stopwatch_mark();
		EXPECT_STAMPED(PERF_RECORD_LOST,
			       ASSERT_OK(event_ioctl(&self->event, PERF_EVENT_IOC_PAUSE_OUTPUT, 0));
			       stopwatch_mark());
	}
}

/*
 * A timer's samples, PERF_RECORD_THROTTLE and PERF_RECORD_UNTHROTTLE have the time at which they
 * were written, on their event's clock.
 * Source: perf_event_open(2), PERF_RECORD_THROTTLE and use_clockid.
 */
TEST_F(stamps, in_throttle_records)
{
	REQUIRE(lacks_kernel_events() ?: lacks_high_res_timers() ?: lacks_sample_rate_control());
	ASSERT_OK(sysctl_set(SYSCTL_SAMPLE_RATE, 2 * ticks_per_second()));
	self->event.attr.config = PERF_COUNT_SW_CPU_CLOCK;
	self->event.attr.exclude_kernel = 0;
	event_sample(&self->event, tick_ns() / 8, PERF_SAMPLE_TIME);
	ASSERT_OPEN_RING(&self->event, TARGET_SELF, &self->ring, 1);
	UNTIL_NARROW {
		__u64 deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC;

		usleep(tries.span / 1000);
		ASSERT_OK(event_enable(&self->event));
		do {
			ASSERT_THAT(clock_ns(CLOCK_MONOTONIC) < deadline, "never unthrottled");
			open_window(self);
			spin_part_of_tick(16);
		} while (!close_window(_metadata, self, PERF_RECORD_UNTHROTTLE));
		ASSERT_OK(event_disable(&self->event));
	}
}
