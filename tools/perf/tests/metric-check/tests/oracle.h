/* SPDX-License-Identifier: GPL-2.0 */
/* perf's own expr.y and expr.l, from the kernel source, with names looked up by us. */
#ifndef METRIC_CHECK_ORACLE_H
#define METRIC_CHECK_ORACLE_H

#include <stdbool.h>

enum oracle_leaf {
	ORACLE_NAME,
	ORACLE_LITERAL,
	ORACLE_SOURCE_COUNT,
	ORACLE_AGGR_NR,
	ORACLE_HAS_EVENT,
	ORACLE_CPUID,
};

/* Supplied by the test. */
double oracle_value(enum oracle_leaf leaf, const char *name);

/* Returns false if perf rejects @text. */
bool oracle_eval(const char *text, double *value);

#endif /* METRIC_CHECK_ORACLE_H */
