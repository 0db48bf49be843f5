/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the clock from which events take their times. No POSIX clock runs at
 * exactly its rate, so only this one can bracket them. Stay on one CPU.
 */
#ifndef SUITE_STOPWATCH_H
#define SUITE_STOPWATCH_H

#include "ring.h"

struct instant {
	__u64 time;
	/* For how long the task has certainly been on a CPU, by its switch records. */
	__u64 ran;
};

struct stopwatch {
	struct event event;
	struct ring ring;
	/* As of the last record that was taken. */
	struct instant last;
};

int stopwatch_open(struct stopwatch *watch);
/* On another task, which only stopwatch_ran() can tell about. */
int stopwatch_open_on(struct stopwatch *watch, pid_t pid);
void stopwatch_close(struct stopwatch *watch);

/* Renames the calling thread, and returns the time of the record, or 0 without one. */
__u64 stopwatch_now(struct stopwatch *watch);

/* The same in two steps, so that no decoding comes between two marks. */
void stopwatch_mark(void);
struct instant stopwatch_take_mark(struct stopwatch *watch);

/* Takes all records, and returns for how long the task had run by the last. */
__u64 stopwatch_ran(struct stopwatch *watch);

/*
 * A worker's job for where a stopwatch would disturb, as it keeps contexts from being swapped.
 * Spins for @ns, and returns a time for which the task was certainly on its CPU, or 0.
 */
int timed_spin_job(void *ns);

#endif /* SUITE_STOPWATCH_H */
