// SPDX-License-Identifier: GPL-2.0
/* Holds one CPU at each new step that it takes in the kernel, while the other makes a call. */
#ifdef __x86_64__
#include <asm/ptrace.h>
#endif

#include "common.h"

/* An intruder that takes no step for so long is waiting for the victim. */
#define QUIET_NS	2000000
/* And so much shows that it still is. */
#define STILL_QUIET_NS	200000
#define MAX_STALL_NS	100000000
#define MAX_SPINS	(1 << 23)
#define PATH_FRAMES	4
#define GOLDEN_RATIO	0x9e3779b97f4a7c15ULL

char LICENSE[] SEC("license") = "GPL";

struct stall_state state;

struct wait {
	__u64 start, give_up, steps;
};

static long is_over(__u32 spins, struct wait *wait)
{
	__u64 now = bpf_ktime_get_ns(), steps = state.intruder_steps;

	if (steps != wait->steps) {
		wait->steps = steps;
		wait->give_up = now + QUIET_NS;
	}
	return state.answered == state.asked || now > wait->give_up ||
	       now - wait->start > MAX_STALL_NS;
}

/* At a function's entry. */
static __always_inline __u64 return_address(void *ctx)
{
	__u64 address = 0;

#ifdef __x86_64__
	bpf_probe_read_kernel(&address, sizeof(address), (void *)((struct pt_regs *)ctx)->rsp);
#endif
	return address;
}

static __always_inline __u64 path_to(void *ctx)
{
	__u64 frames[PATH_FRAMES] = {}, path = 0;

	if (state.by_path)
		bpf_get_stack(ctx, frames, sizeof(frames), 0);
	for (int i = 0; i < PATH_FRAMES; i++)
		path = (path ^ frames[i]) * GOLDEN_RATIO;
	return path;
}

/* A step is a function and its caller. That of a lock or a list may be a helper that has many. */
static __always_inline int is_new(void *ctx)
{
	__u64 cookie = bpf_get_attach_cookie(ctx), caller = return_address(ctx);
	__u64 step = (cookie << 32 ^ caller) * GOLDEN_RATIO;

	if (cookie != STALL_FOREIGN)
		state.last_own_step = step;
	else if (caller >= state.text_start && caller < state.text_end)
		step ^= state.last_own_step;
	else
		return 0;
	step = (step ^ path_to(ctx)) >> (64 - STALL_SLOT_BITS);
	if (!state.stalls_left || state.seen[step])
		return 0;
	state.seen[step] = 1;
	return 1;
}

static __always_inline int take_step(void *ctx)
{
	__u64 cpu = bpf_get_smp_processor_id();
	struct wait wait;

	if (cpu == state.intruder_cpu)
		state.intruder_steps++;
	if (cpu != state.victim_cpu || !is_new(ctx))
		return 0;

	state.stalls++;
	state.stalls_left--;
	wait.start = bpf_ktime_get_ns();
	wait.steps = state.intruder_steps;
	wait.give_up = wait.start + STILL_QUIET_NS;
	/* A call that has had to wait goes on from where it is. */
	if (state.answered == state.asked) {
		/* Until its first step, it can be waiting only for a CPU. */
		wait.give_up = wait.start + MAX_STALL_NS;
		state.asked++;
	}
	bpf_loop(MAX_SPINS, is_over, &wait, 0);
	if (state.answered == state.asked)
		state.intrusions++;
	else if (state.repeats)
		state.stalls_left = 0;
	return 0;
}

SEC("kprobe.multi")
int on_function(void *ctx)
{
	return take_step(ctx);
}

SEC("kprobe")
int on_probe(void *ctx)
{
	return take_step(ctx);
}
