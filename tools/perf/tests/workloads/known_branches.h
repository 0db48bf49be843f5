/* SPDX-License-Identifier: GPL-2.0 */
/* A workload whose taken branches are a fixed cycle. */
#ifndef KNOWN_BRANCHES_H
#define KNOWN_BRANCHES_H

#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__) || \
			  (defined(_CALL_ELF) && _CALL_ELF == 2))
#define HAVE_KNOWN_BRANCHES	1
#else
#define HAVE_KNOWN_BRANCHES	0
#endif

/*
 * The taken branches of one round, in order, each with its PERF_BR_* type. One
 * goes from the symbol known_NAME to the symbol known_NAME_to. What a filter
 * leaves of the cycle has at least three edges, or backwards it would look the same.
 */
#define KNOWN_EDGES(edge) {		\
	edge(call_1, CALL),		\
	edge(cond_1, COND),		\
	edge(ind_call_1, IND_CALL),	\
	edge(call_2, CALL),		\
	edge(ret_1, RET),		\
	edge(ind_jump_1, IND),		\
	edge(ret_2, RET),		\
	edge(ret_3, RET),		\
	edge(jump_1, UNCOND),		\
	edge(ind_call_2, IND_CALL),	\
	edge(ind_jump_2, IND),		\
	edge(call_3, CALL),		\
	edge(ret_4, RET),		\
	edge(ret_5, RET),		\
	edge(cond_2, COND),		\
	edge(ind_call_3, IND_CALL),	\
	edge(ret_6, RET),		\
	edge(ind_jump_3, IND),		\
	edge(cond_3, COND),		\
}

/* No instruction is this long, and no taken branch goes forward by less. */
#define KNOWN_BRANCH_DISTANCE	16

#ifndef __ASSEMBLER__

/*
 * @n rounds, the last without its last edge. Each round passes the conditional
 * branch known_never, which is not taken. The function returns at known_exit,
 * and its code ends at known_end.
 */
void known_cause_branches(unsigned long n);

/* The same in a new thread, for which the caller waits. */
void known_cause_thread_branches(unsigned long n);

#endif /* __ASSEMBLER__ */
#endif /* KNOWN_BRANCHES_H */
