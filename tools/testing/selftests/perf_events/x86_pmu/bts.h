/* SPDX-License-Identifier: GPL-2.0 */
/* Intel's Branch Trace Store records every taken branch, so a trace must be the known cycle. */
#ifndef SUITE_X86_PMU_BTS_H
#define SUITE_X86_PMU_BTS_H

#include <sys/mman.h>
#include <sys/param.h>

#include "known_branches.h"
#include "lib/branch/graph.h"
#include "lib/branch/recording.h"
#include "cores.h"

/* Enough to fill the driver's own buffer twice, and to pass the watermark of the AUX area. */
#define TRACED_ROUNDS	350
#define TRACE_SIZE	(256 * 1024)
#define AUX_RING	(16 * 1024)

/* As the CPU writes it. */
struct bts_entry {
	__u64 from;
	__u64 to;
	__u64 flags;
};

struct trace {
	const struct graph *graph;
	int branches;
};

FIXTURE(bts)
{
	struct cores cores;
	struct graph graph;
	struct pmu pmu;
};

FIXTURE_SETUP(bts)
{
	require_cores(_metadata, &self->cores);
	REQUIRE(lacks_known_branches());
	if (pmu_find(&self->pmu, "intel_bts"))
		SKIP_CASE("needs a kernel without page table isolation, on a CPU with Intel's BTS");
	ASSERT_OK(graph_load(&self->graph));
	ASSERT_OK(keep_sample_rate());
}

FIXTURE_TEARDOWN(bts)
{
}

static inline void open_tracer(struct __test_metadata *_metadata, struct event *event)
{
	int err = event_open(event, TARGET_SELF, NULL);

	if (err == -EBUSY && lacks_disposable())
		INCONCLUSIVE("another user has the branch hardware");
	ASSERT_THAT(!err, "perf_event_open: %s: %s", errname(err), event_describe(event));
}

static inline void trace_workload(struct __test_metadata *_metadata, const struct event *event)
{
	ASSERT_START(event);
	known_cause_branches(TRACED_ROUNDS);
	ASSERT_OK(event_disable(event));
}

/* Branches into and out of the workload, such as interrupts, are passed over. */
static inline void follow(struct __test_metadata *_metadata, struct trace *trace, __u64 from,
			  __u64 to)
{
	const struct graph *graph = trace->graph;
	const struct edge *edge = &graph->edge[trace->branches % graph->size];
	char from_text[64], to_text[64];

	if (!graph_holds(graph, from) || !graph_holds(graph, to))
		return;
	ASSERT_THAT(from == edge->from && to == edge->to, "branch %d: expected %s, got %s -> %s",
		    trace->branches, edge->name,
		    graph_describe(graph, from_text, sizeof(from_text), from),
		    graph_describe(graph, to_text, sizeof(to_text), to));
	trace->branches++;
}

static inline void expect_whole(struct __test_metadata *_metadata, const struct trace *trace)
{
	EXPECT_EQ(TRACED_ROUNDS * trace->graph->size - 1, trace->branches);
}

static inline const char *map_aux(struct __test_metadata *_metadata, const struct event *event,
				  struct ring *ring, int protection)
{
	void *area = ring_map_aux(ring, event, TRACE_SIZE, protection);

	if (area == MAP_FAILED && errno == ENOMEM && lacks_disposable())
		INCONCLUSIVE("the kernel found no contiguous memory for the trace");
	ASSERT_THAT(area != MAP_FAILED, "mmap of the AUX area: %s", errname(-errno));
	return area;
}

struct aux_trace {
	struct event event;
	struct ring ring;
	const char *area;
	/* How far the area has been read. */
	__u64 head;
};

static inline void open_aux_trace(struct __test_metadata *_metadata, struct aux_trace *aux,
				  const struct pmu *pmu, __u32 watermark, int protection)
{
	REQUIRE(lacks_kernel_events());
	event_init(&aux->event, pmu->type, 0);
	event_sample(&aux->event, 1, 0);
	aux->event.attr.exclude_kernel = 1;
	aux->event.attr.aux_watermark = watermark;
	open_tracer(_metadata, &aux->event);
	ASSERT_OK(ring_map(&aux->ring, &aux->event, AUX_RING));
	aux->area = map_aux(_metadata, &aux->event, &aux->ring, protection);
	aux->head = 0;
}

static inline void close_aux_trace(struct aux_trace *aux)
{
	munmap((void *)aux->area, TRACE_SIZE);
	ring_unmap(&aux->ring);
	event_close(&aux->event);
}

/* The next entry before @end, or NULL. The driver pads the area's end, so that no entry wraps. */
static inline const struct bts_entry *next_entry(struct aux_trace *aux, __u64 end)
{
	const struct bts_entry *entry;
	__u64 left = TRACE_SIZE - aux->head % TRACE_SIZE;

	if (left < sizeof(*entry))
		aux->head += left;
	if (aux->head + sizeof(*entry) > end) {
		aux->head = end;
		return NULL;
	}
	entry = (const void *)(aux->area + aux->head % TRACE_SIZE);
	aux->head += sizeof(*entry);
	return entry;
}

/* The driver clears and skips the end of each contiguous piece. No record describes that. */
static inline void skip_padding(struct __test_metadata *_metadata, struct aux_trace *aux, __u64 end)
{
	ASSERT_LE(aux->head, end);
	for (const struct bts_entry *entry; (entry = next_entry(aux, end));)
		ASSERT_THAT(!entry->from, "no record describes the branch before offset %#llx",
			    aux->head);
}

/* Follows and consumes all the data that records describe. Returns their flags. */
static inline __u64 follow_aux(struct __test_metadata *_metadata, struct aux_trace *aux,
			       struct trace *trace)
{
	struct record record;
	__u64 flags = 0;

	for (int got; (got = ring_next(&aux->ring, &record));) {
		const struct aux_body *body = record.body.at;
		const struct bts_entry *entry;

		ASSERT_OK(got);
		if (record.header.type != PERF_RECORD_AUX)
			continue;
		skip_padding(_metadata, aux, body->offset);
		flags |= body->flags;
		while ((entry = next_entry(aux, body->offset + body->size)))
			follow(_metadata, trace, entry->from, entry->to);
	}
	skip_padding(_metadata, aux, aux->ring.page->aux_head);
	__atomic_store_n(&aux->ring.page->aux_tail, aux->head, __ATOMIC_RELEASE);
	return flags;
}

#endif /* SUITE_X86_PMU_BTS_H */
