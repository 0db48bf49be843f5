// SPDX-License-Identifier: GPL-2.0
/*
 * Recursive descent over the metric language. Each parse_*() returns the index
 * of the node that it made, or -1 once an error is recorded.
 */
#include <stdlib.h>
#include <string.h>

#include "bounds.h"
#include "lex.h"

struct parser {
	struct expr *expr;
	struct pool *pool;
	enum expr_dialect dialect;
	struct token token;
	int consumed;		/* where the previous token ended */
	int nesting;
};

static int parse_conditional(struct parser *p);
static int parse_infix(struct parser *p, int min_precedence);
static int parse_operand(struct parser *p);

int expr_precedence(enum expr_op op)
{
	static const int precedence[OP_IF + 1] = {
		[OP_OR] = 1, [OP_XOR] = 2, [OP_AND] = 3,
		[OP_LT] = 4, [OP_GT] = 4,
		[OP_ADD] = 5, [OP_SUB] = 5,
		[OP_MUL] = 6, [OP_DIV] = 6, [OP_MOD] = 6,
	};

	return precedence[op];
}

static void advance(struct parser *p)
{
	p->consumed = p->token.span.end;
	lex_next(p->expr, p->dialect, &p->token);
}

static int fail(struct parser *p, const char *message)
{
	p->expr->error = message;
	p->expr->error_offset = p->token.span.start;
	return -1;
}

static int fail_expecting(struct parser *p, const char *what)
{
	struct span found = p->token.span;
	int len = found.end - found.start;

	if (p->token.kind == TOKEN_END)
		return fail(p, pool_printf(p->pool, "expected %s, but the text ends", what));
	return fail(p, pool_printf(p->pool, "expected %s, found '%.*s'", what,
				   len < 60 ? len : 60, p->expr->text + found.start));
}

static bool take(struct parser *p, enum token_kind kind, const char *what)
{
	if (p->token.kind != kind) {
		fail_expecting(p, what);
		return false;
	}
	advance(p);
	return true;
}

/* Adds a node whose text runs from @start to the last token taken. */
static int add_node(struct parser *p, struct expr_node node, int start)
{
	struct expr *expr = p->expr;

	node.parent = -1;
	node.span = (struct span){ start, p->consumed };
	node.outer = node.span;
	for (int i = 0; i < expr_arity(node.op); i++)
		expr->nodes[node.arg[i]].parent = expr->nr_nodes;
	expr->nodes = grow(expr->nodes, expr->nr_nodes, sizeof(node));
	expr->nodes[expr->nr_nodes] = node;
	return expr->nr_nodes++;
}

static const char *token_name(struct parser *p)
{
	struct span span = p->token.span;
	char *name = pool_alloc(p->pool, span.end - span.start + 1), *out = name;

	for (int i = span.start; i < span.end; i++) {
		if (p->expr->text[i] != '\\')
			*out++ = p->expr->text[i];
	}
	return name;
}

/* Every recursion of the grammar passes through here. */
static int descend(struct parser *p, int (*parse)(struct parser *p))
{
	int node;

	if (p->nesting == MAX_FORMULA_NESTING) {
		p->expr->over_limit = true;
		return fail(p, pool_printf(p->pool, "is nested deeper than the limit of %d",
					   MAX_FORMULA_NESTING));
	}
	p->nesting++;
	node = parse(p);
	p->nesting--;
	return node;
}

static int parse_argument(struct parser *p)
{
	return p->dialect == DIALECT_BUILD ? parse_conditional(p) : parse_infix(p, 1);
}

static int parse_call(struct parser *p)
{
	struct expr_node node = { .op = p->token.op };
	int start = p->token.span.start;

	advance(p);
	if (!take(p, TOKEN_OPEN, "'('"))
		return -1;
	if (expr_arity(node.op)) {
		node.arg[0] = descend(p, parse_argument);
		if (node.arg[0] < 0 || !take(p, TOKEN_COMMA, "','"))
			return -1;
		node.arg[1] = descend(p, parse_argument);
		if (node.arg[1] < 0)
			return -1;
	} else {
		if (p->token.kind != TOKEN_LEAF || p->token.op != OP_NAME)
			return fail_expecting(p, "a name");
		node.name = token_name(p);
		advance(p);
	}
	return take(p, TOKEN_CLOSE, "')'") ? add_node(p, node, start) : -1;
}

static int parse_operand(struct parser *p)
{
	struct expr_node node = { .op = p->token.op, .number = p->token.number };
	int start = p->token.span.start, inner;

	switch (p->token.kind) {
	case TOKEN_LEAF:
		if (node.op != OP_NUMBER)
			node.name = token_name(p);
		advance(p);
		return add_node(p, node, start);
	case TOKEN_FUNCTION:
		return parse_call(p);
	case TOKEN_OPEN:
		advance(p);
		inner = descend(p, parse_conditional);
		if (inner < 0 || !take(p, TOKEN_CLOSE, "an operator or ')'"))
			return -1;
		p->expr->nodes[inner].outer = (struct span){ start, p->consumed };
		return inner;
	case TOKEN_OUT_OF_RANGE:
		return fail_expecting(p, "a number that fits a double");
	default:
		if (p->token.kind != TOKEN_OPERATOR || node.op != OP_SUB)
			return fail_expecting(p, "a value");
		advance(p);
		node.op = OP_NEG;
		node.arg[0] = descend(p, parse_operand);
		return node.arg[0] < 0 ? -1 : add_node(p, node, start);
	}
}

static int parse_infix(struct parser *p, int min_precedence)
{
	int start = p->token.span.start;
	int left = parse_operand(p);

	while (left >= 0 && p->token.kind == TOKEN_OPERATOR &&
	       expr_precedence(p->token.op) >= min_precedence) {
		struct expr_node node = {
			.op = p->token.op,
			.op_offset = p->token.span.start,
			.arg = { left },
		};

		advance(p);
		node.arg[1] = parse_infix(p, expr_precedence(node.op) + 1);
		left = node.arg[1] < 0 ? -1 : add_node(p, node, start);
	}
	return left;
}

static int parse_conditional(struct parser *p)
{
	struct expr_node node = { .op = OP_IF };
	int start = p->token.span.start;

	node.arg[IF_TRUE] = parse_infix(p, 1);
	if (node.arg[IF_TRUE] < 0 || p->token.kind != TOKEN_IF)
		return node.arg[IF_TRUE];
	advance(p);
	node.arg[IF_CONDITION] = parse_infix(p, 1);
	if (node.arg[IF_CONDITION] < 0 || !take(p, TOKEN_ELSE, "'else'"))
		return -1;
	node.arg[IF_FALSE] = descend(p, parse_conditional);
	return node.arg[IF_FALSE] < 0 ? -1 : add_node(p, node, start);
}

bool expr_parse(struct expr *expr, const char *text, enum expr_dialect dialect,
		struct pool *pool)
{
	struct parser p = { .expr = expr, .pool = pool, .dialect = dialect };
	struct expr_node *scratch;
	size_t bytes;

	*expr = (struct expr){ .text = text, .stray = -1 };
	if (strlen(text) > MAX_FORMULA_BYTES) {
		expr->over_limit = true;
		fail(&p, pool_printf(pool, "is longer than the limit of %d bytes",
				     MAX_FORMULA_BYTES));
		return false;
	}

	advance(&p);
	if (parse_conditional(&p) >= 0 && p.token.kind != TOKEN_END)
		fail_expecting(&p, "an operator");

	scratch = expr->nodes;
	if (expr->error) {
		expr->nodes = NULL;
		expr->nr_nodes = 0;
	} else {
		bytes = expr->nr_nodes * sizeof(*scratch);
		expr->nodes = memcpy(pool_alloc(pool, bytes), scratch, bytes);
	}
	free(scratch);
	return !expr->error;
}
