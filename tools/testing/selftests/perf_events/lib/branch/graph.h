/* SPDX-License-Identifier: GPL-2.0 */
/* The control flow of known_cause_branches(), and what the branch filters mean for it. */
#ifndef SUITE_BRANCH_GRAPH_H
#define SUITE_BRANCH_GRAPH_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

#define MAX_EDGES	64
#define MAX_EDGE_NAME	32

struct edge {
	/* The symbol at @from. With "_to", the one at @to. */
	char name[MAX_EDGE_NAME];
	/* PERF_BR_* */
	unsigned int type;
	__u64 from;
	__u64 to;
};

struct graph {
	/* The workload's code, and the return by which it is left. */
	__u64 start;
	__u64 end;
	__u64 exit;
	/* The cycle, in order. */
	int size;
	struct edge edge[MAX_EDGES];
};

const char *lacks_known_branches(void);
/* From the symbols of the running program. */
int graph_load(struct graph *graph);

bool graph_holds(const struct graph *graph, __u64 address);
/* The index of an edge, or -1. A @from of 0 matches any. */
int graph_find(const struct graph *graph, __u64 from, __u64 to);
/* The last edge before @edge that @filter admits. There must be one. */
int graph_previous(const struct graph *graph, int edge, __u64 filter);
/* The edge after which @ip runs, or -1 if it is not part of the cycle. */
int graph_edge_before(const struct graph *graph, __u64 ip);
/* Fills @calls, outermost first, with those that are open after @edge. Returns how many. */
int graph_open_calls(const struct graph *graph, int edge, int calls[MAX_EDGES]);
/* Whether a branch to @address enters the workload. */
bool graph_starts_at(const struct graph *graph, __u64 address);

/* Writes "symbol+0x4", or the bare address if it is not the workload's. Returns @text. */
const char *graph_describe(const struct graph *graph, char *text, size_t size, __u64 address);

/* Whether a branch_sample_type asks for branches of a PERF_BR_* type that edges can have. */
bool filter_admits(__u64 filter, unsigned int type);
/* "IND_CALL" for PERF_BR_IND_CALL, or NULL for a type that no edge can have. */
const char *edge_type_name(unsigned int type);

#endif /* SUITE_BRANCH_GRAPH_H */
