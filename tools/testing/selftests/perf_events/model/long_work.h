/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work that encloses the other steps of its turn, so that they meet a running task on a machine of
 * any speed. It makes its calls before them, goes on meanwhile, and makes them again after them.
 */
#ifndef SUITE_MODEL_LONG_WORK_H
#define SUITE_MODEL_LONG_WORK_H

#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "lib/harness/expect.h"
#include "lib/util/await.h"
#include "steps.h"

/* A real-time task would otherwise keep its CPU from the threads that it waits for. */
#define CALLS_PER_YIELD	4096

static const struct source *const work_of[] = {
	[SYSCALLS] = &source_syscalls, [OTHER_SYSCALLS] = &source_other_syscalls,
};

/* It is in a file, which a task can still map after an exec. */
struct board {
	sem_t begun;
	/* The other steps that have not yet returned. */
	int pending;
};

static inline struct board *board_map(int fd)
{
	void *board = mmap(NULL, sizeof(struct board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return board == MAP_FAILED ? NULL : board;
}

static inline int board_open(struct board **board, int *fd)
{
	*fd = memfd_create("board", 0);
	if (*fd < 0 || ftruncate(*fd, sizeof(**board)))
		return -errno;
	*board = board_map(*fd);
	return !*board || sem_init(&(*board)->begun, 1, 0) ? -errno : 0;
}

/* A job has one word as its argument. */
union work_order {
	struct {
		__u16 board_fd;
		__u8 kind, calls;
	};
	void *word;
};

/* Returns how many calls it has made meanwhile, which is at least one. */
static inline int long_work_job(void *word)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC;
	const union work_order order = { .word = word };
	const struct source *source = work_of[order.kind];
	static struct board *board;
	int meanwhile = 0;

	board = board ?: board_map(order.board_fd);
	if (!board)
		return -errno;
	source->cause(order.calls);
	sem_post(&board->begun);
	do {
		source->cause(1);
		if (++meanwhile % CALLS_PER_YIELD)
			continue;
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return -ETIMEDOUT;
		sched_yield();
	} while (__atomic_load_n(&board->pending, __ATOMIC_SEQ_CST));
	source->cause(order.calls);
	return meanwhile;
}

#endif /* SUITE_MODEL_LONG_WORK_H */
