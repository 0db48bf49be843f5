/* SPDX-License-Identifier: GPL-2.0 */
/* What uprobes and kprobes have in common, so that one case can check both. */
#ifndef SUITE_PROBE_KINDS_H
#define SUITE_PROBE_KINDS_H

#include <sys/syscall.h>

#include "lib/work/source_code.h"
#include "defined.h"

/* The first three arguments' registers, and where a system call's wrapper finds its first. */
#if defined(__x86_64__)
#define FIRST	"%di"
#define SECOND	"%si"
#define THIRD	"%dx"
#define SYSCALL_ARGUMENT	"+112(%di)"
#define SYSCALL_PREFIX		"__x64_sys_"
#elif defined(__aarch64__)
#define FIRST	"%x0"
#define SECOND	"%x1"
#define THIRD	"%x2"
#define SYSCALL_ARGUMENT	"+0(%x0)"
#define SYSCALL_PREFIX		"__arm64_sys_"
#else
#define FIRST	""
#define SECOND	""
#define THIRD	""
#define SYSCALL_ARGUMENT	""
#define SYSCALL_PREFIX		""
#endif

#define OTHER_KPROBE_FUNCTION	SYSCALL_PREFIX "sched_get_priority_max"

static inline const char *lacks_argument_registers(void)
{
	return *FIRST ? NULL : "needs x86-64 or arm64";
}

#define PLACES		2
#define PLACE_SIZE	64

struct probe_kind {
	const char *file;
	/* Fetches what hit() is given. */
	const char *argument;
	const char *functions[PLACES];
	void (*hit)(int place, unsigned long argument);
};

static PROBED void first_place(unsigned long argument)
{
	asm volatile("" : : "r"(argument) : "memory");
}

static PROBED void second_place(unsigned long argument)
{
	asm volatile("" : : "r"(argument), "r"(1) : "memory");
}

static inline void hit_in_the_program(int place, unsigned long argument)
{
	(place ? second_place : first_place)(argument);
}

static inline void hit_in_the_kernel(int place, unsigned long argument)
{
	syscall(place ? SYS_sched_get_priority_max : SYS_sched_get_priority_min, argument);
}

static const struct probe_kind uprobes __maybe_unused = {
	UPROBES, FIRST, { "first_place", "second_place" }, hit_in_the_program
};

static const struct probe_kind kprobes __maybe_unused = {
	KPROBES, SYSCALL_ARGUMENT, { KPROBE_FUNCTION, OTHER_KPROBE_FUNCTION }, hit_in_the_kernel
};

/* Requires what @kind needs, and writes its places as tracefs lists them. */
static inline void find_places(struct __test_metadata *_metadata, const struct probe_kind *kind,
			       char places[PLACES][PLACE_SIZE])
{
	REQUIRE(lacks_argument_registers() ?: lacks_probe_definitions(kind->file) ?:
		lacks_symbols());
	for (int i = 0; i < PLACES; i++) {
		if (kind == &kprobes)
			snprintf(places[i], PLACE_SIZE, "%s", kind->functions[i]);
		else
			snprintf(places[i], PLACE_SIZE, SELF_EXE ":0x%016llx",
				 find_symbol(_metadata, kind->functions[i]).file_offset);
	}
}

#endif /* SUITE_PROBE_KINDS_H */
