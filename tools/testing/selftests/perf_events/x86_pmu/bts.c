// SPDX-License-Identifier: GPL-2.0
/* BTS as samples of the core PMU, and what its two users must refuse. */
#include "lib/util/privilege.h"
#include "bts.h"

static void expect_every_branch(struct __test_metadata *_metadata, const struct core *core,
				const struct graph *graph)
{
	__u64 interrupts = pmu_interrupts(_metadata);
	struct trace trace = { graph };
	struct record record;
	struct event event;
	struct ring ring;

	init_on_core(&event, core, PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	event_sample(&event, 1, PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_TID |
				PERF_SAMPLE_PERIOD);
	open_tracer(_metadata, &event);
	ASSERT_OK(ring_map(&ring, &event, 2 * TRACE_SIZE));
	trace_workload(_metadata, &event);

	while (next_sample(_metadata, &ring, &record)) {
		ASSERT_FALSE(is_kernel_address(record.sample.ip));
		ASSERT_FALSE(is_kernel_address(record.sample.addr));
		ASSERT_EQ(getpid(), record.sample.tid);
		ASSERT_EQ(1, record.sample.period);
		follow(_metadata, &trace, record.sample.ip, record.sample.addr);
	}
	expect_whole(_metadata, &trace);
	/* The driver's buffer holds thousands of branches. */
	if (!pmu_may_be_in_use())
		EXPECT_GT(trace.branches / 1000 + 2, pmu_interrupts(_metadata) - interrupts);
	ring_unmap(&ring);
	event_close(&event);
}

/*
 * PERF_COUNT_HW_BRANCH_INSTRUCTIONS with a period of 1 samples each taken branch, in order, with
 * its source as the IP and its target as the address. With exclude_kernel, both are user addresses.
 * Source: perf_event_open(2), sample_period and exclude_kernel; details from
 * intel_pmu_drain_bts_buffer() in arch/x86/events/intel/ds.c.
 */
TEST_F(bts, samples_are_every_branch)
{
	on_each_core(core, &self->cores)
		expect_every_branch(_metadata, core, &self->graph);
}

/*
 * The samples are whole after the intel_bts PMU has had the hardware write elsewhere.
 *
 * A counter stays open throughout, or the driver would set its buffer up afresh.
 * Source: perf_event_open(2), sample_period; details from bts_event_stop() in
 * arch/x86/events/intel/bts.c.
 */
TEST_F(bts, samples_follow_a_trace)
{
	struct aux_trace aux;
	struct event counter;

	on_each_core(core, &self->cores) {
		init_on_core(&counter, core, PERF_COUNT_HW_INSTRUCTIONS);
		ASSERT_OPEN(&counter, TARGET_SELF, NULL);
		open_aux_trace(_metadata, &aux, &self->pmu, 0, PROT_READ | PROT_WRITE);
		trace_workload(_metadata, &aux.event);
		close_aux_trace(&aux);
		expect_every_branch(_metadata, core, &self->graph);
		event_close(&counter);
	}
}

/*
 * A trace of user mode has the kernel's addresses where it is entered and left, so it needs the
 * permission to profile the kernel.
 * Source: Documentation/admin-guide/perf-security.rst; details from bts_event_init() in
 * arch/x86/events/intel/bts.c.
 */
TEST_F(bts, trace_needs_privilege)
{
	struct event trace;

	REQUIRE(lacks_sysctl(SYSCTL_PARANOID) ?: lacks_user_switch(0));
	ASSERT_OK(sysctl_set(SYSCTL_PARANOID, 2));
	ASSERT_OK(become_user(0));
	event_init(&trace, self->pmu.type, 0);
	trace.attr.exclude_kernel = 1;
	EXPECT_ERROR(EACCES, event_probe(&trace, TARGET_SELF));
}

/*
 * BTS samples are only of user mode, and never precise. The intel_bts PMU and branch stacks exclude
 * each other with EBUSY, for as long as either is open.
 * Source: no written promise; intel_pmu_bts_config() in arch/x86/events/intel/core.c, and
 * x86_add_exclusive() in arch/x86/events/core.c.
 */
TEST_F(bts, refuses_what_it_cannot_do)
{
	const struct core *core = self->cores.kind;
	struct event samples, trace, stacks;

	REQUIRE(lacks_kernel_events());
	init_on_core(&samples, core, PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	event_sample(&samples, 1, PERF_SAMPLE_IP);
	samples.attr.exclude_kernel = 0;
	EXPECT_ERROR(EOPNOTSUPP, event_probe(&samples, TARGET_SELF));
	samples.attr.exclude_kernel = 1;
	samples.attr.precise_ip = 1;
	EXPECT_ERROR(EOPNOTSUPP, event_probe(&samples, TARGET_SELF));
	samples.attr.precise_ip = 0;

	init_on_core(&stacks, core, PERF_COUNT_HW_CPU_CYCLES);
	event_sample(&stacks, INT_MAX, PERF_SAMPLE_BRANCH_STACK);
	stacks.attr.branch_sample_type = BRANCH(USER) | BRANCH(ANY);
	event_init(&trace, self->pmu.type, 0);
	open_tracer(_metadata, &trace);
	EXPECT_ERROR(EBUSY, event_probe(&samples, TARGET_SELF));
	EXPECT_GT(0, event_probe(&stacks, TARGET_SELF));
	event_close(&trace);

	open_tracer(_metadata, &samples);
	EXPECT_ERROR(EBUSY, event_probe(&trace, TARGET_SELF));
	event_close(&samples);
	if (!event_open(&stacks, TARGET_SELF, NULL))
		EXPECT_ERROR(EBUSY, event_probe(&trace, TARGET_SELF));
	event_close(&stacks);
	EXPECT_ERROR(0, event_probe(&trace, TARGET_SELF));
}
