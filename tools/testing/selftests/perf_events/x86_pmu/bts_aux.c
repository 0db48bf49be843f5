// SPDX-License-Identifier: GPL-2.0
/* The intel_bts PMU, which has the CPU write its trace into the AUX area. */
#include "lib/work/worker.h"
#include "bts.h"

/*
 * The intel_bts PMU writes each taken branch to the AUX area, in order, also as the area wraps. Its
 * PERF_RECORD_AUX records describe all of the data up to aux_head.
 *
 * There may be padding after one of them, where the area's memory is not contiguous.
 * Source: tools/perf/Documentation/intel-bts.txt; perf_event_open(2), PERF_RECORD_AUX.
 */
TEST_F(bts, aux_area_has_every_branch)
{
	struct aux_trace aux;

	on_each_core(core, &self->cores) {
		open_aux_trace(_metadata, &aux, &self->pmu, 0, PROT_READ | PROT_WRITE);
		while (aux.head < 2 * TRACE_SIZE && _metadata->exit_code != KSFT_FAIL) {
			struct trace trace = { &self->graph };

			trace_workload(_metadata, &aux.event);
			EXPECT_EQ(0, follow_aux(_metadata, &aux, &trace));
			expect_whole(_metadata, &trace);
		}
		close_aux_trace(&aux);
	}
}

/*
 * A trace that does not fit is cut short and marked PERF_AUX_FLAG_TRUNCATED, and overwrites nothing
 * that is unread. Once there is room, the event can be enabled again.
 * Source: perf_event_open(2), PERF_AUX_FLAG_TRUNCATED and aux_tail.
 */
TEST_F(bts, full_aux_area_truncates)
{
	struct aux_trace aux;

	on_each_core(core, &self->cores) {
		struct trace cut = { &self->graph }, whole = cut;

		open_aux_trace(_metadata, &aux, &self->pmu, 0, PROT_READ | PROT_WRITE);
		ASSERT_START(&aux.event);
		known_cause_branches(3 * TRACED_ROUNDS);
		ASSERT_OK(event_disable(&aux.event));
		EXPECT_EQ(PERF_AUX_FLAG_TRUNCATED, follow_aux(_metadata, &aux, &cut));
		EXPECT_BETWEEN(TRACED_ROUNDS * self->graph.size, cut.branches,
			       TRACE_SIZE / sizeof(struct bts_entry));

		trace_workload(_metadata, &aux.event);
		follow_aux(_metadata, &aux, &whole);
		expect_whole(_metadata, &whole);
		close_aux_trace(&aux);
	}
}

/*
 * With a low watermark the area is made of many pieces, and each has its records in time for the
 * watermark. The trace is whole all the same.
 * Source: perf_event_open(2), aux_watermark.
 */
TEST_F(bts, watermark_divides_the_trace)
{
	const int watermark = TRACE_SIZE / 16;
	struct aux_trace aux;
	struct record record;

	on_each_core(core, &self->cores) {
		open_aux_trace(_metadata, &aux, &self->pmu, watermark, PROT_READ | PROT_WRITE);
		for (int pass = 0; pass < 4; pass++) {
			struct trace trace = { &self->graph };
			__u64 tail = aux.ring.page->data_tail;

			trace_workload(_metadata, &aux.event);
			while (ring_next(&aux.ring, &record) > 0) {
				const __u64 *body = record.body.at;

				/* The driver keeps a margin of up to a page for skid. */
				if (record.header.type == PERF_RECORD_AUX)
					ASSERT_GE(watermark + 2 * getpagesize(), body[1]);
			}
			aux.ring.page->data_tail = tail;
			EXPECT_EQ(0, follow_aux(_metadata, &aux, &trace));
			expect_whole(_metadata, &trace);
		}
		close_aux_trace(&aux);
	}
}

/*
 * Wherever aux_tail stands, a trace fills the area up to it but never beyond.
 * Source: perf_event_open(2), "aux_head, aux_tail, aux_offset, aux_size".
 */
TEST_F(bts, unread_data_stays)
{
	char *copy = malloc(TRACE_SIZE);
	struct aux_trace aux;

	ASSERT_TRUE(copy);
	on_each_core(core, &self->cores) {
		struct perf_event_mmap_page *page;

		open_aux_trace(_metadata, &aux, &self->pmu, TRACE_SIZE / 4, PROT_READ | PROT_WRITE);
		page = aux.ring.page;
		for (int step = 0; step < 12; step++) {
			__u64 head = page->aux_head;

			/* By steps that fall in with neither the entries nor the pieces. */
			page->aux_tail = MIN(head, step * (TRACE_SIZE / 5 + 1));
			memcpy(copy, aux.area, TRACE_SIZE);
			ASSERT_START(&aux.event);
			known_cause_branches(step ? TRACED_ROUNDS : 2 * TRACED_ROUNDS);
			ASSERT_OK(event_disable(&aux.event));
			ring_drain(&aux.ring, PERF_RECORD_AUX);
			for (__u64 at = page->aux_tail; at < head; at++)
				ASSERT_EQ(copy[at % TRACE_SIZE], aux.area[at % TRACE_SIZE]);
			EXPECT_BETWEEN(TRACE_SIZE - 2 * getpagesize(),
				       page->aux_head - page->aux_tail, TRACE_SIZE);
		}
		close_aux_trace(&aux);
	}
}

/*
 * An area that is mapped read-only is overwritten, and has the latest branches before aux_head.
 * Source: perf_event_open(2), PERF_AUX_FLAG_OVERWRITE; tools/perf/Documentation/intel-bts.txt,
 * "snapshot".
 */
TEST_F(bts, snapshot_has_the_latest)
{
	const int entries = TRACE_SIZE / sizeof(struct bts_entry);
	const struct graph *graph = &self->graph;
	struct aux_trace aux;

	on_each_core(core, &self->cores) {
		const struct bts_entry *entry;
		int edge = graph->size - 2, followed = 0, head;

		open_aux_trace(_metadata, &aux, &self->pmu, 0, PROT_READ);
		trace_workload(_metadata, &aux.event);
		trace_workload(_metadata, &aux.event);
		entry = (const void *)aux.area;
		ASSERT_EQ(0, aux.ring.page->aux_head % TRACE_SIZE % sizeof(*entry));
		head = aux.ring.page->aux_head % TRACE_SIZE / sizeof(*entry);
		/* Backwards through the second run, which has wrapped. */
		for (int age = 1; age <= entries && followed < TRACED_ROUNDS * graph->size - 1;
		     age++) {
			const struct bts_entry *at = &entry[(head + entries - age) % entries];

			if (!graph_holds(graph, at->from) || !graph_holds(graph, at->to))
				continue;
			ASSERT_EQ(edge, graph_find(graph, at->from, at->to));
			edge = graph_previous(graph, edge, BRANCH(ANY));
			followed++;
		}
		EXPECT_EQ(TRACED_ROUNDS * graph->size - 1, followed);
		close_aux_trace(&aux);
	}
}

/*
 * exclude_user and exclude_kernel choose whose branches a trace has. Nothing says whose a branch
 * from one mode to the other is.
 * Source: tools/perf/Documentation/intel-bts.txt; perf_event_open(2), exclude_user.
 */
TEST_F(bts, trace_keeps_to_its_mode)
{
	REQUIRE(lacks_kernel_events());
	for (int kernel = false; kernel <= true; kernel++) {
		struct aux_trace aux;
		const struct bts_entry *entry;
		int seen[2] = {};

		event_init(&aux.event, self->pmu.type, 0);
		event_sample(&aux.event, 1, 0);
		aux.event.attr.exclude_user = kernel;
		aux.event.attr.exclude_kernel = !kernel;
		open_tracer(_metadata, &aux.event);
		ASSERT_OK(ring_map(&aux.ring, &aux.event, AUX_RING));
		aux.area = map_aux(_metadata, &aux.event, &aux.ring, PROT_READ | PROT_WRITE);
		ASSERT_START(&aux.event);
		known_cause_branches(2);
		ASSERT_OK(event_disable(&aux.event));

		/* The first piece of the area has no padding before its end. */
		entry = (const void *)aux.area;
		for (int i = 0; i < MIN(aux.ring.page->aux_head, getpagesize()) / sizeof(*entry);
		     i++)
			seen[is_kernel_address(entry[i].to)] +=
				is_kernel_address(entry[i].from) == is_kernel_address(entry[i].to);
		EXPECT_LT(0, seen[kernel]);
		EXPECT_EQ(0, seen[!kernel]);
		close_aux_trace(&aux);
	}
}

/*
 * From aux_tail to aux_head the area is a row of entries, which starts afresh only where the area
 * does. Where the driver has left a gap, they are zero and not those of an earlier round. A record
 * names the thread before its data comes.
 * Source: tools/perf/Documentation/intel-bts.txt; perf_event_open(2), PERF_RECORD_ITRACE_START;
 * details from bts_buffer_reset() in arch/x86/events/intel/bts.c.
 */
TEST_F(bts, trace_can_be_read_without_records)
{
	struct aux_trace aux;

	on_each_core(core, &self->cores) {
		open_aux_trace(_metadata, &aux, &self->pmu, TRACE_SIZE / 16,
			       PROT_READ | PROT_WRITE);
		while (aux.head < 2 * TRACE_SIZE) {
			struct perf_event_mmap_page *page = aux.ring.page;
			struct trace trace = { &self->graph };

			trace_workload(_metadata, &aux.event);
			if (!aux.head)
				NEXT_RECORD(&aux.ring, PERF_RECORD_ITRACE_START);
			/* About one for each piece, and not one for each branch. */
			EXPECT_GT(2 * 16, ring_drain(&aux.ring, PERF_RECORD_AUX));
			while (aux.head < page->aux_head) {
				const struct bts_entry *entry;
				__u64 left = TRACE_SIZE - aux.head % TRACE_SIZE;

				entry = (const void *)(aux.area + aux.head % TRACE_SIZE);
				if (left >= sizeof(*entry))
					follow(_metadata, &trace, entry->from, entry->to);
				aux.head += MIN(left, sizeof(*entry));
			}
			ASSERT_EQ(aux.head, page->aux_head);
			ASSERT_EQ(TRACED_ROUNDS * self->graph.size - 1, trace.branches);
			page->aux_tail = aux.head;
		}
		close_aux_trace(&aux);
	}
}

static int branch_untraced(void *unused)
{
	known_cause_branches(TRACED_ROUNDS);
	return 0;
}

/* Some overflows in each run of the workload, which takes thousands of branches. */
#define INTERRUPTING_PERIOD	2003

/*
 * A task's trace is whole and its own, although a sampler interrupts it and another task runs the
 * same code on its CPU.
 * Source: tools/perf/Documentation/intel-bts.txt; details from intel_bts_interrupt() in
 * arch/x86/events/intel/bts.c.
 */
TEST_F(bts, trace_outlasts_interruptions)
{
	struct aux_trace aux;
	struct worker worker;
	struct event sampler;

	on_each_core(core, &self->cores) {
		ASSERT_OK(worker_fork(&worker));
		open_aux_trace(_metadata, &aux, &self->pmu, 0, PROT_READ | PROT_WRITE);
		init_on_core(&sampler, core, PERF_COUNT_HW_INSTRUCTIONS);
		event_sample(&sampler, INTERRUPTING_PERIOD, PERF_SAMPLE_IP);
		ASSERT_OPEN(&sampler, TARGET_SELF, NULL);
		ASSERT_START(&sampler);
		for (int pass = 0; pass < 3; pass++) {
			struct trace trace = { &self->graph };

			ASSERT_OK(event_enable(&aux.event));
			ASSERT_OK(worker_call(&worker, branch_untraced, NULL));
			known_cause_branches(TRACED_ROUNDS);
			ASSERT_OK(event_disable(&aux.event));
			EXPECT_EQ(0, follow_aux(_metadata, &aux, &trace));
			expect_whole(_metadata, &trace);
		}
		EXPECT_LT(INTERRUPTING_PERIOD, pinned_count(_metadata, &sampler));
		event_close(&sampler);
		close_aux_trace(&aux);
		ASSERT_OK(worker_exit(&worker));
	}
}
