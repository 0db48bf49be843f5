/* SPDX-License-Identifier: GPL-2.0 */
/* The references for times. They need no event on a task, a CPU or a cgroup that is under test. */
#ifndef SUITE_MODEL_CLOCKS_H
#define SUITE_MODEL_CLOCKS_H

#include <limits.h>

#include "lib/harness/expect.h"
#include "steps.h"

/*
 * After each turn the case goes to each CPU and reads its events, while all tasks sleep.
 * Perf's clocks of two CPUs need not agree, so each has its own readings.
 */
struct visit {
	__u64 arrived[CPUS], left[CPUS];
};

/*
 * Spins for @ns. Returns a time for which the task was certainly on its CPU. The scheduler takes
 * a task's CPU time from the same clock as perf, and leaves out at most interrupts and steal time.
 */
static inline int spin_job(void *ns)
{
	long switches = switch_count();
	__u64 start = clock_ns(CLOCK_THREAD_CPUTIME_ID), spun;

	do {
		spun = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (spun < (uintptr_t)ns);
	/* At a switch, the two stop and start at different moments. */
	return switch_count() == switches && spun < INT_MAX ? spun : 0;
}

#endif /* SUITE_MODEL_CLOCKS_H */
