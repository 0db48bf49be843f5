// SPDX-License-Identifier: GPL-2.0
/* Writes the test's bytes to an event. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

struct event_array events SEC(".maps");
struct helper_state state;

#define OUTPUT(ctx, data, size, flags)	bpf_perf_event_output(ctx, &events, flags, data, size)

static __always_inline int output(void *ctx)
{
	return FILL_BUFFER(OUTPUT, ctx);
}

SEC("perf_event")
int on_overflow(void *ctx)
{
	return WATCHED(output, ctx);
}

SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	return WATCHED(output, ctx);
}

SEC("kprobe")
int on_probe(void *ctx)
{
	return WATCHED(output, ctx);
}

SEC("raw_tp/task_rename")
int on_raw_tracepoint(void *ctx)
{
	return WATCHED(output, ctx);
}

/* Drops the packet. */
SEC("socket")
int on_packet(void *ctx)
{
	state.watch.runs++;
	return !output(ctx);
}
