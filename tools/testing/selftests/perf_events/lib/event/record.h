/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decodes what the kernel writes: reads and ring records. Pure and strict:
 * bytes missing or left over are -EBADMSG.
 */
#ifndef SUITE_RECORD_H
#define SUITE_RECORD_H

#include <linux/perf_event.h>
#include <stddef.h>

#define MAX_GROUP	32

/* One read. Without PERF_FORMAT_GROUP, @nr is 1. */
struct counts {
	__u64 nr;
	__u64 enabled;
	__u64 running;
	__u64 value[MAX_GROUP];
	__u64 id[MAX_GROUP];
	__u64 lost[MAX_GROUP];
};

/* @count items, which stay in the record's own bytes. */
struct words {
	__u64 count;
	const __u64 *at;
};

struct bytes {
	__u64 count;
	const void *at;
};

struct sample_regs {
	__u64 abi;
	struct words values;
};

/* A sample, or the sample_id at the end of another record. Absent fields are 0. */
struct sample {
	__u64 identifier;
	__u64 ip;
	__u32 pid;
	__u32 tid;
	__u64 time;
	__u64 addr;
	__u64 id;
	__u64 stream_id;
	__u32 cpu;
	__u32 cpu_reserved;
	__u64 period;
	struct counts read;
	struct words callchain;
	struct bytes raw;
	__u64 branch_count;
	__u64 branch_hw_index;
	const struct perf_branch_entry *branches;
	struct words branch_counters;
	struct sample_regs regs_user;
	struct bytes stack_user;
	__u64 stack_user_filled;
	__u64 weight;
	__u64 data_src;
	__u64 transaction;
	struct sample_regs regs_intr;
	__u64 phys_addr;
	__u64 cgroup;
	__u64 data_page_size;
	__u64 code_page_size;
	struct bytes aux;
};

struct record {
	struct perf_event_header header;
	struct sample sample;
	/* Of any record but a sample: what lies between the header and the sample_id. */
	struct bytes body;
};

/* The body of PERF_RECORD_THROTTLE and PERF_RECORD_UNTHROTTLE. */
struct throttle_body {
	__u64 time;
	__u64 id;
	__u64 stream_id;
};

/* The body of PERF_RECORD_AUX. */
struct aux_body {
	__u64 offset, size, flags;
};

int counts_decode(struct counts *counts, __u64 read_format, const void *data, size_t size);

/* @data is a whole record, aligned to 8 bytes, that an event with @attr wrote. */
int record_decode(struct record *record, const struct perf_event_attr *attr, const void *data);

#endif /* SUITE_RECORD_H */
