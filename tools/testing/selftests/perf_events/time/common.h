/* SPDX-License-Identifier: GPL-2.0 */
/* Bracketing the times of an event, on the caller or on a second task. */
#ifndef SUITE_TIME_COMMON_H
#define SUITE_TIME_COMMON_H

#include "lib/event/user_time.h"
#include "lib/harness/bracket.h"
#include "lib/work/worker.h"

#define EDGE(...)	EDGE_ON(&self->watch, __VA_ARGS__)
#define NOW()		EDGE()
#define ENABLE(event)	EDGE(ASSERT_OK(event_enable(event)))
#define DISABLE(event)	EDGE(ASSERT_OK(event_disable(event)))
#define READ(counts, event)	EDGE(ASSERT_OK(event_read(event, counts)))

/* Nothing competes with a software event, so it runs whenever it is enabled. */
#define EXPECT_TIMES_GREW(bracket, from, to) do {				\
	EXPECT_WITHIN(bracket, (to).enabled - (from).enabled);			\
	EXPECT_WITHIN(bracket, (to).running - (from).running);			\
	EXPECT_LE((to).running, (to).enabled);					\
} while (0)

static inline void expect_no_time(struct __test_metadata *_metadata, const struct event *event)
{
	struct counts counts = READ_COUNTS(event);

	EXPECT_EQ(0, counts.enabled);
	EXPECT_EQ(0, counts.running);
}

/* The reset makes the kernel update the page. */
static inline struct counts reset_and_read_page(struct __test_metadata *_metadata,
						const struct event *event, const struct ring *ring)
{
	struct perf_event_mmap_page page;

	ASSERT_OK(event_ioctl(event, PERF_EVENT_IOC_RESET, 0));
	user_page_snapshot(&page, ring->page);
	return (struct counts){ .enabled = page.time_enabled, .running = page.time_running };
}

#define RESET_AND_READ_PAGE(event, ring)	reset_and_read_page(_metadata, event, ring)

/* A worker on the caller's CPU. */
struct spinner {
	struct worker worker;
	struct stopwatch watch;
};

static inline int spinner_start(struct spinner *spinner, const struct cgroup *cgroup)
{
	struct worker *worker = &spinner->worker;
	int err = cgroup ? worker_clone(worker, 0, cgroup) : worker_fork(worker);

	if (err)
		return err;
	avoid_preemption(worker->pid);
	return stopwatch_open_on(&spinner->watch, worker->pid);
}

static inline int spin_job(void *ns)
{
	spin_ns((unsigned long)ns);
	return 0;
}

/* Returns a time for which the spinner was certainly on the CPU during the call. */
static inline __u64 spin_in(struct __test_metadata *_metadata, struct spinner *spinner, __u64 ns)
{
	__u64 start = stopwatch_ran(&spinner->watch);

	ASSERT_OK(worker_call(&spinner->worker, spin_job, (void *)(unsigned long)ns));
	return stopwatch_ran(&spinner->watch) - start;
}

#define SPIN_IN(spinner, ns)	spin_in(_metadata, spinner, ns)

/* Spinners that ran for @theirs or more can only have had the time that the caller had not. */
static inline struct bracket left_to_others(__u64 theirs, struct edge from, struct edge to)
{
	__u64 ours = to.after.ran - from.before.ran;

	return (struct bracket){ theirs, time_between(from, to).most - ours };
}

/* The time of the caller and of such spinners together. */
static inline struct bracket shared_with_others(__u64 theirs, struct edge from, struct edge to)
{
	struct bracket ours = run_between(from, to);

	return (struct bracket){ ours.least + theirs, ours.most };
}

/* The times of @event, which is enabled, must grow with @spinner's and not with the caller's. */
static inline void expect_pace_of(struct __test_metadata *_metadata, struct spinner *spinner,
				  const struct event *event, struct stopwatch *watch)
{
	UNTIL_NARROW {
		struct counts before, after;
		struct edge from = EDGE_ON(watch, before = READ_COUNTS(event));
		struct bracket theirs;

		spin_aside();
		theirs.least = SPIN_IN(spinner, tries.span);
		spin_aside();
		theirs = left_to_others(theirs.least, from,
					EDGE_ON(watch, after = READ_COUNTS(event)));

		EXPECT_TIMES_GREW(theirs, before, after);
		if (event->attr.config != PERF_COUNT_SW_DUMMY)
			EXPECT_WITHIN(theirs, after.value[0] - before.value[0]);
	}
}

#endif /* SUITE_TIME_COMMON_H */
