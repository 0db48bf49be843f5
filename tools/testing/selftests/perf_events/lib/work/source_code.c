// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/cpu/pmu.h"
#include "lib/machine/compat.h"
#include "lib/machine/lockdown.h"
#include "lib/machine/needs.h"
#include "source_code.h"

void executed_function(void)
{
	asm volatile("nop");
}

static void cause_executes(unsigned long n)
{
	void (*function)(void) = executed_function;

	/* Hidden from the compiler, so that it cannot inline the calls. */
	asm volatile("" : "+r"(function));
	while (n--)
		function();
}

static int init_executes(struct event *event)
{
	event_init(event, PERF_TYPE_BREAKPOINT, 0);
	event->attr.bp_type = HW_BREAKPOINT_X;
	event->attr.bp_addr = (unsigned long)executed_function;
	event->attr.bp_len = kernel_long_size();
#if defined(__aarch64__)
	event->attr.bp_len = HW_BREAKPOINT_LEN_4;
#elif defined(__thumb__)
	/* Bit 0 only marks the function as Thumb code. */
	event->attr.bp_addr &= ~1UL;
	event->attr.bp_len = HW_BREAKPOINT_LEN_2;
#endif
	event->attr.exclude_kernel = 1;
	event->attr.exclude_hv = 1;
	return 0;
}

static const char *lacks_executes(void)
{
#ifdef __powerpc__
	return "needs a CPU with instruction breakpoints";
#else
	return source_writes.lacks();
#endif
}

const struct source source_executes = { lacks_executes, init_executes, cause_executes };

static int init_kernel_calls(struct event *event)
{
	struct pmu kprobes;
	int err = pmu_find(&kprobes, "kprobe");

	if (err)
		return err;
	event_init(event, kprobes.type, 0);
	event->attr.kprobe_func = (unsigned long)KPROBE_FUNCTION;
	return 0;
}

/* RISC-V has no CONFIG_KPROBES_ON_FTRACE, and some of its kernels call ftrace at the very entry. */
static const char *lacks_entry_probes(void)
{
#ifdef __riscv
	struct event event;

	if (!init_kernel_calls(&event) && event_probe(&event, TARGET_SELF) == -EINVAL)
		return "needs a kernel that allows a kprobe at a function's entry";
#endif
	return NULL;
}

static const char *lacks_kernel_calls(void)
{
	const char *remedy = lacks_perfmon() ?: lacks_unlocked_kernel();
	struct pmu kprobes;

	return remedy ?: pmu_find(&kprobes, "kprobe") ? "needs CONFIG_KPROBE_EVENTS" :
			 lacks_entry_probes();
}

static void cause_kernel_calls(unsigned long n)
{
	while (n--)
		syscall(SYS_sched_get_priority_min, SCHED_OTHER);
}

const struct source source_kernel_calls = {
	lacks_kernel_calls, init_kernel_calls, cause_kernel_calls
};
