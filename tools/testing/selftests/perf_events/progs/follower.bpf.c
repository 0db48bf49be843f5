// SPDX-License-Identifier: GPL-2.0
/* Runs after the leader, and adds up the slices of the CPU or tasks that it follows. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

#define MAX_TASKS	64

struct task_struct {
	int pid;
} __attribute__((preserve_access_index));

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_TASKS);
	__type(key, __u32);
	__type(value, __u32);
} followed SEC(".maps");

struct preserving_event_array events SEC(".maps");
struct slice_per_cpu slices SEC(".maps");
struct follower_state state;

static __always_inline __u32 current_key(void)
{
	__u64 ids = bpf_get_current_pid_tgid();

	return state.mode == FOLLOW_PROCESS ? ids >> 32 : ids;
}

static __always_inline int follows_current(void)
{
	__u32 key = current_key();

	if (state.mode == FOLLOW_EVERYTHING)
		return 1;
	if (state.mode == FOLLOW_CPU)
		return bpf_get_smp_processor_id() == state.cpu;
	return !!bpf_map_lookup_elem(&followed, &key);
}

/* A task runs this itself, as in a pid namespace it does not know the ids that BPF sees. */
SEC("raw_tp")
int enrol(void *ctx)
{
	__u32 key = current_key();

	bpf_map_update_elem(&followed, &key, &key, BPF_ANY);
	return 0;
}

SEC("tp_btf/task_newtask")
int adopt(__u64 *arguments)
{
	__u32 key = ((struct task_struct *)arguments[0])->pid;

	if (follows_current())
		bpf_map_update_elem(&followed, &key, &key, BPF_ANY);
	return 0;
}

static __always_inline int add_slice(const struct slice *slice)
{
	if (!slice || !follows_current())
		return 0;
	__sync_fetch_and_add(&state.total.counter, SLICE(slice, counter));
	__sync_fetch_and_add(&state.total.enabled, SLICE(slice, enabled));
	__sync_fetch_and_add(&state.total.running, SLICE(slice, running));
	return 0;
}

SEC("fexit")
int collect(void *ctx)
{
	return add_slice(this_slice(&slices));
}

/* The leader's job too, for kernels that offer no fexit. */
SEC("raw_tp/sched_switch")
int read_and_collect(void *ctx)
{
	return add_slice(next_slice(&slices, &events));
}
