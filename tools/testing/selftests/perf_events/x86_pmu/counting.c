// SPDX-License-Identifier: GPL-2.0
/*
 * Counting on each kind of counter. An x86 CPU adds to a count for each interrupt, so
 * the known work is the lower bound, and an event that runs for longer is the upper.
 */
#include "known_work.h"
#include "lib/cpu/cpuid.h"
#include "cores.h"

#define COUNTED_ROUNDS		1000003
#define COUNTED_SYSCALLS	3001

FIXTURE(levels)
{
	struct cores cores;
};

FIXTURE_VARIANT(levels)
{
	enum perf_hw_id id;
	int per_round;
};

FIXTURE_VARIANT_ADD(levels, instructions) { PERF_COUNT_HW_INSTRUCTIONS, KNOWN_LOOP_INSTRUCTIONS };
FIXTURE_VARIANT_ADD(levels, branches) { PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 1 };

FIXTURE_SETUP(levels)
{
	require_cores(_metadata, &self->cores);
	REQUIRE(lacks_hardware_event(variant->id));
	REQUIRE(lacks_kernel_events());
}

FIXTURE_TEARDOWN(levels)
{
}

enum level { BOTH_LEVELS, USER_LEVEL, KERNEL_LEVEL, LEVEL_COUNT };

/* After a context switch, the event that was opened first has the fixed counter, if any. */
static void count_levels(struct __test_metadata *_metadata, const struct core *core,
			 enum perf_hw_id id, enum level first, __u64 count[LEVEL_COUNT])
{
	struct event event[LEVEL_COUNT];

	for (int i = 0; i < LEVEL_COUNT; i++) {
		enum level level = (first + i) % LEVEL_COUNT;

		init_on_core(&event[level], core, id);
		event[level].attr.exclude_user = level == KERNEL_LEVEL;
		event[level].attr.exclude_kernel = level == USER_LEVEL;
		ASSERT_OPEN(&event[level], TARGET_SELF, NULL);
	}
	for (int level = BOTH_LEVELS; level < LEVEL_COUNT; level++)
		ASSERT_OK(event_enable(&event[level]));
	switch_out();
	known_cause_rounds(COUNTED_ROUNDS);
	known_cause_syscalls(COUNTED_SYSCALLS, KNOWN_TAG);
	for (int level = LEVEL_COUNT - 1; level >= BOTH_LEVELS; level--)
		ASSERT_OK(event_disable(&event[level]));
	for (int level = BOTH_LEVELS; level < LEVEL_COUNT; level++) {
		count[level] = pinned_count(_metadata, &event[level]);
		event_close(&event[level]);
	}
}

/*
 * exclude_kernel and exclude_user divide a hardware event between them, on fixed and general
 * counters alike: each has its own level's work, and together no more than an event with neither.
 * Source: perf_event_open(2), exclude_user and exclude_kernel.
 */
TEST_F(levels, divide_the_count)
{
	__u64 count[LEVEL_COUNT];

	on_each_core(core, &self->cores) {
		for (int first = 0; first < LEVEL_COUNT; first++) {
			count_levels(_metadata, core, variant->id, first, count);
			EXPECT_LE(variant->per_round * COUNTED_ROUNDS, count[USER_LEVEL]);
			EXPECT_LE(COUNTED_SYSCALLS, count[KERNEL_LEVEL]);
			EXPECT_LE(count[USER_LEVEL] + count[KERNEL_LEVEL], count[BOTH_LEVELS]);
		}
	}
}

/* Intel's second version, and AMD's, brought a register that starts and stops all counters. */
static bool has_global_control(const struct core *core)
{
	return is_intel(core) ? (cpuid_leaf(0xa).eax & 0xff) >= 2 : cpuid_leaf(0x80000022).eax & 1;
}

/* Disabled, and for both levels. With a @period, its leader samples all three counts. */
static void open_triple(struct __test_metadata *_metadata, const struct core *core,
			struct group *group, enum perf_hw_id id, __u64 period)
{
	if (!has_global_control(core))
		SKIP_CASE("needs a PMU that can stop all its counters at once");
	group->size = 3;
	for (int i = 0; i < group->size; i++) {
		struct event *member = &group->member[i];

		init_on_core(member, core, id);
		member->attr.exclude_kernel = 0;
		member->attr.pinned = member->attr.disabled = !i;
		if (period && !i) {
			event_sample(member, period, PERF_SAMPLE_READ);
			member->attr.read_format |= PERF_FORMAT_GROUP;
		}
		ASSERT_OPEN(member, TARGET_SELF, i ? group->member : NULL);
	}
}

/*
 * The members of a group count the same instructions. So they start and stop at once, and none has
 * the kernel's work on the others.
 *
 * The leader may have a fixed counter, which need not agree with a general one.
 * Source: perf_event_open(2), group_fd.
 */
TEST_F(levels, are_the_same_for_a_group)
{
	struct group group;

	on_each_core(core, &self->cores) {
		open_triple(_metadata, core, &group, variant->id, 0);
		for (int run = 0; run < 3; run++) {
			ASSERT_OK(event_enable(group.member));
			switch_out();
			ASSERT_OK(event_disable(group.member));
		}
		EXPECT_LT(0, pinned_count(_metadata, group.member));
		EXPECT_EQ(READ_VALUE(&group.member[1]), READ_VALUE(&group.member[2]));
		group_close(&group);
	}
}

/*
 * The counts in a group's sample are of one moment, so none has the handler's work on the others.
 * Source: perf_event_open(2), group_fd and PERF_SAMPLE_READ.
 */
TEST_F(levels, are_the_same_in_a_sample)
{
	struct record record;
	struct group group;
	struct ring ring;

	ASSERT_OK(keep_sample_rate());
	on_each_core(core, &self->cores) {
		int samples = 0;

		open_triple(_metadata, core, &group, variant->id, COUNTED_ROUNDS / 4);
		ASSERT_OK(ring_map(&ring, group.member, 16 * 1024));
		ASSERT_OK(event_enable(group.member));
		known_cause_rounds(COUNTED_ROUNDS);
		ASSERT_OK(event_disable(group.member));
		pinned_count(_metadata, group.member);
		for (; next_sample(_metadata, &ring, &record); samples++)
			EXPECT_EQ(record.sample.read.value[1], record.sample.read.value[2]);
		EXPECT_LT(0, samples);
		ring_unmap(&ring);
		group_close(&group);
	}
}

FIXTURE(long_count)
{
	struct cores cores;
};

FIXTURE_SETUP(long_count)
{
	require_cores(_metadata, &self->cores);
	ASSERT_OK(keep_sample_rate());
}

FIXTURE_TEARDOWN(long_count)
{
}

/* Past 32 bits, and so past all that one write sets on a counter without full-width writes. */
#define LONG_COUNT	(9ULL << 29)
/* A count that has lost a carry, or a reload, is off by at least this. */
#define SMALLEST_WRAP	(1ULL << 30)

/*
 * A count goes on past 32 bits, and a period that is longer than 31 or 32 bits ends when it should.
 * Source: perf_event_open(2), "Reading results" and sample_period.
 */
TEST_F(long_count, passes_32_bits)
{
	const __u64 periods[] = { LONG_COUNT * 12 / 25, LONG_COUNT * 24 / 25 };
	struct event counter, sampler[ARRAY_SIZE(periods)];
	struct ring ring[ARRAY_SIZE(periods)];

	on_each_core(core, &self->cores) {
		init_on_core(&counter, core, PERF_COUNT_HW_INSTRUCTIONS);
		ASSERT_OPEN(&counter, TARGET_SELF, NULL);
		ASSERT_OK(event_enable(&counter));
		for (int i = 0; i < ARRAY_SIZE(periods); i++) {
			open_sampler(_metadata, core, &sampler[i], &ring[i], periods[i], 0);
			ASSERT_OK(event_enable(&sampler[i]));
		}
		run_sleds(LONG_COUNT + SLED_INSTRUCTIONS);
		EXPECT_BETWEEN(LONG_COUNT, pinned_count(_metadata, &counter),
			       LONG_COUNT + SMALLEST_WRAP - 1);
		for (int i = 0; i < ARRAY_SIZE(periods); i++)
			close_sampler(_metadata, &sampler[i], &ring[i], LONG_COUNT / periods[i]);
		event_close(&counter);
	}
}
