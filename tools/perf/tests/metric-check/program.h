/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A formula with its references compiled in, for evaluating many times. Beside
 * each value goes a bound on its rounding error, so that what cancels in exact
 * arithmetic cancels here too.
 */
#ifndef METRIC_CHECK_PROGRAM_H
#define METRIC_CHECK_PROGRAM_H

#include "table.h"

struct instruction {
	enum expr_op op;	/* OP_NAME for every variable */
	int arg[3];		/* earlier instructions; for a variable, its index */
	double number;
	uint64_t inputs;	/* input_bit() of each variable that it depends on */
};

struct value {
	double number;
	double error;
	/* How far the variables are from making it false [0] or true [1]. */
	double distance[2];
	bool fallback;		/* it hides a division by zero */
};

struct program {
	struct instruction *code;
	struct value *values;	/* one for each instruction */
	int length;
	struct variable **variables;
	double *inputs;		/* one for each variable */
	int nr_variables;
	uint64_t changed;	/* input_bit() of those set since the latest run */
	int *slots;		/* the instruction of each node of the formula */
};

void program_compile(struct program *program, struct table *table,
		     const struct formula *formula);
void program_set(struct program *program, int variable, double value);
/* Brings the values up to date with the inputs. Returns the work done, in operations. */
int program_run(struct program *program);
/* Falls as the latest run has fewer, or less firmly, zero and NaN terms. */
double program_stuckness(const struct program *program);
void program_free(struct program *program);

/* Positive, and smaller the closer @a and @b are. */
double gap_between(double a, double b);

static inline const struct value *value_of(const struct program *program, int node)
{
	return &program->values[program->slots[node]];
}

#endif /* METRIC_CHECK_PROGRAM_H */
