// SPDX-License-Identifier: GPL-2.0
/*
 * How long a callchain may be, and the buffers that hold it.
 * Source: perf_event_open(2), sample_max_stack; Documentation/admin-guide/sysctl/kernel.rst,
 * perf_event_max_stack.
 */
#include "lib/machine/sysctl.h"
#include "lib/work/worker.h"
#include "common.h"

/* What is left of @whole with room for @limit frames. Markers take none. */
static void expect_cut(struct __test_metadata *_metadata, struct words whole, __u64 limit,
		       struct words seen)
{
	struct chain_parts all = CHAIN_PARTS(whole), cut = CHAIN_PARTS(seen);
	struct words kernel = words_up_to(all.kernel, limit);

	EXPECT_ENTRIES(kernel, cut.kernel);
	EXPECT_ENTRIES(words_up_to(all.user, limit - kernel.count), cut.user);
}

/*
 * sample_max_stack keeps the innermost frames, exactly that many, of the kernel's and the user's
 * together. Each of several events on one tracepoint gets the callchain of its own limit.
 */
TEST(each_event_has_its_limit)
{
	struct chain_sampler unlimited, limited[MAX_GROUP];
	struct frame frames[DEPTH / 3];
	struct words whole;
	int count;

	frames_link(frames, ARRAY_SIZE(frames));
	chains_init(_metadata, &unlimited, &stack_tracepoint);
	chains_open(_metadata, &unlimited);
	count = chains_take(_metadata, &unlimited, frames).callchain.count;
	count = count < MAX_GROUP ? count : MAX_GROUP;
	for (int i = 0; i < count; i++) {
		limited[i] = unlimited;
		limited[i].event.attr.sample_max_stack = 1 + i;
		limited[i].event.attr.disabled = 0;
		ASSERT_OPEN_RING(&limited[i].event, TARGET_SELF, &limited[i].ring, 1);
	}

	whole = chains_take(_metadata, &unlimited, frames).callchain;
	EXPECT_ENTRIES(known_stack(stack_tracepoint.address, frames), CHAIN_PARTS(whole).user);
	for (int i = 0; i < count; i++)
		NAMED_CHECK(own_limit, expect_cut(_metadata, whole, 1 + i,
						  NEXT_SAMPLE(&limited[i].ring).callchain));
}

FIXTURE(sysctl)
{
	struct chain_sampler sampler;
};

FIXTURE_SETUP(sysctl)
{
	chains_init(_metadata, &self->sampler, &stack_fault);
	REQUIRE(lacks_idle_callchains());
}

FIXTURE_TEARDOWN(sysctl)
{
}

/*
 * With a sample_max_stack of 0, a callchain has up to kernel.perf_event_max_stack frames, whether
 * that is below or above its default.
 */
TEST_F(sysctl, sets_the_default_depth)
{
	static const int limits[] = { 1, PERF_MAX_STACK_DEPTH, MAX_CHAIN - 1, DEPTH };
	struct frame frames[MAX_CHAIN];

	frames_link(frames, MAX_CHAIN);
	for (int i = 0; i < ARRAY_SIZE(limits); i++) {
		ASSERT_OK(sysctl_set(SYSCTL_MAX_STACK, limits[i]));
		chains_open(_metadata, &self->sampler);
		EXPECT_ENTRIES(words_up_to(known_stack(stack_fault.address, frames), limits[i]),
			       TAKE_PARTS(&self->sampler, frames).user);
		chains_close(&self->sampler);
	}
}

/*
 * A callchain has at most kernel.perf_event_max_contexts_per_stack markers, and no frame of a
 * context whose marker did not fit. That sysctl too is EBUSY while an event has callchains.
 * Source: Documentation/admin-guide/sysctl/kernel.rst, perf_event_max_contexts_per_stack; details
 * from perf_callchain_store_context() in include/linux/perf_event.h.
 */
TEST_F(sysctl, limits_the_contexts)
{
	struct frame frames[DEPTH];

	frames_link(frames, DEPTH);
	chains_init(_metadata, &self->sampler, &stack_kernel_fault);
	for (int contexts = 0; contexts <= 2; contexts++) {
		struct chain_parts parts;

		ASSERT_OK(sysctl_set(SYSCTL_MAX_CONTEXTS, contexts));
		chains_open(_metadata, &self->sampler);
		EXPECT_ERROR(EBUSY, sysctl_set(SYSCTL_MAX_CONTEXTS, contexts + 1));
		parts = TAKE_PARTS(&self->sampler, frames);
		EXPECT_EQ(contexts >= 1, parts.kernel.count > 0);
		EXPECT_EQ(contexts == 2, parts.has_user);
		EXPECT_EQ(contexts == 2 ? 1 + DEPTH : 0, parts.user.count);
		chains_close(&self->sampler);
	}
}

/*
 * The callchain buffers last exactly as long as some event needs them. Neither a refused open, nor
 * another event's close, nor the exit of a child with a copy takes them from an event, and after
 * the last close kernel.perf_event_max_stack can be written again.
 */
TEST_F(sysctl, is_busy_until_the_last_close)
{
	struct event inherited = self->sampler.event, too_deep = inherited, misplaced = inherited;
	struct frame frames[DEPTH];
	struct worker child;

	frames_link(frames, DEPTH);
	ASSERT_OK(sysctl_set(SYSCTL_MAX_STACK, 2 * DEPTH));
	too_deep.attr.sample_max_stack = 2 * DEPTH + 1;
	EXPECT_ERROR(EOVERFLOW, event_open(&too_deep, TARGET_SELF, NULL));
	chains_open(_metadata, &self->sampler);
	EXPECT_ERROR(EOVERFLOW, event_open(&too_deep, TARGET_SELF, NULL));
	/* Only a leader may be pinned, which is checked when the event has its buffers. */
	misplaced.attr.pinned = 1;
	EXPECT_ERROR(EINVAL, event_open(&misplaced, TARGET_SELF, &self->sampler.event));
	inherited.attr.inherit = 1;
	ASSERT_OPEN(&inherited, TARGET_SELF, NULL);
	ASSERT_OK(worker_fork(&child) ?: worker_exit(&child));
	event_close(&inherited);

	EXPECT_ERROR(EBUSY, sysctl_set(SYSCTL_MAX_STACK, DEPTH));
	EXPECT_ENTRIES(known_stack(stack_fault.address, frames),
		       TAKE_PARTS(&self->sampler, frames).user);
	chains_close(&self->sampler);
	ASSERT_OK(sysctl_set(SYSCTL_MAX_STACK, DEPTH));
}
