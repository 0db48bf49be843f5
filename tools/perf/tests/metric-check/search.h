/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The search for witnesses: values of the counters under which a formula does
 * what is asked of it. It is seeded by the metric's name, so runs repeat.
 */
#ifndef METRIC_CHECK_SEARCH_H
#define METRIC_CHECK_SEARCH_H

#include "program.h"

enum wish {
	WISH_FALSE,
	WISH_TRUE,
	WISH_FINITE,
	WISH_POSITIVE,
	WISH_BELOW_ONE,		/* in magnitude */
};

#define NO_NODE	(-1)

struct search {
	struct program program;	/* its inputs are the witness, after a success */
	const struct formula *formula;
	int *arm_of;		/* for each node, the innermost arm that holds it */
	bool *needed;		/* the instructions that the current wish depends on */
	int *relevant;		/* and the variables among them */
	int nr_relevant;
	uint64_t random;
	long work_left;
};

void search_start(struct search *search, struct table *table, const struct formula *formula);
void search_end(struct search *search);

/* Are there values that take every arm around @reach and grant @wish at @node? */
bool search_for(struct search *search, int reach, int node, enum wish wish);
/* The same, but slower, and with values that are easy to read where they will do. */
bool search_from_typical(struct search *search, int reach, int node, enum wish wish);
/* Starting from the latest witness, does some counter change the result? */
bool search_variation(struct search *search);

/* " when 'c' is true" if @node lies in an arm, and "" if not. */
const char *describe_arm(struct table *table, const struct search *search, int node);

/* If so, no failure since then means anything. */
static inline bool search_gave_up(const struct search *search)
{
	return search->work_left <= 0;
}

static inline bool is_arm(const struct search *search, int node)
{
	return search->arm_of[node] == node;
}

#endif /* METRIC_CHECK_SEARCH_H */
