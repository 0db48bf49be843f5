/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks, cgroups, events and rings on which the steps are taken. */
#ifndef SUITE_MODEL_STAGE_H
#define SUITE_MODEL_STAGE_H

#include "lib/event/stopwatch.h"
#include "lib/harness/expect.h"
#include "lib/machine/cgroup.h"
#include "lib/work/worker.h"
#include "long_work.h"
#include "steps.h"

/* The dump of the stack is there to fill a ring of one page soon, whatever the size of a page. */
#define SAMPLE_TYPE	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU | \
			 PERF_SAMPLE_STACK_USER)
#define STACK_DUMP	(getpagesize() / 8)
/* The header, four fields, and the dump between its two sizes. */
#define SAMPLE_SIZE	(7 * sizeof(__u64) + STACK_DUMP)
/* The header, two fields, and a sample_id of four. */
#define LOST_SIZE	(7 * sizeof(__u64))

/* What has been seen in a ring since it was last drained. */
struct unread {
	__u64 head;
	__u64 records, sum_of_times;
};

struct stage {
	unsigned int features;
	/* Has no events, and forks the first tasks of each sequence. */
	struct worker ancestor;
	struct worker tasks[TASKS];
	struct cgroup cgroups[CGROUPS];
	struct event kinds[KINDS];
	struct event events[EVENTS];
	struct ring rings[EVENTS];
	struct stopwatch watch;
	struct board *board;
	int board_fd;
	/* The test_cpu() that the case is on. */
	int cpu;
	/* What it costs at least to wake a task and to visit the CPUs. 0 without times. */
	__u64 overhead;
};

static inline void make_sampler(struct perf_event_attr *attr, __u64 period)
{
	attr->sample_period = period;
	attr->sample_type = SAMPLE_TYPE;
	attr->sample_stack_user = STACK_DUMP;
	attr->sample_id_all = 1;
	attr->read_format |= PERF_FORMAT_LOST;
}

static inline const char *lacks_samplers(void)
{
	struct event event;

	event_init_software(&event, PERF_COUNT_SW_DUMMY);
	make_sampler(&event.attr, 1);
	return event_probe(&event, TARGET_SELF) == -EINVAL ? "needs PERF_FORMAT_LOST" : NULL;
}

static inline const char *lacks_stage(unsigned int features)
{
	return lacks_cpu_events() ?: source_syscalls.lacks() ?: lacks_two_cpus() ?:
	       (features & WITH_CGROUPS ? lacks_cgroups() : NULL) ?:
	       (features & WITH_RINGS ? lacks_samplers() : NULL) ?:
	       (features & WITH_RISKS ? lacks_disposable() : NULL);
}

static inline int create_cgroups(struct stage *stage)
{
	int err = 0;

	for (int i = 0; i < CGROUPS; i++)
		err = err ?: cgroup_create(&stage->cgroups[i],
					   i == INNER_CGROUP ? &stage->cgroups[0] : NULL);
	return err;
}

/* The kernel keeps a clock in each cgroup, through which one sequence could upset the next. */
static inline int renew_cgroups(struct stage *stage)
{
	int err = 0;

	for (int i = CGROUPS - 1; i >= 0; i--)
		err = err ?: cgroup_remove(&stage->cgroups[i]);
	for (int i = 0; i < CGROUPS; i++)
		err = err ?: cgroup_recreate(&stage->cgroups[i]);
	return err;
}

/*
 * On a busy machine each step would wait for several time slices, which also widen its bracket.
 * All tasks must have one priority, and with CONFIG_RT_GROUP_SCHED a cgroup may refuse it.
 */
static inline int take_priority(struct stage *stage)
{
	struct worker probe;
	int err = worker_clone(&probe, 0, stage->features & WITH_CGROUPS ? stage->cgroups : NULL);

	if (!err && !avoid_preemption(probe.pid))
		avoid_preemption(0);
	return err ?: worker_exit(&probe);
}

static inline int stage_open(struct stage *stage, unsigned int features)
{
	int err = source_syscalls.init(&stage->kinds[SYSCALLS]) ?:
		  source_other_syscalls.init(&stage->kinds[OTHER_SYSCALLS]);

	stage->features = features;
	event_init(&stage->kinds[MIGRATIONS], PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS);
	event_init_software(&stage->kinds[DUMMY], PERF_COUNT_SW_DUMMY);
	for (int index = 0; index < EVENTS; index++)
		stage->events[index].fd = -1;
	for (int task = 0; task < TASKS; task++)
		err = err ?: worker_prepare(&stage->tasks[task]);
	if (features & WITH_THREADS)
		err = err ?: board_open(&stage->board, &stage->board_fd);
	if (features & WITH_CGROUPS)
		err = err ?: create_cgroups(stage);
	/* Long work would starve the kernel threads that the steps beside it wait for. */
	if (features & WITH_TIMES && !(features & WITH_THREADS))
		err = err ?: take_priority(stage);
	err = err ?: worker_fork(&stage->ancestor);

	/* Spares each sequence the patching of the kernel for the first event of a kind. */
	for (int kind = 0; kind < KINDS; kind++)
		err = err ?: event_open(&stage->kinds[kind], TARGET_SELF, NULL);
	if (features & WITH_TIMES)
		err = err ?: pin_to_cpu(test_cpu(stage->cpu)) ?: stopwatch_open(&stage->watch);
	return err;
}

#endif /* SUITE_MODEL_STAGE_H */
