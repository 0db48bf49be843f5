// SPDX-License-Identifier: GPL-2.0
/*
 * bpf_get_stackid(), and maps of type BPF_MAP_TYPE_STACK_TRACE.
 * Source: include/uapi/linux/bpf.h, bpf_get_stackid(); details from kernel/bpf/stackmap.c.
 */
#include "lib/machine/sysctl.h"
#include "caller.h"

/* Fewer than the known stack has, and more than are left after a skip. */
#define STORED		(DEPTH - 2)
#define KERNEL_ENOTSUPP	524

/* The entries up to the zeroes with which the value must be padded. */
static struct words take_stored(struct __test_metadata *_metadata, int map, __s64 id)
{
	static __u64 value[STORED];
	struct words stack = { 0, value };

	ASSERT_OK(id);
	memset(value, UNTOUCHED, sizeof(value));
	ASSERT_OK(map_lookup(map, id, value) ?: map_delete(map, id));
	while (stack.count < STORED && value[stack.count])
		stack.count++;
	EXPECT_TRUE(all_bytes_are(value, stack.count * sizeof(*value), sizeof(value), 0));
	return stack;
}

FIXTURE(stack_id)
{
	struct caller caller;
	int map;
};

FIXTURE_VARIANT(stack_id)
{
	const struct call_site *site;
};

FIXTURE_VARIANT_ADD(stack_id, fault) { &site_fault };
FIXTURE_VARIANT_ADD(stack_id, kernel_fault) { &site_kernel_fault };
FIXTURE_VARIANT_ADD(stack_id, kernel_fault_with_chain) { &site_kernel_fault_with_chain };
FIXTURE_VARIANT_ADD(stack_id, tracepoint) { &site_tracepoint };
FIXTURE_VARIANT_ADD(stack_id, raw_tracepoint) { &site_raw_tracepoint };
FIXTURE_VARIANT_ADD(stack_id, uprobe) { &site_uprobe };
FIXTURE_VARIANT_ADD(stack_id, kprobe) { &site_kprobe };

FIXTURE_SETUP(stack_id)
{
	self->map = create_stack_map(_metadata, STORED * sizeof(__u64), 2, 0);
}

FIXTURE_TEARDOWN(stack_id)
{
}

static void expect_every_skip(struct __test_metadata *_metadata, FIXTURE_DATA(stack_id) * self,
			      const struct frame *frames, __u64 flags, struct words stack)
{
	__u64 marker = flags ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;
	struct words seen = take_stored(_metadata, self->map, RUN(&self->caller, frames, 0, flags));
	struct words whole = with_marker_of(&self->caller, seen.at, marker, stack);

	for (int skip = 0; skip < whole.count; skip++) {
		__s64 id = RUN(&self->caller, frames, 0, flags | skip);

		expect_own_chain(_metadata, &self->caller, frames);
		EXPECT_EQ(id, RUN(&self->caller, frames, 0, flags | skip));
		EXPECT_ENTRIES(words_up_to(words_from(whole, skip), STORED),
			       take_stored(_metadata, self->map, id));
	}
	EXPECT_ERROR(EFAULT, RUN(&self->caller, frames, 0, flags | whole.count));
	expect_own_chain(_metadata, &self->caller, frames);
	EXPECT_ERROR(EFAULT, RUN(&self->caller, frames, 0, flags | BPF_F_SKIP_FIELD_MASK));
}

/*
 * bpf_get_stackid() stores the user's or the kernel's stack from the first entry that is not
 * skipped, as much as a value holds and padded with zeroes, and gives the same id for it again.
 * With nothing left to store it is EFAULT, and with an unknown flag EINVAL. The event's own sample
 * is not affected.
 */
TEST_F(stack_id, names_each_slice)
{
	const struct stack_source *source = variant->site->source;
	struct frame frames[DEPTH];
	struct words kernel = {};

	frames_link(frames, DEPTH);
	if (source->in_kernel)
		kernel = sampled_kernel_part(_metadata, source);
	caller_start(_metadata, &self->caller, variant->site, "stack_id", self->map);

	expect_every_skip(_metadata, self, frames, BPF_F_USER_STACK,
			  known_stack(source->address, frames));
	if (!source->in_kernel)
		EXPECT_ERROR(EFAULT, RUN(&self->caller, frames, 0, 0));
	else if (variant->site != &site_raw_tracepoint)
		expect_every_skip(_metadata, self, frames, 0, kernel);
	EXPECT_ERROR(EINVAL, RUN(&self->caller, frames, 0, BPF_F_USER_STACK | BPF_F_USER_BUILD_ID));
	EXPECT_ERROR(EINVAL, RUN(&self->caller, frames, 0, 1ULL << 63));
}

/*
 * Skipped entries count against kernel.perf_event_max_stack. Of a stack that is deeper,
 * bpf_get_stackid() stores what is left below that limit, and is EFAULT if nothing is.
 *
 * With its marker, the sample's callchain is longer than the limit.
 */
TEST(stack_id_keeps_to_the_sysctl)
{
	int map = create_stack_map(_metadata, STORED * sizeof(__u64), 1, 0);
	struct frame frames[BPF_F_SKIP_FIELD_MASK];
	struct words whole, seen;
	struct caller caller;
	long limit;

	/* Some kernels compute a negative length here, and oops. */
	REQUIRE(lacks_disposable());
	frames_link(frames, ARRAY_SIZE(frames));
	ASSERT_OK(sysctl_get(SYSCTL_MAX_STACK, &limit));
	REQUIRE(limit < ARRAY_SIZE(frames) ? NULL : "needs kernel.perf_event_max_stack below 255");
	caller_start(_metadata, &caller, &site_fault_with_chain, "stack_id", map);
	seen = take_stored(_metadata, map, RUN(&caller, frames, 0, BPF_F_USER_STACK));
	whole = with_marker_of(&caller, seen.at, PERF_CONTEXT_USER,
			       known_stack(stack_fault.address, frames));

	seen = take_stored(_metadata, map, RUN(&caller, frames, 0, BPF_F_USER_STACK | (limit - 2)));
	NAMED_CHECK(cut_at_the_sysctl,
		    EXPECT_ENTRIES(words_from(words_up_to(whole, limit), limit - 2), seen));
	NAMED_CHECK(cut_at_the_sysctl,
		    EXPECT_ERROR(EFAULT, RUN(&caller, frames, 0, BPF_F_USER_STACK | limit)));
}

/* Not a power of two, so that the map runs out of room while an id is still free. */
#define ROOM		3
#define IDS		4
/* One id is missed by this many hashes once in 10^16 times. */
#define MAX_STACKS	128

FIXTURE(stack_map)
{
	struct caller caller;
	int map;
};

FIXTURE_VARIANT(stack_map)
{
	__u32 flags;
};

FIXTURE_VARIANT_ADD(stack_map, addresses) {};
FIXTURE_VARIANT_ADD(stack_map, build_ids) { BPF_F_STACK_BUILD_ID };

FIXTURE_SETUP(stack_map)
{
	__u32 size = variant->flags ? sizeof(struct bpf_stack_build_id) : sizeof(__u64);

	self->map = create_stack_map(_metadata, size, ROOM, variant->flags);
	caller_start(_metadata, &self->caller, &site_fault, "stack_id", self->map);
}

FIXTURE_TEARDOWN(stack_map)
{
}

/* Stack @n has one entry: an address above every mapping, so that no build id stands for it. */
#define NUMBERED(n)	(-0x100000UL + 16 * (n))

static __s64 store(struct __test_metadata *_metadata, FIXTURE_DATA(stack_map) * self, int n,
		   __u64 flags)
{
	struct frame frame = { NULL, NUMBERED(n) };

	return RUN(&self->caller, &frame, 0, BPF_F_USER_STACK | 1 | flags);
}

#define STORE(n, flags)		store(_metadata, self, n, flags)

/* The number of the stack that has @id, or -errno. */
static int stored_at(int (*lookup)(int map, __u32 id, void *value), int map, __u32 id)
{
	struct bpf_stack_build_id value = {};
	__u64 address;
	int err = lookup(map, id, &value);

	memcpy(&address, &value, sizeof(address));
	/* arm64 takes the bits of pointer authentication out of an address. */
	return err ?: (__u32)((value.ip ?: address) - NUMBERED(0)) / 16;
}

/* Finds a stack from number @n on that gets @id in an empty map. */
static int stack_with_id(struct __test_metadata *_metadata, FIXTURE_DATA(stack_map) * self, int n,
			 __u32 id)
{
	for (int last = n + MAX_STACKS; n < last; n++) {
		__s64 got = STORE(n, 0);

		ASSERT_OK(got);
		ASSERT_OK(map_delete(self->map, got));
		if (got == id)
			return n;
	}
	ASSERT_THAT(false, "no stack gets the id %u", id);
	return 0;
}

/*
 * A stack whose id another stack has is EEXIST, also with BPF_F_FAST_STACK_CMP, and leaves the
 * other in place. With BPF_F_REUSE_STACKID it takes its place. Neither uses up the map's room.
 */
TEST_F(stack_map, collision)
{
	int stacks[2] = { stack_with_id(_metadata, self, 0, 1) };

	stacks[1] = stack_with_id(_metadata, self, stacks[0] + 1, 1);
	for (int i = 0; i < 2 * ROOM; i++) {
		int own = stacks[i % 2], other = stacks[!(i % 2)];

		ASSERT_EQ(1, STORE(own, BPF_F_REUSE_STACKID));
		EXPECT_EQ(1, STORE(own, 0));
		EXPECT_EQ(1, STORE(own, BPF_F_FAST_STACK_CMP));
		EXPECT_ERROR(EEXIST, STORE(other, 0));
		EXPECT_ERROR(EEXIST, STORE(other, BPF_F_FAST_STACK_CMP));
		EXPECT_EQ(own, stored_at(map_lookup, self->map, 1));
	}
}

/*
 * A stack map holds max_entries stacks, and one more is ENOMEM until one is deleted.
 * BPF_MAP_GET_NEXT_KEY goes through exactly the ids in use, and from the start after one that is
 * not. User space cannot store a stack.
 * Source: bpf(2), BPF_MAP_GET_NEXT_KEY; details from kernel/bpf/stackmap.c.
 */
TEST_F(stack_map, fills_and_empties)
{
	const __u32 unused = 1, beyond = IDS, used[ROOM] = { 0, 2, 3 };
	struct bpf_stack_build_id value = {};
	int stacks[IDS];
	__u32 next;

	for (int id = 0; id < IDS; id++)
		stacks[id] = stack_with_id(_metadata, self, 0, id);
	EXPECT_ERROR(ENOENT, map_next_key(self->map, NULL, &next));
	for (int i = 0; i < ROOM; i++)
		ASSERT_EQ(used[i], STORE(stacks[used[i]], 0));
	EXPECT_ERROR(ENOMEM, STORE(stacks[unused], 0));

	for (int i = 0; i < ROOM; i++) {
		ASSERT_OK(map_next_key(self->map, i ? &used[i - 1] : NULL, &next));
		EXPECT_EQ(used[i], next);
		EXPECT_EQ(stacks[next], stored_at(map_lookup, self->map, next));
	}
	EXPECT_ERROR(ENOENT, map_next_key(self->map, &used[ROOM - 1], &next));
	for (int i = 0; i < 2; i++) {
		const __u32 *absent = i ? &beyond : &unused;

		ASSERT_OK(map_next_key(self->map, absent, &next));
		EXPECT_EQ(used[0], next);
		EXPECT_ERROR(ENOENT, stored_at(map_lookup, self->map, *absent));
		EXPECT_ERROR(i ? E2BIG : ENOENT, map_delete(self->map, *absent));
	}
	EXPECT_ERROR(EINVAL, map_update(self->map, unused, &value));
	ASSERT_OK(map_delete(self->map, used[0]));
	EXPECT_EQ(unused, STORE(stacks[unused], 0));
}

/*
 * BPF_MAP_LOOKUP_AND_DELETE_ELEM gives a stack and frees its id and its room.
 * Source: include/uapi/linux/bpf.h, BPF_MAP_LOOKUP_AND_DELETE_ELEM.
 */
TEST_F(stack_map, gives_a_stack_away)
{
	if (stored_at(map_lookup_and_delete, self->map, 0) == -KERNEL_ENOTSUPP)
		SKIP_CASE("needs a kernel with BPF_MAP_LOOKUP_AND_DELETE_ELEM for stack maps");
	for (int n = 0; n < 2 * ROOM; n++) {
		__s64 id = STORE(n, 0);

		ASSERT_OK(id);
		EXPECT_EQ(n, stored_at(map_lookup_and_delete, self->map, id));
		EXPECT_ERROR(ENOENT, stored_at(map_lookup, self->map, id));
	}
}

/*
 * A stack map's key has 4 bytes, and its value a whole number of entries, from 1 to
 * kernel.perf_event_max_stack. Anything else is EINVAL, and more than 2^31 stacks are E2BIG.
 * Source: no written promise; stack_map_alloc() in kernel/bpf/stackmap.c.
 */
TEST(stack_map_has_limits)
{
	long limit;

	REQUIRE(lacks_bpf());
	ASSERT_OK(sysctl_get(SYSCTL_MAX_STACK, &limit));
	for (int with_ids = 0; with_ids < 2; with_ids++) {
		__u32 entry = with_ids ? sizeof(struct bpf_stack_build_id) : sizeof(__u64);
		__u32 flags = with_ids ? BPF_F_STACK_BUILD_ID : 0;

		close(create_stack_map(_metadata, limit * entry, 1, flags));
		EXPECT_ERROR(EINVAL, stack_map_create(4, (limit + 1) * entry, 1, flags));
		EXPECT_ERROR(EINVAL, stack_map_create(4, 0, 1, flags));
		EXPECT_ERROR(EINVAL, stack_map_create(4, entry + entry / 2, 1, flags));
		EXPECT_ERROR(EINVAL, stack_map_create(8, entry, 1, flags));
		EXPECT_ERROR(EINVAL, stack_map_create(4, entry, 0, flags));
		EXPECT_ERROR(E2BIG, stack_map_create(4, entry, (1U << 31) + 1, flags));
		EXPECT_ERROR(EINVAL, stack_map_create(4, entry, 1, flags | BPF_F_NO_PREALLOC));
	}
}

/*
 * A stack map, and a program that calls bpf_get_stack() or bpf_get_task_stack(), hold the callchain
 * buffers until they are freed. Meanwhile kernel.perf_event_max_stack is EBUSY.
 * Source: Documentation/admin-guide/sysctl/kernel.rst, perf_event_max_stack; details from
 * stack_map_alloc() in kernel/bpf/stackmap.c and check_helper_call() in kernel/bpf/verifier.c.
 */
TEST(stack_users_hold_the_buffers)
{
	long limit;

	/* Each release waits for a grace period. */
	REQUIRE(lacks_disposable() ?: lacks_bpf() ?: lacks_kernel_btf() ?: lacks_idle_callchains());
	ASSERT_OK(sysctl_get(SYSCTL_MAX_STACK, &limit));
	for (int user = 0; user < 3; user++) {
		const char *name = user == 1 ? "on_probe" : "own_task_on_probe";
		int fd = user ? load_program(_metadata, "stack", name, false).fd :
				create_stack_map(_metadata, sizeof(__u64), 1, 0);

		EXPECT_ERROR(EBUSY, sysctl_set(SYSCTL_MAX_STACK, limit));
		close(fd);
		REQUIRE(lacks_idle_callchains());
		ASSERT_OK(sysctl_set(SYSCTL_MAX_STACK, limit));
	}
}
