// SPDX-License-Identifier: GPL-2.0
/* Calls the perf helpers as told. Never attached: BPF_PROG_TEST_RUN runs it. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

struct event_array events SEC(".maps");
struct preserving_event_array preserved SEC(".maps");
struct reader_state state;

static __always_inline int read_sized(void *array, __u32 size)
{
	state.cpu = bpf_get_smp_processor_id();
	state.result = bpf_perf_event_read_value(array, state.flags, &state.value, size);
	return 0;
}

SEC("raw_tp")
int read_value(void *ctx)
{
	return read_sized(&events, sizeof(state.value));
}

SEC("raw_tp")
int read_too_little(void *ctx)
{
	return read_sized(&events, sizeof(state.value) - sizeof(__u64));
}

SEC("raw_tp")
int read_too_much(void *ctx)
{
	return read_sized(&events, sizeof(state.value) + sizeof(state.past_value));
}

SEC("raw_tp")
int read_preserved(void *ctx)
{
	return read_sized(&preserved, sizeof(state.value));
}

SEC("raw_tp")
int read_count(void *ctx)
{
	state.result = bpf_perf_event_read(&events, state.flags);
	return 0;
}

SEC("raw_tp")
int write_value(void *ctx)
{
	state.result = bpf_perf_event_output(ctx, &events, state.flags, &state.value,
					     sizeof(state.value));
	return 0;
}
