// SPDX-License-Identifier: GPL-2.0
/* Cuts each CPU's count into slices at cgroup switches, and credits them to cgroups. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

struct event_array events SEC(".maps");
struct slice_per_cpu slices SEC(".maps");
struct cgroups_state state;

static __always_inline void credit_current(void)
{
	struct slice *slice = next_slice(&slices, &events);

	for (int level = 1; slice && level < MAX_CGROUP_DEPTH; level++) {
		__u64 id = bpf_get_current_ancestor_cgroup_id(level);

		for (int i = 0; id && i < WATCHED_CGROUPS; i++) {
			if (id == state.ids[i])
				__sync_fetch_and_add(&state.counts[i], SLICE(slice, counter));
		}
	}
}

SEC("perf_event")
int on_switch(void *ctx)
{
	credit_current();
	__sync_fetch_and_add(&state.switches, 1);
	return 0;
}

SEC("raw_tp")
int flush(void *ctx)
{
	credit_current();
	return 0;
}
