// SPDX-License-Identifier: GPL-2.0
/*
 * Hill climbing with restarts. Each step changes one variable, and is kept
 * unless it moves the formula further from the wish.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bounds.h"
#include "search.h"

/* A wish gets at least the first number of climbs, and up to the second while they are cheap. */
#define MIN_CLIMBS		8
#define MAX_CLIMBS		32
#define CHEAP_WORK		4000000
#define COUNT_SPREAD		1e8
#define TYPICAL_TRIES		32
#define STEPS_PER_VARIABLE	128
#define STEPS_PER_FLAG		8
#define MAX_STEPS		2048
/* A climb that still gains gets its steps anew, this often. */
#define MAX_RENEWALS		64

#define for_each_enclosing_arm(arm, search, node)			\
	for (int arm = (search)->arm_of[node]; arm != NO_NODE;		\
	     arm = (search)->arm_of[(search)->formula->expr.nodes[arm].parent])

static const struct domain {
	double low, high;
	double typical;		/* a search starts within a factor of ten below this */
	double resolution;
} domains[] = {
	[VAR_COUNT] = { 0, 0x1p64, 1e4, 1 },
	[VAR_SECONDS] = { 1e-9, 1e9, 10, 1e-9 },
	[VAR_NANOSECONDS] = { 1, 1e18, 1e10, 1 },
	[VAR_LATENCY] = { 0, 65535, 100, 1 },
	[VAR_UNKNOWN] = { 0, 0x1p64, 1e4, 0x1p-20 },
	[VAR_FLAG] = { 0, 1, 1, 1 },
	[VAR_SIZE] = { 1, 65536, 10, 1 },
	[VAR_HERTZ] = { 1e6, 1e11, 5e9, 1 },
};

struct goal {
	int reach;
	int node;
	enum wish wish;
};

static unsigned int random_below(struct search *search, unsigned int bound)
{
	search->random = hash_mix(search->random, 0);
	return ((search->random >> 32) * bound) >> 32;
}

static double random_fraction(struct search *search)
{
	return random_below(search, 1 << 30) * 0x1p-30;
}

static const struct domain *domain_of(const struct search *search, int variable)
{
	return &domains[search->program.variables[variable]->kind];
}

static bool is_flag(const struct domain *domain)
{
	return domain == &domains[VAR_FLAG];
}

static void set_input(struct search *search, int variable, double value)
{
	const struct domain *domain = domain_of(search, variable);

	value = round(value / domain->resolution) * domain->resolution;
	program_set(&search->program, variable, fmin(fmax(value, domain->low), domain->high));
}

static void run(struct search *search)
{
	search->work_left -= program_run(&search->program);
}

/* Counts start up to @spread times as large as is typical. */
static void restart_spread(struct search *search, double spread, bool evenly)
{
	for (int i = 0; i < search->program.nr_variables; i++) {
		const struct domain *domain = domain_of(search, i);
		double value = round(domain->typical * (0.1 + 0.9 * random_fraction(search)));

		if (domain == &domains[VAR_COUNT])
			value *= evenly ? spread : pow(spread, random_fraction(search));
		set_input(search, i, value);
	}
	run(search);
}

static void restart(struct search *search)
{
	restart_spread(search, 1, true);
}

static double propose(struct search *search, int variable)
{
	const struct domain *domain = domain_of(search, variable);
	const struct program *program = &search->program;
	double now = program->inputs[variable], sign = random_below(search, 2) ? 1 : -1;

	if (is_flag(domain))
		return !now;
	switch (random_below(search, 8)) {
	case 0:
		return domain->low;
	case 1:
		return domain->resolution *
		       pow(domain->high / domain->resolution, random_fraction(search));
	case 2:
		/* Near some term of the formula, for conditions that leave a narrow gap. */
		now = program->values[random_below(search, program->length)].number;
		return now + sign * random_below(search, 2);
	case 3:
	case 4:
	case 5:
		return now + sign * (1 + now * exp2(-20 * random_fraction(search)));
	default:
		return (now ?: 1) * exp2(sign * 8 * random_fraction(search));
	}
}

static void depend_on(struct search *search, int node)
{
	search->needed[search->program.slots[node]] = true;
}

/* Steps are spent only on the variables that can bring the goal nearer. */
static void focus(struct search *search, const struct goal *goal)
{
	const struct expr_node *nodes = search->formula->expr.nodes;
	const struct program *program = &search->program;

	memset(search->needed, 0, program->length * sizeof(*search->needed));
	if (goal->node != NO_NODE)
		depend_on(search, goal->node);
	for_each_enclosing_arm(arm, search, goal->reach)
		depend_on(search, nodes[nodes[arm].parent].arg[IF_CONDITION]);

	search->nr_relevant = 0;
	for (int i = program->length - 1; i >= 0; i--) {
		const struct instruction *instruction = &program->code[i];

		if (!search->needed[i])
			continue;
		if (instruction->op == OP_NAME)
			search->relevant[search->nr_relevant++] = instruction->arg[0];
		for (int n = 0; n < expr_arity(instruction->op); n++)
			search->needed[instruction->arg[n]] = true;
	}
}

/* Changes one variable, which it returns, and leaves the old value in @old. */
static int take_step(struct search *search, double *old)
{
	int variable = search->relevant[random_below(search, search->nr_relevant)];

	*old = search->program.inputs[variable];
	set_input(search, variable, propose(search, variable));
	run(search);
	return variable;
}

static int steps_per_restart(const struct search *search)
{
	int steps = 0;

	for (int i = 0; i < search->nr_relevant && steps < MAX_STEPS; i++)
		steps += is_flag(domain_of(search, search->relevant[i])) ? STEPS_PER_FLAG :
									   STEPS_PER_VARIABLE;
	return steps;
}

static double wish_distance(const struct search *search, int node, enum wish wish)
{
	const struct value *value = value_of(&search->program, node);
	enum expr_op op = search->program.code[search->program.slots[node]].op;
	bool is_truth = expr_is_comparison(op) || expr_is_logical(op);

	if (!isfinite(value->number))
		return 8 + program_stuckness(&search->program);
	if (wish == WISH_FINITE)
		return 0;
	if (wish == WISH_BELOW_ONE)
		return fabs(value->number) < 1 ? 0 : gap_between(fabs(value->number), 1);
	if (wish == WISH_POSITIVE && value->number < 0)
		return gap_between(value->number, 0);
	if (wish != WISH_FALSE && value->number == 0 && !is_truth)
		return value->distance[true] + program_stuckness(&search->program);
	return value->distance[wish != WISH_FALSE];
}

static double distance(struct search *search, const struct goal *goal)
{
	const struct expr_node *nodes = search->formula->expr.nodes;
	double total = goal->node == NO_NODE ? 0 : wish_distance(search, goal->node, goal->wish);

	for_each_enclosing_arm(arm, search, goal->reach) {
		const int *operands = nodes[nodes[arm].parent].arg;

		total += wish_distance(search, operands[IF_CONDITION],
				       arm == operands[IF_TRUE] ? WISH_TRUE : WISH_FALSE);
	}
	return total;
}

static bool climb(struct search *search, const struct goal *goal)
{
	int patience = steps_per_restart(search), left = patience, renewals = MAX_RENEWALS;
	double best = distance(search, goal);

	while (best > 0 && left-- && !search_gave_up(search)) {
		double old, now;
		int variable = take_step(search, &old);

		now = distance(search, goal);
		if (now < best && renewals-- > 0)
			left = patience;
		if (now <= best)
			best = now;
		else
			program_set(&search->program, variable, old);
	}
	return best == 0;
}

bool search_for(struct search *search, int reach, int node, enum wish wish)
{
	const struct goal goal = { reach, node, wish };
	long work_before = search->work_left;

	if (distance(search, &goal) == 0)
		return true;
	focus(search, &goal);
	for (int i = 0; i < MAX_CLIMBS && !search_gave_up(search); i++) {
		if (i >= MIN_CLIMBS && work_before - search->work_left > CHEAP_WORK)
			break;
		if (climb(search, &goal))
			return true;
		/* Large counts tune a ratio finely; unequal ones let one term outweigh a sum. */
		restart_spread(search, i % 4 == 3 ? 1 : COUNT_SPREAD, i % 2);
	}
	return false;
}

bool search_from_typical(struct search *search, int reach, int node, enum wish wish)
{
	const struct goal goal = { reach, node, wish };

	for (int i = 0; i < TYPICAL_TRIES; i++) {
		restart(search);
		if (distance(search, &goal) == 0)
			return true;
	}
	return search_for(search, reach, node, wish);
}

static bool is_informative(const struct value *value)
{
	return isfinite(value->number) && !value->fallback;
}

bool search_variation(struct search *search)
{
	int root = root_of(search->formula);
	const struct value *now = value_of(&search->program, root);
	struct value before = *now;

	focus(search, &(struct goal){ .reach = root, .node = root });
	for (int steps = MIN_CLIMBS * steps_per_restart(search); steps; steps--) {
		double old;
		int variable;

		if (search_gave_up(search))
			break;
		variable = take_step(search, &old);
		if (!is_informative(now) && is_informative(&before)) {
			program_set(&search->program, variable, old);
			continue;
		}
		if (is_informative(&before) && is_measured(search->program.variables[variable]) &&
		    fabs(now->number - before.number) > now->error + before.error)
			return true;
		before = *now;
	}
	restart(search);
	return false;
}

const char *describe_arm(struct table *table, const struct search *search, int node)
{
	const struct expr_node *nodes = search->formula->expr.nodes;
	int arm = search->arm_of[node];
	const int *operands;

	if (arm == NO_NODE)
		return "";
	operands = nodes[nodes[arm].parent].arg;
	return pool_printf(&table->pool, " when '%s' is %s",
			   quote(table, search->formula, operands[IF_CONDITION]),
			   arm == operands[IF_TRUE] ? "true" : "false");
}

void search_start(struct search *search, struct table *table, const struct formula *formula)
{
	const struct expr_node *nodes = formula->expr.nodes;

	*search = (struct search){
		.formula = formula,
		.arm_of = xrealloc(NULL, formula->expr.nr_nodes * sizeof(*search->arm_of)),
		.random = hash_ignoring_case(formula->owner->name),
		.work_left = MAX_SEARCH_WORK,
	};
	for (int i = root_of(formula); i >= 0; i--) {
		int parent = nodes[i].parent;

		if (parent < 0)
			search->arm_of[i] = NO_NODE;
		else if (nodes[parent].op == OP_IF && nodes[parent].arg[IF_CONDITION] != i)
			search->arm_of[i] = i;
		else
			search->arm_of[i] = search->arm_of[parent];
	}
	program_compile(&search->program, table, formula);
	search->needed = xrealloc(NULL, search->program.length * sizeof(*search->needed));
	search->relevant = xrealloc(NULL, search->program.nr_variables * sizeof(*search->relevant));
	restart(search);
}

void search_end(struct search *search)
{
	program_free(&search->program);
	free(search->arm_of);
	free(search->needed);
	free(search->relevant);
}
