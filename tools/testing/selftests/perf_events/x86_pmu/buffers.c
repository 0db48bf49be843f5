// SPDX-License-Identifier: GPL-2.0
/* Intel's driver has buffers for PEBS and BTS only while there is a hardware event. */
#include "lib/machine/trace.h"
#include "cores.h"

/* Each has 16 pages, which is more than any slab. */
#define BUFFER_FILTER	"order == 4"

FIXTURE(buffers)
{
	struct cores cores;
	struct event allocated, freed;
};

FIXTURE_SETUP(buffers)
{
	require_cores(_metadata, &self->cores);
	require_pebs(_metadata, self->cores.kind);
	if (pmu_may_be_in_use())
		SKIP_CASE(BUSY_PMU);
	REQUIRE(lacks_tracepoint("kmem/mm_page_alloc") ?: lacks_tracepoint("kmem/mm_page_free"));
	ASSERT_OK(event_init_tracepoint(&self->allocated, "kmem/mm_page_alloc"));
	ASSERT_OK(event_init_tracepoint(&self->freed, "kmem/mm_page_free"));
	self->allocated.filter = self->freed.filter = BUFFER_FILTER;
	ASSERT_OPEN(&self->allocated, TARGET_SELF, NULL);
	ASSERT_OPEN(&self->freed, TARGET_SELF, NULL);
}

FIXTURE_TEARDOWN(buffers)
{
}

/*
 * Closing the last hardware event frees the buffers that opening the first allocated, and a refused
 * event leaves none behind.
 * Source: close(2), DESCRIPTION; details from x86_release_hardware() in arch/x86/events/core.c.
 */
TEST_F(buffers, go_with_the_last_event)
{
	const struct core *core = self->cores.kind;
	struct event events[4];
	struct pmu bts;

	for (int i = 0; i < ARRAY_SIZE(events); i++)
		init_on_core(&events[i], core, i ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_MAX);
	event_sample(&events[1], INT_MAX, PERF_SAMPLE_BRANCH_STACK);
	events[1].attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	if (!pmu_find(&bts, "intel_bts"))
		event_init(&events[2], bts.type, 0);

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		__u64 before = READ_VALUE(&self->allocated);

		event_probe(&events[i], TARGET_SELF);
		EXPECT_THAT(READ_VALUE(&self->allocated) > before,
			    "the buffers had outlasted the event before %s",
			    event_describe(&events[i]));
		EXPECT_COUNT(READ_VALUE(&self->allocated), &self->freed);
	}
}
