/* SPDX-License-Identifier: GPL-2.0 */
/* Which steps can come next. Nothing here touches the kernel. */
#ifndef SUITE_MODEL_ALLOW_H
#define SUITE_MODEL_ALLOW_H

#include "predict.h"
#include "steps.h"

static inline bool can_open(const struct model *model, const struct step *step)
{
	const struct model_event *leader = &model->events[step->other];
	struct model_event event = new_event(model, step);

	if (model->events[step->event].open || (is_task(event.home) && !model->alive[event.home]))
		return false;
	/* Other programs migrate too. */
	if (event.kind == MIGRATIONS && is_cpu(event.home))
		return false;
	if (event.flags & ENABLE_ON_EXEC && event.flags & REMOVE_ON_EXEC)
		return false;
	if (event.period && !is_tracepoint(event.kind))
		return false;
	/*
	 * What is left of a period goes with a swapped context to another task. And when a step
	 * stops an event between a count and its overflow, nothing tells where the period stands.
	 */
	if (event.period > 1 && (event.flags & INHERIT || model->features & WITH_THREADS))
		return false;
	/* Once inherited, a leader may have been swapped into a child, and takes no siblings. */
	return step->op == OPEN || (leader->open && leader->leader == step->other &&
				    leader->copies[leader->home].exists && !leader->was_inherited);
}

/* The kernel lets a ring be written on only one CPU at a time. */
static inline bool can_share_ring(const struct model_event *event, const struct model_event *owner)
{
	if (event->cpu != ANY_CPU || owner->cpu != ANY_CPU)
		return event->cpu == owner->cpu;
	return event->home == owner->home && !(event->flags & INHERIT) &&
	       event->copies[event->home].exists && owner->copies[owner->home].exists;
}

static inline bool can_redirect(const struct model *model, const struct step *step)
{
	const struct model_event *event = &model->events[step->event];

	if (!event->period || is_mapped(model, step->event))
		return false;
	if (step->other == step->event)
		return event->output != NO_RING;
	return is_mapped(model, step->other) && can_share_ring(event, &model->events[step->other]);
}

static inline bool is_possible(const struct model *model, const struct step *step)
{
	const struct model_event *event = &model->events[step->event];

	switch (step->op) {
	case OPEN:
	case GROUP:
		return can_open(model, step);
	case CLOSE:
	case READ:
		return event->open;
	case ENABLE:
	case DISABLE:
	case RESET:
		/* Nothing says what the group is when an exec has split some of its copies. */
		return event->open && !(step->flags & WHOLE_GROUP &&
					model->events[event->leader].lost_a_member);
	case MAP:
		return event->open && event->output == NO_RING &&
		       !(event->flags & INHERIT && event->cpu == ANY_CPU);
	case UNMAP:
	case PAUSE:
	case DRAIN:
		return is_mapped(model, step->event);
	case REDIRECT:
		return can_redirect(model, step);
	case PERIOD:
		/* sample_test has the event that is running, which kernels get wrong. */
		return event->period && step->amount && !(event->flags & INHERIT) &&
		       !(model->features & WITH_THREADS) &&
		       !(is_cpu(event->home) && counts_in(model, event, event->home));
	}
	if (!is_task(step->place) || !model->alive[step->place])
		return false;
	if (step->op == MOVE)
		return step->other < CGROUPS && step->other != model->cgroup[step->place];
	/* With no task left, a sequence could only open and close. */
	if (step->op == EXIT && model->features & WITH_TIMES) {
		int alive = 0;

		for (int task = 0; task < TASKS; task++)
			alive += model->alive[task];
		return alive > 1;
	}
	if (step->op == FORK)
		return step->other < TASKS && !model->alive[step->other];
	if (step->op == SWITCH)
		return step->other < TASKS && step->other != step->place &&
		       model->alive[step->other] &&
		       model->cpu[step->other] == model->cpu[step->place];
	return step->op != WORK || is_tracepoint(step->kind);
}

/* If all tasks sleep between steps, whatever waits for them starts as they wake. */
static inline bool can_stall(const struct model *model, int place)
{
	return is_cpu(place) || (model->features & (WITH_TIMES | WITH_THREADS)) != WITH_TIMES;
}

/* Whether the step can lead to one of the differences in explain.h. */
static inline bool upsets_counts(const struct model *model, const struct step *step)
{
	const struct model_event *event = &model->events[step->event];

	switch (step->op) {
	case GROUP:
		event = &model->events[step->other];
		return is_tracepoint(step->kind) != is_tracepoint(event->kind) &&
		       can_stall(model, event->home);
	case FORK:
		for_each_event(heirloom, model)
			if (heirloom->flags & INHERIT && heirloom->copies[step->place].exists &&
			    heirloom->copies[step->place].awaits_exec)
				return true;
		return false;
	case CLOSE:
		return event->open && is_cpu(event->home) && event->leader == step->event &&
		       !event->copies[event->home].enabled;
	case RESET:
		for_each_event(member, model)
			if (is_addressed(model, step, member) && member->was_inherited &&
			    member->lost_a_copy)
				return true;
	}
	return false;
}

static inline bool has_events(const struct model *model, int task)
{
	for_each_event(event, model)
		if (event->copies[task].exists)
			return true;
	return false;
}

/* Whether a switch between @task and @next, on one CPU, can set back the clock of @event. */
static inline bool shares_cgroup_clock(const struct model *model, const struct model_event *event,
				       int task, int next)
{
	return is_cgroup(event->home) && model->cgroup[task] == model->cgroup[next] &&
	       is_enabled_for(model, event, task, event->cpu) && has_events(model, task);
}

static inline bool removes_copy(const struct model *model, const struct step *step,
				const struct model_event *event, int place)
{
	if (!event->copies[place].exists)
		return false;
	if (step->op == CLOSE)
		return event == &model->events[step->event];
	return step->place == place &&
	       (step->op == EXIT || (step->op == EXEC && event->flags & REMOVE_ON_EXEC));
}

/* Whether a copy of @event ends on a CPU where it does not run, and hands over its times. */
static inline bool ends_idle_child(const struct model *model, const struct step *step,
				   const struct model_event *event)
{
	return acts_on_task(step->op) && removes_copy(model, step, event, step->place) &&
	       event->was_inherited && !runs_on(event, model->cpu[step->place]);
}

/* Whether @event stays, and its disabled leader goes. */
static inline bool loses_disabled_leader(const struct model *model, const struct step *step,
					 const struct model_event *event)
{
	for (int place = 0; place < PLACES; place++) {
		const struct model_event *leader = &model->events[event->copies[place].leader];

		if (event->copies[place].exists && !removes_copy(model, step, event, place) &&
		    removes_copy(model, step, leader, place) && !leader->copies[place].enabled)
			return true;
	}
	return false;
}

/* Whether the step can lead to one of the differences in explain_times.h. */
static inline bool upsets_times(const struct model *model, const struct step *step)
{
	int task = step->place, next = step->op == SWITCH ? step->other : task;

	for_each_event(event, model) {
		if ((step->op == FORK || step->op == SWITCH || step->op == EXEC) &&
		    event->cpu == model->cpu[task] &&
		    (shares_cgroup_clock(model, event, task, next) ||
		     shares_cgroup_clock(model, event, next, task)))
			return true;
		if (is_seldom_read(model, event) &&
		    (ends_idle_child(model, step, event) ||
		     loses_disabled_leader(model, step, event)))
			return true;
	}
	return false;
}

static inline bool model_allows(const struct model *model, const struct step *step)
{
	if (!is_possible(model, step))
		return false;
	if (!(model->features & ANY_USE))
		return !upsets_counts(model, step) && !upsets_times(model, step);
	/* explain.h follows one step at a time. */
	return !(model->features & WITH_THREADS) || !upsets_counts(model, step);
}

#endif /* SUITE_MODEL_ALLOW_H */
