/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each BPF object shares with its test. Every field has 64 bits, so the
 * layout is the same for a 32-bit test.
 */
#ifndef PROGS_STATE_H
#define PROGS_STATE_H

#include <linux/bpf.h>

/* Event arrays are indexed by CPU number, of which there are at most MAX_CPUS. */
#define EVENT_SLOTS	8192

struct reader_state {
	/* In: the flags for the helper. */
	__u64 flags;
	/* Out. */
	__s64 result;
	__u64 cpu;
	struct bpf_perf_event_value value;
	__u64 past_value;
};

enum follower_mode {
	FOLLOW_EVERYTHING,
	FOLLOW_CPU,
	FOLLOW_THREAD,
	FOLLOW_PROCESS,
	/* A process, and every task that it or they create. */
	FOLLOW_FAMILY,
};

struct follower_state {
	__u64 mode;
	__u64 cpu;
	struct bpf_perf_event_value total;
};

#define WATCHED_CGROUPS		3
/* From the machine's root, which in nested containers is far above the mount. */
#define MAX_CGROUP_DEPTH	32

struct cgroups_state {
	__u64 ids[WATCHED_CGROUPS];
	__u64 counts[WATCHED_CGROUPS];
	__u64 switches;
};

#define LOGGED_OVERFLOWS	16

struct overflow_state {
	/* In: bit n says whether overflow n, modulo 64, is to go on to the ring. */
	__u64 keep;
	/* Out. */
	__u64 runs;
	__u64 cookie;
	__s64 result;
	__s64 short_result;
	struct bpf_perf_event_value short_value;
	/* Of the first overflows. */
	struct bpf_perf_event_value values[LOGGED_OVERFLOWS];
};

struct sample_fields_state {
	__u64 runs;
	__u64 period;
	__u64 addr;
};

/*
 * A program on a tracepoint or a kprobe runs for every task. Those below attend only to tasks
 * whose names begin with the 8 bytes of @name, and keep all other hits.
 */
struct watch {
	__u64 name;
	__u64 runs;
	/* Of the last run's helper. */
	__s64 result;
};

struct gate_state {
	struct watch watch;
	/* In: bit n says whether hit n, modulo 64, is kept. */
	__u64 keep;
	/* Out: the sum over all runs. */
	__u64 cookies;
};

#define HELPER_BYTES	4096

/* For a helper that takes flags and a buffer. */
struct helper_state {
	struct watch watch;
	__u64 flags;
	__u64 size;
	__u64 buffer[HELPER_BYTES / sizeof(__u64)];
};

struct branch_snapshot_state {
	__s64 size;
	/* Room for 32 of struct perf_branch_entry. */
	__u64 entries[32 * 3];
};

#define STALL_SLOT_BITS	16
/* The cookie of a function that is foreign to the stalled code. The others have their numbers. */
#define STALL_FOREIGN	0

struct stall_state {
	/* In: where the stalled code lies, and who stalls how often. */
	__u64 text_start;
	__u64 text_end;
	__u64 victim_cpu;
	__u64 intruder_cpu;
	__u64 stalls_left;
	/* A step that is reached through other callers is another step. */
	__u64 by_path;
	/* Once the intruder has had to wait, the next step is left to the victim's next call. */
	__u64 repeats;
	/* The program asks for the intruder's next call, and the intruder answers at its end. */
	__u64 asked;
	__u64 answered;
	/* Out. */
	__u64 stalls;
	__u64 intrusions;
	/* The program's own. */
	__u64 intruder_steps;
	__u64 last_own_step;
	__u64 seen[1 << STALL_SLOT_BITS];
};

#endif /* PROGS_STATE_H */
