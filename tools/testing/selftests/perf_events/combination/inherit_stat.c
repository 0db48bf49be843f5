// SPDX-License-Identifier: GPL-2.0
/* inherit_stat on several events, whose counts the kernel swaps back when it swaps contexts. */
#include "lib/harness/expect.h"
#include "lib/work/worker.h"

#define STAT_ROUNDS	5

FIXTURE(inherit_stat)
{
	/* Opened in this order. The one in the middle counts no work. */
	struct event first, middle, last;
};

FIXTURE_VARIANT(inherit_stat)
{
	bool other_pmu;
	bool pinned;
};

FIXTURE_VARIANT_ADD(inherit_stat, alike) {};
/* A child's events are made pinned ones first, and PMU by PMU. */
FIXTURE_VARIANT_ADD(inherit_stat, two_pmus) { .other_pmu = true };
FIXTURE_VARIANT_ADD(inherit_stat, one_pinned) { .pinned = true };

FIXTURE_SETUP(inherit_stat)
{
	struct event *const events[] = { &self->first, &self->middle, &self->last };

	INIT_FROM(&self->first, &source_syscalls);
	INIT_FROM(&self->last, &source_other_syscalls);
	self->middle = self->first;
	self->middle.filter = "pid == 0 && pid == 1";
	if (variant->other_pmu)
		event_init_software(&self->middle, PERF_COUNT_SW_DUMMY);
	self->middle.attr.pinned = variant->pinned;

	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		events[i]->attr.inherit = 1;
		events[i]->attr.inherit_stat = 1;
		ASSERT_OPEN(events[i], TARGET_SELF, NULL);
	}
}

FIXTURE_TEARDOWN(inherit_stat)
{
}

/*
 * With inherit_stat, each event still counts its own work and no other's, however often the CPU
 * switches between a parent and its child.
 * Source: perf_event_open(2), inherit and inherit_stat.
 */
TEST_F(inherit_stat, keeps_events_apart)
{
	struct worker child;

	ASSERT_OK(worker_fork(&child));
	for (int round = 1; round <= STAT_ROUNDS && __test_passed(_metadata); round++) {
		source_syscalls.cause(1);
		source_other_syscalls.cause(10);
		ASSERT_OK(worker_cause(&child, &source_syscalls, 100));
		ASSERT_OK(worker_cause(&child, &source_other_syscalls, 1000));
		NAMED_CHECK(own_count, EXPECT_COUNT(round * 101, &self->first);
			    EXPECT_COUNT(0, &self->middle);
			    EXPECT_COUNT(round * 1010, &self->last));
	}
}
