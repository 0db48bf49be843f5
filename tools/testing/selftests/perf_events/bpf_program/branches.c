// SPDX-License-Identifier: GPL-2.0
/*
 * A sample's branch stack, as its program reads it.
 * Source: include/uapi/linux/bpf.h, bpf_read_branch_records(); details from
 * kernel/trace/bpf_trace.c.
 */
#include "known_work.h"
#include "lib/machine/sysctl.h"
#include "lib/util/await.h"
#include "caller.h"

#define BRANCH		sizeof(struct perf_branch_entry)

/*
 * On a sample without a branch stack, bpf_read_branch_records() is ENOENT and copies nothing,
 * whether it is asked for the records or for their size. An unknown flag is EINVAL.
 */
TEST(no_branches_to_read)
{
	static const struct call_site site = { &stack_fault, "branches_of_overflow" };
	struct caller caller;

	caller_start(_metadata, &caller, &site, "context", -1);
	EXPECT_ERROR(ENOENT, RUN(&caller, NULL, BRANCH, 0));
	EXPECT_ERROR(ENOENT, RUN(&caller, NULL, 0, BPF_F_GET_BRANCH_RECORDS_SIZE));
	EXPECT_ERROR(EINVAL, RUN(&caller, NULL, BRANCH, 2));
	EXPECT_TRUE(all_bytes_are(caller.program.helper->buffer, 0, BRANCH, 0));
}

/* Lets @event overflow until it has one sample, and returns the last. */
static struct sample sample_branches(struct __test_metadata *_metadata, struct event *event,
				     struct ring *ring, struct helper_state *state, __u64 size,
				     __u64 flags)
{
	__u64 deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_SECONDS * NSEC_PER_SEC;
	struct record record;

	state->size = size;
	state->flags = flags;
	state->watch.runs = 0;
	ASSERT_OK(event_enable(event));
	while (!__atomic_load_n(&state->watch.runs, __ATOMIC_RELAXED)) {
		ASSERT_THAT(clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline, "it never overflows");
		known_cause_calls(1000);
	}
	ASSERT_OK(event_disable(event));
	for (__u64 left = state->watch.runs; left; left -= record.header.type == PERF_RECORD_SAMPLE)
		ASSERT_EQ(1, ring_next(ring, &record));
	return record.sample;
}

/*
 * bpf_read_branch_records() copies the branch stack that the sample gets, or as much as fits, and
 * returns the bytes. BPF_F_GET_BRANCH_RECORDS_SIZE gives the whole size. A buffer that is no
 * multiple of an entry is EINVAL.
 */
TEST(branches_are_the_samples)
{
	const size_t ample = HELPER_BYTES / BRANCH * BRANCH;
	struct helper_state *state;
	struct program program;
	struct sample sample;
	struct event event;
	struct ring ring;

	REQUIRE(lacks_bpf() ?: lacks_hardware_event(PERF_COUNT_HW_CPU_CYCLES));
	ASSERT_OK(keep_sample_rate() ?: pin_to_cpu(test_cpu(0)));
	event_init_hardware(&event, PERF_COUNT_HW_CPU_CYCLES);
	event_sample(&event, 1000000, PERF_SAMPLE_BRANCH_STACK);
	event.attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
	REQUIRE(event_probe(&event, TARGET_SELF) ? "needs a PMU with branch stacks" : NULL);
	program = load_program(_metadata, "context", "branches_of_overflow", false);
	state = program.helper;
	ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, 64 * 1024);
	ASSERT_OK(set_bpf(&event, program.fd));

	for (size_t size = BRANCH; size <= ample; size += ample - BRANCH) {
		size_t whole;

		sample = sample_branches(_metadata, &event, &ring, state, size, 0);
		whole = sample.branch_count * BRANCH;
		if (!whole)
			INCONCLUSIVE("the sample has no branches");
		ASSERT_EQ(whole < size ? whole : size, state->watch.result);
		EXPECT_EQ(0, memcmp(sample.branches, state->buffer, state->watch.result));
	}
	sample = sample_branches(_metadata, &event, &ring, state, 0, BPF_F_GET_BRANCH_RECORDS_SIZE);
	EXPECT_EQ(sample.branch_count * BRANCH, state->watch.result);
	sample_branches(_metadata, &event, &ring, state, BRANCH + 1, 0);
	EXPECT_ERROR(EINVAL, state->watch.result);
}
