/* SPDX-License-Identifier: GPL-2.0 */
/* Busyness readings in a file. i915.rst describes the format. */
#ifndef SUITE_I915_SAVED_H
#define SUITE_I915_SAVED_H

#include "verdict.h"

#define SAVED_MAX_LINE	1024
#define SAVED_MAX_LINES	1000000

struct saved_reader {
	FILE *file;
	int line;
	int runs;
	/* What was wrong at @line. */
	char error[160];
};

void saved_write_header(FILE *file);
/* Flushes the file. */
int saved_write(FILE *file, const struct busy_run *run);

/* Start with only @file set. Returns 1 for a run, 0 after the last, or -EINVAL. */
int saved_next(struct saved_reader *reader, struct busy_run *run);

#endif /* SUITE_I915_SAVED_H */
