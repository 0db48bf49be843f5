// SPDX-License-Identifier: GPL-2.0
/* A CPU with several kinds of core has a PMU for each, and an event belongs to one of them. */
#include "known_work.h"
#include "lib/cpu/cpuid.h"
#include "cores.h"

#define HYBRID_ROUNDS	1000003
/* The top byte of EAX in this leaf tells the kinds apart. */
#define LEAF_CORE_TYPE	0x1a
#define BIG_CORE	0x40

FIXTURE(hybrid)
{
	struct cores cores;
};

FIXTURE_SETUP(hybrid)
{
	require_cores(_metadata, &self->cores);
	if (self->cores.size < 2)
		SKIP_CASE("needs two kinds of core, as in a hybrid CPU");
}

FIXTURE_TEARDOWN(hybrid)
{
}

/*
 * Each online CPU is in the cpus file of exactly one core PMU, which for a big core is cpu_core.
 * Source: tools/perf/Documentation/intel-hybrid.txt.
 */
TEST_F(hybrid, pmus_share_out_the_cpus)
{
	struct pmu pmus[MAX_CORE_KINDS];
	int count = pmu_list(pmus, MAX_CORE_KINDS, "cpu_*");
	struct cpumask online;

	ASSERT_OK(cpumask_read(&online, SYSFS_CPUS, "online"));
	for_each_cpu(cpu, &online) {
		int owners = 0;

		for (int i = 0; i < count; i++)
			owners += cpumask_test(&pmus[i].cpus, cpu);
		EXPECT_THAT(owners == 1, "CPU %d belongs to %d PMUs", cpu, owners);
	}
	on_each_core(core, &self->cores)
		EXPECT_EQ(cpuid_leaf(LEAF_CORE_TYPE).eax >> 24 == BIG_CORE,
			  !strcmp(core->pmu.name, "cpu_core"));
}

/*
 * A task's event counts, and is running, only while the task is on the kind of core that the
 * upper half of its config names.
 * Source: include/uapi/linux/perf_event.h, PERF_PMU_TYPE_SHIFT;
 * tools/perf/Documentation/intel-hybrid.txt.
 */
TEST_F(hybrid, event_counts_on_its_own_cores)
{
	__u64 least = KNOWN_LOOP_INSTRUCTIONS * HYBRID_ROUNDS;
	struct event event[MAX_CORE_KINDS];

	for (int i = 0; i < self->cores.size; i++) {
		init_on_core(&event[i], &self->cores.kind[i], PERF_COUNT_HW_INSTRUCTIONS);
		event[i].attr.pinned = 0;
		ASSERT_OPEN(&event[i], TARGET_SELF, NULL);
		ASSERT_OK(event_enable(&event[i]));
	}
	on_each_core(core, &self->cores) {
		for (int i = 0; i < self->cores.size; i++) {
			struct counts before = READ_COUNTS(&event[i]), after;

			known_cause_rounds(HYBRID_ROUNDS);
			after = READ_COUNTS(&event[i]);
			if (core != &self->cores.kind[i]) {
				EXPECT_EQ(before.value[0], after.value[0]);
				EXPECT_EQ(before.running, after.running);
				continue;
			}
			ASSERT_LT(before.running, after.running);
			if (after.running - before.running != after.enabled - before.enabled)
				BLAME_OTHER_USERS("the event had to share its counter");
			EXPECT_LE(least, after.value[0] - before.value[0]);
		}
	}
}

/*
 * An event cannot be opened on a CPU of another kind, nor join a group of another kind.
 * Source: tools/perf/Documentation/intel-hybrid.txt; details from x86_pmu_event_init() in
 * arch/x86/events/core.c.
 */
TEST_F(hybrid, kinds_do_not_mix)
{
	const struct core *one = &self->cores.kind[0], *other = &self->cores.kind[1];
	struct event leader, stranger;

	init_on_core(&leader, one, PERF_COUNT_HW_INSTRUCTIONS);
	init_on_core(&stranger, other, PERF_COUNT_HW_INSTRUCTIONS);
	stranger.attr.pinned = 0;
	ASSERT_OK(event_probe(&stranger, TARGET_TASK_ON(0, other->cpu)));
	EXPECT_ERROR(ENOENT, event_probe(&stranger, TARGET_TASK_ON(0, one->cpu)));

	ASSERT_OPEN(&leader, TARGET_SELF, NULL);
	EXPECT_ERROR(EINVAL, event_open(&stranger, TARGET_SELF, &leader));
}
