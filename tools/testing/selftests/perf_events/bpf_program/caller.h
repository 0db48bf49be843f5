/* SPDX-License-Identifier: GPL-2.0 */
/* A program that calls a helper when an event fires under a known stack. */
#ifndef SUITE_BPF_PROGRAM_CALLER_H
#define SUITE_BPF_PROGRAM_CALLER_H

#include "lib/harness/chain.h"
#include "common.h"

#define DEPTH		12
#define UNTOUCHED	0xa5

/* Where the program runs. Each type of program has helpers of its own. */
struct call_site {
	const struct stack_source *source;
	const char *program;
	bool sleepable;
	/* The event has PERF_SAMPLE_CALLCHAIN, from which the stack helpers then copy. */
	bool with_chain;
};

#define CALL_SITE(name, ...) \
	static const struct call_site site_##name __maybe_unused = { __VA_ARGS__ }

CALL_SITE(fault, &stack_fault, "on_overflow");
CALL_SITE(fault_with_chain, &stack_fault, "on_overflow", .with_chain = true);
CALL_SITE(kernel_fault, &stack_kernel_fault, "on_overflow");
CALL_SITE(kernel_fault_with_chain, &stack_kernel_fault, "on_overflow", .with_chain = true);
CALL_SITE(tracepoint, &stack_tracepoint, "on_tracepoint");
CALL_SITE(raw_tracepoint, &stack_tracepoint, "on_raw_tracepoint");
CALL_SITE(syscall, &stack_syscall, "on_tracepoint");
CALL_SITE(uprobe, &stack_uprobe, "on_probe");
CALL_SITE(sleepable_uprobe, &stack_uprobe, "on_probe", .sleepable = true);
CALL_SITE(kprobe, &stack_kprobe, "on_probe");

struct caller {
	const struct call_site *site;
	struct program program;
	struct event event;
	struct ring ring;
};

/* Loads the site's program from @object, with @stack_map unless that is -1, and attaches it. */
static inline void caller_start(struct __test_metadata *_metadata, struct caller *caller,
				const struct call_site *site, const char *object, int stack_map)
{
	struct program *program = &caller->program;

	caller->site = site;
	init_stack_sampler(_metadata, &caller->event, site->source,
			   site->with_chain ? PERF_SAMPLE_CALLCHAIN : 0);
	program_open(_metadata, program, object, site->program, site->sleepable);
	if (stack_map >= 0)
		ASSERT_OK(progs_use_map(&program->progs, "stacks", stack_map));
	program_finish(_metadata, program);
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OPEN_RING(&caller->event, TARGET_SELF, &caller->ring, 1);
	ASSERT_OK(site == &site_raw_tracepoint ? progs_attach(&program->progs, site->program) :
						 set_bpf(&caller->event, program->fd));
}

/* Has the helper called once, and returns its result. The event's sample stays in the ring. */
static inline __s64 caller_run(struct __test_metadata *_metadata, struct caller *caller,
			       const struct frame *frames, __u64 size, __u64 flags)
{
	struct helper_state *state = caller->program.helper;

	ASSERT_OK(ring_drain(&caller->ring, PERF_RECORD_SAMPLE));
	state->size = size;
	state->flags = flags;
	state->watch.runs = 0;
	hit_once(_metadata, &caller->event, caller->site->source, frames);
	ASSERT_EQ(1, state->watch.runs);
	return state->watch.result;
}

#define RUN(caller, frames, size, flags)	caller_run(_metadata, caller, frames, size, flags)

static inline int create_stack_map(struct __test_metadata *_metadata, __u32 size, __u32 entries,
				   __u32 flags)
{
	int map;

	REQUIRE(lacks_bpf());
	map = stack_map_create(sizeof(__u32), size, entries, flags);
	ASSERT_OK(map);
	return map;
}

/* The kernel's part of a sample's callchain at the same place, from an event without a program. */
static inline struct words sampled_kernel_part(struct __test_metadata *_metadata,
					       const struct stack_source *source)
{
	struct event witness;
	struct words kernel;
	struct ring ring;

	init_stack_sampler(_metadata, &witness, source, PERF_SAMPLE_CALLCHAIN);
	ASSERT_OPEN_RING(&witness, TARGET_SELF, &ring, 1);
	hit_once(_metadata, &witness, source, NULL);
	kernel = words_keep(CHAIN_PARTS(NEXT_SAMPLE(&ring).callchain).kernel);
	ring_unmap(&ring);
	event_close(&witness);
	return kernel;
}

/* A stack that is copied from a sample may keep its marker, which then counts as an entry. */
static inline struct words with_marker_of(const struct caller *caller, const __u64 *seen,
					  __u64 marker, struct words stack)
{
	__u64 *entries = calloc(1 + stack.count, sizeof(*entries));
	bool marked = caller->site->with_chain && seen[0] == marker;

	entries[0] = marker;
	memcpy(entries + marked, stack.at, stack.count * sizeof(*entries));
	return (struct words){ stack.count + marked, entries };
}

/* The program's work must leave the event's own sample whole. */
static inline void expect_own_chain(struct __test_metadata *_metadata, struct caller *caller,
				    const struct frame *frames)
{
	if (caller->site->with_chain)
		EXPECT_ENTRIES(known_stack(caller->site->source->address, frames),
			       CHAIN_PARTS(NEXT_SAMPLE(&caller->ring).callchain).user);
}

static inline bool all_bytes_are(const void *bytes, size_t from, size_t to, unsigned char value)
{
	while (from < to && ((const unsigned char *)bytes)[from] == value)
		from++;
	return from >= to;
}

#endif /* SUITE_BPF_PROGRAM_CALLER_H */
