/* SPDX-License-Identifier: GPL-2.0 */
/* Events with attr.sigtrap, and a handler that notes their signals. */
#ifndef SUITE_SIGNAL_TRAPS_H
#define SUITE_SIGNAL_TRAPS_H

#include <sys/syscall.h>

#include "lib/event/trap.h"
#include "lib/harness/expect.h"

/* TRAP_PERF and TRAP_PERF_FLAG_ASYNC, and siginfo_t from si_addr on: libc has none of them. */
#define CODE_PERF	6
#define FLAG_ASYNC	1

#define SIG_DATA	0x5167da7a5167da7aULL
/* More than any case expects. */
#define MAX_TRAPS	16

static struct {
	int count;
	int code;
	pid_t tid;
	struct perf_trap last;
} traps;

static inline void note_trap(int signal, siginfo_t *info, void *context)
{
	traps.code = info->si_code;
	traps.tid = syscall(SYS_gettid);
	traps.last = perf_trap_of(info);
	if (__atomic_add_fetch(&traps.count, 1, __ATOMIC_SEQ_CST) > MAX_TRAPS)
		abort();
}

static inline int trap_count(void)
{
	return __atomic_load_n(&traps.count, __ATOMIC_SEQ_CST);
}

static inline void init_sigtrap(struct __test_metadata *_metadata, struct event *event,
				const struct source *source, __u64 period)
{
	struct sigaction action = { .sa_sigaction = note_trap, .sa_flags = SA_SIGINFO };

	INIT_FROM(event, source);
	event_sample(event, period, 0);
	event->attr.sigtrap = 1;
	event->attr.remove_on_exec = 1;
	event->attr.sig_data = SIG_DATA;
	ASSERT_EQ(0, sigaction(SIGTRAP, &action, NULL));
}

#endif /* SUITE_SIGNAL_TRAPS_H */
