/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The known defects that can take a time out of its bracket. Each moves it one way only, after
 * the steps that provoke it. Nothing here touches the kernel.
 */
#ifndef SUITE_MODEL_EXPLAIN_TIMES_H
#define SUITE_MODEL_EXPLAIN_TIMES_H

#include "allow.h"
#include "explain.h"
#include "times.h"

static inline bool cgroup_runs(const struct span *span, int place)
{
	for (int task = 0; task < TASKS; task++)
		if (may_run(span, task, cpu_of(place)) &&
		    is_in_cgroup(&span->widest, task, cgroup_of(place)))
			return true;
	return false;
}

/* The cgroup events that are enabled on @cpu, as a mask. With none, it does not follow cgroups. */
static inline unsigned int cgroup_events(const struct model *model, int cpu)
{
	unsigned int mask = 0;

	for_each_event(event, model)
		if (is_cgroup(event->home) && event->cpu == cpu &&
		    event->copies[event->home].enabled)
			mask |= 1 << (event - model->events);
	return mask;
}

static inline bool keeps_following(const struct span *span, int cpu)
{
	return cgroup_events(span->before, cpu) & cgroup_events(&span->outcome->after, cpu);
}

/* Whether the CPU may get its first cgroup event while the cgroup at @place is running. */
static inline bool starts_following(const struct span *span, int place)
{
	int cpu = cpu_of(place);

	return cgroup_runs(span, place) && !keeps_following(span, cpu) &&
	       cgroup_events(&span->outcome->after, cpu);
}

/* The same for the loss of its last. */
static inline bool stops_following(const struct span *span, int place)
{
	int cpu = cpu_of(place);

	return cgroup_runs(span, place) && !keeps_following(span, cpu) &&
	       cgroup_events(span->before, cpu);
}

/* The first event starts a task's time. Before Linux 6.12, these all stop and restart it. */
static inline bool starts_task_time(const struct model *model, const struct step *step, int task)
{
	if (step->op == OPEN || step->op == GROUP || step->op == ENABLE)
		return model->events[step->event].copies[task].exists;
	return step->op == EXEC && step->place == task;
}

/* Whether a task's own events may be scheduled in while the clock of @event is running. */
static inline bool restarts_cgroup_clock(const struct span *span, const struct model_event *event)
{
	for (int task = 0; task < TASKS; task++) {
		if (!may_run(span, task, event->cpu))
			continue;
		for (int next = 0; next < TASKS; next++)
			if (next != task && may_run(span, next, event->cpu) &&
			    shares_cgroup_clock(&span->widest, event, task, next))
				return true;
		for_each_step(step, span->turn)
			if (starts_task_time(&span->widest, step, task) &&
			    shares_cgroup_clock(&span->widest, event, task, task))
				return true;
	}
	return false;
}

/* @left_on tells for each place of a cgroup whether its clock may have been left running. */
static inline void suspect_times(struct bracket *bracket, const struct span *span, int index,
				 const bool left_on[PLACES])
{
	const struct model_event *event = &span->widest.events[index];
	const struct model *narrowest = &span->narrowest;
	enum cause clock = UNEXPLAINED;

	if (is_cgroup(event->home)) {
		if (starts_following(span, event->home))
			clock = CGROUP_CLOCK_NOT_STARTED;
		else if (left_on[event->home])
			clock = CGROUP_CLOCK_LEFT_ON;
		else if (restarts_cgroup_clock(span, event))
			clock = FAST_CGROUP_CLOCK;
	}
	if (clock && counts_in(&span->widest, event, event->home))
		bracket->if_more[ENABLED] = bracket->if_more[RUNNING] = clock;

	/* With a read after each turn, these two stay within the bracket. */
	if (!is_seldom_read(narrowest, event))
		return;
	for_each_step(step, span->turn) {
		if (ends_idle_child(narrowest, step, &narrowest->events[index]))
			bracket->if_less[ENABLED] = LOST_CHILD_TIME;
		if (loses_disabled_leader(narrowest, step, &narrowest->events[index]))
			bracket->if_more[ENABLED] = ORPHAN_TIME;
	}
}

/* A switch away from a cgroup stops its clock, if the CPU follows cgroups then. */
static inline void follow_cgroup_clocks(bool left_on[PLACES], const struct span *span)
{
	for (int place = CGROUP_PLACES; place < PLACES; place++) {
		if (stops_following(span, place))
			left_on[place] = true;
		else if (cgroup_runs(span, place) && keeps_following(span, cpu_of(place)))
			left_on[place] = false;
	}
}

static inline enum cause explain_time(const struct bracket *bracket, enum time time, __s64 growth)
{
	if (growth < 0)
		return UNEXPLAINED;
	if (growth < bracket->growth[time].least)
		return bracket->if_less[time];
	return bracket->if_more[time];
}

#endif /* SUITE_MODEL_EXPLAIN_TIMES_H */
