/* SPDX-License-Identifier: GPL-2.0 */
/* perf's metric language: its syntax and its arithmetic. */
#ifndef METRIC_CHECK_EXPR_H
#define METRIC_CHECK_EXPR_H

#include "util.h"

enum expr_op {
	OP_NUMBER,
	/* Leaves that carry a name. */
	OP_NAME,
	OP_LITERAL,
	OP_SOURCE_COUNT,
	OP_AGGR_NR,
	OP_HAS_EVENT,
	OP_CPUID,
	/* One operand. */
	OP_NEG,
	/* Two operands. */
	OP_OR,
	OP_XOR,
	OP_AND,
	OP_LT,
	OP_GT,
	OP_ADD,
	OP_SUB,
	OP_MUL,
	OP_DIV,
	OP_MOD,
	OP_MIN,
	OP_MAX,
	OP_D_RATIO,
	/* Three, in the order of enum if_operand. */
	OP_IF,
};

enum if_operand {
	IF_TRUE,
	IF_FALSE,
	IF_CONDITION,
};

enum expr_dialect {
	/* Exactly what perf's expr.y accepts. A MetricThreshold reaches it as written. */
	DIALECT_RUNTIME,
	/* A MetricExpr: the build adds missing escapes and parentheses first. */
	DIALECT_BUILD,
};

struct span {
	int start;
	int end;
};

struct expr_node {
	enum expr_op op;
	int arg[3];
	int parent;		/* -1 for the root */
	int op_offset;		/* of an infix operator in the text */
	struct span span;
	struct span outer;	/* with the parentheses around it */
	double number;
	const char *name;	/* without escapes */
};

/* Operands come before their operator, so a pass over the tree is a loop. */
struct expr {
	const char *text;
	struct expr_node *nodes;
	int nr_nodes;
	int stray;		/* offset of the first character that perf skips, or -1 */
	const char *error;
	int error_offset;
	bool over_limit;	/* the error is a limit of ours, not of perf's */
};

/* On failure, sets expr->error and leaves no nodes. */
bool expr_parse(struct expr *expr, const char *text, enum expr_dialect dialect,
		struct pool *pool);

static inline int expr_arity(enum expr_op op)
{
	return op == OP_IF ? 3 : op > OP_NEG ? 2 : op == OP_NEG;
}

static inline bool expr_is_comparison(enum expr_op op)
{
	return op == OP_LT || op == OP_GT;
}

static inline bool expr_is_logical(enum expr_op op)
{
	return op == OP_OR || op == OP_XOR || op == OP_AND;
}

static inline bool expr_is_bracketed(const struct expr_node *node)
{
	return node->outer.start != node->span.start;
}

/* Higher binds tighter. 0 for all but the infix operators. */
int expr_precedence(enum expr_op op);

enum expr_outcome {
	EVAL_OK,
	EVAL_REJECTED,		/* x % 0: perf gives up on the formula */
	EVAL_UNDEFINED,		/* an integer remainder that C leaves undefined */
};

typedef double (*expr_lookup_fn)(const struct expr_node *leaf, void *context);

/* One operator. A remainder that is not EVAL_OK is NaN. */
double expr_apply(enum expr_op op, double a, double b, double condition);
enum expr_outcome expr_eval(const struct expr *expr, expr_lookup_fn lookup, void *context,
			    double *result);

#endif /* METRIC_CHECK_EXPR_H */
