/* SPDX-License-Identifier: GPL-2.0 */
/* What the cases on the scheduling of counters share. */
#ifndef SUITE_X86_PMU_COUNTERS_H
#define SUITE_X86_PMU_COUNTERS_H

#include "known_work.h"
#include "cores.h"

/* Far more than the case's own code and all interrupts add, so that whole loops can be counted. */
#define LOOP_ROUNDS	1000003
#define LOOP		((KNOWN_LOOP_INSTRUCTIONS ?: 1) * LOOP_ROUNDS)

/* They take Intel's fixed counter and the first two general ones. */
#define SITTING_EVENTS	3

FIXTURE(constraint)
{
	struct cores cores;
};

FIXTURE_SETUP(constraint)
{
	require_cores(_metadata, &self->cores);
}

FIXTURE_TEARDOWN(constraint)
{
}

/* A disabled group, of as many instruction counters as open, but at most @size. */
static inline void open_group(struct __test_metadata *_metadata, const struct core *core,
			      struct group *group, int size, bool pinned)
{
	for (group->size = 0; group->size < size; group->size++) {
		struct event *member = &group->member[group->size];

		init_on_core(member, core, PERF_COUNT_HW_INSTRUCTIONS);
		member->attr.pinned = pinned && !group->size;
		member->attr.disabled = !group->size;
		if (event_open(member, TARGET_SELF, group->size ? group->member : NULL))
			break;
	}
	ASSERT_LT(0, group->size);
}

/* A hypervisor may offer a counter that it has none of its own for. That one counts nothing. */
static inline void require_real_counters(struct __test_metadata *_metadata,
					 const struct event *events, int count)
{
	for (int i = 0; i < count && pmu_may_be_in_use(); i++) {
		__u64 before = pinned_count(_metadata, &events[i]);

		if (pinned_count(_metadata, &events[i]) == before)
			INCONCLUSIVE("a counter stands still, as when a hypervisor keeps it");
	}
}

/* How many more events could count instructions now. */
static inline int free_counters(struct __test_metadata *_metadata, const struct core *core)
{
	struct counts counts;
	struct group taken;

	for (taken.size = 1; taken.size < MAX_GROUP; taken.size++) {
		struct event *event = &taken.member[taken.size - 1];

		init_on_core(event, core, PERF_COUNT_HW_INSTRUCTIONS);
		ASSERT_OPEN(event, TARGET_SELF, NULL);
		ASSERT_OK(event_enable(event));
		if (event_read(event, &counts) == -ENODATA)
			break;
	}
	require_real_counters(_metadata, taken.member, taken.size - 1);
	group_close(&taken);
	return taken.size - 1;
}

static inline void require_idle_pmu(struct __test_metadata *_metadata, const struct core *core)
{
	struct group largest;

	open_group(_metadata, core, &largest, MAX_GROUP, false);
	group_close(&largest);
	if (free_counters(_metadata, core) == largest.size)
		return;
	ASSERT_THAT(pmu_may_be_in_use(), "a group of %d opens, but not as many single events run",
		    largest.size);
	SKIP_CASE(BUSY_PMU);
}

/* Returns the errno of the first member that a group of @events refuses. */
static inline int open_together(struct event *events, int count, int *opened)
{
	int err = 0;

	for (*opened = 0; *opened < count && !err; *opened += !err) {
		events[*opened].attr.pinned = 0;
		events[*opened].attr.disabled = !*opened;
		err = event_open(&events[*opened], TARGET_SELF, *opened ? events : NULL);
	}
	for (int i = *opened - 1; i >= 0; i--)
		event_close(&events[i]);
	return err;
}

#endif /* SUITE_X86_PMU_COUNTERS_H */
