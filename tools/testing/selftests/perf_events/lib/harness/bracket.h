/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks a time against a lower and an upper bound, in tries that grow longer until
 * it is within one part in PRECISION of both, and so of the truth between them.
 * Every try is judged, however wide, and a time outside its bounds ends the case.
 */
#ifndef SUITE_BRACKET_H
#define SUITE_BRACKET_H

#include <sys/param.h>

#include "expect.h"
#include "lib/event/stopwatch.h"
#include "lib/util/await.h"

#define PRECISION	1000
/* Long beside a system call, even an emulated one. */
#define SHORTEST_SPAN	300000ULL
#define LONGEST_SPAN	(2 * NSEC_PER_SEC)
/* Several short tries cost little, and find out how narrow a bracket can be. */
#define SPAN_GROWTH	4
/* Without real-time priority, a try is ever more likely to be preempted as it grows. */
#define USEFUL_GROWTH	8
#define MAX_RESTARTS	5

struct bracket {
	__u64 least;
	__u64 most;
};

/* Something happened between these two. */
struct edge {
	struct instant before;
	struct instant after;
};

/* Each case is a process, and so has its own. */
static struct {
	/* How long the try is to make each time that it checks. */
	__u64 span;
	/* The span that the widest bracket of this try calls for, and that of the one before. */
	__u64 needed;
	__u64 needed_before;
	__u64 least_needed;
	__u64 deadline;
	int restarts;
	bool preemptible;
	bool discarded;
} tries __maybe_unused = { .span = SHORTEST_SPAN };

static inline void start_tries(void)
{
	tries.preemptible = avoid_preemption(0);
	tries.restarts = 0;
	tries.span = SHORTEST_SPAN;
	tries.needed_before = LONGEST_SPAN;
	tries.least_needed = LONGEST_SPAN;
	tries.deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC;
	tries.discarded = true;
}

static inline void choose_next_span(void)
{
	/* One wide try may be bad luck. A longer one leaves the caches colder. */
	__u64 next = MAX(MIN(tries.needed, tries.needed_before), tries.span) * 3 / 2;

	tries.needed_before = tries.needed;
	tries.least_needed = MIN(tries.least_needed, tries.needed);
	tries.span = MIN(MIN(next, tries.span * SPAN_GROWTH), LONGEST_SPAN);
	if (tries.preemptible && tries.span > USEFUL_GROWTH * tries.least_needed) {
		tries.span = tries.least_needed;
		tries.needed_before = tries.least_needed;
		tries.restarts++;
	}
}

static noinline __maybe_unused bool needs_another_try(struct __test_metadata *_metadata)
{
	if (!__test_passed(_metadata))
		return false;
	if (!tries.discarded) {
		ASSERT_THAT(tries.needed, "the try has checked no time");
		if (tries.needed <= tries.span)
			return false;
		choose_next_span();
	}
	if (clock_ns(CLOCK_MONOTONIC) > tries.deadline || tries.restarts > MAX_RESTARTS)
		INCONCLUSIVE("no try was narrow enough to show an error of 0.1%");
	/* The kernel's own threads may have been kept waiting. */
	if (tries.span > tick_ns())
		usleep(tick_ns() / 4000);
	tries.needed = 0;
	tries.discarded = false;
	return true;
}

/* Repeats the statement that follows until it fails, or all of its brackets are narrow. */
#define UNTIL_NARROW	for (start_tries(); needs_another_try(_metadata);)

/* For a try that could not be judged. The next one is as long. */
static inline void discard_try(void)
{
	tries.discarded = true;
}

/* For one that could not be judged, perhaps because it was too short. */
static inline void require_longer_try(void)
{
	tries.needed = 2 * tries.span;
}

static noinline __maybe_unused void require_narrow(struct bracket bracket, __u64 seen)
{
	__u64 doubt = MAX(bracket.most - seen, seen - bracket.least);
	double shortfall = (doubt + 1.0) * PRECISION / (bracket.least + 1.0);

	tries.needed = MAX(tries.needed, MIN(tries.span * shortfall + 1, 2.0 * LONGEST_SPAN));
}

static noinline __maybe_unused void
check_within(struct site site, const char *what, struct bracket bracket, __u64 seen)
{
	check_between(site, what, bracket.least, seen, bracket.most);
	require_narrow(bracket, seen);
}

#define EXPECT_WITHIN(bounds, seen)	check_within(EXPECTED_HERE, #seen, bounds, seen)

/* Runs the statements between two readings of @watch, after one that warms the caches. */
#define EDGE_ON(watch, ...) ({							\
	struct edge __edge;							\
										\
	stopwatch_now(watch);							\
	stopwatch_mark();							\
	__VA_ARGS__;								\
	stopwatch_mark();							\
	__edge.before = stopwatch_take_mark(watch);				\
	__edge.after = stopwatch_take_mark(watch);				\
	ASSERT_THAT(__edge.after.time, "the stopwatch has no PERF_RECORD_COMM");	\
	__edge;									\
})

static inline struct bracket time_between(struct edge from, struct edge to)
{
	return (struct bracket){ to.before.time - from.after.time,
				 to.after.time - from.before.time };
}

/* The part of that for which the caller was on the CPU. */
static inline struct bracket run_between(struct edge from, struct edge to)
{
	return (struct bracket){ to.before.ran - from.after.ran, time_between(from, to).most };
}

static inline void spin_ns(__u64 ns)
{
	for (__u64 end = clock_ns(CLOCK_MONOTONIC) + ns; clock_ns(CLOCK_MONOTONIC) < end;)
		;
}

/* The time that a try checks. */
static inline void spin_span(void)
{
	spin_ns(tries.span);
}

/* Time that must not be counted, and is far more than a narrow bracket could hide. */
static inline void spin_aside(void)
{
	spin_ns(MAX(SHORTEST_SPAN, 20 * tries.span / PRECISION));
}

#endif /* SUITE_BRACKET_H */
