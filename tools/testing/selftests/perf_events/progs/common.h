/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PROGS_COMMON_H
#define PROGS_COMMON_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "state.h"

struct event_array {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, EVENT_SLOTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
};

struct preserving_event_array {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(map_flags, BPF_F_PRESERVE_ELEMS);
	__uint(max_entries, EVENT_SLOTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
};

/* The last two readings of a CPU's event: between them, one task ran. */
struct slice {
	struct bpf_perf_event_value start;
	struct bpf_perf_event_value end;
};

struct slice_per_cpu {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct slice);
};

static __always_inline struct slice *this_slice(struct slice_per_cpu *slices)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(slices, &only);
}

/* On a CPU without an event the helper gives zeroes, and so empty slices. */
static __always_inline struct slice *next_slice(struct slice_per_cpu *slices, void *events)
{
	struct slice *slice = this_slice(slices);

	if (slice) {
		slice->start = slice->end;
		bpf_perf_event_read_value(events, BPF_F_CURRENT_CPU, &slice->end,
					  sizeof(slice->end));
	}
	return slice;
}

#define SLICE(slice, field)	((slice)->end.field - (slice)->start.field)

/* Counts the run if it is one of the test's tasks. */
static __always_inline int watches(struct watch *watch)
{
	__u64 name[2] = {};

	bpf_get_current_comm(name, sizeof(name));
	if (name[0] != watch->name)
		return 0;
	__sync_fetch_and_add(&watch->runs, 1);
	return 1;
}

#define WATCHED(body, ctx)	(watches(&state.watch) ? body(ctx) : 1)

/* Calls a helper that takes an object, a buffer, its size and flags, as the test has asked. */
#define FILL_BUFFER(helper, object) ({							\
	__u64 size = state.size;							\
											\
	if (size <= sizeof(state.buffer))						\
		state.watch.result = helper(object, state.buffer, size, state.flags);	\
	1;										\
})

#endif /* PROGS_COMMON_H */
