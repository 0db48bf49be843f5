// SPDX-License-Identifier: GPL-2.0
/* perf's nanoseconds against those of the cycle counter and of the clock source. */
#include "lib/event/user_time.h"
#include "lib/harness/bracket.h"
#include "lib/util/file.h"
#include "common.h"
#include "rate.h"

/*
 * sched_clock() and the clock source each scale the counter by a rounded multiplier, which has
 * more than 16 bits for any counter below 10 GHz.
 */
#define MULTIPLIER_BITS	16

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
