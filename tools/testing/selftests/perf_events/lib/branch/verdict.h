/* SPDX-License-Identifier: GPL-2.0 */
/* Judges recorded branch stacks against their graph. Pure. */
#ifndef SUITE_BRANCH_VERDICT_H
#define SUITE_BRANCH_VERDICT_H

#include "recording.h"

/* The first thing wrong with a recording. */
struct branch_fault {
	/* Each is -1 if the fault is not in just one. */
	int stack;
	int entry;
	char message[512];
};

/* Returns whether the recording is right. If not, it fills in @fault. */
bool branch_verdict(const struct recording *recording, struct branch_fault *fault);

/* Prints the message and the stack that it is about, each line after @prefix. */
void branch_fault_print(const struct recording *recording, const struct branch_fault *fault,
			FILE *file, const char *prefix);

#endif /* SUITE_BRANCH_VERDICT_H */
