// SPDX-License-Identifier: GPL-2.0
/* Copies what a program's context holds, or gives access to. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

struct helper_state state;

#define COPY_WORDS(ctx, first, end) ({					\
	_Pragma("unroll")						\
	for (int i = first; i < (end); i++)				\
		state.buffer[i] = ((const __u64 *)(ctx))[i];		\
	1;								\
})

/* The first word is hidden. A system call's number and its argument or result follow. */
static __always_inline int copy_record(void *ctx)
{
	return COPY_WORDS(ctx, 1, 3);
}

SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	return WATCHED(copy_record, ctx);
}

static __always_inline int get_function(void *ctx)
{
	state.watch.result = bpf_get_func_ip(ctx);
	return 1;
}

SEC("kprobe")
int function_of_probe(void *ctx)
{
	return WATCHED(get_function, ctx);
}

static __always_inline int read_branches(void *ctx)
{
	return FILL_BUFFER(bpf_read_branch_records, ctx);
}

SEC("perf_event")
int branches_of_overflow(void *ctx)
{
	return WATCHED(read_branches, ctx);
}

/* The layout of the registers is right only on 64-bit machines. */
#ifdef TARGET_64BIT
#include <linux/bpf_perf_event.h>

static __always_inline int copy_registers(void *ctx)
{
	return COPY_WORDS(ctx, 0, sizeof(bpf_user_pt_regs_t) / sizeof(__u64));
}

SEC("kprobe")
int on_probe(void *ctx)
{
	return WATCHED(copy_registers, ctx);
}

SEC("perf_event")
int on_overflow(void *ctx)
{
	return WATCHED(copy_registers, ctx);
}
#endif
