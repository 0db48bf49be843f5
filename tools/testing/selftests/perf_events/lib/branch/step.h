/* SPDX-License-Identifier: GPL-2.0 */
/* A CPU's own account of the workload's branches, with ptrace instead of a PMU. */
#ifndef SUITE_BRANCH_STEP_H
#define SUITE_BRANCH_STEP_H

#include "recording.h"

#define STEPPED_ROUNDS	3
#define MAX_STEPS	1024
#define STEPPED_DEPTH	16

/* One instruction. Its type is from its opcode, PERF_BR_UNKNOWN if that is no branch. */
struct step {
	struct branch branch;
	bool taken;
};

/* From the call of the workload to its return, both included. */
struct step_trace {
	struct graph graph;
	int size;
	struct step step[MAX_STEPS];
};

const char *lacks_single_step(void);
int step_through_workload(struct step_trace *trace);

/*
 * Makes the recording of perfect hardware that samples the last round at every
 * instruction. It keeps the branches whose PERF_BR_* type is a bit of @types.
 */
int step_trace_cut(const struct step_trace *trace, __u64 filter, unsigned int types,
		   struct recording *recording);

#endif /* SUITE_BRANCH_STEP_H */
