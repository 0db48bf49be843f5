// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "known_work.h"
#include "lib/machine/needs.h"
#include "lib/machine/trace.h"
#include "lib/util/symbols.h"
#include "frames.h"
#include "source_code.h"

#define LABEL(name)	".globl " #name "\n.hidden " #name "\n" #name ":\n"

#if defined(__x86_64__)

#define ENTER		"push %rbp; mov %rdi, %rbp\n"
#define LEAVE		"pop %rbp; ret\n"
#define STORE		"movq $1, (%rsi)\n"
#define SYSCALL		"mov %rsi, %rax; mov %rdx, %rdi; mov %rcx, %rsi; syscall\n"
#define SPIN		"dec %rsi; jnz frames_spin_start\n"
#define AT_WATCHPOINT	frames_after_store

#elif defined(__aarch64__)

#define ENTER		"stp x29, x30, [sp, #-16]!; mov x29, x0\n"
#define LEAVE		"ldp x29, x30, [sp], #16; ret\n"
#define STORE		"str x1, [x1]\n"
#define SYSCALL		"mov x8, x1; mov x0, x2; mov x1, x3; svc #0\n"
#define SPIN		"subs x1, x1, #1; b.ne frames_spin_start\n"
#define AT_WATCHPOINT	frames_at_store

#else

/* Only so that the cases link, and can skip. */
#define UNKNOWN_LAYOUT
#define ENTER		""
#define LEAVE		"nop\n"
#define STORE		""
#define SYSCALL		""
#define SPIN		""
#define AT_WATCHPOINT	frames_at_store

#endif

asm(".pushsection .text\n.balign 16\n"
	LABEL(frames_store) ENTER LABEL(frames_at_store) STORE LABEL(frames_after_store) LEAVE
	LABEL(frames_syscall) ENTER SYSCALL LABEL(frames_after_syscall) LEAVE
	LABEL(frames_pass) ENTER LABEL(frames_at_probe) "nop\n" LEAVE
	LABEL(frames_spin) ENTER LABEL(frames_spin_start) SPIN LABEL(frames_spin_end) LEAVE
	".popsection");

const char *lacks_known_frames(void)
{
#ifdef UNKNOWN_LAYOUT
	return "needs x86-64 or arm64";
#else
	return NULL;
#endif
}

void frames_link(struct frame *frames, int depth)
{
	for (int level = 0; level < depth; level++) {
		frames[level].caller = level + 1 < depth ? &frames[level + 1] : NULL;
		frames[level].return_address = FRAME_ADDRESS(level);
	}
}

/* Defines lacks_NAME() and init_NAME() for an event that is @source's as it stands. */
#define LIKE(name, source)						\
	static const char *lacks_##name(void)				\
	{								\
		return lacks_known_frames() ?: (source).lacks();	\
	}								\
									\
	static int init_##name(struct event *event)			\
	{								\
		return (source).init(event);				\
	}

LIKE(fault, source_faults)
LIKE(watchpoint, source_writes)
LIKE(callee, source_calls)
LIKE(getpgid, source_syscalls)
LIKE(kprobe, source_kernel_calls)

static void *absent_page(void)
{
	void *page = known_fault_page();

	madvise(page, 1, MADV_DONTNEED);
	return page;
}

static void cause_fault(const struct frame *frames)
{
	frames_store(frames, absent_page());
}

const struct stack_source stack_fault = { lacks_fault, init_fault, cause_fault, frames_at_store };

static void cause_watchpoint(const struct frame *frames)
{
	frames_store(frames, &known_words[0]);
}

const struct stack_source stack_watchpoint = {
	lacks_watchpoint, init_watchpoint, cause_watchpoint, AT_WATCHPOINT
};

static int init_uprobe(struct event *event)
{
	struct symbol place;
	int err = init_callee(event) ?: symbol_find(&place, "frames_at_probe");

	if (!err)
		event->attr.probe_offset = place.file_offset;
	return err;
}

const struct stack_source stack_uprobe = {
	lacks_callee, init_uprobe, frames_pass, frames_at_probe
};

static void cause_getpgid(const struct frame *frames)
{
	frames_syscall(frames, SYS_getpgid, KNOWN_TAG, 0);
}

const struct stack_source stack_syscall = {
	lacks_getpgid, init_getpgid, cause_getpgid, frames_after_syscall
};

static const char *lacks_kernel_fault(void)
{
	return lacks_known_frames() ?: lacks_kernel_events();
}

static int init_kernel_fault(struct event *event)
{
	int err = init_fault(event);

	event->attr.exclude_kernel = 0;
	event->attr.exclude_user = 1;
	return err;
}

static void cause_kernel_fault(const struct frame *frames)
{
	frames_syscall(frames, SYS_getrusage, RUSAGE_THREAD, (long)absent_page());
}

const struct stack_source stack_kernel_fault = {
	lacks_kernel_fault, init_kernel_fault, cause_kernel_fault, frames_after_syscall, true
};

static const char *lacks_rename(void)
{
	return lacks_known_frames() ?: lacks_tracepoint(STACK_TRACEPOINT);
}

static int init_rename(struct event *event)
{
	return event_init_tracepoint(event, STACK_TRACEPOINT);
}

static void cause_rename(const struct frame *frames)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	frames_syscall(frames, SYS_prctl, PR_SET_NAME, (long)name);
}

const struct stack_source stack_tracepoint = {
	lacks_rename, init_rename, cause_rename, frames_after_syscall, true
};

static void cause_kprobe(const struct frame *frames)
{
	frames_syscall(frames, SYS_sched_get_priority_min, 0, 0);
}

const struct stack_source stack_kprobe = {
	lacks_kprobe, init_kprobe, cause_kprobe, frames_after_syscall, true
};
