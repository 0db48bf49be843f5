// SPDX-License-Identifier: GPL-2.0
/* A CPU has one branch buffer, but no task may find another's branches in it. */
#include "known_branches.h"
#include "lib/machine/switch_hooks.h"
#include "lib/work/worker.h"
#include "hardware.h"

/* Some periods, even at one cycle for each branch. */
#define STRANGER_ROUNDS	20000

FIXTURE(stranger)
{
	struct hardware hardware;
};

FIXTURE_VARIANT(stranger)
{
	bool whole_cpu;
	/* The caller's event starts only when the other task has finished. */
	bool later;
	/* No task has an event, for which the kernel would watch context switches anyway. */
	bool alone;
};

FIXTURE_VARIANT_ADD(stranger, meanwhile) {};
FIXTURE_VARIANT_ADD(stranger, meanwhile_on_whole_cpu) { .whole_cpu = true };
FIXTURE_VARIANT_ADD(stranger, only_event) { .whole_cpu = true, .alone = true };
FIXTURE_VARIANT_ADD(stranger, earlier) { .later = true };

FIXTURE_SETUP(stranger)
{
	require_hardware(_metadata, &self->hardware);
}

FIXTURE_TEARDOWN(stranger)
{
}

static int branch_in_worker(void *unused)
{
	known_cause_branches(STRANGER_ROUNDS);
	return 0;
}

/*
 * A task's branch stacks have none of the branches that another process took on the CPU.
 *
 * Only calls are recorded, and the caller makes too few to push the other's out.
 * Source: commit d010b3326cf0 ("perf: Add callback to flush branch_stack on context switch").
 */
TEST_F(stranger, leaves_no_branches)
{
	struct graph graph;

	if (variant->whole_cpu)
		REQUIRE(lacks_cpu_events());
	ASSERT_OK(graph_load(&graph));
	for_each_unit(unit, &self->hardware) {
		struct event own = branch_event(_metadata, unit, BRANCH(USER) | BRANCH(ANY_CALL),
						false), other = own;
		struct worker worker;
		struct sample sample;
		struct ring ring;
		int judged = 0;

		ASSERT_OK(worker_fork(&worker));
		if (variant->alone)
			REQUIRE(outwait_switch_hooks());
		else
			ASSERT_OPEN(&other, TARGET_TASK(worker.pid), NULL);
		ASSERT_OPEN_RING(&own, variant->whole_cpu ? TARGET_CPU(unit->cpu) : TARGET_SELF,
				 &ring, BRANCH_RING);
		if (!variant->whole_cpu)
			ASSERT_OK(event_enable(&other));
		if (!variant->later)
			ASSERT_OK(event_enable(&own));
		ASSERT_OK(worker_call(&worker, branch_in_worker, NULL));
		if (variant->later)
			ASSERT_OK(event_enable(&own));
		spin();
		stop_branch_event(_metadata, &own);

		while (next_stack(_metadata, &ring, &sample, judged)) {
			if (sample.tid != getpid() || !is_spinning(&sample))
				continue;
			judged++;
			for (int i = 0; i < sample.branch_count; i++)
				ASSERT_THAT(!graph_holds(&graph, sample.branches[i].from),
					    "entry %d is a branch of the other process", i);
		}
		EXPECT_LT(0, judged);
		ASSERT_OK(worker_exit(&worker));
		ring_unmap(&ring);
		event_close(&own);
		if (!variant->alone)
			event_close(&other);
	}
}
