// SPDX-License-Identifier: GPL-2.0
/*
 * With PERF_SAMPLE_BRANCH_STACK, a sample holds the latest taken branches of the
 * kinds and privilege levels in branch_sample_type, newest first (perf_event_open(2)).
 */
#include "lib/branch/recording.h"
#include "lib/branch/sampler.h"
#include "lib/cpu/hotplug.h"
#include "lib/harness/harness.h"
#include "hardware.h"

FIXTURE(stacks)
{
	struct hardware hardware;
};

FIXTURE_VARIANT(stacks)
{
	struct sampling sampling;
	bool untyped;
};

#define USER_ONLY(kinds)	.sampling.filter = { BRANCH(USER) | (kinds) }
#define WITH_SYSCALLS(bits)	.sampling.filter = { bits }, .sampling.mixed = true

FIXTURE_VARIANT_ADD(stacks, any) { USER_ONLY(BRANCH(ANY)) };
FIXTURE_VARIANT_ADD(stacks, any_call) { USER_ONLY(BRANCH(ANY_CALL)) };
FIXTURE_VARIANT_ADD(stacks, any_ret) { USER_ONLY(BRANCH(ANY_RETURN)) };
FIXTURE_VARIANT_ADD(stacks, ind_call) { USER_ONLY(BRANCH(IND_CALL)) };
FIXTURE_VARIANT_ADD(stacks, ind_jmp) { USER_ONLY(BRANCH(IND_JUMP)) };
FIXTURE_VARIANT_ADD(stacks, call) { USER_ONLY(BRANCH(CALL)) };
FIXTURE_VARIANT_ADD(stacks, cond) { USER_ONLY(BRANCH(COND)) };
FIXTURE_VARIANT_ADD(stacks, call_stack) { USER_ONLY(BRANCH(CALL_STACK)) };
FIXTURE_VARIANT_ADD(stacks, cond_and_ind_call) { USER_ONLY(BRANCH(COND) | BRANCH(IND_CALL)) };
FIXTURE_VARIANT_ADD(stacks, any_without_types) { USER_ONLY(BRANCH(ANY)), .untyped = true };
FIXTURE_VARIANT_ADD(stacks, any_without_flags) {
	USER_ONLY(BRANCH(ANY) | BRANCH(NO_FLAGS) | BRANCH(NO_CYCLES)),
};
FIXTURE_VARIANT_ADD(stacks, any_precise) { USER_ONLY(BRANCH(ANY)), .sampling.precise_ip = 2 };
FIXTURE_VARIANT_ADD(stacks, ind_call_precise) {
	USER_ONLY(BRANCH(IND_CALL)), .sampling.precise_ip = 2,
};

FIXTURE_VARIANT_ADD(stacks, any_in_second_thread) {
	USER_ONLY(BRANCH(ANY)), .sampling.second_thread = true,
};
FIXTURE_VARIANT_ADD(stacks, any_on_whole_cpu) {
	USER_ONLY(BRANCH(ANY)), .sampling.whole_cpu = true,
};
FIXTURE_VARIANT_ADD(stacks, any_call_on_whole_cpu) {
	USER_ONLY(BRANCH(ANY_CALL)), .sampling.whole_cpu = true,
};

/* A return from the kernel ends in user mode, but must not show where it came from. */
FIXTURE_VARIANT_ADD(stacks, any_between_syscalls) { WITH_SYSCALLS(BRANCH(USER) | BRANCH(ANY)) };
FIXTURE_VARIANT_ADD(stacks, any_ret_between_syscalls) {
	WITH_SYSCALLS(BRANCH(USER) | BRANCH(ANY_RETURN)),
};

FIXTURE_VARIANT_ADD(stacks, any_in_kernel) { WITH_SYSCALLS(BRANCH(KERNEL) | BRANCH(ANY)) };
FIXTURE_VARIANT_ADD(stacks, any_call_in_kernel) {
	WITH_SYSCALLS(BRANCH(KERNEL) | BRANCH(ANY_CALL)),
};
FIXTURE_VARIANT_ADD(stacks, any_in_both) { WITH_SYSCALLS(LEVELS | BRANCH(ANY)) };
FIXTURE_VARIANT_ADD(stacks, any_in_both_without_types) {
	WITH_SYSCALLS(LEVELS | BRANCH(ANY)), .untyped = true,
};
FIXTURE_VARIANT_ADD(stacks, any_call_in_both_on_whole_cpu) {
	WITH_SYSCALLS(LEVELS | BRANCH(ANY_CALL)), .sampling.whole_cpu = true,
};

FIXTURE_SETUP(stacks)
{
	require_hardware(_metadata, &self->hardware);
}

FIXTURE_TEARDOWN(stacks)
{
}

/*
 * A sample's branch stack holds the most recent taken branches, newest first, and only of the
 * kinds and privilege levels that branch_sample_type asks for.
 * Source: perf_event_open(2), branch_sample_type and "bnr, lbr[bnr]".
 */
TEST_F(stacks, match_the_graph)
{
	sample_every_unit(_metadata, &self->hardware, &variant->sampling, !variant->untyped);
}

/*
 * A CPU that has been offline records branches as before.
 * Source: perf_event_open(2), branch_sample_type; details from intel_pmu_cpu_starting() in
 * arch/x86/events/intel/core.c.
 */
TEST(stacks_outlast_hotplug)
{
	struct sampling calls = { .filter = { BRANCH(USER) | BRANCH(ANY_CALL) } };
	struct hardware hardware;
	struct branch_unit *unit = hardware.unit;

	require_hardware(_metadata, &hardware);
	/* The first CPU often cannot go offline. */
	*unit = hardware.unit[hardware.size - 1];
	if (hardware.size == 1) {
		REQUIRE(lacks_two_cpus());
		unit->cpu = test_cpu(1);
	}
	hardware.size = 1;
	REQUIRE(lacks_hotplug(unit->cpu));
	ASSERT_OK(cpu_set_online(unit->cpu, false) ?: cpu_set_online(unit->cpu, true));
	sample_every_unit(_metadata, &hardware, &calls, true);
}
