// SPDX-License-Identifier: GPL-2.0
/*
 * Syntax, and perf's two readers. A MetricExpr is evaluated as Python by the
 * build's metric.py, and only what that prints reaches the parser in perf.
 */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"

#define FAILS	"fails the build"

struct reader {
	const struct expr_node *nodes;
	const char *text;
	double *folded;		/* the value of each node that holds only numbers, else NaN */
};

/* Operators of other languages, and what perf makes of them. */
static const struct {
	const char *text;
	const char *advice;
} foreign_operators[] = {
	{ ">=", "perf skips the '=' and reads '>'" },
	{ "<=", "perf skips the '=' and reads '<'" },
	{ "==", "compare with '<' and '>'" },
	{ "!=", "compare with '<' and '>'" },
	{ "&&", "write '&'" },
	{ "||", "write '|'" },
	{ "**", "write the product out" },
};

static bool flag_foreign_operator(struct table *table, const struct formula *formula, int offset)
{
	const char *text = formula->expr.text;

	for (size_t i = 0; i < ARRAY_SIZE(foreign_operators); i++) {
		const char *op = foreign_operators[i].text;

		if (starts_with(text + offset, op) ||
		    (offset && starts_with(text + offset - 1, op))) {
			flag_formula(table, formula, CHECK_SYNTAX, field_keys[formula->field],
				     "%s uses '%s', which is not an operator: %s",
				     field_keys[formula->field], op, foreign_operators[i].advice);
			return true;
		}
	}
	return false;
}

static void flag_syntax(struct table *table, const struct formula *formula)
{
	const char *key = field_keys[formula->field];
	const struct expr *expr = &formula->expr;
	int offset = expr->stray >= 0 ? expr->stray : expr->error_offset;

	if (expr->over_limit)
		flag_formula(table, formula, ERROR_LIMIT, key, "%s %s", key, expr->error);
	else if (flag_foreign_operator(table, formula, offset))
		return;
	else if (expr->stray >= 0)
		flag_formula(table, formula, CHECK_SYNTAX, key,
			     "%s, character %d: '%c' is not part of the language", key, offset + 1,
			     expr->text[offset]);
	else
		flag_formula(table, formula, CHECK_SYNTAX, key, "%s, character %d: %s", key,
			     offset + 1, expr->error);
}

static const char *misread_number(const char *text, int len)
{
	const char *exponent = memchr(text, 'e', len);

	if (*text == '0' && (int)strspn(text, "0123456789") == len && (int)strspn(text, "0") < len)
		return FAILS ", where a leading zero is not allowed";
	if (exponent && exponent[-1] == '.')
		return FAILS ", which needs a digit between '.' and 'e'";
	if (exponent && exponent[1] == '+')
		return "is a number to some builds, but a name plus a number to perf; drop the '+'";
	return NULL;
}

static const char *misread_name(const struct expr_node *node, char next)
{
	const char *name = node->name + (node->op == OP_LITERAL);
	bool hex = starts_with(name, "0x") && !name[2 + strspn(name + 2, "0123456789abcdefABCDEF")];

	if (!isalpha((unsigned char)*name) && !hex)
		return FAILS ", where a name must start with a letter";
	if (node->op == OP_LITERAL && next == '-')
		return "runs into the '-' after it in perf, but not in the build; add a space";
	if (next == '\n' || next == '\r')
		return FAILS ", which takes the line break after it as part of the name";
	return NULL;
}

/* metric.py lets a name run on until a space, a bracket or one of + - * / , */
static bool follows_name(const struct reader *r, int offset)
{
	while (offset-- && !strchr("+-*/ (),", r->text[offset])) {
		if (isalpha((unsigned char)r->text[offset]))
			return true;
	}
	return offset > 0 && r->text[offset - 1] == '\\';
}

static bool is_glued(const struct reader *r, const struct expr_node *node)
{
	return expr_precedence(node->op) && strchr("<>&|^%", r->text[node->op_offset]) &&
	       follows_name(r, node->op_offset);
}

static bool is_bare_comparison(const struct reader *r, int index)
{
	const struct expr_node *node = &r->nodes[index];

	return expr_is_comparison(node->op) && !expr_is_bracketed(node) && !is_glued(r, node);
}

static const char *misread_glued(const struct reader *r, const struct expr_node *node)
{
	const struct expr_node *parent = node->parent >= 0 ? &r->nodes[node->parent] : NULL;

	if (!isalnum((unsigned char)r->text[node->op_offset + 1]))
		return FAILS ", which takes the operator as part of the name before it; add spaces";
	if (parent && expr_is_bracketed(node) &&
	    expr_precedence(parent->op) >= expr_precedence(node->op))
		return "is a single name to the build, which drops its parentheses; add spaces";
	return NULL;
}

static const char *misread_grouping(const struct reader *r, const struct expr_node *node)
{
	int comma = r->nodes[node->arg[0]].outer.end;

	if (is_glued(r, node))
		return misread_glued(r, node);
	if (expr_is_logical(node->op) &&
	    (is_bare_comparison(r, node->arg[0]) || is_bare_comparison(r, node->arg[1])))
		return "changes in the build, where & | ^ bind tighter than < >; add parentheses";
	if (expr_is_comparison(node->op) && is_bare_comparison(r, node->arg[0]))
		return "changes in the build, which keeps only one comparison of a chain";
	if (!expr_precedence(node->op) && r->text[comma] == ',' && follows_name(r, comma) &&
	    isalpha((unsigned char)r->text[comma + 1]))
		return FAILS " of newer kernels, which joins the two names; add a space";
	return NULL;
}

/* Python does the arithmetic on two numbers, by its own rules. */
static const char *misread_numbers(enum expr_op op, double a, double b)
{
	double value = expr_apply(op, a, b, 0);
	bool whole = fabs(a) < 0x1p53 && fabs(b) < 0x1p53 && a == trunc(a) && b == trunc(b);

	if (!expr_precedence(op))
		return FAILS ", which cannot call a function on two numbers";
	if ((op == OP_DIV || op == OP_MOD) && b == 0)
		return FAILS " with a division by zero";
	if (op == OP_MOD && a - b * floor(a / b) != value)
		return "changes in the build, which takes remainders as Python does";
	if (expr_is_logical(op) &&
	    (!whole || value != (op == OP_OR ? (int64_t)a | (int64_t)b :
				 op == OP_AND ? (int64_t)a & (int64_t)b : (int64_t)a ^ (int64_t)b)))
		return "changes in the build, where & | ^ on two numbers are bitwise";
	return NULL;
}

static const char *misread_operands(const struct reader *r, const struct expr_node *node)
{
	double a = r->folded[node->arg[0]], b = r->folded[node->arg[1]];
	const struct expr_node *right = &r->nodes[node->arg[1]];

	if (!isnan(a) && !isnan(b))
		return misread_numbers(node->op, a, b);
	if (!isnan(a) && (node->op == OP_XOR || node->op == OP_MOD))
		return FAILS ", which cannot have a number on the left of ^ or %";
	if (node->op == OP_OR && (a == 0 || b == 0))
		return "changes in the build, which drops the '| 0' and its rounding to 0 or 1";
	/* 0 * slots is an idiom, which the build spares, for opening that event. */
	if (node->op == OP_MUL &&
	    (b == 0 || (a == 0 && !(right->op == OP_NAME && strcasestr(right->name, "slots")))))
		return "becomes 0 in the build, so its events are not counted";
	return NULL;
}

static const char *misreading(const struct reader *r, const struct expr_node *node)
{
	if (node->op == OP_NUMBER)
		return misread_number(r->text + node->span.start,
				      node->span.end - node->span.start);
	if (node->name)
		return misread_name(node, r->text[node->span.end]);
	if (node->op == OP_NEG)
		return isnan(r->folded[node->arg[0]]) ?
		       FAILS ", which has no unary minus; subtract from 0" : NULL;
	if (node->op == OP_IF)
		return NULL;
	return misread_grouping(r, node) ?: misread_operands(r, node);
}

static double fold(const struct reader *r, const struct expr_node *node)
{
	double arg[3] = {};

	if (!expr_arity(node->op))
		return node->op == OP_NUMBER ? node->number : NAN;
	for (int i = 0; i < expr_arity(node->op); i++) {
		arg[i] = r->folded[node->arg[i]];
		if (isnan(arg[i]))
			return NAN;
	}
	return expr_apply(node->op, arg[0], arg[1], arg[2]);
}

static bool readers_agree(struct table *table, const struct formula *formula)
{
	const struct expr *expr = &formula->expr;
	struct reader r = {
		.nodes = expr->nodes,
		.text = expr->text,
		.folded = xrealloc(NULL, expr->nr_nodes * sizeof(*r.folded)),
	};
	const char *problem = NULL;

	for (int i = 0; i < expr->nr_nodes && !problem; i++) {
		r.folded[i] = fold(&r, &r.nodes[i]);
		problem = misreading(&r, &r.nodes[i]);
		if (problem)
			flag_formula(table, formula, CHECK_TWO_READERS, "", "'%s' %s",
				     quote(table, formula, i), problem);
	}
	free(r.folded);
	return !problem;
}

bool check_text(struct table *table, struct formula *formula)
{
	enum expr_dialect dialect = formula->field == FIELD_EXPR ? DIALECT_BUILD : DIALECT_RUNTIME;
	const char *text = formula->owner->entry.value[formula->field];

	/* To perf, an empty threshold is none. */
	if (!*text && formula->field == FIELD_THRESHOLD)
		return false;
	if (!expr_parse(&formula->expr, text, dialect, &table->pool) || formula->expr.stray >= 0) {
		flag_syntax(table, formula);
		formula->expr.nr_nodes = 0;
		return false;
	}
	return dialect == DIALECT_RUNTIME || readers_agree(table, formula);
}
