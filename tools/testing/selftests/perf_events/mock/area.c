// SPDX-License-Identifier: GPL-2.0
/* The AUX area: its mapping, its head and tail, and the records that describe it. */
#include "lib/work/worker.h"
#include "common.h"

#define TRACE_ALIGN	1
#define ALIGNMENT	64

FIXTURE(area)
{
	/* Not yet open. */
	struct tracer tracer;
};

FIXTURE_SETUP(area)
{
	require_mock(_metadata);
	self->tracer = new_tracer(0);
	/* Beyond what a case writes, so that only a stop or a full area ends a record. */
	self->tracer.event.attr.aux_watermark = 64 * self->tracer.size;
}

FIXTURE_TEARDOWN(area)
{
}

/*
 * Each run of a tracer is one PERF_RECORD_AUX, which gives the place of its bytes. Offsets and
 * aux_head go on growing as the area wraps. A run without data has no record.
 * Source: perf_event_open(2), PERF_RECORD_AUX and "aux_head, aux_tail, aux_offset, aux_size".
 */
TEST_F(area, has_each_byte)
{
	struct tracer *tracer = &self->tracer;
	size_t run = tracer->size / 3 + 1;

	open_tracer(_metadata, tracer, TARGET_SELF, WRITABLE);
	stream(&(struct tracer){}, 5);
	for (__u64 head = 0; head < 3 * tracer->size; head += run) {
		trace_run(_metadata, tracer, run);
		EXPECT_AUX(tracer, head, run);
		EXPECT_EQ(head + run, tracer->ring.page->aux_head);
		expect_stream(_metadata, tracer, head, head, run);
		tracer->ring.page->aux_tail = head + run;
	}
	ASSERT_OK(event_enable(&tracer->event) ?: event_disable(&tracer->event));
	EXPECT_EMPTY(&tracer->ring);
}

/*
 * What does not fit before aux_tail is cut off, with PERF_AUX_FLAG_TRUNCATED and a wake-up. The
 * event is then disabled, and traces again only when it has room and has been enabled.
 * Source: perf_event_open(2), PERF_AUX_FLAG_TRUNCATED; details from perf_aux_output_end() in
 * kernel/events/ring_buffer.c.
 */
TEST_F(area, truncates_and_stops)
{
	struct tracer *tracer = &self->tracer;
	/* One byte stays free, as in any circular buffer. */
	size_t room = tracer->size - 1;
	int listener;

	open_tracer(_metadata, tracer, TARGET_SELF, WRITABLE);
	ASSERT_OK(listener = listen_for_wakeups(tracer->event.fd));
	UNSWITCHED(ASSERT_OK(event_enable(&tracer->event)); stream(tracer, room + 10));
	EXPECT_AUX(tracer, 0, room, PERF_AUX_FLAG_TRUNCATED);
	EXPECT_TRUE(await_wakeup(listener) & POLLIN);
	expect_stream(_metadata, tracer, 0, 0, room);

	tracer->ring.page->aux_tail = 100;
	usleep(1000);
	stream(tracer, 10);
	ASSERT_OK(event_disable(&tracer->event));
	EXPECT_EQ(room, tracer->ring.page->aux_head);
	trace_run(_metadata, tracer, 101);
	EXPECT_AUX(tracer, room, 100, PERF_AUX_FLAG_TRUNCATED);
	expect_stream(_metadata, tracer, room, room + 20, 100);
	expect_stream(_metadata, tracer, 100, 100, room - 100);

	trace_run(_metadata, tracer, 10);
	EXPECT_EQ(room + 100, tracer->ring.page->aux_head);
}

/*
 * A reader is woken each time that the trace passes a multiple of aux_watermark, which by default
 * is half of the area.
 * Source: perf_event_open(2), aux_watermark.
 */
TEST_F(area, wakes_at_the_watermark)
{
	for (int given = 1; given >= 0; given--) {
		struct tracer tracer = self->tracer;
		size_t watermark = given ? 1000 : tracer.size / 2;
		int listener;

		tracer.event.attr.aux_watermark = given * watermark;
		open_tracer(_metadata, &tracer, TARGET_SELF, WRITABLE);
		ASSERT_OK(listener = listen_for_wakeups(tracer.event.fd));
		for (int mark = 1; mark <= 3; mark++) {
			trace_run(_metadata, &tracer, mark * watermark - 1 - tracer.streamed);
			EXPECT_EQ(0, poll_now(tracer.event.fd));
			trace_run(_metadata, &tracer, 7);
			EXPECT_TRUE(await_wakeup(listener) & POLLIN);
			tracer.ring.page->aux_tail = tracer.streamed;
		}
		close(listener);
		close_tracer(&tracer);
	}
}

/*
 * A run that passes several multiples of aux_watermark, or ends just on one, wakes the reader, and
 * the next wake-up comes only at the next multiple. So does one that the driver's padding passes.
 * Source: perf_event_open(2), aux_watermark; "perf/aux: Ensure aux_wakeup represents most recent
 * wakeup index".
 */
TEST_F(area, wakes_once_for_a_long_run)
{
	const size_t watermark = 2 * ALIGNMENT;
	struct tracer *tracer = &self->tracer;
	int listener;

	tracer->event.attr.config = TRACE_ALIGN;
	tracer->event.attr.aux_watermark = watermark;
	open_tracer(_metadata, tracer, TARGET_SELF, WRITABLE);
	ASSERT_OK(listener = listen_for_wakeups(tracer->event.fd));
	trace_run(_metadata, tracer, 5 * watermark);
	EXPECT_TRUE(await_wakeup(listener) & POLLIN);
	trace_run(_metadata, tracer, watermark - 1);
	EXPECT_EQ(0, poll_now(tracer->event.fd));

	UNSWITCHED(ASSERT_OK(event_enable(&tracer->event)); stream(tracer, 1);
		   EXPECT_EQ(6 * watermark, tracer->ring.page->aux_head);
		   EXPECT_TRUE(poll_now(tracer->event.fd) & POLLIN);
		   stream(tracer, 1));
	ASSERT_OK(event_disable(&tracer->event));
	EXPECT_EQ(0, poll_now(tracer->event.fd));
}

/*
 * A tracer that is enabled while its area is full wakes the reader, and is disabled. An aux_tail
 * that lies beyond aux_head leaves no room either.
 * Source: perf_event_open(2), "aux_head, aux_tail, aux_offset, aux_size"; details from
 * perf_aux_output_begin() in kernel/events/ring_buffer.c.
 */
TEST_F(area, does_not_start_when_full)
{
	struct tracer *tracer = &self->tracer;
	const __u64 head = tracer->size - 1, tails[] = { 0, head + 100 };
	int listener;

	open_tracer(_metadata, tracer, TARGET_SELF, WRITABLE);
	ASSERT_OK(listener = listen_for_wakeups(tracer->event.fd));
	trace_run(_metadata, tracer, head);
	for (int i = 0; i < ARRAY_SIZE(tails); i++) {
		tracer->ring.page->aux_tail = tails[i];
		ASSERT_OK(event_enable(&tracer->event));
		EXPECT_TRUE(await_wakeup(listener) & POLLIN);
		tracer->ring.page->aux_tail = head;
		/* An event that was still enabled would start again after the switch. */
		usleep(1000);
		stream(tracer, 10);
		ASSERT_OK(event_disable(&tracer->event));
		EXPECT_EQ(head, tracer->ring.page->aux_head);
	}
}

/*
 * With sample_id_all, the records of a trace say of which task and event they are.
 * Source: perf_event_open(2), PERF_RECORD_AUX, PERF_RECORD_ITRACE_START and sample_id_all.
 */
TEST_F(area, records_have_a_sample_id)
{
	const __u32 types[] = { PERF_RECORD_ITRACE_START, PERF_RECORD_AUX };
	struct tracer *tracer = &self->tracer;

	tracer->event.attr.sample_id_all = 1;
	tracer->event.attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;
	open_tracer(_metadata, tracer, TARGET_SELF, WRITABLE);
	trace_run(_metadata, tracer, 10);
	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		struct sample id = NEXT_RECORD(&tracer->ring, types[i]).sample;

		EXPECT_EQ(gettid(), id.tid);
		EXPECT_EQ(tracer->event.id, id.identifier);
	}
	EXPECT_EMPTY(&tracer->ring);
}

/*
 * What a driver skips moves aux_head, but is in no record. A record has the driver's flags.
 * Source: include/uapi/linux/perf_event.h, PERF_AUX_FLAG_PARTIAL and PERF_AUX_FLAG_COLLISION;
 * details from perf_aux_output_skip() in kernel/events/ring_buffer.c.
 */
TEST_F(area, skips_and_flags)
{
	const __u64 flags = PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION;
	struct tracer *tracer = &self->tracer;

	tracer->event.attr.config = TRACE_ALIGN | flags;
	open_tracer(_metadata, tracer, TARGET_SELF, WRITABLE);
	for (int i = 0; i < 3; i++) {
		trace_run(_metadata, tracer, 10);
		EXPECT_AUX(tracer, i * ALIGNMENT, 10, flags);
		expect_stream(_metadata, tracer, i * ALIGNMENT, i * 10, 10);
	}
	trace_run(_metadata, tracer, tracer->size);
	EXPECT_AUX(tracer, 3 * ALIGNMENT, tracer->size - 1 - 3 * ALIGNMENT,
		   flags | PERF_AUX_FLAG_TRUNCATED);
}

/*
 * An area that is mapped read-only is overwritten, whatever aux_tail says. It has the latest bytes
 * before aux_head, and its records have PERF_AUX_FLAG_OVERWRITE and give the end of their data.
 * Source: perf_event_open(2), PERF_AUX_FLAG_OVERWRITE and "aux_head, aux_tail, aux_offset,
 * aux_size"; details from perf_aux_output_end() in kernel/events/ring_buffer.c.
 */
TEST_F(area, is_overwritten_if_read_only)
{
	struct tracer *tracer = &self->tracer;
	size_t run = tracer->size + 123;

	open_tracer(_metadata, tracer, TARGET_SELF, PROT_READ);
	for (__u64 head = run; head <= 2 * run; head += run) {
		trace_run(_metadata, tracer, run);
		EXPECT_AUX(tracer, head, run, PERF_AUX_FLAG_OVERWRITE);
		EXPECT_EQ(head, tracer->ring.page->aux_head);
		expect_stream(_metadata, tracer, head - tracer->size, head - tracer->size,
			      tracer->size);
	}
	EXPECT_EQ(0, poll_now(tracer->event.fd));
}

static int mapping_error(struct tracer *tracer, __u64 offset, __u64 size, __u64 length)
{
	void *area;

	tracer->ring.page->aux_offset = offset;
	tracer->ring.page->aux_size = size;
	area = mmap(NULL, length, WRITABLE, MAP_SHARED, tracer->event.fd, offset);
	return area == MAP_FAILED ? -errno : munmap(area, length);
}

/*
 * An area lies behind the data, and has a power of two of pages, as many as aux_size says. Once it
 * exists, a second mapping must be the same. After the last has gone, it can be made anew.
 * Source: perf_event_open(2), "aux_head, aux_tail, aux_offset, aux_size".
 */
TEST_F(area, has_one_place_and_size)
{
	struct tracer *tracer = &self->tracer;
	__u64 page = getpagesize(), size = tracer->size, offset;

	open_tracer(_metadata, tracer, TARGET_SELF, WRITABLE);
	offset = tracer->ring.page->aux_offset;
	EXPECT_ERROR(0, mapping_error(tracer, offset, size, size));
	EXPECT_ERROR(EINVAL, mapping_error(tracer, offset + page, size, size));
	EXPECT_ERROR(EINVAL, mapping_error(tracer, offset, 2 * size, 2 * size));
	trace_run(_metadata, tracer, 10);
	expect_stream(_metadata, tracer, 0, 0, 10);

	munmap(tracer->area, size);
	EXPECT_ERROR(EINVAL, mapping_error(tracer, offset - page, size, size));
	EXPECT_ERROR(EINVAL, mapping_error(tracer, offset, 3 * page, 3 * page));
	EXPECT_ERROR(EINVAL, mapping_error(tracer, offset, size, 2 * size));
	EXPECT_ERROR(0, mapping_error(tracer, offset + page, 2 * size, 2 * size));
}

/*
 * Unmapping the area of a running tracer stops it, with a record for what it has written.
 * Source: commit 95ff4ca26c49 ("perf/core: Free AUX pages in unmap path").
 */
TEST_F(area, unmapping_stops_the_tracer)
{
	struct tracer *tracer = &self->tracer;

	open_tracer(_metadata, tracer, TARGET_SELF, WRITABLE);
	UNSWITCHED(ASSERT_OK(event_enable(&tracer->event)); stream(tracer, 10));
	munmap(tracer->area, tracer->size);
	EXPECT_AUX(tracer, 0, 10);
	stream(tracer, 10);
	ASSERT_OK(event_disable(&tracer->event));
	EXPECT_EQ(0, ring_drain(&tracer->ring, PERF_RECORD_AUX));
}

/*
 * A task's tracer sees no other task, but an inherited copy writes to the same area. The first
 * record, and only that, says which task the trace begins with.
 * Source: perf_event_open(2), PERF_RECORD_ITRACE_START and inherit.
 */
TEST_F(area, follows_its_tasks)
{
	struct tracer *tracer = &self->tracer;
	struct worker stranger, child;
	struct record record;
	const __u32 *ids;

	ASSERT_OK(worker_fork(&stranger));
	tracer->event.attr.inherit = 1;
	open_tracer(_metadata, tracer, TARGET_TASK_ON(0, test_cpu(0)), WRITABLE);
	ASSERT_OK(event_enable(&tracer->event));
	record = NEXT_RECORD(&tracer->ring, PERF_RECORD_ITRACE_START);
	ids = record.body.at;
	EXPECT_EQ(getpid(), ids[0]);
	EXPECT_EQ(gettid(), ids[1]);

	ASSERT_OK(worker_fork(&child));
	ASSERT_OK(worker_call(&stranger, trace_ten_bytes, NULL));
	ASSERT_OK(worker_call(&child, trace_ten_bytes, NULL));
	stream(tracer, 5);
	ASSERT_OK(event_disable(&tracer->event));
	EXPECT_EQ(10 + 5, tracer->ring.page->aux_head);
	expect_stream(_metadata, tracer, 0, 0, 10);
	expect_stream(_metadata, tracer, 10, 0, 5);
	EXPECT_EQ(0, ring_drain(&tracer->ring, PERF_RECORD_ITRACE_START));
}

/*
 * A tracer that can serve one event at a time takes either events of tasks or events of CPUs, and
 * no two that could run at once. Each refusal is EBUSY.
 * Source: perf_event_open(2), EBUSY; include/linux/perf_event.h, PERF_PMU_CAP_EXCLUSIVE.
 */
TEST_F(area, tracer_is_exclusive)
{
	struct event first = self->tracer.event, second = first;

	REQUIRE(lacks_two_cpus());
	ASSERT_OPEN(&first, TARGET_TASK_ON(0, test_cpu(0)), NULL);
	EXPECT_ERROR(EBUSY, event_probe(&second, TARGET_SELF));
	EXPECT_ERROR(EBUSY, event_probe(&second, TARGET_TASK_ON(0, test_cpu(0))));
	EXPECT_ERROR(EBUSY, event_probe(&second, TARGET_CPU(test_cpu(1))));
	EXPECT_ERROR(0, event_probe(&second, TARGET_TASK_ON(0, test_cpu(1))));
	event_close(&first);

	ASSERT_OPEN(&first, TARGET_CPU(test_cpu(0)), NULL);
	EXPECT_ERROR(EBUSY, event_probe(&second, TARGET_CPU(test_cpu(0))));
	EXPECT_ERROR(EBUSY, event_probe(&second, TARGET_TASK_ON(0, test_cpu(1))));
	EXPECT_ERROR(0, event_probe(&second, TARGET_CPU(test_cpu(1))));
}

/*
 * A tracer is as exclusive in a group as alone, also in one that a new member moves to its PMU.
 * Source: commit 8a58ddae2379 ("perf/core: Fix exclusive events' grouping").
 */
TEST_F(area, tracer_is_exclusive_in_a_group)
{
	struct event first = self->tracer.event, second = first, leader, counter = hit_counter();

	event_init_software(&leader, PERF_COUNT_SW_DUMMY);
	ASSERT_OPEN(&leader, TARGET_SELF, NULL);
	ASSERT_OPEN(&first, TARGET_SELF, &leader);
	EXPECT_ERROR(EBUSY, event_open(&second, TARGET_SELF, &leader));
	ASSERT_OPEN(&counter, TARGET_SELF, &leader);
	EXPECT_ERROR(EBUSY, event_open(&second, TARGET_SELF, &leader));
	EXPECT_ERROR(EBUSY, event_probe(&second, TARGET_SELF));
}
