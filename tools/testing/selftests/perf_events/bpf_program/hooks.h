/* SPDX-License-Identifier: GPL-2.0 */
/* Each kind of event that takes a program, with known work and the program for it. */
#ifndef SUITE_BPF_PROGRAM_HOOKS_H
#define SUITE_BPF_PROGRAM_HOOKS_H

#include "lib/cpu/pmu.h"
#include "lib/machine/trace.h"
#include "lib/work/frames.h"
#include "lib/work/source_code.h"
#include "common.h"

#define SYSCALL_EXIT	"syscalls/sys_exit_getpgid"

/* A kprobe on a function's entry may go behind a landing pad, or to ftrace's call on powerpc. */
#if defined(__x86_64__) || defined(__i386__)
#define ENTRY_BYTES	4
#else
#define ENTRY_BYTES	16
#endif

struct hook {
	const struct source *source;
	const char *program;
	/* In place of the source's own event. */
	const char *tracepoint;
	/* The probe PMU, if this is a return probe. */
	const char *on_return;
	bool sleepable;
};

static inline void cause_renames(unsigned long n)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	while (n--)
		prctl(PR_SET_NAME, name);
}

static const struct source source_renames = { .cause = cause_renames };

#define HOOK(name, ...)	static const struct hook hook_##name __maybe_unused = { __VA_ARGS__ }

HOOK(faults, &source_faults, "on_overflow");
HOOK(tracepoint, &source_renames, "on_tracepoint", .tracepoint = STACK_TRACEPOINT);
HOOK(syscall, &source_syscalls, "on_tracepoint");
HOOK(syscall_exit, &source_syscalls, "on_tracepoint", .tracepoint = SYSCALL_EXIT);
HOOK(sleepable_syscall, &source_syscalls, "on_tracepoint", .sleepable = true);
HOOK(uprobe, &source_calls, "on_probe");
HOOK(uretprobe, &source_calls, "on_probe", .on_return = "uprobe");
HOOK(sleepable_uprobe, &source_calls, "on_probe", .sleepable = true);
HOOK(kprobe, &source_kernel_calls, "on_probe");
HOOK(kretprobe, &source_kernel_calls, "on_probe", .on_return = "kprobe");

/* A counter, not yet open. */
static inline struct event event_of_hook(struct __test_metadata *_metadata, const struct hook *hook)
{
	struct event event;
	struct pmu pmu;

	REQUIRE(lacks_bpf());
	if (hook->tracepoint) {
		REQUIRE(lacks_tracepoint(hook->tracepoint));
		ASSERT_OK(event_init_tracepoint(&event, hook->tracepoint));
	} else {
		INIT_FROM(&event, hook->source);
	}
	if (hook->on_return)
		ASSERT_OK(pmu_find(&pmu, hook->on_return) ?:
			  pmu_encode_terms(&pmu, "retprobe", &event.attr));
	return event;
}

static inline struct program load_gate(struct __test_metadata *_metadata, const struct hook *hook,
				       __u64 keep)
{
	struct program program = load_program(_metadata, "gate", hook->program, hook->sleepable);

	program.gate->keep = keep;
	return program;
}

/* Enables @event. Only page faults need the care that ASSERT_START() takes. */
static inline void start_hook(struct __test_metadata *_metadata, const struct hook *hook,
			      const struct event *event)
{
	ASSERT_OK((hook == &hook_faults ? prefault() : 0) ?: event_enable(event));
}

#endif /* SUITE_BPF_PROGRAM_HOOKS_H */
