/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A second process, on another CPU, that runs one function while the caller runs another. From
 * round to round their starts are swept past each other.
 */
#ifndef SUITE_RIVAL_H
#define SUITE_RIVAL_H

#include <linux/types.h>
#include <stddef.h>
#include <sys/types.h>

/* For what both sides use at once. */
#define LOAD(place)		__atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value)	__atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)
#define BUMP(place)		__atomic_add_fetch(&(place), 1, __ATOMIC_SEQ_CST)

enum side { CALLER, RIVAL, SIDES };

/* @arg must point into memory that both share. */
typedef void (*race_fn)(void *arg, enum side side);

struct rival {
	pid_t pid;
	struct rival_page *page;
};

struct sweep {
	/* For nrand48(). */
	unsigned short random[3];
	/* How long each side took in the last round. */
	__u64 duration[SIDES];
};

/* Zeroed memory that later children share. NULL if there is none. */
void *shared_memory(size_t size);
/* As fork(), but with one table of descriptors, so that a close is the last one. */
pid_t fork_sharing_files(void);

/* The rival shares the caller's descriptors, and sleeps between orders. */
int rival_start(struct rival *rival, int cpu);
int rival_stop(struct rival *rival);
/* Returns when the rival has run @fn, or with -ECANCELED if it has died. */
int rival_call(struct rival *rival, race_fn fn, void *arg);
/* The two halves of that. */
void rival_order(struct rival *rival, race_fn fn, void *arg);
int rival_await(struct rival *rival);
/* As rival_call(), while the caller runs @fn too. */
int rival_call_both(struct rival *rival, race_fn fn, void *arg);
/* Runs a function on each side. Returns 1 if the two overlapped in time, 0, or -ECANCELED. */
int rival_race(struct rival *rival, const race_fn fn[SIDES], void *arg, struct sweep *sweep);

#endif /* SUITE_RIVAL_H */
