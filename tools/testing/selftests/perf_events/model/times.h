/* SPDX-License-Identifier: GPL-2.0 */
/* By how much time_enabled and time_running may grow in a turn. Nothing here touches the kernel. */
#ifndef SUITE_MODEL_TIMES_H
#define SUITE_MODEL_TIMES_H

#include "explain.h"
#include "orders.h"
#include "predict.h"

enum time { ENABLED, RUNNING, TIMES };

static const char *const time_names[TIMES] = { "time_enabled", "time_running" };

/*
 * After each turn the case goes to each CPU and reads its events, while all tasks sleep.
 * Perf's clocks of two CPUs need not agree, so each has its own readings.
 */
struct visit {
	__u64 arrived[CPUS], left[CPUS];
};

/* An event's times as last read, and how they may have grown since. */
struct bracket {
	__u64 last[TIMES];
	struct range growth[TIMES];
	/* What would explain less growth, or more. */
	enum cause if_less[TIMES], if_more[TIMES];
};

/* One turn, as it happened. */
struct span {
	struct turn turn;
	const struct model *before;
	const struct outcome *outcome;
	const struct event_doubts *doubts;
	const struct visit *start, *end;
	/* What timed_spin_job() returned in the turn's only step, or 0. */
	__u64 spun;
	/* Whatever may have been enabled during the turn, and what certainly was at its start. */
	struct model widest, narrowest;
};

static inline bool may_run(const struct span *span, int task, int cpu)
{
	const struct model *before = span->before, *after = &span->outcome->after;

	for_each_step(step, span->turn)
		if (step->op != MOVE && tasks_of(step) & 1 << task)
			return (before->alive[task] && before->cpu[task] == cpu) ||
			       (after->alive[task] && after->cpu[task] == cpu);
	return false;
}

static inline void resolve_doubts(struct span *span)
{
	span->widest = span->outcome->widest;
	span->narrowest = *span->before;
	/* For the task that a fork starts. No task changes its cgroup while it runs. */
	memcpy(span->widest.cgroup, span->outcome->after.cgroup, sizeof(span->widest.cgroup));
	for (int index = 0; index < EVENTS; index++) {
		for (int task = 0; task < TASKS; task++) {
			bool unsure = span->doubts[index].copies[task].unsure;

			span->widest.events[index].copies[task].enabled |= unsure;
			span->narrowest.events[index].copies[task].enabled &= !unsure;
		}
	}
}

/* A task's or a cgroup's time passes only on the CPUs where the turn wakes one of its tasks. */
static inline __u64 most_growth(const struct span *span, int index, enum time time)
{
	const struct model *widest = &span->widest;
	const struct model_event *event = &widest->events[index];
	__u64 most = 0;

	if (is_cpu(event->home))
		return counts_in(widest, event, event->home) ?
		       span->end->left[event->cpu] - span->start->arrived[event->cpu] : 0;

	for (int cpu = 0; cpu < CPUS; cpu++) {
		bool passes = false;

		for (int task = 0; task < TASKS; task++)
			passes |= may_run(span, task, cpu) &&
				  is_enabled_for(widest, event, task, cpu);
		if (passes && (time == ENABLED || runs_on(event, cpu)))
			most += span->end->arrived[cpu] - span->start->left[cpu];
	}
	return most;
}

/* Even a CPU's time may stand still for a moment at a context switch, so only a spin is certain. */
static inline __u64 least_growth(const struct span *span, int index, enum time time)
{
	const struct model *narrowest = &span->narrowest;
	const struct model_event *event = &narrowest->events[index];
	int task = span->turn.steps->place, cpu;

	if (!span->spun)
		return 0;
	cpu = narrowest->cpu[task];
	if (time == RUNNING &&
	    (!runs_on(event, cpu) || span->doubts[index].copies[event->home].stalled))
		return 0;
	return is_enabled_for(narrowest, event, task, cpu) ? span->spun : 0;
}

static inline void follow_times(struct bracket *bracket, const struct span *span, int index)
{
	for (enum time time = 0; time < TIMES; time++) {
		bracket->growth[time].least += least_growth(span, index, time);
		bracket->growth[time].most += most_growth(span, index, time);
	}
}

#endif /* SUITE_MODEL_TIMES_H */
