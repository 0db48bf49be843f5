/* SPDX-License-Identifier: GPL-2.0 */
/* Checks of callchains against the known stack of lib/work/frames.h. */
#ifndef SUITE_CHAIN_H
#define SUITE_CHAIN_H

#include "lib/event/abi.h"
#include "lib/work/frames.h"
#include "expect.h"

#define MAX_CHAIN	1024

/* A callchain without its markers. */
struct chain_parts {
	struct words kernel;
	struct words user;
	bool has_user;
	/* In place of the user's part, or 0. */
	__u64 cookie;
};

static inline struct words words_from(struct words words, __u64 first)
{
	first = first < words.count ? first : words.count;
	return (struct words){ words.count - first, words.at + first };
}

static inline struct words words_up_to(struct words words, __u64 count)
{
	return (struct words){ count < words.count ? count : words.count, words.at };
}

/* A copy that outlives its record. */
static inline struct words words_keep(struct words words)
{
	size_t size = words.count * sizeof(*words.at);

	return (struct words){ words.count, memcpy(malloc(size + 1), words.at, size) };
}

/* Takes the frames up to the next marker off @chain, if it begins with @marker. */
static inline bool take_part(struct words *chain, __u64 marker, struct words *part)
{
	if (!chain->count || chain->at[0] != marker)
		return false;
	*part = (struct words){ 0, chain->at + 1 };
	while (part->count + 1 < chain->count && part->at[part->count] < (__u64)PERF_CONTEXT_MAX)
		part->count++;
	*chain = words_from(*chain, 1 + part->count);
	return true;
}

static noinline __maybe_unused struct chain_parts
checked_parts(struct site site, struct words chain)
{
	struct chain_parts parts = { { 0, chain.at }, { 0, chain.at } };
	struct words rest = chain;

	take_part(&rest, PERF_CONTEXT_KERNEL, &parts.kernel);
	parts.has_user = take_part(&rest, PERF_CONTEXT_USER, &parts.user);
	if (!parts.has_user && rest.count == 2 && rest.at[0] == CONTEXT_USER_DEFERRED)
		parts.cookie = rest.at[1];
	else if (rest.count)
		fail_at(site, "callchain: entry %llu of %llu, %#llx, is in no context",
			chain.count - rest.count, chain.count, rest.at[0]);
	return parts;
}

/* Requires that the kernel's part comes before the user's, and each behind its marker. */
#define CHAIN_PARTS(chain)	checked_parts(ASSERTED_HERE, chain)

static noinline __maybe_unused void
check_entries(struct site site, const char *what, struct words expected, struct words seen)
{
	for (__u64 i = 0; i < expected.count && i < seen.count; i++) {
		if (expected.at[i] != seen.at[i]) {
			fail_at(site, "%s: entry %llu: expected %#llx, got %#llx", what, i,
				expected.at[i], seen.at[i]);
			return;
		}
	}
	if (expected.count != seen.count)
		fail_at(site, "%s: expected %llu entries, got %llu", what, expected.count,
			seen.count);
}

#define EXPECT_ENTRIES(expected, seen)	check_entries(EXPECTED_HERE, #seen, expected, seen)

/* The user stack of a task that is at @address under @frames. Valid until the next call. */
static inline struct words known_stack(const void *address, const struct frame *frames)
{
	static __u64 entries[MAX_CHAIN];
	struct words stack = { 1, entries };

	entries[0] = (unsigned long)address;
	for (; frames && stack.count < MAX_CHAIN; frames = frames->caller)
		entries[stack.count++] = frames->return_address;
	return stack;
}

/* Requires @source, and makes @event a disabled sampler of each of its hits. */
static inline void init_stack_sampler(struct __test_metadata *_metadata, struct event *event,
				      const struct stack_source *source, __u64 sample_type)
{
	REQUIRE(source->lacks());
	if (source == &stack_watchpoint)
		try_watchpoint(_metadata);
	ASSERT_OK(source->init(event));
	event_sample(event, 1, sample_type);
	/* An ordinary user may not ask for the kernel's part. */
	event->attr.exclude_callchain_kernel = event->attr.exclude_kernel;
}

/* One hit of @source, for which alone @event is enabled. */
static inline void hit_once(struct __test_metadata *_metadata, const struct event *event,
			    const struct stack_source *source, const struct frame *frames)
{
	static pid_t prefaulted;

	if (prefaulted != getpid() && (source == &stack_fault || source == &stack_kernel_fault)) {
		prefaulted = getpid();
		ASSERT_OK(prefault());
	}
	ASSERT_OK(event_enable(event));
	source->cause(frames);
	ASSERT_OK(event_disable(event));
}

#endif /* SUITE_CHAIN_H */
