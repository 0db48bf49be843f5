// SPDX-License-Identifier: GPL-2.0
/* Events in a tracer's group that sample its area, write to it, or pause it. */
#include <sys/param.h>

#include "lib/event/abi.h"
#include "lib/work/worker.h"
#include "common.h"

FIXTURE(companion)
{
	/* Open and disabled, with an area that is overwritten. */
	struct tracer tracer;
	/* Samples each hit, and is not yet open. */
	struct event event;
};

FIXTURE_SETUP(companion)
{
	require_mock(_metadata);
	self->tracer = new_tracer(0);
	self->event = hit_counter();
	self->event.attr.sample_period = 1;
}

FIXTURE_TEARDOWN(companion)
{
}

/*
 * PERF_SAMPLE_AUX has the latest aux_sample_size bytes of the leader's trace, also where the area
 * wraps.
 * Source: perf_event_open(2), PERF_SAMPLE_AUX and aux_sample_size.
 */
TEST_F(companion, samples_the_latest_bytes)
{
	struct tracer *tracer = &self->tracer;
	/* More than a page, where a record has room for that. */
	const size_t size = MIN(getpagesize(), 16 * 1024) + 8;
	struct sample sample;
	struct ring ring;

	self->event.attr.sample_type = PERF_SAMPLE_AUX;
	self->event.attr.aux_sample_size = size;
	EXPECT_ERROR(EINVAL, event_probe(&self->event, TARGET_SELF));
	open_tracer(_metadata, tracer, TARGET_SELF, PROT_READ);
	ASSERT_OPEN(&self->event, TARGET_SELF, &tracer->event);
	ASSERT_OK(ring_map(&ring, &self->event, 4 * size) ?: event_enable(&tracer->event));
	while (tracer->streamed < tracer->size + 2 * size) {
		stream(tracer, size + 333);
		cause_hits(1);
		sample = NEXT_SAMPLE(&ring);
		ASSERT_EQ(size, sample.aux.count);
		for (size_t at = 0; at < size; at++)
			ASSERT_EQ(stream_byte(tracer->streamed - size + at),
				  ((__u8 *)sample.aux.at)[at]);
	}
}

/*
 * A sample has at most aux_sample_size bytes of the trace, in whole words, and no more than the
 * area or a record holds. Without an area it has none.
 * Source: perf_event_open(2), PERF_SAMPLE_AUX and aux_sample_size; details from
 * perf_prepare_sample() in kernel/events/core.c.
 */
TEST_F(companion, samples_what_fits)
{
	/* Less the header and the word for the size. */
	const size_t page = getpagesize(), in_a_record = (UINT16_MAX & ~7) - 2 * sizeof(__u64);
	const struct { size_t area, asked, given; } sizes[] = {
		{ page, 21, 16 },
		{ page, 2 * page, MIN(page, in_a_record) },
		{ 128 * 1024, 128 * 1024, in_a_record },
	};

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct tracer tracer = self->tracer;
		struct event event = self->event;
		struct sample sample;
		struct ring ring;

		tracer.size = sizes[i].area;
		event.attr.sample_type = PERF_SAMPLE_AUX;
		event.attr.aux_sample_size = sizes[i].asked;
		ASSERT_OPEN(&tracer.event, TARGET_SELF, NULL);
		ASSERT_OPEN(&event, TARGET_SELF, &tracer.event);
		ASSERT_OK(ring_map(&ring, &event, 128 * 1024) ?: event_enable(&tracer.event));
		cause_hits(1);
		EXPECT_EQ(0, NEXT_SAMPLE(&ring).aux.count);

		ASSERT_OK(event_disable(&tracer.event) ?: ring_map(&tracer.ring, &tracer.event, 1));
		give_area(_metadata, &tracer, PROT_READ);
		ASSERT_OK(event_enable(&tracer.event));
		while (tracer.streamed <= sizes[i].given)
			stream(&tracer, 1001);
		cause_hits(1);
		sample = NEXT_SAMPLE(&ring);
		ASSERT_EQ(sizes[i].given, sample.aux.count);
		for (size_t at = 0; at < sample.aux.count; at++)
			ASSERT_EQ(stream_byte(tracer.streamed - sample.aux.count + at),
				  ((__u8 *)sample.aux.at)[at]);
		ring_unmap(&ring);
		event_close(&event);
		close_tracer(&tracer);
	}
}

/*
 * An event with aux_output needs a leader that can take its output, reports its hardware id, and
 * goes into the error state when that leader is closed.
 * Source: perf_event_open(2), aux_output; include/uapi/linux/perf_event.h,
 * PERF_RECORD_AUX_OUTPUT_HW_ID.
 */
TEST_F(companion, output_needs_its_tracer)
{
	struct event *event = &self->event, plain = hit_counter(), tracer = self->tracer.event;
	struct ring ring;

	event->attr.aux_output = 1;
	EXPECT_ERROR(EINVAL, event_probe(event, TARGET_SELF));
	ASSERT_OPEN(&plain, TARGET_SELF, NULL);
	EXPECT_ERROR(EINVAL, event_open(event, TARGET_SELF, &plain));
	event_close(&plain);

	ASSERT_OPEN(&tracer, TARGET_SELF, NULL);
	ASSERT_OPEN(event, TARGET_SELF, &tracer);
	ASSERT_OK(ring_map(&ring, event, 1) ?: event_enable(&tracer));
	EXPECT_GT(MOCK_COUNTERS,
		  *(__u64 *)NEXT_RECORD(&ring, PERF_RECORD_AUX_OUTPUT_HW_ID).body.at);
	cause_hits(2);
	EXPECT_COUNT(2, event);
	event_close(&tracer);
	EXPECT_ERROR(ENODATA, event_read(event, &(struct counts){}));
}

/*
 * A child inherits a group with aux_output, and its hardware id is reported for the original. A
 * companion that is closed lets go of its tracer, and one without aux_output outlasts it.
 * Source: commit f733c6b508bc ("perf/core: Fix inheritance of aux_output groups");
 * include/uapi/linux/perf_event.h, PERF_RECORD_AUX_OUTPUT_HW_ID.
 */
TEST_F(companion, output_is_inherited)
{
	struct event *event = &self->event, *tracer = &self->tracer.event, plain = hit_counter();
	struct target home = TARGET_TASK_ON(0, test_cpu(0));
	struct worker child;
	struct record record;
	struct ring ring;

	keep_own_events(_metadata);
	event->attr.inherit = tracer->attr.inherit = plain.attr.inherit = 1;
	event->attr.aux_output = event->attr.sample_id_all = 1;
	event->attr.sample_period = 0;
	event->attr.sample_type = PERF_SAMPLE_STREAM_ID;
	ASSERT_OPEN(tracer, home, NULL);
	ASSERT_OPEN(event, home, tracer);
	ASSERT_OPEN(&plain, home, tracer);
	ASSERT_OK(ring_map(&ring, event, 16 * 1024) ?: event_enable(tracer) ?: worker_fork(&child));
	ASSERT_OK(worker_cause(&child, &source_mock_hits, 3) ?: worker_exit(&child));
	EXPECT_COUNT(3, event);
	ASSERT_OK(event_disable(tracer));
	ASSERT_LT(0, ring_head(&ring));
	while (ring_next(&ring, &record) > 0) {
		ASSERT_EQ(PERF_RECORD_AUX_OUTPUT_HW_ID, record.header.type);
		ASSERT_EQ(event->id, record.sample.stream_id);
	}
	ring_unmap(&ring);

	ASSERT_OK(event_enable(tracer));
	event_close(event);
	event_close(tracer);
	EXPECT_COUNT(3, &plain);
	/* A tracer of a CPU opens only once all those of tasks have been freed. */
	EXPECT_ERROR(0, event_probe(tracer, TARGET_CPU(test_cpu(0))));
}

/*
 * A child inherits an event that resumes its tracer, and that event overflows there as any other.
 * Source: commit f733c6b508bc ("perf/core: Fix inheritance of aux_output groups").
 */
TEST_F(companion, action_is_inherited)
{
	struct event *event = &self->event, *tracer = &self->tracer.event;
	struct target home = TARGET_TASK_ON(0, test_cpu(0));
	struct worker child;
	struct ring ring;

	keep_own_events(_metadata);
	event->attr.inherit = tracer->attr.inherit = 1;
	attr_set_bit(&event->attr, ATTR_AUX_ACTION_AT, ATTR_AUX_RESUME);
	ASSERT_OPEN(tracer, home, NULL);
	ASSERT_OPEN(event, home, tracer);
	ASSERT_OK(ring_map(&ring, event, 1) ?: event_enable(tracer) ?: worker_fork(&child));
	ASSERT_OK(worker_cause(&child, &source_mock_hits, 3));
	EXPECT_SAMPLES(3, &ring);
}

/*
 * An event does one thing to a tracer, and only to one that leads its group and can do that.
 * Source: include/uapi/linux/perf_event.h, aux_output, aux_sample_size and aux_action; details from
 * perf_get_aux_event() in kernel/events/core.c.
 */
TEST_F(companion, is_refused_what_cannot_be)
{
	struct event *tracer = &self->tracer.event, plain = hit_counter(), event;

	ASSERT_OPEN(tracer, TARGET_SELF, NULL);
	ASSERT_OPEN(&plain, TARGET_SELF, NULL);
	for (int action = ATTR_AUX_PAUSE; action <= ATTR_AUX_RESUME; action++) {
		event = self->event;
		attr_set_bit(&event.attr, ATTR_AUX_ACTION_AT, action);
		EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
		EXPECT_ERROR(EINVAL, event_open(&event, TARGET_SELF, &plain));
		event.attr.aux_output = 1;
		EXPECT_ERROR(EOPNOTSUPP, event_open(&event, TARGET_SELF, tracer));
	}
	event.attr.aux_output = 0;
	attr_set_bit(&event.attr, ATTR_AUX_ACTION_AT, ATTR_AUX_PAUSE);
	EXPECT_ERROR(EINVAL, event_open(&event, TARGET_SELF, tracer));

	event = self->event;
	event.attr.aux_sample_size = 8;
	EXPECT_ERROR(EINVAL, event_open(&event, TARGET_SELF, &plain));
	event.attr.aux_output = 1;
	EXPECT_ERROR(EINVAL, event_open(&event, TARGET_SELF, tracer));

	event = self->event;
	attr_set_bit(&event.attr, ATTR_AUX_ACTION_AT, ATTR_AUX_START_PAUSED);
	EXPECT_ERROR(EOPNOTSUPP, event_probe(&event, TARGET_SELF));
}

/*
 * A tracer with aux_start_paused traces only from an overflow of an event with aux_resume to one of
 * an event with aux_pause.
 * Source: include/uapi/linux/perf_event.h, aux_start_paused, aux_pause and aux_resume.
 */
TEST_F(companion, pauses_and_resumes)
{
	struct event *resume = &self->event, pause = *resume;
	struct tracer *tracer = &self->tracer;

	attr_set_bit(&tracer->event.attr, ATTR_AUX_ACTION_AT, ATTR_AUX_START_PAUSED);
	attr_set_bit(&resume->attr, ATTR_AUX_ACTION_AT, ATTR_AUX_RESUME);
	attr_set_bit(&pause.attr, ATTR_AUX_ACTION_AT, ATTR_AUX_PAUSE);
	pause.attr.config = HIT_CODE + 1;
	open_tracer(_metadata, tracer, TARGET_SELF, PROT_READ);
	ASSERT_OPEN(resume, TARGET_SELF, &tracer->event);
	ASSERT_OPEN(&pause, TARGET_SELF, &tracer->event);
	ASSERT_OK(event_enable(&tracer->event));
	for (int i = 0; i < 2; i++) {
		stream(tracer, 100);
		cause_hits(2);
		/* The state must outlast a context switch. */
		usleep(1000);
		stream(tracer, 10);
		mock_hit(HIT_CODE + 1, 1);
		usleep(1000);
	}
	stream(tracer, 100);
	ASSERT_OK(event_disable(&tracer->event));
	EXPECT_EQ(10 + 10, tracer->ring.page->aux_head);
	expect_stream(_metadata, tracer, 0, 100, 10);
	expect_stream(_metadata, tracer, 10, 210, 10);
}
