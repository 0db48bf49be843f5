/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps may be taken at once if every order of them is allowed and ends in the same state, but
 * for the counts. The orders then bound each count. Nothing here touches the kernel.
 */
#ifndef SUITE_MODEL_ORDERS_H
#define SUITE_MODEL_ORDERS_H

#include <sys/param.h>

#include "allow.h"
#include "predict.h"
#include "steps.h"

struct range {
	__u64 least, most;
};

struct outcome {
	/* With the counts of one of the orders. */
	struct model after;
	/* Has each copy that any order has on the way, and enables it if any does. */
	struct model widest;
	struct range final[EVENTS];
	struct range meanwhile[EVENTS];
	int orders;
};

static inline bool is_within(struct range range, __u64 value)
{
	return range.least <= value && value <= range.most;
}

static inline void stretch(struct range *range, __u64 value)
{
	range->least = MIN(range->least, value);
	range->most = MAX(range->most, value);
}

static inline bool is_same_event(const struct model_event *a, const struct model_event *b)
{
	for (int place = 0; place < PLACES; place++) {
		const struct copy *x = &a->copies[place], *y = &b->copies[place];

		if (x->exists != y->exists)
			return false;
		if (x->exists && (x->enabled != y->enabled || x->awaits_exec != y->awaits_exec ||
				  x->leader != y->leader))
			return false;
	}
	return a->open == b->open &&
	       (!a->open || (a->leader == b->leader && a->was_inherited == b->was_inherited &&
			     a->lost_a_copy == b->lost_a_copy &&
			     a->lost_a_member == b->lost_a_member && a->output == b->output));
}

/* A copy whose leader changes counts as its own. */
static inline void widen(struct model *widest, const struct model *model)
{
	for (int index = 0; index < EVENTS; index++) {
		const struct model_event *event = &model->events[index];
		struct model_event *wide = &widest->events[index];

		if (!wide->open)
			*wide = *event;
		for (int place = 0; place < PLACES && event->open; place++) {
			const struct copy *copy = &event->copies[place];

			if (!wide->copies[place].exists)
				wide->copies[place] = *copy;
			wide->copies[place].enabled |= copy->enabled;
			if (copy->exists && copy->leader != wide->copies[place].leader)
				wide->copies[place].leader = index;
		}
	}
}

/* Goes on from @model with the steps that are not in the mask @taken. */
static inline bool try_orders(struct outcome *outcome, const struct model *model, struct turn turn,
			      unsigned int taken)
{
	widen(&outcome->widest, model);
	for (int index = 0; index < EVENTS; index++)
		stretch(&outcome->meanwhile[index], model->events[index].count);

	for (int i = 0; i < turn.size; i++) {
		struct model next;

		if (taken & 1 << i)
			continue;
		if (!model_allows(model, &turn.steps[i]))
			return false;
		next = *model;
		predict(&next, &turn.steps[i]);
		if (!try_orders(outcome, &next, turn, taken | 1 << i))
			return false;
	}
	if (taken != (1 << turn.size) - 1)
		return true;

	if (!outcome->orders++)
		outcome->after = *model;
	for (int index = 0; index < EVENTS; index++) {
		stretch(&outcome->final[index], model->events[index].count);
		if (!is_same_event(&model->events[index], &outcome->after.events[index]))
			return false;
	}
	return true;
}

/* The tasks that a step needs to itself, as a mask. */
static inline unsigned int tasks_of(const struct step *step)
{
	if (!acts_on_task(step->op))
		return 0;
	return 1 << step->place | (step->op == FORK || step->op == SWITCH) << step->other;
}

/* The same as those for which race_test needs a disposable machine. */
static inline bool is_risky(const struct step *step)
{
	return step->op == GROUP || step->op == CLOSE || step->op == MAP || step->op == UNMAP ||
	       step->op == REDIRECT;
}

/* Whether nobody could tell afterwards which counts and samples were due, and where. */
static inline bool confuses_work(const struct model *model, const struct step *step)
{
	switch (step->op) {
	case GROUP:
		/* A sibling counts all calls until it has its filter. */
		return is_tracepoint(step->kind) && !(step->flags & DISABLED);
	case CLOSE:
		for_each_event(sibling, model)
			if (loses_disabled_leader(model, step, sibling))
				return true;
		return model->events[step->event].output != NO_RING;
	}
	return ops[step->op].needs & WITH_RINGS;
}

/* Whether a sibling may be running without its leader, out of the order of a fresh start. */
static inline bool has_running_orphan(const struct model *model, struct turn turn)
{
	for_each_event(event, model) {
		if (!event->was_sibling)
			continue;
		if (event->leader == event - model->events && !is_task(event->home))
			return true;
		for_each_step(step, turn)
			if (step->op == CLOSE && step->event == event->leader)
				return true;
	}
	return false;
}

/* Kernels lose these races, for which regression_test has cases. */
static inline bool may_be_lost(const struct model *model, struct turn turn, const struct step *step)
{
	if (step->op == RESET)
		return count_steps(turn, WORK) || count_steps(turn, MIGRATE);
	if ((step->op == OPEN || step->op == GROUP || step->op == ENABLE) &&
	    count_steps(turn, WORK) && has_running_orphan(model, turn))
		return true;
	if ((step->op != ENABLE && step->op != DISABLE) || !count_steps(turn, FORK))
		return false;
	for_each_event(event, model)
		if (is_addressed(model, step, event) && event->was_inherited)
			return true;
	return false;
}

static inline bool can_meet(const struct model *model, struct turn turn)
{
	unsigned int tasks = 0, rings = 0, busy_cpus = 0;

	for_each_step(step, turn) {
		if (tasks & tasks_of(step))
			return false;
		tasks |= tasks_of(step);
		if (step->op == WORK && is_task(step->place)) {
			if (busy_cpus & 1 << model->cpu[step->place])
				return false;
			busy_cpus |= 1 << model->cpu[step->place];
		}
		/* The case keeps one mapping of a ring, and one tail. */
		if (ops[step->op].needs & WITH_RINGS) {
			if (rings & 1 << step->event)
				return false;
			rings |= 1 << step->event;
		}
		if (is_risky(step) && !(model->features & WITH_RISKS))
			return false;
		if ((count_steps(turn, WORK) && confuses_work(model, step)) ||
		    may_be_lost(model, turn, step))
			return false;
	}
	return turn.size <= THREADS;
}

/* Returns whether the turn can be taken. */
static inline bool predict_turn(struct outcome *outcome, const struct model *model,
				struct turn turn)
{
	if (turn.size > 1 && !can_meet(model, turn))
		return false;
	outcome->orders = 0;
	outcome->widest = *model;
	for (int index = 0; index < EVENTS; index++)
		outcome->final[index] = outcome->meanwhile[index] = (struct range){ -1ULL, 0 };
	return try_orders(outcome, model, turn, 0);
}

static inline void predict_works(struct model *model, struct turn turn)
{
	for_each_step(step, turn)
		if (step->op == WORK)
			predict(model, step);
}

/*
 * For a turn whose work has enclosed the other steps, and made so many @calls meanwhile. What it
 * did before and after them counts exactly.
 */
static inline void predict_long_work(struct outcome *outcome, const struct model *model,
				     struct turn turn, const __u64 calls[THREADS])
{
	struct step steps[THREADS];
	struct model edge = *model;

	for (int i = 0; i < turn.size; i++) {
		steps[i] = turn.steps[i];
		if (steps[i].op == WORK)
			steps[i].amount = calls[i];
	}
	predict_works(&edge, turn);
	predict_turn(outcome, &edge, (struct turn){ turn.size, steps });

	edge = outcome->after;
	predict_works(&outcome->after, turn);
	for (int index = 0; index < EVENTS; index++) {
		__u64 afterwards = outcome->after.events[index].count - edge.events[index].count;

		outcome->final[index].least += afterwards;
		outcome->final[index].most += afterwards;
	}
}

#endif /* SUITE_MODEL_ORDERS_H */
