// SPDX-License-Identifier: GPL-2.0
/* Notes each overflow or tracepoint hit, and keeps or drops it as told. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

struct overflow_state state;

static __always_inline int count_run(void *ctx)
{
	state.cookie = bpf_get_attach_cookie(ctx);
	return state.keep >> (state.runs++ % 64) & 1;
}

SEC("perf_event")
int on_overflow(void *ctx)
{
	__u64 run = state.runs;

	if (run < LOGGED_OVERFLOWS)
		state.result = bpf_perf_prog_read_value(ctx, &state.values[run],
							sizeof(state.values[run]));
	state.short_result = bpf_perf_prog_read_value(ctx, &state.short_value, sizeof(__u64));
	return count_run(ctx);
}

SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	return count_run(ctx);
}
