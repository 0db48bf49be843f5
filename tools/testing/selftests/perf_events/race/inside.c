// SPDX-License-Identifier: GPL-2.0
/*
 * Events that overflow in the middle of what the kernel does to their task: while it is copied,
 * switched, replaced by another program or taken apart, and inside perf's own locks.
 */
#include <sys/syscall.h>

#include "lib/harness/expect.h"
#include "lib/machine/trace.h"
#include "lib/util/privilege.h"
#include "task_operations.h"

#define INSIDE_RING	(256 * 1024)
#define STACK_BYTES	256
#define YIELDS		8
#define TEXT(number)	#number
#define IS_CALL(number)	"id == " TEXT(number)

FIXTURE(inside)
{
	struct event event;
	pid_t subject;
};

FIXTURE_VARIANT(inside)
{
	const char *tracepoint;
	const char *filter;
	bool x86_only;
};

/* None may be hit again because of its own signal, as a clone() that restarts would be. */
FIXTURE_VARIANT_ADD(inside, system_call) {
	"raw_syscalls/sys_enter",
	IS_CALL(SYS_sched_yield) " || " IS_CALL(SYS_execve) " || " IS_CALL(SYS_exit_group)
};

FIXTURE_VARIANT_ADD(inside, task_switch) { "sched/sched_switch" };
/* After the events have gone to the next task, and before the CPU has. */
FIXTURE_VARIANT_ADD(inside, mm_switch) { "tlb/tlb_flush", "reason == 0", true };
FIXTURE_VARIANT_ADD(inside, kfree) { "kmem/kfree", "ptr != 0" };
FIXTURE_VARIANT_ADD(inside, perf_lock) {
	"lock/lock_release", "name ~ \"*ctx*\" || name ~ \"&event->*\" || name ~ \"&rb->*\""
};

static void yield_a_while(void)
{
	for (int i = 0; i < YIELDS; i++)
		sched_yield();
}

static void exec_and_exit(void)
{
	/* Some kernels send it to the new program: see regression_test. */
	block_signal(SIGTRAP);
	execl(SELF_EXE, EXITING_NAME, NULL);
	_exit(1);
}

/* The kernel ends all the events of a task that gains rights. */
static void exec_with_other_rights(void)
{
	if (setresuid(1, 0, 0))
		_exit(1);
	exec_and_exit();
}

static void use_an_event(void)
{
	struct event event;
	struct ring ring;

	event_init_software(&event, PERF_COUNT_SW_TASK_CLOCK);
	if (event_open(&event, TARGET_SELF, NULL) || ring_map(&ring, &event, 1) ||
	    event_disable(&event))
		_exit(1);
}

/* Frees something while the task can still take a signal. */
static void use_a_pipe(void)
{
	int ends[2];

	if (pipe(ends) || close(ends[0]) || close(ends[1]))
		_exit(1);
}

static int live_a_life(void *unused)
{
	void (*const ends[])(void) = {
		yield_a_while, use_a_pipe, use_an_event, exec_and_exit, exec_with_other_rights
	};
	int err = 0;

	for (int i = 0; i < ARRAY_SIZE(ends) && !err; i++) {
		pid_t child = fork();

		yield_a_while();
		if (!child) {
			ends[i]();
			_exit(0);
		}
		err = child < 0 ? -errno : child_reap(child);
	}
	return err;
}

/* Of all the subject's processes. */
static __u64 *traps_taken;

static void take_trap(int signal)
{
	BUMP(*traps_taken);
}

FIXTURE_SETUP(inside)
{
#if !defined(__x86_64__) && !defined(__i386__)
	REQUIRE(variant->x86_only ? "needs x86, where this tracepoint fires" : NULL);
#endif
	/* These have crashed kernels, or kept them busy for ever. */
	REQUIRE(lacks_disposable() ?: lacks_root() ?: lacks_user_switch(0) ?:
		lacks_tracepoint(variant->tracepoint));
	ASSERT_OK(event_init_tracepoint(&self->event, variant->tracepoint));
	self->event.filter = variant->filter;
	self->event.attr.sample_period = 1;
	self->event.attr.inherit = 1;
	traps_taken = shared_memory(sizeof(*traps_taken));
	ASSERT_TRUE(traps_taken);
	ASSERT_TRUE(signal(SIGTRAP, take_trap) != SIG_ERR);
	ASSERT_OK(pin_to_cpu(HOME_CPU));
	self->subject = child_start(live_a_life, NULL);
	ASSERT_OK(self->subject);
}

FIXTURE_TEARDOWN(inside)
{
}

/*
 * Wherever in the life of a task a tracepoint fires, each hit that is counted is a whole sample or
 * a loss, and the task lives on. Waking the reader comes to an end, even if that is a hit too.
 *
 * The samples take what an exec or an exit frees. The CPU's event sees the end of an exit as well.
 * Source: perf_event_open(2), "MMAP layout" and PERF_FORMAT_LOST; "perf: Fix irq_work 'tail'
 * recursion".
 */
TEST_F(inside, samples_are_whole)
{
	const struct target targets[] = {
		TARGET_TASK_ON(self->subject, HOME_CPU), TARGET_CPU(HOME_CPU)
	};
	struct event events[ARRAY_SIZE(targets)];
	struct ring rings[ARRAY_SIZE(targets)];

	self->event.attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
				       PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CODE_PAGE_SIZE |
				       PERF_SAMPLE_IP;
	self->event.attr.sample_stack_user = STACK_BYTES;
	self->event.attr.read_format |= PERF_FORMAT_LOST;
	self->event.attr.wakeup_events = 1;
	self->event.attr.disabled = 1;
	for (int i = 0; i < ARRAY_SIZE(targets); i++) {
		events[i] = self->event;
		ASSERT_OPEN_RING(&events[i], targets[i], &rings[i], INSIDE_RING);
		ASSERT_OK(event_enable(&events[i]));
	}
	EXPECT_EQ(0, child_finish(self->subject));

	for (int i = 0; i < ARRAY_SIZE(targets); i++) {
		struct counts counts;

		ASSERT_OK(event_disable(&events[i]));
		counts = READ_COUNTS(&events[i]);
		EXPECT_LT(0, counts.value[0]);
		NAMED_CHECK(samples_and_losses,
			    EXPECT_SAMPLES(counts.value[0] - counts.lost[0], &rings[i]));
	}
}

/*
 * Wherever in the life of a task an event with sigtrap overflows, the task lives on, and gets at
 * most one signal for each overflow.
 * Source: perf_event_open(2), sigtrap; commit ca6c21327c6a ("perf: Fix missing SIGTRAPs").
 */
TEST_F(inside, sigtrap_does_no_harm)
{
	self->event.attr.sigtrap = self->event.attr.remove_on_exec = 1;
	ASSERT_OPEN(&self->event, TARGET_TASK(self->subject), NULL);
	EXPECT_EQ(0, child_finish(self->subject));
	EXPECT_BETWEEN(1, *traps_taken, READ_VALUE(&self->event));
}
