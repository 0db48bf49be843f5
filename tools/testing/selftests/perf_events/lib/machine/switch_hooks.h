/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SUITE_SWITCH_HOOKS_H
#define SUITE_SWITCH_HOOKS_H

#include <unistd.h>

#include "needs.h"

/*
 * The scheduler calls perf at a context switch until a second after the last event that needs it
 * has closed. Waits for longer than that. Returns NULL, or a skip's reason.
 */
static inline const char *outwait_switch_hooks(void)
{
	/* Elsewhere, some other program may well have such an event. */
	const char *remedy = lacks_disposable();

	if (!remedy)
		usleep(1300 * 1000);
	return remedy;
}

#endif /* SUITE_SWITCH_HOOKS_H */
