// SPDX-License-Identifier: GPL-2.0
/* Puts stacks into a map. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

/* The test puts a map of its own in its place. */
struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} stacks SEC(".maps");

struct helper_state state;

static __always_inline int get_stack_id(void *ctx)
{
	state.watch.result = bpf_get_stackid(ctx, &stacks, state.flags);
	return 1;
}

SEC("perf_event")
int on_overflow(void *ctx)
{
	return WATCHED(get_stack_id, ctx);
}

SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	return WATCHED(get_stack_id, ctx);
}

SEC("kprobe")
int on_probe(void *ctx)
{
	return WATCHED(get_stack_id, ctx);
}

SEC("raw_tp/task_rename")
int on_raw_tracepoint(void *ctx)
{
	return WATCHED(get_stack_id, ctx);
}
