/* SPDX-License-Identifier: GPL-2.0 */
/* The findings of an older tree, or of a saved report, which are not news. */
#ifndef METRIC_CHECK_BASELINE_H
#define METRIC_CHECK_BASELINE_H

#include "report.h"

struct baseline {
	struct pool pool;
	struct map counts;	/* how many findings have each identity */
	int nr_tables;		/* with metrics */
	const char *last_table;
};

/* Says why, if it fails. Free the baseline either way. */
bool baseline_load(struct baseline *baseline, char *path);
void baseline_subtract(struct baseline *baseline, struct report *report);
void baseline_free(struct baseline *baseline);

#endif /* METRIC_CHECK_BASELINE_H */
