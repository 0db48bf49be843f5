// SPDX-License-Identifier: GPL-2.0
/*
 * The user's part of a callchain.
 * Source: perf_event_open(2), PERF_SAMPLE_CALLCHAIN; details from get_perf_callchain() in
 * kernel/events/callchain.c.
 */
#include <sched.h>
#include <sys/mman.h>

#include "lib/machine/sysctl.h"
#include "lib/work/io_worker.h"
#include "lib/work/worker.h"
#include "common.h"

FIXTURE(known)
{
	struct chain_sampler sampler;
};

FIXTURE_VARIANT(known)
{
	const struct stack_source *source;
};

FIXTURE_VARIANT_ADD(known, fault) { &stack_fault };
FIXTURE_VARIANT_ADD(known, watchpoint) { &stack_watchpoint };
FIXTURE_VARIANT_ADD(known, uprobe) { &stack_uprobe };
FIXTURE_VARIANT_ADD(known, syscall) { &stack_syscall };
FIXTURE_VARIANT_ADD(known, kernel_fault) { &stack_kernel_fault };
FIXTURE_VARIANT_ADD(known, tracepoint) { &stack_tracepoint };
FIXTURE_VARIANT_ADD(known, kprobe) { &stack_kprobe };

FIXTURE_SETUP(known)
{
	chains_init(_metadata, &self->sampler, variant->source);
}

FIXTURE_TEARDOWN(known)
{
}

/*
 * After PERF_CONTEXT_USER, a callchain has the task's address in user mode and then every return
 * address, innermost first, and nothing else. A part for the kernel comes before it if, and only
 * if, the sample was taken there.
 *
 * The stack gets shorter from hit to hit, so that a leftover of the last chain would show.
 */
TEST_F(known, stack_is_exact)
{
	struct frame frames[DEPTH];

	frames_link(frames, DEPTH);
	chains_open(_metadata, &self->sampler);
	for (int first = 0; first <= DEPTH; first += DEPTH / 3) {
		const struct frame *stack = first < DEPTH ? &frames[first] : NULL;
		struct chain_parts parts = TAKE_PARTS(&self->sampler, stack);

		EXPECT_ENTRIES(known_stack(variant->source->address, stack), parts.user);
		EXPECT_EQ(variant->source->in_kernel, parts.kernel.count > 0);
	}
	EXPECT_EMPTY(&self->sampler.ring);
}

FIXTURE(interrupted)
{
	struct event event;
	struct ring ring;
};

FIXTURE_VARIANT(interrupted)
{
	bool cycles;
};

FIXTURE_VARIANT_ADD(interrupted, task_clock) {};
FIXTURE_VARIANT_ADD(interrupted, cycles) { .cycles = true };

FIXTURE_SETUP(interrupted)
{
	REQUIRE(lacks_known_frames() ?: lacks_perf());
	event_init_software(&self->event, PERF_COUNT_SW_TASK_CLOCK);
	if (variant->cycles) {
		REQUIRE(lacks_hardware_event(PERF_COUNT_HW_CPU_CYCLES));
		event_init_hardware(&self->event, PERF_COUNT_HW_CPU_CYCLES);
	}
	event_sample(&self->event, 500000, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN);
	self->event.attr.exclude_callchain_kernel = 1;
	ASSERT_OK(keep_sample_rate() ?: pin_to_cpu(test_cpu(0)));
	ASSERT_OPEN_RING(&self->event, TARGET_SELF, &self->ring, CHAIN_RING);
}

FIXTURE_TEARDOWN(interrupted)
{
}

static void spin_under(const struct frame *frames)
{
	frames_spin(frames, 100000);
}

static bool is_in_spin(const struct sample *sample)
{
	return sample->ip >= (unsigned long)frames_spin_start &&
	       sample->ip < (unsigned long)frames_spin_end;
}

/* The callchain of a sample that an interrupt takes in user mode is the interrupted stack. */
TEST_F(interrupted, stack_is_exact)
{
	struct frame frames[DEPTH];

	frames_link(frames, DEPTH);
	ASSERT_OK(event_enable(&self->event));
	for (int i = 0; i < 3; i++) {
		struct sample sample = await_sample(_metadata, &self->ring, spin_under, frames,
						    is_in_spin);

		EXPECT_ENTRIES(known_stack((void *)(unsigned long)sample.ip, frames),
			       CHAIN_PARTS(sample.callchain).user);
	}
}

FIXTURE(walk)
{
	struct chain_sampler sampler;
};

FIXTURE_SETUP(walk)
{
	chains_init(_metadata, &self->sampler, &stack_fault);
}

FIXTURE_TEARDOWN(walk)
{
}

/*
 * Code without frame pointers leaves any value in that register. A callchain ends at a frame that
 * the task could not read, with the entries so far, and the task gets no signal.
 */
TEST_F(walk, ends_at_an_unreadable_frame)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const void *bad[] = {
		(void *)sizeof(struct frame), pages + page, pages + page - sizeof(long),
		(void *)-sizeof(struct frame), (void *)(1UL << (8 * sizeof(long) - 2)),
	};
	struct frame frames[DEPTH];
	struct words expected;

	ASSERT_EQ(0, mprotect(pages + page, page, PROT_NONE));
	frames_link(frames, DEPTH);
	expected = known_stack(stack_fault.address, frames);
	chains_open(_metadata, &self->sampler);
	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		frames[DEPTH - 1].caller = bad[i];
		EXPECT_ENTRIES(expected, TAKE_PARTS(&self->sampler, frames).user);
	}
}

/*
 * Taking a callchain faults no page in: it may happen in any context. The chain ends at a frame
 * whose page is absent.
 * Source: no written promise; perf_callchain_user() in arch/x86/events/core.c.
 */
TEST_F(walk, pages_nothing_in)
{
	struct frame frames[DEPTH];
	unsigned char resident;
	struct words expected;
	void *page;

	chains_init(_metadata, &self->sampler, &stack_syscall);
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	frames_link(frames, DEPTH);
	expected = known_stack(stack_syscall.address, frames);
	frames[DEPTH - 1].caller = page;
	chains_open(_metadata, &self->sampler);

	EXPECT_ENTRIES(expected, TAKE_PARTS(&self->sampler, frames).user);
	ASSERT_EQ(0, mincore(page, 1, &resident));
	EXPECT_EQ(0, resident & 1);
}

/*
 * A walk of frames that form a cycle ends at sample_max_stack entries, or sooner.
 * Source: perf_event_open(2), sample_max_stack.
 */
TEST_F(walk, of_a_cycle_ends)
{
	struct frame frames[DEPTH];
	struct words seen;

	frames_link(frames, DEPTH);
	frames[DEPTH - 1].caller = frames;
	self->sampler.event.attr.sample_max_stack = 3 * DEPTH;
	chains_open(_metadata, &self->sampler);

	seen = TAKE_PARTS(&self->sampler, frames).user;
	EXPECT_BETWEEN(1 + DEPTH, seen.count, 3 * DEPTH);
	EXPECT_ENTRIES(words_up_to(known_stack(stack_fault.address, frames), seen.count), seen);
}

static int call_under_own_frames(void *depth)
{
	struct frame frames[DEPTH];

	frames_link(frames, DEPTH);
	stack_syscall.cause(&frames[DEPTH - (long)depth]);
	return 0;
}

/*
 * The sample of an inherited event has the stack of the thread or process that it is of, cut at
 * the event's sample_max_stack.
 */
TEST_F(walk, is_of_the_sampled_task)
{
	const struct target target = TARGET_TASK_ON(0, test_cpu(0));
	struct worker workers[2];
	struct frame frames[DEPTH];

	frames_link(frames, DEPTH);
	chains_init(_metadata, &self->sampler, &stack_syscall);
	self->sampler.event.attr.inherit = 1;
	self->sampler.event.attr.sample_max_stack = DEPTH / 2;
	ASSERT_OK(pin_to_cpu(target.cpu));
	ASSERT_OPEN_RING(&self->sampler.event, target, &self->sampler.ring, CHAIN_RING);
	ASSERT_OK(event_enable(&self->sampler.event));
	ASSERT_OK(worker_fork(&workers[0]) ?: worker_thread(&workers[1]));

	for (long depth = 1; depth <= DEPTH; depth++) {
		struct words stack = known_stack(stack_syscall.address, &frames[DEPTH - depth]);
		struct worker *worker = &workers[depth % 2];
		struct sample sample;

		ASSERT_OK(worker_call(worker, call_under_own_frames, (void *)depth));
		sample = NEXT_SAMPLE(&self->sampler.ring);
		EXPECT_EQ(worker->pid, sample.tid);
		EXPECT_ENTRIES(words_up_to(stack, DEPTH / 2), CHAIN_PARTS(sample.callchain).user);
	}
}

/*
 * A worker of io_uring shares its process's memory but never runs in user mode, so its callchains
 * have no user part.
 * Source: commit "perf: Use current->flags & PF_KTHREAD|PF_USER_WORKER instead of current->mm ==
 * NULL".
 */
TEST(io_worker_has_no_user_part)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC;
	struct record record = {};
	struct chain_parts parts;
	struct event switches;
	struct ring ring;

	REQUIRE(lacks_known_frames() ?: lacks_kernel_events());
	event_init(&switches, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	event_sample(&switches, 1, PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN);
	switches.attr.inherit = 1;
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OPEN_RING(&switches, TARGET_TASK_ON(0, test_cpu(0)), &ring, CHAIN_RING);
	ASSERT_OK(event_enable(&switches));
	REQUIRE(io_worker_start(test_cpu(0)));

	while (ring_next(&ring, &record) != 1 || record.header.type != PERF_RECORD_SAMPLE ||
	       record.sample.tid == getpid()) {
		ASSERT_THAT(clock_ns(CLOCK_MONOTONIC) < deadline, "the worker never slept");
		sched_yield();
	}
	parts = CHAIN_PARTS(record.sample.callchain);
	EXPECT_LT(0, parts.kernel.count);
	NAMED_CHECK(worker_user_part, EXPECT_FALSE(parts.has_user));
}
