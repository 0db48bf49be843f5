/* SPDX-License-Identifier: GPL-2.0 */
/* Puts together sequences whose every step is allowed. Nothing here touches the kernel. */
#ifndef SUITE_MODEL_SEQUENCE_H
#define SUITE_MODEL_SEQUENCE_H

#include "orders.h"
#include "steps.h"

/* Few operands suit some ops, which would otherwise be rare whatever their weight. */
#define OPERAND_DRAWS	64
#define CANDIDATES	4

struct draft {
	struct sequence sequence;
	/* Where the last turn starts, and the model on either side of it. */
	int turn;
	struct model before, after;
};

static inline void draft_init(struct draft *draft, unsigned int features)
{
	*draft = (struct draft){};
	model_init(&draft->after, features);
}

/* A step that cannot join the last turn gets its own. Returns false if it cannot do that either. */
static inline bool draft_add(struct draft *draft, struct step step)
{
	struct sequence *sequence = &draft->sequence;
	struct step *added = &sequence->steps[sequence->length];
	struct turn joined = { sequence->length + 1 - draft->turn, &sequence->steps[draft->turn] };
	struct outcome outcome;

	*added = step;
	if (step.flags & AT_ONCE && sequence->length &&
	    predict_turn(&outcome, &draft->before, joined)) {
		draft->after = outcome.after;
	} else if (model_allows(&draft->after, &step)) {
		added->flags &= ~AT_ONCE;
		draft->turn = sequence->length;
		draft->before = draft->after;
		predict(&draft->after, &step);
	} else {
		return false;
	}
	sequence->length++;
	return true;
}

/* How many counts, times and rings a step has to do with. */
static inline int reach_of(const struct model *model, const struct step *step)
{
	int task = step->place, reach = 0;

	if (!acts_on_task(step->op))
		return ops[step->op].needs & WITH_RINGS && model->events[step->event].period;
	for_each_event(event, model) {
		if (!is_enabled_for(model, event, task, model->cpu[task]))
			continue;
		if (step->op != WORK)
			reach++;
		else if (event->kind == step->kind && runs_on(event, model->cpu[task]))
			reach += 1 + (event->period && event->output != NO_RING);
	}
	return reach;
}

/* Of a few steps that are allowed, takes the one that can show the most. */
static inline void add_best_step(struct draft *draft, unsigned short random[3], enum op op)
{
	int candidates = 0, most = -1;
	struct step best;

	for (int draws = 0; draws < OPERAND_DRAWS && candidates < CANDIDATES; draws++) {
		struct step step = draw_step(random, op, draft->after.features);

		if (!model_allows(&draft->after, &step))
			continue;
		candidates++;
		if (reach_of(&draft->after, &step) > most) {
			most = reach_of(&draft->after, &step);
			best = step;
		}
	}
	if (candidates)
		draft_add(draft, best);
}

static inline struct sequence draw_sequence(__u32 seed, unsigned int features)
{
	unsigned short random[3] = { 0, seed, seed >> 16 };
	struct draft draft;

	draft_init(&draft, features);
	while (draft.sequence.length < MAX_STEPS) {
		enum op op = draw_op(random, features);

		if (features & WITH_TIMES)
			add_best_step(&draft, random, op);
		else
			draft_add(&draft, draw_step(random, op, features));
	}
	return draft.sequence;
}

/* Those steps that are possible when their turn comes. */
static inline struct sequence possible_steps(const struct sequence *sequence, unsigned int features)
{
	struct draft draft;

	draft_init(&draft, features);
	for (int i = 0; i < sequence->length; i++)
		draft_add(&draft, sequence->steps[i]);
	return draft.sequence;
}

#endif /* SUITE_MODEL_SEQUENCE_H */
