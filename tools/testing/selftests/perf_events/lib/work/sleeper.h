/* SPDX-License-Identifier: GPL-2.0 */
/* A child that is asleep in a system call, so that its kernel stack stands still. */
#ifndef SUITE_SLEEPER_H
#define SUITE_SLEEPER_H

#include "lib/event/ring.h"

struct sleeper {
	pid_t pid;
	/* Of the context switch with which it went to sleep. */
	struct words callchain;
	struct event switches;
	struct ring ring;
};

const char *lacks_sleeper(void);
/* Returns once it is off its CPU. The supervisor ends it. */
int sleeper_start(struct sleeper *sleeper);
/* Whether it has been switched out again since. */
bool sleeper_has_stirred(const struct sleeper *sleeper);

#endif /* SUITE_SLEEPER_H */
