// SPDX-License-Identifier: GPL-2.0
/* Copies stacks. It has no stack map, which would hold the callchain buffers for it. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

struct helper_state state;

static __always_inline int get_stack(void *ctx)
{
	return FILL_BUFFER(bpf_get_stack, ctx);
}

SEC("perf_event")
int on_overflow(void *ctx)
{
	return WATCHED(get_stack, ctx);
}

SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	return WATCHED(get_stack, ctx);
}

SEC("kprobe")
int on_probe(void *ctx)
{
	return WATCHED(get_stack, ctx);
}

SEC("raw_tp/task_rename")
int on_raw_tracepoint(void *ctx)
{
	return WATCHED(get_stack, ctx);
}

static __always_inline int get_own_stack(void *ctx)
{
	return FILL_BUFFER(bpf_get_task_stack, bpf_get_current_task_btf());
}

SEC("kprobe")
int own_task_on_probe(void *ctx)
{
	return WATCHED(get_own_stack, ctx);
}

static __always_inline int get_receivers_stack(void **arguments)
{
	return FILL_BUFFER(bpf_get_task_stack, arguments[2]);
}

SEC("tp_btf/signal_generate")
int signalled_task(void *ctx)
{
	return WATCHED(get_receivers_stack, ctx);
}

/* Three functions of the kernel whose addresses the test can ask for. */
static __noinline int innermost(void *ctx)
{
	return get_stack(ctx) + state.size;
}

static __noinline int middle(void *ctx)
{
	return innermost(ctx) + state.size;
}

SEC("raw_tp")
int outermost(void *ctx)
{
	return WATCHED(middle, ctx);
}
