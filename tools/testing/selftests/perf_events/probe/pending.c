// SPDX-License-Identifier: GPL-2.0
/* What can happen to a return probe, or to its task, between a call and its return. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "returns.h"
#include "x86_code.h"

static long close_inside(long event)
{
	event_close((struct event *)event);
	return 0;
}

/*
 * A function returns rightly although its return probe has been removed since it was called.
 * Source: no written promise; uprobe_handle_trampoline() in kernel/events/uprobes.c.
 */
TEST_F(returns, after_the_probe_has_gone)
{
	event_close(&self->entries);
	EXPECT_EQ(1, returning(close_inside, (long)&self->exits));
	EXPECT_EQ(8, returning(identity, 7));
}

#define SHARERS		3

static long close_one_and_fork(long event)
{
	close_inside(event);
	return fork();
}

/*
 * Each of several return probes on one function counts its return, in a forked child too, although
 * another of them has been removed since the call.
 * Source: perf_event_open(2), "kprobe and uprobe"; details from handle_uretprobe_chain() in
 * kernel/events/uprobes.c.
 */
TEST_F(returns, count_for_each_probe)
{
	struct event others[SHARERS];
	pid_t child;

	for (int i = 0; i < SHARERS; i++) {
		others[i] = self->exits;
		ASSERT_OPEN(&others[i], TARGET_CPU(test_cpu(0)), NULL);
	}
	child = returning(close_one_and_fork, (long)&others[1]) - 1;
	if (!child)
		_exit(returning(identity, -1));
	ASSERT_OK(child_reap(child));
	EXPECT_CALLS(2, 2 + 1);
	EXPECT_COUNT(2 + 1, &others[0]);
	EXPECT_COUNT(2 + 1, &others[2]);
}

static long sleep_and_fork(long unused)
{
	usleep(LEASE_US);
	return fork();
}

static long fork_and_exit(long unused)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	return child_reap(child);
}

/*
 * A task that exits with a return pending does not hold on to the probe.
 * Source: no written promise; uprobe_free_utask() in kernel/events/uprobes.c.
 */
TEST_F(returns, end_at_an_exit)
{
	EXPECT_EQ(1, returning(fork_and_exit, 0));
	EXPECT_CALLS(1, 1);
	EXPECT_RELEASE();
}

/*
 * A return counts however long the call has taken, also in a child that is forked late in it.
 * Neither holds on to the probe afterwards.
 * Source: Documentation/trace/uprobetracer.rst; details from hprobe_expire() in
 * kernel/events/uprobes.c.
 */
TEST_F(returns, of_a_long_call)
{
	pid_t child = returning(sleep_and_fork, 0) - 1;

	if (!child)
		_exit(0);
	ASSERT_OK(child_reap(child));
	EXPECT_EQ(8, returning(identity, 7));
	EXPECT_CALLS(2, 2 + 1);
	EXPECT_RELEASE();
}

struct removal {
	struct event *event;
	pthread_t closer;
	/* Of returning(), where its probe is, and as they are without one. */
	const void *place;
	char first_bytes[4];
};

static void *close_in_thread(void *event)
{
	event_close(event);
	return NULL;
}

/* Each call of it, under a return probe, starts the lease of every pending return anew. */
static PROBED void renew_the_lease(void)
{
	usleep(1000);
}

/* From taking out the trap to letting go of the probe, the closer need not sleep. */
#define LETTING_GO_MS	20

static long fork_during_removal(long argument)
{
	struct removal *removal = (struct removal *)argument;

	if (pthread_create(&removal->closer, NULL, close_in_thread, removal->event))
		return -1;
	while (memcmp(removal->first_bytes, removal->place, sizeof(removal->first_bytes)))
		renew_the_lease();
	for (int i = 0; i < LETTING_GO_MS; i++)
		renew_the_lease();
	return fork();
}

/*
 * A task can fork while another thread removes the probe on its pending return. Both it and the
 * child return rightly.
 * Source: commit "uprobes: Fix NULL pointer dereference in hprobe_expire()".
 */
TEST_F(returns, while_the_probe_goes)
{
	struct removal removal = { &self->exits };
	struct event renewals;
	pid_t child;

	/* A kernel that gets this wrong follows a null pointer. */
	REQUIRE(lacks_disposable());
	event_close(&self->entries);
	event_close(&self->exits);
	removal.place = (void *)(long)find_symbol(_metadata, "returning").address;
	memcpy(removal.first_bytes, removal.place, sizeof(removal.first_bytes));
	ASSERT_OPEN(&self->exits, TARGET_CPU(test_cpu(0)), NULL);
	renewals = open_uprobe(_metadata, "renew_the_lease", ON_RETURN);

	child = returning(fork_during_removal, (long)&removal) - 1;
	if (!child)
		_exit(0);
	ASSERT_LT(0, child);
	EXPECT_ERROR(0, child_reap(child));
	EXPECT_EQ(0, pthread_join(removal.closer, NULL));
	EXPECT_LE(LETTING_GO_MS, READ_VALUE(&renewals));
}

static long exec_inside(long unused)
{
	execl(SELF_EXE, "probe_test", NULL);
	return -1;
}

static long nest_and_exec(long levels)
{
	return returning(levels > 1 ? nest_and_exec : exec_inside, levels - 1);
}

#define AFTER_EXEC	"PERF_SELFTESTS_RETURN_AFTER_EXEC"

static void __attribute__((constructor(101))) return_after_exec(void)
{
	if (getenv(AFTER_EXEC))
		_exit(returning(identity, -1));
}

/*
 * An exec drops the pending returns, however many they are, and those of the new program count.
 * Source: execve(2); details from uprobe_free_utask() in kernel/events/uprobes.c.
 */
TEST_F(returns, end_at_an_exec)
{
	pid_t child = fork();

	if (!child)
		_exit(setenv(AFTER_EXEC, "1", true) ?: nest_and_exec(MOST_PENDING));
	ASSERT_OK(child_reap(child));
	EXPECT_CALLS(MOST_PENDING + 1, 1);
}

static void *trampoline;

static PROBED long note_return_address(void)
{
	trampoline = __builtin_return_address(0);
	return 0;
}

static void *go_to_the_trampoline(void *unused)
{
	((void (*)(void))trampoline)();
	return NULL;
}

static int signal_after_stray_return(bool in_new_thread)
{
	pid_t child = fork();
	pthread_t thread;

	if (child)
		return fatal_signal_of(child);
	prctl(PR_SET_DUMPABLE, 0);
	note_return_address();
	if (!in_new_thread)
		go_to_the_trampoline(NULL);
	else if (!pthread_create(&thread, NULL, go_to_the_trampoline, NULL))
		pthread_join(thread, NULL);
	_exit(0);
}

/*
 * A thread that comes to the trampoline with no return pending gets SIGILL, and that counts as no
 * return. Coroutines that save a return address can do so.
 * Source: no written promise; uprobe_handle_trampoline() in kernel/events/uprobes.c.
 */
TEST_F(returns, need_a_call)
{
	struct event event = uprobe_on(_metadata, "note_return_address", ON_RETURN);

	/* The kernel logs each. */
	REQUIRE(lacks_disposable());
	ASSERT_OPEN(&event, TARGET_CPU(test_cpu(0)), NULL);
	EXPECT_EQ(SIGILL, signal_after_stray_return(false));
	EXPECT_EQ(SIGILL, signal_after_stray_return(true));
	EXPECT_COUNT(2, &event);
}

/*
 * A function whose return address cannot be replaced returns as if it had no probe, and spoils no
 * later return.
 * Source: no written promise; arch_uretprobe_hijack_return_addr() in arch/x86/kernel/uprobes.c.
 */
TEST_F(returns, on_a_read_only_stack)
{
	void **stack = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct event event;

	REQUIRE(lacks_x86_code());
	event = open_uprobe(_metadata, "probed_leaf", ON_RETURN);
	ASSERT_NE(MAP_FAILED, stack);
	stack[64] = left_the_leaf;
	ASSERT_EQ(0, mprotect(stack, 1, PROT_READ));
	EXPECT_EQ(42, call_on_stack(&stack[64]));
	EXPECT_COUNT(0, &event);
	ASSERT_EQ(0, mprotect(stack, 1, PROT_READ | PROT_WRITE));
	EXPECT_EQ(42, call_on_stack(&stack[64]));
	EXPECT_COUNT(1, &event);
}
