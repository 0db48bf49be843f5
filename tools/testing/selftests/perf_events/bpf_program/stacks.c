// SPDX-License-Identifier: GPL-2.0
/*
 * bpf_get_stack(), from each type of program.
 * Source: include/uapi/linux/bpf.h, bpf_get_stack(); details from __bpf_get_stack() in
 * kernel/bpf/stackmap.c.
 */
#include "lib/machine/sysctl.h"
#include "lib/util/await.h"
#include "lib/work/io_worker.h"
#include "slices.h"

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

/*
 * In a worker of io_uring, which never runs in user mode, bpf_get_stack() finds no user stack.
 * Source: commit "perf: Use current->flags & PF_KTHREAD|PF_USER_WORKER instead of current->mm ==
 * NULL".
 */
TEST(io_worker_has_no_user_stack)
{
	struct program program = load_program(_metadata, "stack", "on_overflow", false);
	struct event switches;

	REQUIRE(lacks_known_frames());
	memcpy(&program.watch->name, IO_WORKER_NAME, sizeof(program.watch->name));
	program.helper->size = HELPER_BYTES;
	program.helper->flags = BPF_F_USER_STACK;
	event_init(&switches, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	switches.attr.sample_period = 1;
	switches.attr.inherit = 1;
	/* On one CPU, a run that has been counted is over. */
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OPEN(&switches, TARGET_SELF, NULL);
	ASSERT_OK(set_bpf(&switches, program.fd));
	REQUIRE(io_worker_start(test_cpu(0)));
	for (int ms = 0; !program.watch->runs; ms++) {
		ASSERT_THAT(ms < PATIENCE_SECONDS * 1000, "the worker never slept");
		usleep(1000);
	}
	NAMED_CHECK(worker_user_part, EXPECT_GE(0, program.watch->result));
}
