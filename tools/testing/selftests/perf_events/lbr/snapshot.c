// SPDX-License-Identifier: GPL-2.0
/* A BPF program can read the branch buffer at any time, and not only at the PMU's interrupt. */
#include "known_branches.h"
#include "known_work.h"
#include "lib/bpf/bpf.h"
#include "progs/state.h"
#include "hardware.h"

#define SNAPSHOT_ROUNDS	100
#define SNAPSHOTS	8

FIXTURE(snapshot)
{
	struct hardware hardware;
	struct graph graph;
	struct progs progs;
};

FIXTURE_SETUP(snapshot)
{
#ifndef __x86_64__
	SKIP_CASE("needs x86-64");
#endif
	require_hardware(_metadata, &self->hardware);
	REQUIRE(lacks_bpf());
	ASSERT_OK(graph_load(&self->graph));
	ASSERT_OK(progs_open(&self->progs, "branch_snapshot") ?: progs_load(&self->progs));
}

FIXTURE_TEARDOWN(snapshot)
{
}

/* Returns how many of the workload's branches the snapshot has. */
static int follow_snapshot(struct __test_metadata *_metadata, const struct branch_unit *unit,
			   const struct graph *graph, const struct branch_snapshot_state *state)
{
	const struct perf_branch_entry *entries = (const void *)state->entries;
	int expected = graph->size - 2, followed = 0;

	ASSERT_THAT(state->size >= 0, "bpf_get_branch_snapshot(): %s", errname(state->size));
	ASSERT_EQ(0, state->size % sizeof(*entries));
	ASSERT_GE(unit->depth, state->size / sizeof(*entries));
	for (int i = 0; i < state->size / sizeof(*entries); i++) {
		int edge = graph_find(graph, entries[i].from, entries[i].to);

		ASSERT_FALSE(is_kernel_address(entries[i].from));
		if (edge < 0 || entries[i].spec == PERF_BR_SPEC_WRONG_PATH)
			continue;
		if (!(unit->driver->oddities & DROPS_ENTRIES))
			ASSERT_EQ(expected, edge);
		expected = graph_previous(graph, edge, BRANCH(ANY));
		followed++;
	}
	return followed;
}

/*
 * bpf_get_branch_snapshot() gives the latest branches that pass the filter of the running event,
 * newest first, and afterwards that event counts and records on.
 * Source: include/uapi/linux/bpf.h, bpf_get_branch_snapshot.
 */
TEST_F(snapshot, has_the_latest_branches)
{
	for_each_unit(unit, &self->hardware) {
		struct event event = branch_event(_metadata, unit, BRANCH(USER) | BRANCH(ANY),
						  false);
		struct branch_snapshot_state *state = self->progs.state;
		struct event trigger;
		int judged = 0;

		if (unit->driver->oddities & SOFTWARE_LEVEL_FILTER)
			SKIP_CASE("needs hardware that can leave out the kernel's branches");
		event.attr.sample_period = INT_MAX;
		ASSERT_OPEN(&event, TARGET_SELF, NULL);
		INIT_FROM(&trigger, &source_writes);
		event_sample(&trigger, 1, 0);
		ASSERT_OPEN(&trigger, TARGET_SELF, NULL);
		ASSERT_OK(progs_attach_event(&self->progs, "on_overflow", &trigger, 0));
		ASSERT_OK(event_enable(&trigger) ?: event_enable(&event));
		for (int i = 0; i < SNAPSHOTS; i++) {
			__u64 count = READ_VALUE(&event);
			long switches = switch_count();

			state->size = 0;
			known_cause_branches(SNAPSHOT_ROUNDS);
			known_cause_writes(1, 0);
			/* A switch empties the buffer. */
			if (switch_count() != switches)
				continue;
			judged++;
			EXPECT_LE(unit->depth / 2,
				  follow_snapshot(_metadata, unit, &self->graph, state));
			EXPECT_LT(count, READ_VALUE(&event));
		}
		stop_branch_event(_metadata, &event);
		if (!judged)
			INCONCLUSIVE("the task was switched out in each try");
		event_close(&event);
		ASSERT_OK(event_disable(&trigger));
	}
}
