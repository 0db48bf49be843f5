/* SPDX-License-Identifier: GPL-2.0 */
/* A second task that does nothing until it is told to, so that a case reads in order. */
#ifndef SUITE_WORKER_H
#define SUITE_WORKER_H

#include <stdbool.h>
#include <sys/types.h>

#include "lib/machine/cgroup.h"
#include "source.h"

struct worker {
	/* For a thread, its tid. */
	pid_t pid;
	bool is_thread;
	int orders[2];
	int replies[2];
};

int worker_fork(struct worker *worker);
int worker_thread(struct worker *worker);
/* A process with clone(2)'s @flags, in @cgroup unless that is NULL. */
int worker_clone(struct worker *worker, __u64 flags, const struct cgroup *cgroup);
/*
 * A process that another worker forks. Prepare it before the first of its
 * ancestors starts. It can be forked anew after it has exited.
 */
int worker_prepare(struct worker *worker);
int worker_fork_from(struct worker *worker, struct worker *parent);

/* These return when the worker has finished. */
int worker_cause(struct worker *worker, const struct source *source, unsigned long n);
/* Returns what @job does. A process sees @arg's memory as it was at the fork. */
int worker_call(struct worker *worker, int (*job)(void *arg), void *arg);
/*
 * Has @worker wake @next, so that their CPU usually switches directly between the
 * two. Both must be prepared, and on the same CPU.
 */
int worker_switch_to(struct worker *worker, struct worker *next);
/* The same, straight after @worker has run @job. Returns what that does. */
int worker_call_and_switch(struct worker *worker, int (*job)(void *arg), void *arg,
			   struct worker *next);
int worker_pin(struct worker *worker, int cpu);
int worker_prefault(struct worker *worker);
/* From now on it waits by spinning, so the kernel finds its events on a CPU. */
int worker_keep_busy(struct worker *worker);
/* It executes this program anew, named SELF_EXE_COMM, and goes on taking orders. */
int worker_exec(struct worker *worker);
/* Returns when the kernel has finished with the task's events. */
int worker_exit(struct worker *worker);

/*
 * A worker runs on for a moment after it has replied, and a process after it has been reaped.
 * These return only when it is off its CPU, and will stay so.
 */
const char *lacks_view_of_sleep(const struct worker *worker);
int worker_await_sleep(const struct worker *worker);
int worker_exit_fully(struct worker *worker);

#endif /* SUITE_WORKER_H */
