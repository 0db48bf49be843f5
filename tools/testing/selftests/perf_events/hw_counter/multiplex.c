// SPDX-License-Identifier: GPL-2.0
/*
 * Multiplexing (perf_event_open(2), "time_enabled, time_running"). Each group
 * needs more than half of the free counters, so exactly one runs at a time, and they
 * change over in kernel mode. A pinned event is the reference. All of them start
 * at a child's exec and end at its exit.
 *
 * Scaling is only an estimate, as a program's speed varies. What it is computed
 * from is exact: the groups share out both the instructions and the time.
 */
#include <signal.h>
#include <sys/wait.h>

#include "known_work.h"
#include "lib/cpu/task.h"
#include "lib/harness/harness.h"
#include "lib/util/symbols.h"
#include "majority.h"

#define SPIN_OPTION	"--spin"
#define GROUPS		3
/* The kernel rotates once a tick. */
#define MAX_SPIN_TICKS	200

static int spin_until_killed(void)
{
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < MAX_SPIN_TICKS * tick_ns())
		known_cause_rounds(100000);
	return EXIT_FAILURE;
}

static int exec_spinner(void *unused)
{
	return execl(SELF_EXE, "spinner", SPIN_OPTION, NULL);
}

FIXTURE(multiplex)
{
	struct group groups[GROUPS];
	struct event reference;
	pid_t child;
};

FIXTURE_VARIANT(multiplex)
{
	enum perf_hw_id id;
	/* If not 0, pinned events take all counters but so many, as on a small PMU. */
	int counters;
};

FIXTURE_VARIANT_ADD(multiplex, instructions) { PERF_COUNT_HW_INSTRUCTIONS };
FIXTURE_VARIANT_ADD(multiplex, cycles) { PERF_COUNT_HW_CPU_CYCLES };
FIXTURE_VARIANT_ADD(multiplex, two_counters) { PERF_COUNT_HW_INSTRUCTIONS, 2 };
FIXTURE_VARIANT_ADD(multiplex, three_counters) { PERF_COUNT_HW_INSTRUCTIONS, 3 };

/* In this task and in its children. */
static void leave_counters(struct __test_metadata *_metadata, enum perf_hw_id id, int left)
{
	int spare = count_free_counters(_metadata, id) - left;
	struct group taken;

	if (spare <= 0)
		return;
	init_hardware_group(&taken, id, spare);
	taken.member[0].attr.pinned = 1;
	for (int i = 0; i < spare; i++)
		taken.member[i].attr.inherit = 1;
	ASSERT_OK(group_open(&taken, TARGET_SELF));
	ASSERT_OK(event_enable(&taken.member[0]));
}

FIXTURE_SETUP(multiplex)
{
	REQUIRE(lacks_hardware_event(variant->id));
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	if (variant->counters)
		leave_counters(_metadata, variant->id, variant->counters);
	/* One counter is the reference's. */
	init_majority(_metadata, &self->groups[0], variant->id, 1);
	for (int i = 1; i < GROUPS; i++)
		self->groups[i] = self->groups[0];
	self->child = child_start(exec_spinner, NULL);
	ASSERT_OK(self->child);

	event_init_hardware(&self->reference, variant->id);
	self->reference.attr.disabled = 1;
	self->reference.attr.enable_on_exec = 1;
	for (struct group *group = self->groups; group < self->groups + GROUPS; group++) {
		group->member[0] = self->reference;
		ASSERT_OK(group_open(group, TARGET_TASK(self->child)));
	}
	self->reference.attr.pinned = 1;
	ASSERT_OPEN(&self->reference, TARGET_TASK(self->child), NULL);
}

FIXTURE_TEARDOWN(multiplex)
{
}

/* Lets the child run until each group has counted, or until it gives up. */
static void run_through_rotation(struct __test_metadata *_metadata, struct group *groups,
				 pid_t child)
{
	ASSERT_EQ(0, kill(child, SIGCONT));
	for (int i = 0; i < GROUPS; i++) {
		while (!READ_VALUE(&groups[i].member[0])) {
			if (waitpid(child, NULL, WNOHANG))
				return;
			usleep(2 * tick_ns() / 1000);
		}
	}
	ASSERT_EQ(0, kill(child, SIGKILL));
	ASSERT_EQ(child, waitpid(child, NULL, 0));
}

/*
 * Groups that do not fit on the PMU together take turns. Each is enabled all the time, its
 * members count the same, and the groups' counts and running times add up to those of a pinned
 * event.
 * Source: perf_event_open(2), group_fd and "time_enabled, time_running".
 */
TEST_F(multiplex, groups_share_out_count_and_time)
{
	__u64 count = 0, running = 0;
	struct counts whole, part;

	run_through_rotation(_metadata, self->groups, self->child);
	ASSERT_OK(event_read(&self->reference, &whole));
	ASSERT_EQ(whole.enabled, whole.running);

	for (int i = 0; i < GROUPS; i++) {
		ASSERT_OK(event_read(&self->groups[i].member[0], &part));
		ASSERT_THAT(part.running, "group %d never ran", i);
		TH_LOG("group %d ran %.1f%% of the time, and scales to %.2f%% of the count", i,
		       100.0 * part.running / part.enabled,
		       100.0 * part.value[0] * part.enabled / part.running / whole.value[0]);
		EXPECT_EQ(whole.enabled, part.enabled);
		NAMED_CHECK(group_counts, EXPECT_LT(0, part.value[0]));
		for (__u64 member = 1; member < part.nr; member++)
			NAMED_CHECK(members_agree, EXPECT_EQ(part.value[0], part.value[member]));
		count += part.value[0];
		running += part.running;
	}
	NAMED_CHECK(counts_add_up, EXPECT_EQ(whole.value[0], count));
	EXPECT_EQ(whole.running, running);
}
