// SPDX-License-Identifier: GPL-2.0
/*
 * The helpers that copy a stack into a buffer.
 * Source: include/uapi/linux/bpf.h, bpf_get_stack(); details from __bpf_get_stack() in
 * kernel/bpf/stackmap.c.
 */
#include "lib/machine/sysctl.h"
#include "lib/work/sleeper.h"
#include "caller.h"

#define ENTRY		sizeof(__u64)
#define MAX_ENTRIES	(HELPER_BYTES / ENTRY)

/* Whatever the helper does not fill must be cleared, and nothing past @size touched. */
static struct words checked_copy(struct __test_metadata *_metadata,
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

static struct words copy_stack(struct __test_metadata *_metadata, struct caller *caller,
			       const struct frame *frames, __u64 size, __u64 flags)
{
	memset(caller->program.helper->buffer, UNTOUCHED, HELPER_BYTES);
	RUN(caller, frames, size, flags);
	expect_own_chain(_metadata, caller, frames);
	return checked_copy(_metadata, caller->program.helper);
}

/* Tries skips and sizes around both ends of @whole. */
static void expect_every_slice(struct __test_metadata *_metadata, struct caller *caller,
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

static void expect_refusals(struct __test_metadata *_metadata, struct caller *caller,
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

FIXTURE(get_stack)
{
};

FIXTURE_VARIANT(get_stack)
{
	const struct call_site *site;
};

FIXTURE_VARIANT_ADD(get_stack, fault) { &site_fault };
FIXTURE_VARIANT_ADD(get_stack, fault_with_chain) { &site_fault_with_chain };
FIXTURE_VARIANT_ADD(get_stack, kernel_fault) { &site_kernel_fault };
FIXTURE_VARIANT_ADD(get_stack, kernel_fault_with_chain) { &site_kernel_fault_with_chain };
FIXTURE_VARIANT_ADD(get_stack, tracepoint) { &site_tracepoint };
FIXTURE_VARIANT_ADD(get_stack, raw_tracepoint) { &site_raw_tracepoint };
FIXTURE_VARIANT_ADD(get_stack, syscall) { &site_syscall };
FIXTURE_VARIANT_ADD(get_stack, uprobe) { &site_uprobe };
FIXTURE_VARIANT_ADD(get_stack, sleepable_uprobe) { &site_sleepable_uprobe };
FIXTURE_VARIANT_ADD(get_stack, kprobe) { &site_kprobe };

FIXTURE_SETUP(get_stack)
{
	REQUIRE(lacks_bpf());
}

FIXTURE_TEARDOWN(get_stack)
{
}

/* A raw tracepoint's stack has the program's own frames above those that a sample has. */
static struct words kernel_stack_at(struct __test_metadata *_metadata, struct caller *caller,
				    struct words sampled)
{
	struct words seen = copy_stack(_metadata, caller, NULL, HELPER_BYTES, 0);

	if (caller->site != &site_raw_tracepoint)
		return with_marker_of(caller, seen.at, PERF_CONTEXT_KERNEL, sampled);
	/* The sample's innermost entries may be perf's, or a copy of another. */
	sampled = words_from(sampled, 2);
	ASSERT_LT(sampled.count, seen.count);
	EXPECT_ENTRIES(sampled, words_from(seen, seen.count - sampled.count));
	return words_keep(seen);
}

/*
 * bpf_get_stack() copies the user's stack with BPF_F_USER_STACK, and else the kernel's as a sample
 * has it. It skips as many entries as the flags say, fills what room there is with those that
 * follow, clears the rest and returns the bytes copied. Skipping more than there is fails. Unknown
 * flags, and a size that is no multiple of an entry's, are EINVAL. The event's own sample is not
 * affected.
 */
TEST_F(get_stack, copies_each_slice)
{
	const struct stack_source *source = variant->site->source;
	struct words sampled = {}, seen;
	struct frame frames[DEPTH];
	struct caller caller;

	frames_link(frames, DEPTH);
	if (source->in_kernel)
		sampled = sampled_kernel_part(_metadata, source);
	caller_start(_metadata, &caller, variant->site, "stack", -1);

	seen = copy_stack(_metadata, &caller, frames, HELPER_BYTES, BPF_F_USER_STACK);
	expect_every_slice(_metadata, &caller, frames, BPF_F_USER_STACK,
			   with_marker_of(&caller, seen.at, PERF_CONTEXT_USER,
					  known_stack(source->address, frames)));
	if (source->in_kernel)
		expect_every_slice(_metadata, &caller, frames, 0,
				   kernel_stack_at(_metadata, &caller, sampled));
	else if (source != &stack_syscall)
		EXPECT_EQ(0, copy_stack(_metadata, &caller, frames, HELPER_BYTES, 0).count);
	expect_refusals(_metadata, &caller, frames);
}

/*
 * However large the buffer, bpf_get_stack() walks no more than kernel.perf_event_max_stack frames,
 * the skipped ones included.
 */
TEST(get_stack_keeps_to_the_sysctl)
{
	struct frame frames[MAX_ENTRIES];
	struct caller caller;
	struct words walked;
	long limit;

	frames_link(frames, MAX_ENTRIES);
	caller_start(_metadata, &caller, &site_fault, "stack", -1);
	ASSERT_OK(sysctl_get(SYSCTL_MAX_STACK, &limit));
	REQUIRE(limit < MAX_ENTRIES ? NULL : "needs kernel.perf_event_max_stack below 512");
	walked = words_up_to(known_stack(stack_fault.address, frames), limit);
	for (int skip = 0; skip <= BPF_F_SKIP_FIELD_MASK; skip += 51)
		EXPECT_ENTRIES(words_from(walked, skip),
			       copy_stack(_metadata, &caller, frames, HELPER_BYTES,
					  BPF_F_USER_STACK | skip));
}

/*
 * On an event with precise_ip, a program that calls a stack helper attaches only if the event's
 * samples have both parts of the callchain. Otherwise it is EPROTO.
 * Source: commit "bpf: Fail PERF_EVENT_IOC_SET_BPF when bpf_get_[stack|stackid] cannot work".
 */
TEST(precise_event_needs_a_whole_chain)
{
	static const char * const objects[] = { "stack", "stack_id", "gate" };

	for (int i = 0; i < ARRAY_SIZE(objects); i++) {
		struct program program = load_program(_metadata, objects[i], "on_overflow", false);
		bool takes_stacks = strcmp(objects[i], "gate");

		for (int flaw = 0; flaw < 4; flaw++) {
			struct event event;

			INIT_FROM(&event, &source_faults);
			event_sample(&event, 1, flaw == 1 ? 0 : PERF_SAMPLE_CALLCHAIN);
			event.attr.precise_ip = 1;
			event.attr.exclude_callchain_kernel = flaw == 2;
			event.attr.exclude_callchain_user = flaw == 3;
			ASSERT_OPEN(&event, TARGET_SELF, NULL);
			EXPECT_ERROR(flaw && takes_stacks ? EPROTO : 0,
				     set_bpf(&event, program.fd));
			event_close(&event);
		}
	}
}

#define FUNCTIONS	3

/* Which of the program's functions has made the call that returns to @address, or -1. */
static int function_at(const __u64 *starts, const __u32 *lengths, __u64 address)
{
	for (int i = 0; i < FUNCTIONS; i++) {
		if (address > starts[i] && address <= starts[i] + lengths[i])
			return i;
	}
	return -1;
}

/*
 * A kernel stack has the functions of a BPF program, innermost first and each caller once, and goes
 * on into the kernel's own code.
 */
TEST(stack_has_the_programs_functions)
{
	struct program program = load_program(_metadata, "stack", "outermost", false);
	__u64 starts[FUNCTIONS] = {};
	__u32 lengths[FUNCTIONS];
	struct bpf_prog_info info = {
		.nr_jited_ksyms = FUNCTIONS, .jited_ksyms = (unsigned long)starts,
		.nr_jited_func_lens = FUNCTIONS, .jited_func_lens = (unsigned long)lengths,
	};
	struct words seen;
	int at = 0;

	REQUIRE(lacks_known_frames() ?: lacks_kernel_addresses());
	ASSERT_OK(object_info(program.fd, &info, sizeof(info)));
	REQUIRE(starts[FUNCTIONS - 1] ? NULL : "needs net.core.bpf_jit_enable=1");
	program.helper->size = HELPER_BYTES;
	ASSERT_OK(progs_run(&program.progs, "outermost", -1));
	seen = checked_copy(_metadata, program.helper);

	/* The helper's frames may come first, and its caller twice. */
	while (at < seen.count && function_at(starts, lengths, seen.at[at]) != 1)
		at++;
	ASSERT_THAT(at && at + 2 < seen.count, "the middle function is entry %d of %llu", at,
		    seen.count);
	EXPECT_EQ(2, function_at(starts, lengths, seen.at[at - 1]));
	EXPECT_EQ(0, function_at(starts, lengths, seen.at[at + 1]));
	EXPECT_EQ(-1, function_at(starts, lengths, seen.at[at + 2]));
}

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

/*
 * bpf_get_task_stack() gives the current task's user stack just as bpf_get_stack() does.
 * Source: include/uapi/linux/bpf.h, bpf_get_task_stack().
 */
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
 * Source: include/uapi/linux/bpf.h, bpf_get_task_stack().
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
