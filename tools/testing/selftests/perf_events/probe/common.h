/* SPDX-License-Identifier: GPL-2.0 */
/* Uprobes on the program's own code. */
#ifndef SUITE_PROBE_COMMON_H
#define SUITE_PROBE_COMMON_H

#include <sys/wait.h>

#include "lib/cpu/pmu.h"
#include "lib/harness/expect.h"
#include "lib/util/await.h"
#include "lib/util/symbols.h"

/* Bit 0 of the config, in the formats of both probe PMUs. */
#define ON_RETURN	1
/* The uprobe PMU takes a semaphore's offset in the file from here on. */
#define SEMAPHORE_SHIFT	32

/* RI_TIMER_PERIOD in kernel/events/uprobes.c, and the eighth by which a timer may be late. */
#define LEASE_US	(100000 + 12500)

/* The compiler must leave such a function whole, under its name, and call it. */
#ifdef __clang__
#define PROBED	__attribute__((__noinline__, used))
#else
#define PROBED	__attribute__((noipa, used))
#endif

static inline struct symbol find_symbol(struct __test_metadata *_metadata, const char *name)
{
	struct symbol symbol;

	ASSERT_OK(symbol_find(&symbol, name));
	return symbol;
}

/* A counter, not yet open. */
static inline struct event uprobe_on(struct __test_metadata *_metadata, const char *name,
				     __u64 config)
{
	struct event event;

	INIT_UNTRIED(&event, &source_calls);
	event.attr.probe_offset = find_symbol(_metadata, name).file_offset;
	event.attr.config = config;
	return event;
}

static inline struct event open_uprobe(struct __test_metadata *_metadata, const char *name,
				       __u64 config)
{
	struct event event = uprobe_on(_metadata, name, config);

	ASSERT_OPEN(&event, TARGET_SELF, NULL);
	return event;
}

/* In the file, so that a probe can name it. */
static short probe_semaphores[2] __attribute__((used, section(".probes"))) = { 0, 0 };

static inline __u64 semaphore_config(struct __test_metadata *_metadata, int which)
{
	return (find_symbol(_metadata, "probe_semaphores").file_offset + which * sizeof(short))
		<< SEMAPHORE_SHIFT;
}

/*
 * Closes @event, the last on its place. While anything in the kernel still holds that place, a
 * probe on it with another semaphore is refused.
 */
static inline void expect_release(struct __test_metadata *_metadata, struct event *event)
{
	struct event other = *event;

	event_close(event);
	other.attr.config = semaphore_config(_metadata, 1);
	EXPECT_THAT(!event_probe(&other, TARGET_SELF), "the kernel holds on to the closed probe");
}

static inline int read_semaphore(void *unused)
{
	return __atomic_load_n(probe_semaphores, __ATOMIC_RELAXED);
}

/* A job for a worker that was forked with @event open, and so would keep it alive. */
static inline int close_event(void *event)
{
	event_close(event);
	return 0;
}

/* For what another task does at once, on a correct kernel. */
#define AWAIT(condition) do {							\
	__u64 __end = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC; \
										\
	while (!(condition)) {							\
		ASSERT_THAT(clock_ns(CLOCK_MONOTONIC) < __end, "never true: %s", #condition); \
		usleep(100);							\
	}									\
} while (0)

/* Reaps @child. Returns the signal that ended it, or 0. */
static inline int fatal_signal_of(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child)
		return -errno;
	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

#endif /* SUITE_PROBE_COMMON_H */
