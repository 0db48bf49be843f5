/* SPDX-License-Identifier: GPL-2.0 */
/* An event that samples callchains, with its ring. */
#ifndef SUITE_CALLCHAIN_COMMON_H
#define SUITE_CALLCHAIN_COMMON_H

#include "lib/harness/chain.h"
#include "lib/util/await.h"

#define DEPTH		12
#define CHAIN_RING	(32 * 1024)

struct chain_sampler {
	const struct stack_source *source;
	struct event event;
	struct ring ring;
};

/* The case may then change the attributes. */
static inline void chains_init(struct __test_metadata *_metadata, struct chain_sampler *sampler,
			       const struct stack_source *source)
{
	sampler->source = source;
	init_stack_sampler(_metadata, &sampler->event, source,
			   PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN);
}

static inline void chains_open(struct __test_metadata *_metadata, struct chain_sampler *sampler)
{
	ASSERT_OPEN_RING(&sampler->event, TARGET_SELF, &sampler->ring, CHAIN_RING);
}

static inline void chains_close(struct chain_sampler *sampler)
{
	ring_unmap(&sampler->ring);
	event_close(&sampler->event);
}

/* The sample of one hit under @frames. */
static inline struct sample chains_take(struct __test_metadata *_metadata,
					struct chain_sampler *sampler, const struct frame *frames)
{
	hit_once(_metadata, &sampler->event, sampler->source, frames);
	return NEXT_SAMPLE(&sampler->ring);
}

#define TAKE_PARTS(sampler, frames) \
	CHAIN_PARTS(chains_take(_metadata, sampler, frames).callchain)

/* Runs @work until a sample comes that is @wanted. A timer's samples fall where they will. */
static inline struct sample await_sample(struct __test_metadata *_metadata, struct ring *ring,
					 void (*work)(const struct frame *frames),
					 const struct frame *frames,
					 bool (*wanted)(const struct sample *sample))
{
	__u64 deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_SECONDS * NSEC_PER_SEC;
	struct record record;

	for (;;) {
		int got = ring_next(ring, &record);

		ASSERT_OK(got);
		if (got && record.header.type == PERF_RECORD_SAMPLE && wanted(&record.sample))
			return record.sample;
		ASSERT_THAT(clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline, "no sample hit the work");
		if (!got)
			work(frames);
	}
}

#endif /* SUITE_CALLCHAIN_COMMON_H */
