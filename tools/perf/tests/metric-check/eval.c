// SPDX-License-Identifier: GPL-2.0
/* The value of a formula, bit for bit as perf computes it. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "expr.h"

/* perf truncates both sides to long, which makes a divisor of 0.5 a SIGFPE. */
static enum expr_outcome remainder_outcome(double a, double b)
{
	const double long_range = -(double)LONG_MIN;

	if (b == 0)
		return EVAL_REJECTED;
	if (fabs(a) < long_range && fabs(b) < long_range && fabs(b) >= 1)
		return EVAL_OK;
	return EVAL_UNDEFINED;
}

/*
 * A finite operand whose truth is @decisive settles | or &. If one is finite
 * and does not, the other passes through as it is, infinite or NaN.
 */
static double logical(bool decisive, double a, double b)
{
	if ((isfinite(a) && (a != 0) == decisive) || (isfinite(b) && (b != 0) == decisive))
		return decisive;
	if (isfinite(a))
		return isfinite(b) ? !decisive : b;
	return isfinite(b) ? a : NAN;
}

double expr_apply(enum expr_op op, double a, double b, double condition)
{
	switch (op) {
	case OP_NEG:
		return -a;
	case OP_OR:
		return logical(true, a, b);
	case OP_AND:
		return logical(false, a, b);
	case OP_XOR:
		return isfinite(a) && isfinite(b) ? (a != 0) != (b != 0) : NAN;
	case OP_LT:
		return isunordered(a, b) ? NAN : a < b;
	case OP_GT:
		return isunordered(a, b) ? NAN : a > b;
	case OP_ADD:
		return a + b;
	case OP_SUB:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_DIV:
		return b == 0 ? NAN : a / b;
	case OP_D_RATIO:
		return b == 0 ? 0 : a / b;
	case OP_MOD:
		return remainder_outcome(a, b) == EVAL_OK ? (double)((long)a % (long)b) : NAN;
	case OP_MIN:
		return a < b ? a : b;
	case OP_MAX:
		return a > b ? a : b;
	case OP_IF:
		return condition == 0 ? b : a;
	default:
		return NAN;
	}
}

enum expr_outcome expr_eval(const struct expr *expr, expr_lookup_fn lookup, void *context,
			    double *result)
{
	double *values = xrealloc(NULL, expr->nr_nodes * sizeof(*values));
	enum expr_outcome outcome = EVAL_OK;

	*result = NAN;
	/* Like perf, this computes both arms of a conditional. */
	for (int i = 0; i < expr->nr_nodes && outcome == EVAL_OK; i++) {
		const struct expr_node *node = &expr->nodes[i];
		double arg[3] = {};

		for (int n = 0; n < expr_arity(node->op); n++)
			arg[n] = values[node->arg[n]];
		if (node->op == OP_MOD)
			outcome = remainder_outcome(arg[0], arg[1]);

		if (node->op == OP_NUMBER)
			values[i] = node->number;
		else if (node->name)
			values[i] = lookup(node, context);
		else
			values[i] = expr_apply(node->op, arg[0], arg[1], arg[2]);
		*result = values[i];
	}
	free(values);
	return outcome;
}
