// SPDX-License-Identifier: GPL-2.0
/*
 * time_enabled, time_running and the two clock events (perf_event_open(2)).
 * A time is at least what the case provably spun for, and at most the span from
 * before the event was enabled until after it was disabled.
 */
#include <limits.h>

#include "lib/expect.h"
#include "lib/stopwatch.h"
#include "lib/subject.h"

#define NOW()		stopwatch_now(&self->watch)
#define SPIN()		stopwatch_spin(&self->watch)

/* Nothing competes with a software event, so it runs whenever it is enabled. */
static void expect_both(struct __test_metadata *_metadata, __u64 enabled, __u64 running,
			__u64 least, __u64 most)
{
	EXPECT_BETWEEN(least, enabled, most);
	EXPECT_BETWEEN(least, running, enabled);
}

static void expect_times(struct __test_metadata *_metadata, const struct event *event,
			 __u64 least, __u64 most)
{
	struct counts counts = READ_COUNTS(event);

	expect_both(_metadata, counts.enabled, counts.running, least, most);
}

static int spin_job(void *unused)
{
	static struct stopwatch watch;

	if (!watch.ring.page && stopwatch_open(&watch))
		return -EIO;
	return stopwatch_spin(&watch) % INT_MAX;
}

#define SPIN_IN(worker) ({							\
	int __spun = worker_call(worker, spin_job, NULL);			\
										\
	ASSERT_OK(__spun);							\
	__spun;									\
})

#include "time/enabled.c"
#include "time/clocks.c"
#include "time/scheduling.c"

SUITE_MAIN_WARM(&source_syscalls)
