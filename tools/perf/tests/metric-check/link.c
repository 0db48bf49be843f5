// SPDX-License-Identifier: GPL-2.0
/* References between metrics: their order, their cycles and their size. */
#include <string.h>

#include "bounds.h"
#include "table.h"

#define MAX_CYCLE_NAMES_SHOWN	6

struct frame {
	struct metric *metric;
	int next_node;
};

/* A depth-first search with a stack of its own, as the input sets the depth. */
struct linker {
	struct table *table;
	struct frame *stack;
	int depth;
	int *position;		/* of each metric: NOT_MET, DONE or its depth on the stack */
	int nr_ordered;
};

#define NOT_MET	0
#define DONE	(-1)

void table_index(struct table *table)
{
	struct metric *metric;

	table->metrics_by_pmu.match_case = true;
	for_each_metric(metric, table) {
		map_add(&table->metrics_by_name, metric->name, metric);
		map_add(&table->metrics_by_pmu,
			pool_printf(&table->pool, "%s/%s", metric->pmu, metric->name), metric);
	}
}

bool refers_only_to_usable(const struct formula *formula)
{
	for (int i = 0; i < formula->expr.nr_nodes; i++) {
		const struct metric *other = formula->bindings[i].metric;

		if (other && !other->formula.usable)
			return false;
	}
	return true;
}

static void flag_cycle(struct table *table, const struct frame *cycle, int length, int start)
{
	struct metric *metric = cycle[start].metric;
	const char *path = metric->name;

	for (int i = 1; i < length && i <= MAX_CYCLE_NAMES_SHOWN; i++)
		path = pool_printf(&table->pool, "%s -> %s", path, i == MAX_CYCLE_NAMES_SHOWN ?
				   "..." : cycle[(start + i) % length].metric->name);
	flag_formula(table, &metric->formula, CHECK_CYCLE, "", "refers to itself: %s -> %s", path,
		     metric->name);
	metric->formula.usable = false;
}

/* The metric on top of the stack refers to the one at @depth. */
static void close_cycle(struct linker *linker, int depth)
{
	const struct frame *cycle = &linker->stack[depth - 1];
	int length = linker->depth - depth + 1;

	for (int i = length - 1; i >= 0 && i >= length - MAX_REFERENCE_DEPTH; i--) {
		if (cycle[i].metric->formula.usable)
			flag_cycle(linker->table, cycle, length, i);
	}
}

static void measure(struct table *table, struct formula *formula)
{
	formula->usable &= refers_only_to_usable(formula);
	if (!formula->usable)
		return;

	for (int i = 0; i < formula->expr.nr_nodes; i++) {
		const struct metric *other = formula->bindings[i].metric;

		formula->expanded_terms += other ? other->formula.expanded_terms : 1;
		if (other && other->formula.reference_depth >= formula->reference_depth)
			formula->reference_depth = other->formula.reference_depth + 1;
	}
	if (formula->reference_depth > MAX_REFERENCE_DEPTH)
		flag_formula(table, formula, ERROR_LIMIT, "",
			     "references are nested deeper than the limit of %d",
			     MAX_REFERENCE_DEPTH);
	else if (formula->expanded_terms > MAX_EXPANDED_TERMS)
		flag_formula(table, formula, ERROR_LIMIT, "",
			     "references expand to more than the limit of %d terms",
			     MAX_EXPANDED_TERMS);
	else
		return;
	formula->usable = false;
	formula->expanded_terms = 0;
}

static void meet(struct linker *linker, struct metric *metric)
{
	int *position = &linker->position[metric - linker->table->metrics];

	if (*position == NOT_MET) {
		linker->stack[linker->depth++] = (struct frame){ .metric = metric };
		*position = linker->depth;
	} else if (*position != DONE) {
		close_cycle(linker, *position);
	}
}

static void step(struct linker *linker)
{
	struct frame *top = &linker->stack[linker->depth - 1];
	struct formula *formula = &top->metric->formula;
	struct table *table = linker->table;

	if (top->next_node < formula->expr.nr_nodes) {
		struct metric *other = formula->bindings[top->next_node++].metric;

		if (other)
			meet(linker, other);
		return;
	}
	measure(table, formula);
	table->order[linker->nr_ordered++] = top->metric;
	linker->position[top->metric - table->metrics] = DONE;
	linker->depth--;
}

void table_link(struct table *table)
{
	size_t count = table->nr_metrics;
	struct linker linker = {
		.table = table,
		.stack = pool_alloc(&table->pool, count * sizeof(*linker.stack)),
		.position = pool_alloc(&table->pool, count * sizeof(*linker.position)),
	};
	struct metric *metric;

	table->order = pool_alloc(&table->pool, count * sizeof(*table->order));
	for_each_metric(metric, table) {
		meet(&linker, metric);
		while (linker.depth)
			step(&linker);
	}
	for_each_metric(metric, table)
		measure(table, &metric->threshold);
}
