// SPDX-License-Identifier: GPL-2.0
/* Stands in for the parts of perf that its parser calls while it computes a value. */
#include <stdio.h>
#include <stdlib.h>

#include "oracle.h"
/* These three are perf's. */
#include "expr.h"
#include "expr-bison.h"
#include "expr-flex.h"

struct expr_id_data {
	const char *name;
};

int expr__resolve_id(struct expr_parse_ctx *ctx, const char *id, struct expr_id_data **data)
{
	static struct expr_id_data latest;

	latest.name = id;
	*data = &latest;
	return 0;
}

double expr_id_data__value(const struct expr_id_data *data)
{
	return oracle_value(ORACLE_NAME, data->name);
}

double expr_id_data__source_count(const struct expr_id_data *data)
{
	return oracle_value(ORACLE_SOURCE_COUNT, data->name);
}

double expr_id_data__aggr_nr(const struct expr_id_data *data)
{
	return oracle_value(ORACLE_AGGR_NR, data->name);
}

double expr__get_literal(const char *literal, const struct expr_scanner_ctx *ctx)
{
	return oracle_value(ORACLE_LITERAL, literal);
}

double expr__has_event(const struct expr_parse_ctx *ctx, bool compute_ids, const char *id)
{
	return oracle_value(ORACLE_HAS_EVENT, id);
}

double expr__strcmp_cpuid_str(const struct expr_parse_ctx *ctx, bool compute_ids, const char *id)
{
	return oracle_value(ORACLE_CPUID, id);
}

/* Sets of names stay empty in the pass that computes the value. */
struct hashmap *ids__new(void)
{
	abort();
}

int ids__insert(struct hashmap *ids, const char *id)
{
	abort();
}

struct hashmap *ids__union(struct hashmap *ids1, struct hashmap *ids2)
{
	return NULL;
}

void ids__free(struct hashmap *ids)
{
}

bool oracle_eval(const char *text, double *value)
{
	struct expr_parse_ctx ctx = {};
	yyscan_t scanner;
	int status;

	if (expr_lex_init_extra(&ctx.sctx, &scanner))
		abort();
	expr__scan_string(text, scanner);
	status = expr_parse(value, &ctx, false, scanner);
	expr_lex_destroy(scanner);
	return !status;
}
