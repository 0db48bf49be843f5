// SPDX-License-Identifier: GPL-2.0
/*
 * usage: evaluate build|runtime < FORMULAS
 * Prints the values of each line's formula under a few fixed sets of counters.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../expr.h"

#define VALUE_SETS	16

static double look_up(const struct expr_node *leaf, void *value_set)
{
	/* Small, so that conditions go both ways. */
	return hash_mix(hash_ignoring_case(leaf->name), *(int *)value_set) % 5;
}

int main(int argc, char **argv)
{
	enum expr_dialect dialect = argc > 1 && !strcmp(argv[1], "build") ? DIALECT_BUILD :
									   DIALECT_RUNTIME;
	char *line = NULL;
	size_t size;

	while (getline(&line, &size, stdin) > 0) {
		struct pool pool = {};
		struct expr expr;
		double value;

		if (!expr_parse(&expr, line, dialect, &pool))
			fputs("rejected", stdout);
		for (int set = 0; set < VALUE_SETS && !expr.error; set++) {
			expr_eval(&expr, look_up, &set, &value);
			printf("%.17g ", value);
		}
		putchar('\n');
		pool_free(&pool);
	}
	free(line);
	return 0;
}
