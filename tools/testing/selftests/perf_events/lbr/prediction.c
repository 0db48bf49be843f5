// SPDX-License-Identifier: GPL-2.0
/* What a branch stack says about each branch, apart from its addresses and type. */
#include "known_branches.h"
#include "lib/harness/harness.h"
#include "hardware.h"
#include "x86_forms.h"

/* Over ten sampling periods, even at one cycle for each branch. */
#define PREDICTED_ROUNDS	60000

FIXTURE(entry_flags)
{
	struct hardware hardware;
};

FIXTURE_SETUP(entry_flags)
{
#ifndef __x86_64__
	SKIP_CASE("needs x86-64");
#endif
	require_hardware(_metadata, &self->hardware);
}

FIXTURE_TEARDOWN(entry_flags)
{
}

/*
 * A branch is marked as predicted or as mispredicted, never both, and is in no transaction unless
 * it ran in one. Hardware that records speculation says which path it was on.
 *
 * Each conditional branch of the workload always goes the same way, so most are predicted.
 * Source: perf_event_open(2), mispred, predicted, in_tx and abort;
 * include/uapi/linux/perf_event.h, PERF_BR_SPEC_*.
 */
TEST_F(entry_flags, fit_a_fixed_cycle)
{
	struct sampling conditional = { .filter = { BRANCH(USER) | BRANCH(COND) } };

	for_each_unit(unit, &self->hardware) {
		int entries = 0, predicted = 0, mispredicted = 0;
		struct sampler sampler;
		struct sampled *sampled = sampler.sampled;
		const struct graph *graph = &sampled->recording.graph;
		struct record record;
		struct counts counts;
		bool hindered;

		open_sampler(_metadata, &sampler, unit, conditional, false);
		ASSERT_OK(event_enable(&sampled->event));
		known_cause_branches(PREDICTED_ROUNDS);
		ASSERT_OK(event_disable(&sampled->event));
		ASSERT_OK(event_read(&sampled->event, &counts));
		hindered = counts.running != counts.enabled;

		for (int got; (got = ring_next(&sampler.ring, &record));) {
			ASSERT_OK(got);
			hindered |= record.header.type == PERF_RECORD_THROTTLE;
			for (int i = 0; i < record.sample.branch_count; i++) {
				const struct perf_branch_entry *entry = &record.sample.branches[i];

				if (graph_find(graph, entry->from, entry->to) < 0)
					continue;
				ASSERT_FALSE(entry->predicted && entry->mispred);
				ASSERT_FALSE(entry->in_tx || entry->abort);
				if (unit->driver->oddities & WRONG_PATHS)
					ASSERT_NE(PERF_BR_SPEC_NA, entry->spec);
				entries++;
				predicted += entry->predicted;
				mispredicted += entry->mispred;
			}
		}
		if (!entries && hindered)
			INCONCLUSIVE("the event was throttled, or had to share its counter");
		ASSERT_LT(0, entries);
		if (!predicted && !mispredicted)
			SKIP_CASE("needs hardware that records mispredictions");
		EXPECT_EQ(entries, predicted + mispredicted);
		EXPECT_LT(mispredicted, predicted);
		sampler_close(&sampler);
	}
}

/* Over twenty sampling periods, at a cycle for each multiplication. */
#define TIMED_ROUNDS	8000

struct tally {
	int entries, mispredicted, slow;
};

static void tally_timed_forms(struct __test_metadata *_metadata, const struct branch_unit *unit,
			      struct tally tally[TIMED_FORMS])
{
	struct event event = branch_event(_metadata, unit, BRANCH(USER) | BRANCH(ANY), false);
	struct sample sample;
	struct ring ring;

	ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, BRANCH_RING);
	ASSERT_OK(event_enable(&event));
	run_timed_forms(TIMED_ROUNDS);
	stop_branch_event(_metadata, &event);
	for (int stacks = 0; next_stack(_metadata, &ring, &sample, stacks >= 20); stacks++) {
		for (int i = 0; i < sample.branch_count; i++) {
			for (int form = 0; form < TIMED_FORMS; form++) {
				if (sample.branches[i].from != timed_forms[form].from)
					continue;
				tally[form].entries++;
				tally[form].mispredicted += sample.branches[i].mispred;
				tally[form].slow += sample.branches[i].cycles >= CHAIN_LENGTH;
			}
		}
	}
	ring_unmap(&ring);
	event_close(&event);
}

/* Bits of ECX in CPUID's leaf for the architectural LBR. */
enum lbr_feature { LBR_MISPREDICTIONS, LBR_CYCLES };

static bool has_feature(const struct branch_unit *unit, enum lbr_feature feature)
{
	char name[64];

	if (!strcmp(unit->driver->name, "intel_arch_lbr"))
		return cpuid_leaf(0x1c).ecx >> feature & 1;
	if (feature == LBR_MISPREDICTIONS)
		return !(unit->driver->oddities & SOFTWARE_LEVEL_FILTER);
	return !pmu_read(&unit->pmu, "caps/pmu_name", name, sizeof(name)) &&
	       (!strcmp(name, "skylake") || !strcmp(name, "icelake"));
}

/*
 * A branch that goes either way at random is sometimes marked as mispredicted, and sometimes not.
 * A plain jump mostly is not.
 * Source: perf_event_open(2), mispred and predicted.
 */
TEST_F(entry_flags, mark_a_random_branch)
{
	for_each_unit(unit, &self->hardware) {
		struct tally tally[TIMED_FORMS] = {};

		if (!has_feature(unit, LBR_MISPREDICTIONS))
			SKIP_CASE("needs hardware that records mispredictions");
		tally_timed_forms(_metadata, unit, tally);
		EXPECT_BETWEEN(1, tally[AT_RANDOM].mispredicted, tally[AT_RANDOM].entries - 1);
		EXPECT_LT(2 * tally[AFTER_NOTHING].mispredicted, tally[AFTER_NOTHING].entries);
	}
}

/*
 * An entry has the cycles since the branch before it: mostly a cycle or more for each
 * multiplication of a chain, and mostly fewer for a jump that follows a jump.
 * Source: perf_event_open(2), cycles.
 */
TEST_F(entry_flags, cycles_fit_the_work)
{
	for_each_unit(unit, &self->hardware) {
		struct tally tally[TIMED_FORMS] = {};

		if (!has_feature(unit, LBR_CYCLES))
			SKIP_CASE("needs hardware that times branches");
		tally_timed_forms(_metadata, unit, tally);
		EXPECT_GT(2 * tally[AFTER_CHAIN].slow, tally[AFTER_CHAIN].entries);
		EXPECT_LT(2 * tally[AFTER_NOTHING].slow, tally[AFTER_NOTHING].entries);
	}
}
