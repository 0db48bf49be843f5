// SPDX-License-Identifier: GPL-2.0
/* Keeps or drops each hit as told, in a program of any type. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

struct gate_state state;

static __always_inline int gate(void *ctx)
{
	state.cookies += bpf_get_attach_cookie(ctx);
	return state.keep >> ((state.watch.runs - 1) % 64) & 1;
}

SEC("perf_event")
int on_overflow(void *ctx)
{
	return WATCHED(gate, ctx);
}

SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	return WATCHED(gate, ctx);
}

SEC("kprobe")
int on_probe(void *ctx)
{
	return WATCHED(gate, ctx);
}
