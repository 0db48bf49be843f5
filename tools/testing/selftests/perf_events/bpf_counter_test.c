// SPDX-License-Identifier: GPL-2.0
/*
 * BPF and read(2) watch the same known work in one run, and must agree exactly.
 * The harness must stay in one translation unit, so the fixtures are included.
 */
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "known_work.h"
#include "lib/bpf.h"
#include "lib/cgroup.h"
#include "lib/expect.h"
#include "lib/mount.h"
#include "lib/ring.h"
#include "lib/source.h"
#include "lib/symbols.h"
#include "lib/task.h"
#include "lib/tick.h"
#include "lib/trace.h"
#include "progs/state.h"

/* Returns the object's state. */
static void *load_progs(struct __test_metadata *_metadata, struct progs *progs, const char *name)
{
	REQUIRE(lacks_bpf());
	ASSERT_OK(progs_open(progs, name));
	ASSERT_OK(progs_load(progs));
	return progs->state;
}

/* Without a source, instructions:u. */
static void init_counter(struct __test_metadata *_metadata, struct event *event,
			 const struct source *source)
{
	if (source) {
		INIT_FROM(event, source);
		return;
	}
	REQUIRE(lacks_hardware_event(PERF_COUNT_HW_INSTRUCTIONS));
	event_init_hardware(event, PERF_COUNT_HW_INSTRUCTIONS);
}

/* Hardware events that had to share their counters cannot be compared. */
static __u64 read_unmultiplexed(struct __test_metadata *_metadata, const struct event *event)
{
	struct counts counts;

	ASSERT_OK(event_read(event, &counts));
	if (event->attr.type == PERF_TYPE_HARDWARE && counts.running != counts.enabled)
		INCONCLUSIVE("other users of the PMU caused multiplexing");
	return counts.value[0];
}

#include "bpf_counter/helpers.c"
#include "bpf_counter/overflow.c"
#include "bpf_counter/crew.c"
#include "bpf_counter/modes.c"
#include "bpf_counter/cgroups.c"
#include "bpf_counter/perf_stat.c"
#include "bpf_counter/range.c"

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], WORK_OPTION)) {
		known_cause_syscalls(PERF_CALLS, KNOWN_TAG);
		return 0;
	}
	start_old_clock();
	return suite_main(argc, argv);
}
