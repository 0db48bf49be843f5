/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Why a count may differ from its prediction: nothing promises it, or a known
 * defect is at work. Each cause fits only one way of differing, after the steps
 * that provoke it. Nothing here touches the kernel.
 */
#ifndef SUITE_MODEL_EXPLAIN_H
#define SUITE_MODEL_EXPLAIN_H

#include "allow.h"
#include "predict.h"
#include "steps.h"

enum cause {
	UNEXPLAINED, UNPROMISED, LATE_SIBLING, LOST_EXEC_FLAG, KEPT_BY_RESET,
	/* For explain_times.h. */
	FAST_CGROUP_CLOCK, CGROUP_CLOCK_NOT_STARTED, CGROUP_CLOCK_LEFT_ON,
	LOST_CHILD_TIME, ORPHAN_TIME,
	CAUSES
};

static const char *const cause_names[CAUSES] = {
	[LATE_SIBLING] = "a late sibling",
	[LOST_EXEC_FLAG] = "a lost enable_on_exec",
	[KEPT_BY_RESET] = "a count that a reset kept",
	[FAST_CGROUP_CLOCK] = "a fast cgroup clock",
	[CGROUP_CLOCK_NOT_STARTED] = "a cgroup clock that was not started",
	[CGROUP_CLOCK_LEFT_ON] = "a cgroup clock that was left on",
	[LOST_CHILD_TIME] = "a child's lost time",
	[ORPHAN_TIME] = "an orphan's extra time",
};

struct copy_doubts {
	/* Why it may not have been scheduled in since it was due to start. */
	enum cause stalled;
	/* An exec may have left it disabled where the model enables it, or the reverse. */
	bool unsure;
};

struct event_doubts {
	struct copy_doubts copies[PLACES];
	/* An exec has used up the enable_on_exec of one of several copies. */
	bool flag_used;
	/* Since then a fork or a swap of contexts may have given a task another's flag. */
	bool flags_mixed;
	/* The most that children can have handed to it. */
	__u64 handed_over;
};

/* One step, with the model on either side of it. */
struct change {
	const struct model *before, *after;
	const struct step *step;
	/* One for each event. */
	struct event_doubts *doubts;
};

static inline bool may_be(bool enabled, const struct change *change, const struct model *model,
			  int index, int place)
{
	return model->events[index].copies[place].enabled == enabled ||
	       change->doubts[index].copies[place].unsure;
}

static inline bool step_addresses(const struct change *change, enum op op, int index)
{
	return change->step->op == op &&
	       is_addressed(change->before, change->step, &change->before->events[index]);
}

/* Whether the step starts a sibling in a running group whose leader is on another PMU. */
static inline bool starts_late(const struct change *change, int index, int place)
{
	const struct model_event *event = &change->after->events[index];
	int leader = event->copies[place].leader;
	bool starts = change->step->op == GROUP ? index == change->step->event :
		      step_addresses(change, ENABLE, index) &&
		      may_be(false, change, change->before, index, place);

	return starts && event->copies[place].enabled &&
	       may_be(true, change, change->after, leader, place) &&
	       is_tracepoint(event->kind) != is_tracepoint(change->after->events[leader].kind);
}

/* Nothing says when the enabled sibling of a disabled leader starts, once that has left. */
static inline bool is_orphaned(const struct change *change, int index, int place)
{
	const struct copy *copy = &change->before->events[index].copies[place];

	return copy->exists && copy->leader != change->after->events[index].copies[place].leader &&
	       may_be(false, change, change->before, copy->leader, place) &&
	       may_be(true, change, change->after, index, place);
}

static inline void follow_stall(const struct change *change, int index, int place)
{
	int leader = change->after->events[index].copies[place].leader;
	enum cause *stalled = &change->doubts[index].copies[place].stalled;

	/* A task need not sleep between two steps, but it cannot migrate without a switch. */
	if (step_addresses(change, DISABLE, index) || step_addresses(change, DISABLE, leader) ||
	    !can_stall(change->after, place) ||
	    (change->step->op == MIGRATE && change->step->place == place))
		*stalled = UNEXPLAINED;
	else if (starts_late(change, index, place))
		*stalled = LATE_SIBLING;
	else if (is_orphaned(change, index, place))
		*stalled = UNPROMISED;
	else if (!*stalled)
		*stalled = change->doubts[leader].copies[place].stalled;
}

static inline void follow_exec_flag(const struct change *change, int index)
{
	const struct model_event *event = &change->before->events[index];
	struct event_doubts *doubts = &change->doubts[index];
	const struct step *step = change->step;
	const struct copy *copy = &event->copies[step->place];

	if (step_addresses(change, ENABLE, index) || step_addresses(change, DISABLE, index))
		for (int place = 0; place < PLACES; place++)
			doubts->copies[place].unsure = false;
	if (step->op == FORK && copy->exists && event->flags & INHERIT) {
		doubts->flags_mixed |= doubts->flag_used;
		doubts->copies[step->other] = doubts->copies[step->place];
	}
	if (step->op != EXEC || !copy->exists)
		return;
	doubts->copies[step->place].unsure |= doubts->flags_mixed && !copy->enabled;
	if (copy->awaits_exec && event->was_inherited) {
		doubts->flag_used = true;
		/* An exec that enables nothing leaves its context free to be swapped. */
		doubts->flags_mixed |= copy->enabled;
	}
}

/* Call once the counts in change->after are those that the kernel has. */
static inline void follow_doubts(const struct change *change)
{
	for (int index = 0; index < EVENTS; index++) {
		const struct model_event *event = &change->after->events[index];
		struct event_doubts *doubts = &change->doubts[index];

		for (int place = 0; place < PLACES; place++) {
			if (event->copies[place].exists)
				follow_stall(change, index, place);
			else if (change->before->events[index].copies[place].exists &&
				 event->was_inherited)
				doubts->handed_over = event->count;
		}
		if (step_addresses(change, RESET, index))
			doubts->handed_over = event->count;
	}
	/* Last, as the stalls depend on what was unsure before the step. */
	for (int index = 0; index < EVENTS; index++) {
		follow_exec_flag(change, index);
		if (!change->after->events[index].open)
			change->doubts[index] = (struct event_doubts){};
	}
}

/* For an event that has counted none of the step's work. */
static inline enum cause explain_standstill(const struct change *change, int index)
{
	const struct model_event *event = &change->after->events[index];
	int place = is_task(event->home) ? change->step->place : event->home;
	const struct copy_doubts *own = &change->doubts[index].copies[place];

	if (own->stalled && change->step->op == WORK)
		return own->stalled;
	if (own->unsure || change->doubts[event->copies[place].leader].copies[place].unsure)
		return LOST_EXEC_FLAG;
	return UNEXPLAINED;
}

/* Nothing says whether enable_on_exec still holds for a task that has had its exec. */
static inline __u64 count_if_enabled_again(const struct change *change, int index)
{
	struct model model = *change->before;

	for (int event = 0; event < EVENTS; event++)
		for (int place = 0; place < TASKS; place++)
			model.events[event].copies[place].enabled =
				may_be(true, change, &model, event, place);
	predict(&model, change->step);
	return model.events[index].count;
}

/* Why event @index counts @seen, which is not what change->after predicts. */
static inline enum cause explain(const struct change *change, int index, __u64 seen)
{
	if (step_addresses(change, RESET, index))
		return seen <= change->doubts[index].handed_over ? KEPT_BY_RESET : UNEXPLAINED;
	if (change->step->op != WORK && change->step->op != MIGRATE)
		return UNEXPLAINED;
	if (seen == change->before->events[index].count)
		return explain_standstill(change, index);
	return seen == count_if_enabled_again(change, index) ? UNPROMISED : UNEXPLAINED;
}

#endif /* SUITE_MODEL_EXPLAIN_H */
