/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A race on two CPUs that does not depend on luck. One side, the victim, is stalled in the kernel
 * at each of its steps, and the other, the intruder, makes a whole call meanwhile, or as much of it
 * as the victim's locks allow.
 *
 * A step is the entry of a function of the stalled code, or a lock or a list that it goes on to
 * use. A BPF program spins there. Unlike preemption, that works with interrupts off and under a
 * spinlock, but it keeps a grace period from ending. A victim that is parked loses its CPU after
 * the spin, and so lets the intruder get past those.
 */
#ifndef SUITE_STALL_H
#define SUITE_STALL_H

#include <stdbool.h>

#include "lib/bpf/bpf.h"
#include "rival.h"

#define MAX_NAMED_STEPS	20

/* Each list ends with NULL, and may name functions that a kernel lacks. */
struct stalled_code {
	/* One of its functions, which lie together, and a word that most have in their names. */
	const char *landmark, *word;
	/* Steps where it calls them, */
	const char *foreign[MAX_NAMED_STEPS];
	/* and wherever they are called. */
	const char *callbacks[MAX_NAMED_STEPS];
	/* Those of CONFIG_DEBUG_LIST come after the neighbours are read, and before the writes. */
	const char *list_checks[MAX_NAMED_STEPS];
};

/* Must lie in memory that both sides share. */
struct stall {
	struct progs progs;
	__u64 text_start, text_end;
	struct rival parker;
	/* For the caller to set. */
	race_fn fn[SIDES];
	/* Optional. The victim runs it before each call, and is not stalled there. */
	race_fn prepare;
	void *arg;
	int cpu[SIDES];
	enum side victim;
	/* For an intruder that ends what the victim has made: each step gets a call of its own. */
	bool once_a_call;
	/* Then a call that has had to wait goes on at the next step, and does not start anew. */
	bool victim_is_slow;
	/* A step that is reached through other callers is another step. */
	bool by_path;
	__u64 deadline;
	/* Of all runs: the steps, and those at which the intruder came to an end. */
	__u64 stalls, intrusions;
	bool calls_again, ended_in_time, over;
};

const char *lacks_stalls(void);

/* Before the rival is started. The probes go with the process. */
int stall_open(struct stall *stall, const struct stalled_code *code);
/* Optional, once the CPUs are set. The rival must be the victim, and go by stall_next_step(). */
int stall_start_parking(struct stall *stall);

/* Repeats the victim's call until it takes no new step. Returns 0, -ETIME or -ECANCELED. */
int stall_run(struct stall *stall, struct rival *rival);
/*
 * Makes one call, which is stalled at the first step that is new since stall_forget_steps().
 * Returns 1, 0 if there was none and so no intrusion, -ETIME or -ECANCELED.
 */
int stall_next_step(struct stall *stall, struct rival *rival);
void stall_forget_steps(struct stall *stall);

#endif /* SUITE_STALL_H */
