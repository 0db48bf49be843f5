/* SPDX-License-Identifier: GPL-2.0 */
/* Counters and tracers on the mock PMUs, and what their AUX areas must hold. */
#ifndef SUITE_MOCK_COMMON_H
#define SUITE_MOCK_COMMON_H

#include <sys/mman.h>

#include "lib/harness/expect.h"
#include "lib/util/await.h"
#include "lib/work/mock.h"

#define WRITABLE	(PROT_READ | PROT_WRITE)

/* Also pins the caller. */
static inline void require_mock(struct __test_metadata *_metadata)
{
	REQUIRE(lacks_mock());
	ASSERT_OK(mock_open() ?: pin_to_cpu(test_cpu(0)));
}

static inline void cause_hits(unsigned long n)
{
	source_mock_hits.cause(n);
}

static inline struct event hit_counter(void)
{
	struct event event;

	source_mock_hits.init(&event);
	return event;
}

/* The byte at place @n of the stream that the cases trace. It has no period that a ring has. */
static inline __u8 stream_byte(__u64 n)
{
	return 1 + n % 251;
}

struct tracer {
	struct event event;
	struct ring ring;
	__u8 *area;
	size_t size;
	/* How much of the stream has been written. */
	__u64 streamed;
};

static inline struct tracer new_tracer(__u64 config)
{
	struct tracer tracer = { .size = 4 * getpagesize() };

	event_init(&tracer.event, mock.tracer.type, config);
	tracer.event.attr.disabled = 1;
	return tracer;
}

static inline void *map_area(const struct tracer *tracer, int protection)
{
	return mmap(NULL, tracer->ring.page->aux_size, protection, MAP_SHARED, tracer->event.fd,
		    tracer->ring.page->aux_offset);
}

static inline void give_area(struct __test_metadata *_metadata, struct tracer *tracer,
			     int protection)
{
	tracer->area = ring_map_aux(&tracer->ring, &tracer->event, tracer->size, protection);
	ASSERT_NE(MAP_FAILED, tracer->area);
}

static inline void open_tracer(struct __test_metadata *_metadata, struct tracer *tracer,
			       struct target target, int protection)
{
	ASSERT_OPEN_RING(&tracer->event, target, &tracer->ring, 4 * getpagesize());
	give_area(_metadata, tracer, protection);
}

static inline void close_tracer(struct tracer *tracer)
{
	munmap(tracer->area, tracer->size);
	ring_unmap(&tracer->ring);
	event_close(&tracer->event);
}

/* The next @size bytes of the stream happen at @address. */
static inline void stream_at(struct tracer *tracer, size_t size, __u64 address)
{
	__u8 bytes[size];

	for (size_t i = 0; i < size; i++)
		bytes[i] = stream_byte(tracer->streamed++);
	mock_trace(bytes, size, address);
}

static inline void stream(struct tracer *tracer, size_t size)
{
	stream_at(tracer, size, 0);
}

/* A context switch ends a record too, so the task asks for a priority that makes one rare. */
#define UNSWITCHED(...) do {							\
	long __switches;							\
										\
	avoid_preemption(0);							\
	__switches = switch_count();						\
	__VA_ARGS__;								\
	if (switch_count() != __switches)					\
		INCONCLUSIVE("the task was switched out");			\
} while (0)

static inline void trace_run(struct __test_metadata *_metadata, struct tracer *tracer, size_t size)
{
	UNSWITCHED(ASSERT_OK(event_enable(&tracer->event)); stream(tracer, size);
		   ASSERT_OK(event_disable(&tracer->event)));
}

/* For a worker. */
static inline int trace_ten_bytes(void *unused)
{
	stream(&(struct tracer){}, 10);
	return 0;
}

/* Passes over PERF_RECORD_ITRACE_START. */
static inline void expect_aux_record(struct __test_metadata *_metadata, struct tracer *tracer,
				     struct aux_body expected)
{
	const struct aux_body *body;
	struct record record;

	do {
		ASSERT_EQ(1, ring_next(&tracer->ring, &record));
	} while (record.header.type == PERF_RECORD_ITRACE_START);
	ASSERT_EQ(PERF_RECORD_AUX, record.header.type);
	ASSERT_EQ(sizeof(*body), record.body.count);
	body = record.body.at;
	EXPECT_EQ(expected.offset, body->offset);
	EXPECT_EQ(expected.size, body->size);
	EXPECT_EQ(expected.flags, body->flags);
}

#define EXPECT_AUX(tracer, ...) \
	expect_aux_record(_metadata, tracer, (struct aux_body){ __VA_ARGS__ })

/* From @offset on, the area must have @size bytes of the stream from @from on. */
static inline void expect_stream(struct __test_metadata *_metadata, const struct tracer *tracer,
				 __u64 offset, __u64 from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		ASSERT_EQ(stream_byte(from + i), tracer->area[(offset + i) % tracer->size])
			TH_LOG("at offset %llu", offset + i);
}

#endif /* SUITE_MOCK_COMMON_H */
