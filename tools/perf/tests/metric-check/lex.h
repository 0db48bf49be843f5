/* SPDX-License-Identifier: GPL-2.0 */
/* The tokens of the metric language, for the parser's use. */
#ifndef METRIC_CHECK_LEX_H
#define METRIC_CHECK_LEX_H

#include "expr.h"

enum token_kind {
	TOKEN_END,
	TOKEN_LEAF,
	TOKEN_FUNCTION,
	TOKEN_OPERATOR,
	TOKEN_IF,
	TOKEN_ELSE,
	TOKEN_OPEN,
	TOKEN_CLOSE,
	TOKEN_COMMA,
	TOKEN_OUT_OF_RANGE,
};

struct token {
	enum token_kind kind;
	enum expr_op op;
	struct span span;
	double number;
};

/* Replaces @token with the one that follows it in expr->text. */
void lex_next(struct expr *expr, enum expr_dialect dialect, struct token *token);

#endif /* METRIC_CHECK_LEX_H */
