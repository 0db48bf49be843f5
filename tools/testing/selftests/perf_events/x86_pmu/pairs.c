// SPDX-License-Identifier: GPL-2.0
/* One of AMD's events needs two neighbouring counters. */
#include "lib/cpu/cpuid.h"
#include "counters.h"

/* From family 17h on, AMD's event 3 can add more than a counter can take in one cycle. */
#define LARGE_INCREMENT_EVENT	0xff03
#define ZEN_FAMILY		0x17

/* Returns how many counters there are. */
static int require_counter_pairs(struct __test_metadata *_metadata, const struct core *core)
{
	unsigned int version = cpuid_leaf(1).eax;

	if (is_intel(core) || (version >> 8 & 0xf) + (version >> 20 & 0xff) < ZEN_FAMILY)
		SKIP_CASE("needs an AMD CPU of family 17h or later");
	move_to(_metadata, core);
	require_idle_pmu(_metadata, core);
	return free_counters(_metadata, core);
}

static void init_pair(struct event *pair, const struct core *core)
{
	init_on_core(pair, core, PERF_COUNT_HW_INSTRUCTIONS);
	pair->attr.type = PERF_TYPE_RAW;
	pair->attr.config = LARGE_INCREMENT_EVENT;
}

/*
 * AMD's event with a large increment takes two counters, and gives both back, also when its group
 * turns out not to fit.
 * Source: commit 5738891229a2 ("perf/x86/amd: Add support for Large Increment per Cycle Events");
 * commit 871a93b0aad6 ("perf/x86: Fix n_pair for cancelled txn").
 */
TEST_F(constraint, large_increment_takes_a_pair)
{
	const struct core *core = self->cores.kind;
	int all = require_counter_pairs(_metadata, core);
	struct event pair, other;
	struct group rest;

	init_pair(&pair, core);
	ASSERT_OPEN(&pair, TARGET_SELF, NULL);
	ASSERT_OK(event_enable(&pair));
	EXPECT_EQ(all - 2, free_counters(_metadata, core));
	ASSERT_OK(event_disable(&pair));
	EXPECT_EQ(all, free_counters(_metadata, core));

	open_group(_metadata, core, &rest, all - 1, true);
	ASSERT_OK(event_enable(rest.member));
	/* Of two pinned groups, the one that was opened first has priority. */
	ASSERT_OPEN(&pair, TARGET_SELF, NULL);
	ASSERT_OK(event_enable(&pair));
	EXPECT_ERROR(ENODATA, event_read(&pair, &(struct counts){}));
	other = rest.member[0];
	ASSERT_OPEN(&other, TARGET_SELF, NULL);
	ASSERT_OK(event_enable(&other));
	known_cause_rounds(LOOP_ROUNDS);
	EXPECT_EQ(1, READ_VALUE(&other) / LOOP);
}

/*
 * The events beside AMD's event with a large increment count as they would alone, wherever it is
 * in their group, and however often a group with such an event has failed to fit.
 * Source: commit 5738891229a2 ("perf/x86/amd: Add support for Large Increment per Cycle Events");
 * commit 871a93b0aad6 ("perf/x86: Fix n_pair for cancelled txn").
 */
TEST_F(constraint, pair_leaves_the_rest_alone)
{
	const struct core *core = self->cores.kind;
	int size = require_counter_pairs(_metadata, core) - 1;
	struct event sitting;
	struct group group;

	init_on_core(&sitting, core, PERF_COUNT_HW_INSTRUCTIONS);
	for (int place = 0; place < size; place++) {
		struct event crowd[2];

		for (int i = 0; i < ARRAY_SIZE(crowd); i++) {
			crowd[i] = sitting;
			ASSERT_OPEN(&crowd[i], TARGET_SELF, NULL);
			ASSERT_OK(event_enable(&crowd[i]));
		}
		for (group.size = 0; group.size < size; group.size++) {
			struct event *member = &group.member[group.size];

			*member = sitting;
			if (group.size == place)
				init_pair(member, core);
			member->attr.pinned = member->attr.disabled = !group.size;
			ASSERT_OPEN(member, TARGET_SELF, group.size ? group.member : NULL);
		}
		for (int failure = 0; failure < size; failure++)
			ASSERT_OK(event_enable(group.member));
		for (int i = 0; i < ARRAY_SIZE(crowd); i++)
			event_close(&crowd[i]);

		for (int runs = 1; runs <= 2; runs++) {
			ASSERT_OK(event_enable(group.member));
			known_cause_rounds(LOOP_ROUNDS);
			ASSERT_OK(event_disable(group.member));
			for (int i = 0; i < size; i++)
				EXPECT_EQ(i == place ? 0 : runs,
					  READ_VALUE(&group.member[i]) / LOOP);
		}
		group_close(&group);
	}
}
