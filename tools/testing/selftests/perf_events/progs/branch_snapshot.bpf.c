// SPDX-License-Identifier: GPL-2.0
/* Takes a snapshot of the branch buffer at an overflow of any event. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

struct branch_snapshot_state state;

SEC("perf_event")
int on_overflow(void *ctx)
{
	state.size = bpf_get_branch_snapshot(state.entries, sizeof(state.entries), 0);
	return 0;
}
