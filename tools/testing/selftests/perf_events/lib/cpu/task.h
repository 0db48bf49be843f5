/* SPDX-License-Identifier: GPL-2.0 */
/* Where and when the test's own tasks run. */
#ifndef SUITE_TASK_H
#define SUITE_TASK_H

#include <linux/types.h>
#include <sys/types.h>
#include <time.h>

#define NSEC_PER_SEC	1000000000ULL

/*
 * The two CPUs that cases use, @which being 0 or 1. They are allowed to the
 * program and share a core PMU. Without a second such CPU, both are the same.
 */
int test_cpu(int which);
int pin_to_cpu(int cpu);
int pin_task(pid_t pid, int cpu);
/* Gives a task a low real-time priority, so that few preempt it. It needs privilege. */
int avoid_preemption(pid_t pid);

/* Faults in the code, data and stack, so that only known work faults later. */
int prefault(void);

/* How often the calling thread has been switched out. */
long switch_count(void);

/* The machine's clock, which is what records carry: a time namespace does not shift it. */
__u64 clock_ns(clockid_t clock);
/* How far the caller's time namespace is ahead. Add it to a deadline for a system call. */
__s64 clock_offset_ns(clockid_t clock);
/* The length of the kernel's tick. */
__u64 tick_ns(void);

/*
 * Forks a child that stops at once. After child_finish() lets it go on, it
 * exits with the result of @body. Stopped, it runs no user instruction.
 */
pid_t child_start(int (*body)(void *arg), void *arg);
/* Continues the child and reaps it. Returns 0 if it did, else -errno or -ECANCELED. */
int child_finish(pid_t child);
/* As child_finish(), for a child that is already running. */
int child_reap(pid_t child);
/* Returns when the child has stopped or died. SIGCONT lets it go on. */
int child_stop(pid_t child);

#endif /* SUITE_TASK_H */
