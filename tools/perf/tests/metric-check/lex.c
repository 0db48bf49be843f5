// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lex.h"

#define DIGITS	"0123456789"

static const struct spelling {
	const char *text;
	enum token_kind kind;
	enum expr_op op;
} spellings[] = {
	{ "(", TOKEN_OPEN },
	{ ")", TOKEN_CLOSE },
	{ ",", TOKEN_COMMA },
	{ "+", TOKEN_OPERATOR, OP_ADD },
	{ "-", TOKEN_OPERATOR, OP_SUB },
	{ "*", TOKEN_OPERATOR, OP_MUL },
	{ "/", TOKEN_OPERATOR, OP_DIV },
	{ "%", TOKEN_OPERATOR, OP_MOD },
	{ "<", TOKEN_OPERATOR, OP_LT },
	{ ">", TOKEN_OPERATOR, OP_GT },
	{ "&", TOKEN_OPERATOR, OP_AND },
	{ "|", TOKEN_OPERATOR, OP_OR },
	{ "^", TOKEN_OPERATOR, OP_XOR },
	{ "if", TOKEN_IF },
	{ "else", TOKEN_ELSE },
	{ "NaN", TOKEN_LEAF, OP_NUMBER },
	{ "min", TOKEN_FUNCTION, OP_MIN },
	{ "max", TOKEN_FUNCTION, OP_MAX },
	{ "d_ratio", TOKEN_FUNCTION, OP_D_RATIO },
	{ "source_count", TOKEN_FUNCTION, OP_SOURCE_COUNT },
	{ "aggr_nr", TOKEN_FUNCTION, OP_AGGR_NR },
	{ "has_event", TOKEN_FUNCTION, OP_HAS_EVENT },
	{ "strcmp_cpuid_str", TOKEN_FUNCTION, OP_CPUID },
};

static bool is_in(char c, const char *set)
{
	return c && strchr(set, c);
}

static int number_length(const char *text, enum expr_dialect dialect)
{
	int whole = strspn(text, DIGITS), len = whole, sign, exponent;

	if (text[len] == '.')
		len += 1 + strspn(text + len + 1, DIGITS);
	if (!whole && len < 2)
		return 0;
	if (text[len] != 'e')
		return len;
	sign = is_in(text[len + 1], dialect == DIALECT_BUILD ? "-+" : "-");
	exponent = strspn(text + len + 1 + sign, DIGITS);
	return exponent ? len + 1 + sign + exponent : len;
}

static int name_length(const char *text, enum expr_dialect dialect)
{
	/* Between the two @ of an event, the build escapes = and , itself. */
	bool in_terms = false;
	int len = 0;

	for (;;) {
		unsigned char c = text[len];

		if (c == '@' && dialect == DIALECT_BUILD)
			in_terms = !in_terms;
		if (c == '\\' && is_in(text[len + 1], "-,="))
			len += 2;
		else if (isalnum(c) || is_in(c, "_.:@?") || (in_terms && c == '='))
			len++;
		else if (in_terms && c == ',' && isalpha((unsigned char)text[len + 1]))
			len++;
		else
			return len;
	}
}

static int literal_length(const char *text, enum expr_dialect dialect)
{
	const char *punctuation = dialect == DIALECT_BUILD ? "_." : "_.-";
	int len = 1;

	if (*text != '#')
		return 0;
	while (isalnum((unsigned char)text[len]) || is_in(text[len], punctuation))
		len++;
	return len > 1 ? len : 0;
}

static bool match_spelling(const char *text, int len, struct token *token)
{
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		const struct spelling *known = &spellings[i];

		if (*known->text == *text && !strncmp(known->text, text, len) &&
		    !known->text[len]) {
			token->kind = known->kind;
			token->op = known->op;
			return true;
		}
	}
	return false;
}

/* Returns the length of the token at @text, or 0 if none starts there. */
static int match_token(const char *text, enum expr_dialect dialect, struct token *token)
{
	int number = number_length(text, dialect);
	int name = name_length(text, dialect);
	int literal = literal_length(text, dialect);

	token->kind = TOKEN_LEAF;
	token->number = NAN;
	if (literal) {
		token->op = OP_LITERAL;
		return literal;
	}
	if (number && number >= name) {
		/* strtod() alone would also take the +3 of 1e+3, or an E. */
		char *digits = strndup(text, number);

		errno = 0;
		token->op = OP_NUMBER;
		token->number = digits ? strtod(digits, NULL) : NAN;
		if (errno)
			token->kind = TOKEN_OUT_OF_RANGE;
		free(digits);
		return number;
	}
	if (name) {
		if (!match_spelling(text, name, token))
			token->op = OP_NAME;
		return name;
	}
	return match_spelling(text, 1, token);
}

void lex_next(struct expr *expr, enum expr_dialect dialect, struct token *token)
{
	int offset;

	for (offset = token->span.end; expr->text[offset]; offset++) {
		int len;

		if (isspace((unsigned char)expr->text[offset]))
			continue;
		len = match_token(expr->text + offset, dialect, token);
		if (len) {
			token->span = (struct span){ offset, offset + len };
			return;
		}
		if (expr->stray < 0)
			expr->stray = offset;
	}
	*token = (struct token){ .kind = TOKEN_END, .span = { offset, offset } };
}
