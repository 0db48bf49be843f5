// SPDX-License-Identifier: GPL-2.0
/* Cuts each CPU's count into slices at context switches, for any number of followers. */
#include "common.h"

char LICENSE[] SEC("license") = "GPL";

struct preserving_event_array events SEC(".maps");
struct slice_per_cpu slices SEC(".maps");

SEC("raw_tp/sched_switch")
int take_reading(void *ctx)
{
	next_slice(&slices, &events);
	return 0;
}
