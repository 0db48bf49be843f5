// SPDX-License-Identifier: GPL-2.0
/*
 * A return probe puts a trampoline's address on the stack. Callchains must show the real one.
 * Source: commit "perf,uprobes: fix user stack traces in the presence of pending uretprobes".
 */
#include "lib/cpu/pmu.h"
#include "lib/work/source_code.h"
#include "common.h"
#include "nest.h"

FIXTURE(nested)
{
	struct chain_sampler sampler;
};

FIXTURE_SETUP(nested)
{
	REQUIRE(source_calls.lacks());
	chains_init(_metadata, &self->sampler, &stack_syscall);
	chains_open(_metadata, &self->sampler);
	ASSERT_OK(event_enable(&self->sampler.event));
}

FIXTURE_TEARDOWN(nested)
{
}

#define NEXT_USER_PART(ring)	CHAIN_PARTS(NEXT_SAMPLE(ring).callchain).user

/*
 * With uretprobes on some of the functions of a stack, and on several frames of one function, a
 * callchain has each real return address in its place.
 */
TEST_F(nested, probes_leave_no_trace)
{
	struct words real = nest_real_stack(&stack_syscall);
	struct event probes[2];

	EXPECT_ENTRIES(real, NEXT_USER_PART(&self->sampler.ring));
	for (int i = 0; i < 2; i++) {
		probes[i] = nest_return_probe(_metadata, i ? "nest_even" : "nest_odd");
		ASSERT_OPEN(&probes[i], TARGET_SELF, NULL);
		nest_run(&stack_syscall);
		NAMED_CHECK(real_callers,
			    EXPECT_ENTRIES(real, NEXT_USER_PART(&self->sampler.ring)));
	}
	EXPECT_COUNT(NEST_LEVELS, &probes[0]);
	EXPECT_COUNT(NEST_LEVELS / 2, &probes[1]);
}

/*
 * The callchain of a uretprobe's own sample begins at the real return address, and has the real
 * ones of the probed functions that have yet to return.
 */
TEST_F(nested, return_sample_has_the_callers)
{
	struct event probe = nest_return_probe(_metadata, "nest_odd");
	struct words real = nest_real_stack(&stack_syscall);
	struct ring ring;

	probe.attr.sample_period = 1;
	probe.attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	ASSERT_OPEN_RING(&probe, TARGET_SELF, &ring, CHAIN_RING);
	nest_run(&stack_syscall);
	for (int level = 1; level <= NEST_LEVELS; level += 2)
		NAMED_CHECK(real_callers,
			    EXPECT_ENTRIES(words_from(real, level), NEXT_USER_PART(&ring)));
	EXPECT_EMPTY(&ring);
}

/* A callchain that sample_max_stack cuts has real return addresses up to its last entry. */
TEST_F(nested, cut_chain_has_the_callers)
{
	struct event probe = nest_return_probe(_metadata, "nest_odd");
	struct words real = nest_real_stack(&stack_syscall);

	ASSERT_OPEN(&probe, TARGET_SELF, NULL);
	for (int limit = 1; limit <= NEST_LEVELS; limit++) {
		struct chain_sampler cut = self->sampler;

		cut.event.attr.sample_max_stack = limit;
		cut.event.attr.disabled = 0;
		chains_close(&self->sampler);
		chains_open(_metadata, &cut);
		nest_run(&stack_syscall);
		NAMED_CHECK(real_callers,
			    EXPECT_ENTRIES(words_up_to(real, limit), NEXT_USER_PART(&cut.ring)));
		self->sampler = cut;
	}
}

/* The kernel's name for the entry of prctl(2), in which STACK_TRACEPOINT fires. */
static char *prctl_function(void)
{
	static char name[] = KPROBE_FUNCTION;

	sprintf(strstr(name, "sys_"), "sys_prctl");
	return name;
}

/*
 * A kretprobe leaves the callchains that are taken inside its function as they were. The callchain
 * of its own sample is their rest, from the function's real return address on.
 * Source: commit "x86/unwind: Recover kretprobe trampoline entry"; commit "arm64: Recover
 * kretprobe modified return address in stacktrace".
 */
TEST(kretprobe_leaves_no_trace)
{
	struct chain_sampler inside, on_return;
	struct words real, rest;
	struct sample returned;
	struct pmu kprobes;
	__u64 at = 0;

	chains_init(_metadata, &inside, &stack_tracepoint);
	chains_init(_metadata, &on_return, &stack_kprobe);
	on_return.event.attr.kprobe_func = (unsigned long)prctl_function();
	ASSERT_OK(pmu_find(&kprobes, "kprobe") ?:
		  pmu_encode_terms(&kprobes, "retprobe", &on_return.event.attr));
	chains_open(_metadata, &inside);
	real = words_keep(TAKE_PARTS(&inside, NULL).kernel);

	chains_open(_metadata, &on_return);
	ASSERT_OK(event_enable(&on_return.event));
	EXPECT_ENTRIES(real, TAKE_PARTS(&inside, NULL).kernel);

	returned = NEXT_SAMPLE(&on_return.ring);
	rest = CHAIN_PARTS(returned.callchain).kernel;
	while (at < real.count && real.at[at] != returned.ip)
		at++;
	ASSERT_THAT(at < real.count, "the return address, %#llx, is in no frame", returned.ip);
	NAMED_CHECK(callers_at_return, EXPECT_ENTRIES(words_from(real, at), rest));
}
