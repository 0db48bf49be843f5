// SPDX-License-Identifier: GPL-2.0
/* A return probe replaces the return address, and must follow whatever the task then does. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>

#include "returns.h"

static long recurse(long levels)
{
	return levels ? returning(recurse, levels - 1) : 0;
}

/*
 * Each return of a recursion counts, up to 64 pending at once. Deeper calls still return rightly.
 * Source: Documentation/trace/uprobetracer.rst; include/linux/uprobes.h, MAX_URETPROBE_DEPTH.
 */
TEST_F(returns, of_a_recursion)
{
	EXPECT_EQ(MOST_PENDING, recurse(MOST_PENDING));
	EXPECT_CALLS(MOST_PENDING, MOST_PENDING);
	/* The kernel logs each return that it omits. */
	if (lacks_disposable())
		return;
	EXPECT_EQ(MOST_PENDING + 1, recurse(MOST_PENDING + 1));
	EXPECT_CALLS(2 * MOST_PENDING + 1, 2 * MOST_PENDING);
}

static jmp_buf way_out;

static long jump_out(long unused)
{
	longjmp(way_out, 1);
}

static long jump_from_a_call(long unused)
{
	return setjmp(way_out) ? 0 : returning(jump_out, 0);
}

/*
 * A call that is left by longjmp() has no return, and does not spoil those of its callers, however
 * often that happens.
 * Source: Documentation/trace/uprobetracer.rst; details from cleanup_return_instances() in
 * kernel/events/uprobes.c.
 */
TEST_F(returns, after_a_longjmp)
{
#if defined(__arm__) || defined(__mips__) || defined(__sparc__)
	SKIP_CASE("needs an architecture whose uprobes can tell a dead frame");
#endif
	EXPECT_EQ(1, returning(jump_from_a_call, 0));
	EXPECT_CALLS(2, 1);
	for (int i = 0; i < 2 * MOST_PENDING; i++)
		jump_from_a_call(0);
	EXPECT_EQ(8, returning(identity, 7));
	EXPECT_CALLS(2 + 2 * MOST_PENDING + 1, 1 + 1);
}

#if defined(__x86_64__)
#define TAIL_CALL	"jmp returning"
#elif defined(__aarch64__)
#define TAIL_CALL	"b returning"
#endif

#ifdef TAIL_CALL
long tail_calling(long (*inside)(long), long argument);
asm(
	".pushsection .text; .type tail_calling, %function\n"
	"tail_calling: " TAIL_CALL "\n"
	".popsection");
#else
#define tail_calling	returning
#endif

/*
 * When one probed function jumps to another, their one return counts for both, each time.
 * Source: no written promise; prepare_uretprobe() in kernel/events/uprobes.c.
 */
TEST_F(returns, of_a_tail_call)
{
	struct event outer;

#ifndef TAIL_CALL
	SKIP_CASE("needs x86-64 or arm64");
#endif
	outer = open_uprobe(_metadata, "tail_calling", ON_RETURN);
	for (int i = 0; i < 2 * MOST_PENDING; i++)
		ASSERT_EQ(i + 1, tail_calling(identity, i));
	EXPECT_CALLS(2 * MOST_PENDING, 2 * MOST_PENDING);
	EXPECT_COUNT(2 * MOST_PENDING, &outer);
}

static long fork_inside(long unused)
{
	return fork();
}

static long fork_two_deep(long unused)
{
	return returning(fork_inside, 0);
}

/*
 * A child that is forked inside probed functions returns from each of them, as its parent does.
 * Neither holds on to the probe afterwards.
 * Source: commit 248d3a7b2f10 ("uprobes: Change uprobe_copy_process() to dup return_instances").
 */
TEST_F(returns, in_a_forked_child)
{
	pid_t child = returning(fork_two_deep, 0) - 2;

	if (!child)
		_exit(0);
	ASSERT_OK(child_reap(child));
	EXPECT_CALLS(2, 2 + 2);
	EXPECT_RELEASE();
}

#ifdef __x86_64__
/* The C library's may be in another file. The child overwrites the return address on the stack. */
__attribute__((returns_twice)) pid_t own_vfork(void);
asm(
	".pushsection .text; .type own_vfork, @function\n"
	"own_vfork: pop %rdi; mov $58, %eax; syscall; push %rdi; ret\n"
	".popsection");
#else
#define own_vfork	fork
#endif

/*
 * A return probe on vfork() itself fires in the child, which shares the stack, and in the parent.
 * Source: commit 3ab679661721 ("uprobes: Teach uprobe_copy_process() to handle CLONE_VFORK").
 */
TEST_F(returns, from_vfork)
{
	struct event event;
	pid_t child;

#ifndef __x86_64__
	SKIP_CASE("needs x86-64");
#endif
	event = uprobe_on(_metadata, "own_vfork", ON_RETURN);
	ASSERT_OPEN(&event, TARGET_CPU(test_cpu(0)), NULL);
	child = own_vfork();
	if (!child)
		_exit(0);
	ASSERT_OK(child_reap(child));
	EXPECT_COUNT(2, &event);
}

static long end_thread(long unused)
{
	syscall(SYS_exit, 0);
	return 0;
}

static void *call_in_thread(void *inside)
{
	return (void *)returning(inside, 1);
}

static long start_threads(long unused)
{
	pthread_t thread;
	void *result;

	if (pthread_create(&thread, NULL, call_in_thread, end_thread) ||
	    pthread_join(thread, &result) ||
	    pthread_create(&thread, NULL, call_in_thread, identity) ||
	    pthread_join(thread, &result))
		return -1;
	return (long)result;
}

/*
 * A new thread has none of its creator's pending returns, and may exit with its own pending.
 * Source: no written promise; uprobe_copy_process() in kernel/events/uprobes.c.
 */
TEST_F(returns, belong_to_their_thread)
{
	EXPECT_EQ(1 + 1 + 1, returning(start_threads, 0));
	EXPECT_CALLS(3, 2);
}

static void call_in_handler(int signal)
{
	returning(identity, 0);
}

static long raise_signal(long signal)
{
	return raise(signal);
}

/*
 * A signal handler can call a probed function while a return from it is pending.
 * Source: Documentation/trace/uprobetracer.rst.
 */
TEST_F(returns, around_a_signal)
{
	signal(SIGUSR1, call_in_handler);
	EXPECT_EQ(1, returning(raise_signal, SIGUSR1));
	EXPECT_CALLS(2, 2);
}
