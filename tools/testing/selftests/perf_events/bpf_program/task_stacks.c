// SPDX-License-Identifier: GPL-2.0
/*
 * The stack of a given task.
 * Source: include/uapi/linux/bpf.h, bpf_get_task_stack().
 */
#include <sys/wait.h>

#include "lib/util/await.h"
#include "lib/work/sleeper.h"
#include "slices.h"

FIXTURE(own_task)
{
};

FIXTURE_VARIANT(own_task)
{
	struct call_site site;
};

FIXTURE_VARIANT_ADD(own_task, uprobe) { { &stack_uprobe, "own_task_on_probe" } };
FIXTURE_VARIANT_ADD(own_task, sleepable_uprobe) { { &stack_uprobe, "own_task_on_probe", true } };

FIXTURE_SETUP(own_task)
{
	REQUIRE(lacks_bpf() ?: lacks_kernel_btf());
}

FIXTURE_TEARDOWN(own_task)
{
}

/* bpf_get_task_stack() gives the current task's user stack just as bpf_get_stack() does. */
TEST_F(own_task, copies_each_slice)
{
	struct frame frames[DEPTH];
	struct caller caller;

	frames_link(frames, DEPTH);
	caller_start(_metadata, &caller, &variant->site, "stack", -1);
	expect_every_slice(_metadata, &caller, frames, BPF_F_USER_STACK,
			   words_keep(known_stack(stack_uprobe.address, frames)));
	expect_refusals(_metadata, &caller, frames);
}

/* A signal that is ignored shows its receiver to the program, and does not wake it. */
static struct words copy_stack_of(struct __test_metadata *_metadata, struct helper_state *state,
				  pid_t task, __u64 entries, __u64 flags)
{
	memset(state->buffer, UNTOUCHED, HELPER_BYTES);
	state->size = entries * ENTRY;
	state->flags = flags;
	state->watch.result = 1;
	ASSERT_EQ(0, kill(task, SIGURG));
	return checked_copy(_metadata, state);
}

/*
 * bpf_get_task_stack() gives a sleeping task's kernel stack, which is the end of the callchain of
 * the switch with which it went to sleep, and skips entries once. Another task's user stack is
 * EOPNOTSUPP.
 */
TEST(stack_of_another_task)
{
	struct words sampled, whole, slices[2];
	struct sleeper sleeper;
	struct program program;

	REQUIRE(lacks_bpf() ?: lacks_kernel_btf() ?: lacks_sleeper());
	REQUIRE(access("/proc/self/stack", F_OK) ? "needs CONFIG_STACKTRACE" : NULL);
	ASSERT_OK(sleeper_start(&sleeper));
	program = load_program(_metadata, "stack", "signalled_task", false);
	ASSERT_OK(progs_attach(&program.progs, "signalled_task"));
	whole = words_keep(copy_stack_of(_metadata, program.helper, sleeper.pid, MAX_ENTRIES, 0));
	for (int skip = 0; skip < 2; skip++)
		slices[skip] = words_keep(copy_stack_of(_metadata, program.helper, sleeper.pid, 2,
							skip));
	copy_stack_of(_metadata, program.helper, sleeper.pid, MAX_ENTRIES, BPF_F_USER_STACK);
	if (sleeper_has_stirred(&sleeper))
		INCONCLUSIVE("something woke the sleeper");

	EXPECT_ERROR(EOPNOTSUPP, program.watch->result);
	sampled = CHAIN_PARTS(sleeper.callchain).kernel;
	check_between(ASSERTED_HERE, "entries", 3, whole.count, sampled.count);
	EXPECT_ENTRIES(words_from(sampled, sampled.count - whole.count), whole);
	for (int skip = 0; skip < 2; skip++)
		EXPECT_ENTRIES(words_up_to(words_from(whole, skip), 2), slices[skip]);
}

/*
 * A task that has exited gives up its stack before it is reaped. From then on bpf_get_task_stack()
 * is EFAULT, and clears the buffer.
 * Source: commit "bpf: Refcount task stack in bpf_get_task_stack"; commit "bpf: Clear buf on error
 * in __bpf_get_task_stack".
 */
TEST(stack_of_a_dead_task)
{
	struct program program;
	siginfo_t info;
	pid_t zombie;

	REQUIRE(lacks_disposable() ?: lacks_bpf() ?: lacks_kernel_btf() ?: lacks_known_frames());
	program = load_program(_metadata, "stack", "signalled_task", false);
	ASSERT_OK(progs_attach(&program.progs, "signalled_task"));
	zombie = fork();
	if (!zombie)
		_exit(0);
	ASSERT_EQ(0, waitid(P_PID, zombie, &info, WEXITED | WNOWAIT));
	/* It has its stack until its last context switch. */
	for (int ms = 0; program.watch->result >= 0; ms++) {
		ASSERT_THAT(ms < PATIENCE_SECONDS * 1000, "the task keeps a stack");
		usleep(1000);
		NAMED_CHECK(cleared_for_the_dead,
			    copy_stack_of(_metadata, program.helper, zombie, DEPTH, 0));
	}
	EXPECT_ERROR(EFAULT, program.watch->result);
}
