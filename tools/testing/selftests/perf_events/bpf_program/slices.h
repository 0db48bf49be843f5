/* SPDX-License-Identifier: GPL-2.0 */
/* Checks of a helper that copies a stack into a buffer. */
#ifndef SUITE_BPF_PROGRAM_SLICES_H
#define SUITE_BPF_PROGRAM_SLICES_H

#include "caller.h"

#define ENTRY		sizeof(__u64)
#define MAX_ENTRIES	(HELPER_BYTES / ENTRY)

/* Whatever the helper does not fill must be cleared, and nothing past @size touched. */
static inline struct words checked_copy(struct __test_metadata *_metadata,
					const struct helper_state *state)
{
	__s64 result = state->watch.result, filled = result < 0 ? 0 : result;

	ASSERT_THAT(filled <= state->size && !(filled % ENTRY), "%lld bytes in a buffer of %llu",
		    filled, state->size);
	EXPECT_THAT(all_bytes_are(state->buffer, filled, state->size, 0),
		    "the buffer is not cleared after a result of %lld", result);
	EXPECT_THAT(all_bytes_are(state->buffer, state->size, HELPER_BYTES, UNTOUCHED),
		    "the helper wrote past a buffer of %llu bytes", state->size);
	return (struct words){ filled / ENTRY, state->buffer };
}

static inline struct words copy_stack(struct __test_metadata *_metadata, struct caller *caller,
				      const struct frame *frames, __u64 size, __u64 flags)
{
	memset(caller->program.helper->buffer, UNTOUCHED, HELPER_BYTES);
	RUN(caller, frames, size, flags);
	expect_own_chain(_metadata, caller, frames);
	return checked_copy(_metadata, caller->program.helper);
}

/* Tries skips and sizes around both ends of @whole. */
static inline void expect_every_slice(struct __test_metadata *_metadata, struct caller *caller,
				      const struct frame *frames, __u64 flags, struct words whole)
{
	const __u64 skips[] = { 0, 1, whole.count - 1, whole.count, whole.count + 1,
				BPF_F_SKIP_FIELD_MASK };
	const __u64 rooms[] = { 0, 1, 2, whole.count - 1, whole.count, MAX_ENTRIES - 1 };

	for (int i = 0; i < ARRAY_SIZE(skips) * ARRAY_SIZE(rooms); i++) {
		__u64 skip = skips[i / ARRAY_SIZE(rooms)], room = rooms[i % ARRAY_SIZE(rooms)];
		char what[64];

		snprintf(what, sizeof(what), "skipping %llu, with room for %llu", skip, room);
		check_entries(ASSERTED_HERE, what, words_up_to(words_from(whole, skip), room),
			      copy_stack(_metadata, caller, frames, room * ENTRY, flags | skip));
		if (skip > whole.count && room)
			EXPECT_GT(0, caller->program.watch->result);
	}
}

static inline void expect_refusals(struct __test_metadata *_metadata, struct caller *caller,
				   const struct frame *frames)
{
	const __u64 with_ids = BPF_F_USER_STACK | BPF_F_USER_BUILD_ID;
	const struct {
		__u64 size, flags;
	} bad[] = {
		{ ENTRY + 1, BPF_F_USER_STACK }, { ENTRY, with_ids },
		{ sizeof(struct bpf_stack_build_id), BPF_F_USER_BUILD_ID },
		{ ENTRY, BPF_F_USER_STACK | BPF_F_REUSE_STACKID }, { ENTRY, 1ULL << 63 },
	};

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		copy_stack(_metadata, caller, frames, bad[i].size, bad[i].flags);
		EXPECT_ERROR(EINVAL, caller->program.watch->result);
	}
}

#endif /* SUITE_BPF_PROGRAM_SLICES_H */
