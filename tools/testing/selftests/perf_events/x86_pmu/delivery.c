// SPDX-License-Identifier: GPL-2.0
/* When a precise sample reaches the ring: at an interrupt of its own, or later in a batch. */
#include "lib/machine/lockdown.h"
#include "cores.h"
#include "steps.h"

#define DELIVERED_PERIOD	200003
#define DELIVERED_PERIODS	3
#define DELIVERY_TRIES		20

FIXTURE(delivery)
{
	struct cores cores;
};

FIXTURE_VARIANT(delivery)
{
	bool batched;
	/* The fields that differ from those of a plain precise sampler. */
	struct perf_event_attr attr;
	bool with_kernel;
};

#define USER_REGISTER(number) \
	.attr.sample_type = PERF_SAMPLE_REGS_USER, .attr.sample_regs_user = 1 << (number)
#define INTERRUPT_REGISTER(number) \
	.attr.sample_type = PERF_SAMPLE_REGS_INTR, .attr.sample_regs_intr = 1 << (number)

FIXTURE_VARIANT_ADD(delivery, plain) {
	.batched = true, .attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD,
};
FIXTURE_VARIANT_ADD(delivery, time) { .batched = true, .attr.sample_type = PERF_SAMPLE_TIME };
FIXTURE_VARIANT_ADD(delivery, registers) { .batched = true, INTERRUPT_REGISTER(REGISTER_CX) };
FIXTURE_VARIANT_ADD(delivery, user_registers) { .batched = true, USER_REGISTER(REGISTER_CX) };
FIXTURE_VARIANT_ADD(delivery, wakeup) { .attr.wakeup_events = 1 };
FIXTURE_VARIANT_ADD(delivery, call_chain) { .attr.sample_type = PERF_SAMPLE_CALLCHAIN };
FIXTURE_VARIANT_ADD(delivery, own_clock) {
	.attr = { .sample_type = PERF_SAMPLE_TIME, .use_clockid = 1, .clockid = CLOCK_MONOTONIC },
};
/* The CPU's record lacks these. */
FIXTURE_VARIANT_ADD(delivery, segment) { INTERRUPT_REGISTER(REGISTER_SS) };
FIXTURE_VARIANT_ADD(delivery, user_segment) { USER_REGISTER(REGISTER_SS) };
FIXTURE_VARIANT_ADD(delivery, user_registers_in_kernel) {
	USER_REGISTER(REGISTER_CX), .with_kernel = true,
};

FIXTURE_SETUP(delivery)
{
	require_cores(_metadata, &self->cores);
	REQUIRE(lacks_unlocked_kernel());
	if (variant->with_kernel)
		REQUIRE(lacks_kernel_events());
	ASSERT_OK(keep_sample_rate());
}

FIXTURE_TEARDOWN(delivery)
{
}

static void open_delivered(struct __test_metadata *_metadata, const struct core *core,
			   const FIXTURE_VARIANT(delivery) * how, struct event *event,
			   struct ring *ring)
{
	require_pebs_for_two(_metadata, core);
	init_on_core(event, core, PERF_COUNT_HW_INSTRUCTIONS);
	event_sample(event, DELIVERED_PERIOD, how->attr.sample_type);
	event->attr.precise_ip = 2;
	event->attr.exclude_kernel = !how->with_kernel;
	event->attr.sample_regs_user = how->attr.sample_regs_user;
	event->attr.sample_regs_intr = how->attr.sample_regs_intr;
	event->attr.wakeup_events = how->attr.wakeup_events;
	event->attr.use_clockid = how->attr.use_clockid;
	event->attr.clockid = how->attr.clockid;
	ASSERT_OPEN_RING(event, TARGET_SELF, ring, STEP_RING);
	ASSERT_START(event);
	pinned_count(_metadata, event);
}

static int take_samples(struct __test_metadata *_metadata, struct ring *ring)
{
	struct record record;
	int samples = 0;

	while (next_sample(_metadata, ring, &record))
		samples++;
	return samples;
}

/* Runs some periods without a context switch, which would deliver a batch. */
static void expect_delivery(struct __test_metadata *_metadata, struct ring *ring, bool batched)
{
	for (int try = 0; try < DELIVERY_TRIES; try++) {
		__u64 interrupts = pmu_interrupts(_metadata);
		long switches;
		int samples;

		switch_out();
		switches = switch_count();
		take_samples(_metadata, ring);
		run_sleds(DELIVERED_PERIODS * DELIVERED_PERIOD + DELIVERED_PERIOD / 2);
		samples = take_samples(_metadata, ring);
		if (switch_count() != switches)
			continue;
		if (!batched)
			EXPECT_LE(DELIVERED_PERIODS, samples);
		else if (samples || pmu_interrupts(_metadata) != interrupts)
			BLAME_OTHER_USERS("the PMU interrupted a batch");
		return;
	}
	INCONCLUSIVE("the task was switched out in each try");
}

/*
 * Precise samples with a fixed period cause no interrupts, if the CPU's record has all their fields
 * and nobody waits for each. Any other is in the ring as soon as its period has ended.
 * Source: tools/perf/Documentation/perf-intel-pt.txt, "Large PEBS"; commit 3569c0d7c544
 * ("perf/x86/intel: Implement batched PEBS interrupt handling (large PEBS interrupt threshold)").
 */
TEST_F(delivery, is_batched_if_it_can_be)
{
	struct event event;
	struct ring ring;

	on_each_core(core, &self->cores) {
		open_delivered(_metadata, core, variant, &event, &ring);
		expect_delivery(_metadata, &ring, variant->batched);
		ring_unmap(&ring);
		event_close(&event);
	}
}

/*
 * An event that joins one with batches is delivered as it would be alone, and when it has gone, the
 * batches go on.
 * Source: commit 09e61b4f7849 ("perf/x86/intel: Rework the large PEBS setup code").
 */
TEST_F(delivery, beside_a_batch)
{
	struct ring first_ring, ring;
	struct event first, event;

	on_each_core(core, &self->cores) {
		open_sampler(_metadata, core, &first, &first_ring, DELIVERED_PERIOD + 2, 2);
		ASSERT_OK(event_enable(&first));
		open_delivered(_metadata, core, variant, &event, &ring);
		expect_delivery(_metadata, &ring, variant->batched);
		ring_unmap(&ring);
		event_close(&event);
		expect_delivery(_metadata, &first_ring, true);
		ring_unmap(&first_ring);
		event_close(&first);
	}
}
