/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A known user stack. The frames are data, and a few instructions in assembly run with the frame
 * pointer on them, so no compiler has a say in what a callchain must hold.
 */
#ifndef SUITE_FRAMES_H
#define SUITE_FRAMES_H

#include <stdbool.h>

#include "lib/event/event.h"

/* As x86-64 and arm64 lay it out. Some unwinders accept only frames that lie on the stack. */
struct frame {
	const struct frame *caller;
	unsigned long return_address;
};

/* Nothing returns there, so it need not be mapped. */
#define FRAME_ADDRESS(level)	(0x7e570000UL + 16 * (level))

const char *lacks_known_frames(void);
/* Makes a stack of @depth frames, of which frames[0] is the innermost. */
void frames_link(struct frame *frames, int depth);

/* A kind of event, and work that makes it fire once under given frames. */
struct stack_source {
	const char *(*lacks)(void);
	int (*init)(struct event *event);
	void (*cause)(const struct frame *frames);
	/* Where the task then is in user mode. */
	const char *address;
	/* The event has the kernel's registers. */
	bool in_kernel;
};

extern const struct stack_source stack_fault, stack_watchpoint, stack_uprobe, stack_syscall;
/* A fault inside getrusage(), STACK_TRACEPOINT inside prctl(), and a kprobe. */
extern const struct stack_source stack_kernel_fault, stack_tracepoint, stack_kprobe;
#define STACK_TRACEPOINT	"task/task_rename"

/* The work itself, and labels in it. */
void frames_store(const struct frame *frames, void *word);
void frames_pass(const struct frame *frames);
long frames_syscall(const struct frame *frames, long number, long first, long second);
void frames_spin(const struct frame *frames, unsigned long rounds);
extern const char frames_at_store[], frames_after_store[], frames_at_probe[];
extern const char frames_after_syscall[], frames_spin_start[], frames_spin_end[];

#endif /* SUITE_FRAMES_H */
