// SPDX-License-Identifier: GPL-2.0
/*
 * Requests that must be refused. The core checks branch_sample_type before it
 * looks for a PMU, so most of these need no hardware: on a software event,
 * EOPNOTSUPP shows that a request has passed the core's checks.
 */
#include "lib/branch/graph.h"
#include "lib/branch/recording.h"
#include "lib/branch/sampler.h"
#include "lib/harness/harness.h"
#include "lib/machine/sysctl.h"
#include "lib/util/privilege.h"
#include "lib/work/source.h"
#include "hardware.h"

#define USER_ANY	(BRANCH(USER) | BRANCH(ANY))

static int probe_branches(struct event *event, __u64 filter)
{
	event->attr.disabled = 1;
	event->attr.sample_period = 100000;
	event->attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
	event->attr.branch_sample_type = filter;
	return event_probe(event, TARGET_SELF);
}

FIXTURE(request)
{
	struct event event;
};

FIXTURE_SETUP(request)
{
	REQUIRE(lacks_perf());
	event_init(&self->event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	self->event.attr.exclude_kernel = 1;
	self->event.attr.exclude_hv = 1;
}

FIXTURE_TEARDOWN(request)
{
}

/*
 * An undefined bit in branch_sample_type is EINVAL.
 * Source: no written promise; perf_copy_attr() in kernel/events/core.c.
 */
TEST_F(request, unknown_bit_is_invalid)
{
	EXPECT_ERROR(EINVAL, probe_branches(&self->event, USER_ANY | 1ULL << 63));
}

/*
 * branch_sample_type must name a kind of branch. With only privilege levels, or with no bit at
 * all, the open is EINVAL.
 * Source: perf_event_open(2), branch_sample_type.
 */
TEST_F(request, no_kind_of_branch_is_invalid)
{
	EXPECT_ERROR(EINVAL, probe_branches(&self->event, 0));
	EXPECT_ERROR(EINVAL, probe_branches(&self->event, BRANCH(USER)));
	EXPECT_ERROR(EINVAL, probe_branches(&self->event, BRANCH(PLM_ALL)));
}

/*
 * Without PERF_SAMPLE_BRANCH_STACK, branch_sample_type is ignored, even if it is invalid.
 * Source: perf_event_open(2), branch_sample_type; details from perf_copy_attr() in
 * kernel/events/core.c.
 */
TEST_F(request, filter_is_ignored_without_a_stack)
{
	self->event.attr.branch_sample_type = BRANCH(KERNEL) | 1ULL << 63;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
}

/*
 * Asking any software event for a branch stack is EOPNOTSUPP.
 * Source: perf_event_open(2), EOPNOTSUPP.
 */
TEST_F(request, software_events_have_no_stack)
{
	for (int id = PERF_COUNT_SW_CPU_CLOCK; id <= PERF_COUNT_SW_DUMMY; id++) {
		self->event.attr.config = id;
		EXPECT_ERROR(EOPNOTSUPP, probe_branches(&self->event, USER_ANY));
	}
}

static void expect_no_stack(struct __test_metadata *_metadata, const struct source *source)
{
	struct event event;

	INIT_UNTRIED(&event, source);
	ASSERT_OK(event_probe(&event, TARGET_SELF));
	EXPECT_ERROR(EOPNOTSUPP, probe_branches(&event, USER_ANY));
}

/*
 * Asking a breakpoint for a branch stack is EOPNOTSUPP.
 * Source: perf_event_open(2), EOPNOTSUPP.
 */
TEST_F(request, breakpoints_have_no_stack)
{
	expect_no_stack(_metadata, &source_writes);
}

/*
 * Asking a tracepoint for a branch stack is EOPNOTSUPP.
 * Source: perf_event_open(2), EOPNOTSUPP.
 */
TEST_F(request, tracepoints_have_no_stack)
{
	expect_no_stack(_metadata, &source_syscalls);
}

/*
 * Asking a uprobe for a branch stack is EOPNOTSUPP.
 * Source: perf_event_open(2), EOPNOTSUPP.
 */
TEST_F(request, uprobes_have_no_stack)
{
	expect_no_stack(_metadata, &source_calls);
}

/*
 * A hardware PMU that records no branches refuses PERF_SAMPLE_BRANCH_STACK with EOPNOTSUPP,
 * instead of delivering empty stacks.
 * Source: perf_event_open(2), EOPNOTSUPP.
 */
TEST_F(request, pmu_without_a_buffer_has_no_stack)
{
	struct hardware hardware;

	REQUIRE(lacks_known_branches());
	REQUIRE(lacks_hardware_event(PERF_COUNT_HW_CPU_CYCLES));
	find_hardware(_metadata, &hardware);
	if (hardware.size)
		SKIP_CASE("needs a PMU that records no branches, such as QEMU's arm64");
	event_init_hardware(&self->event, PERF_COUNT_HW_CPU_CYCLES);
	EXPECT_ERROR(EOPNOTSUPP, probe_branches(&self->event, USER_ANY));
}

/*
 * PERF_SAMPLE_BRANCH_CALL_STACK together with another kind of branch is refused, with EINVAL
 * where call stacks exist: one buffer cannot be both a call stack and a history.
 * Source: no written promise; intel_pmu_setup_sw_lbr_filter() in arch/x86/events/intel/lbr.c.
 */
TEST_F(request, call_stack_excludes_other_filters)
{
	struct sampling sampling = { .filter = { USER_ANY | BRANCH(CALL_STACK) } };
	struct hardware hardware;

	require_hardware(_metadata, &hardware);
	for_each_unit(unit, &hardware) {
		struct sampling alone = { .filter = { BRANCH(USER) | BRANCH(CALL_STACK) } };
		struct sampler sampler;
		int supported;

		supported = sampler_open(&sampler, unit, &alone) != -unit->driver->refusal;
		sampler_close(&sampler);
		EXPECT_ERROR(supported ? EINVAL : unit->driver->refusal,
			     sampler_open(&sampler, unit, &sampling));
	}
}

/*
 * Intel's buffer has one filter, so a group can have two events with the same, but is EINVAL with
 * two that differ.
 * Source: perf_event_open(2), EINVAL; details from intel_shared_regs_constraints() in
 * arch/x86/events/intel/core.c.
 */
TEST_F(request, group_has_one_filter)
{
	struct hardware hardware;

	require_hardware(_metadata, &hardware);
	for_each_unit(unit, &hardware) {
		struct event leader = branch_event(_metadata, unit, BRANCH(USER) | BRANCH(COND),
						   false), member = leader;

		if (!is_promised(unit->driver, BRANCH(CALL_STACK)))
			SKIP_CASE("needs Intel's LBR with call stacks");
		ASSERT_OPEN(&leader, TARGET_SELF, NULL);
		ASSERT_OPEN(&member, TARGET_SELF, &leader);
		member.attr.branch_sample_type = BRANCH(USER) | BRANCH(ANY_CALL);
		EXPECT_ERROR(EINVAL, event_open(&member, TARGET_SELF, &leader));
	}
}

FIXTURE(kernel_branches)
{
	struct event event;
};

FIXTURE_VARIANT(kernel_branches)
{
	int paranoid;
	__u64 capabilities;
	int error;
};

FIXTURE_VARIANT_ADD(kernel_branches, paranoid_2) { 2, 0, EACCES };
FIXTURE_VARIANT_ADD(kernel_branches, paranoid_1) { 1, 0, EOPNOTSUPP };
FIXTURE_VARIANT_ADD(kernel_branches, cap_perfmon) { 2, CAPABILITY(CAP_PERFMON), EOPNOTSUPP };

FIXTURE_SETUP(kernel_branches)
{
	REQUIRE(lacks_sysctl(SYSCTL_PARANOID));
	ASSERT_OK(sysctl_set(SYSCTL_PARANOID, variant->paranoid));
	REQUIRE(lacks_user_switch(variant->capabilities));
	ASSERT_OK(become_user(variant->capabilities));
	event_init(&self->event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	self->event.attr.exclude_kernel = 1;
}

FIXTURE_TEARDOWN(kernel_branches)
{
}

/*
 * Recording kernel or hypervisor branches needs the same permission as profiling the kernel,
 * even if the event counts only user mode. A filter with no privilege level takes the event's.
 * Source: include/uapi/linux/perf_event.h, enum perf_branch_sample_type_shift;
 * perf_event_open(2), branch_sample_type.
 */
TEST_F(kernel_branches, need_privilege)
{
	struct event *event = &self->event;

	EXPECT_ERROR(EOPNOTSUPP, probe_branches(event, USER_ANY));
	EXPECT_ERROR(variant->error, probe_branches(event, USER_ANY | BRANCH(KERNEL)));
	EXPECT_ERROR(variant->error, probe_branches(event, BRANCH(ANY) | BRANCH(HV)));

	EXPECT_ERROR(variant->error, probe_branches(event, BRANCH(ANY)));
	event->attr.exclude_hv = 1;
	EXPECT_ERROR(EOPNOTSUPP, probe_branches(event, BRANCH(ANY)));
}
