/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each overflow of an event that has a ring is a sample there, or a loss for which the ring has
 * a reason. The overflows follow from the counts, which have been checked by then.
 */
#ifndef SUITE_MODEL_RINGS_H
#define SUITE_MODEL_RINGS_H

#include "findings.h"
#include "perform.h"
#include "stage.h"
#include "times.h"

/* What is carried from turn to turn, for each event and for the ring that it may own. */
struct account {
	/* Hits since the last overflow. */
	__u64 hits;
	/* As last read with PERF_FORMAT_LOST. */
	__u64 lost;
	struct unread unread;
	/* Losses of the ring that no PERF_RECORD_LOST has told yet. */
	__u64 untold;
};

/* The rings after one turn. */
struct audit {
	struct stage *stage;
	const struct span *span;
	struct account *accounts;
	struct findings *findings;
	__u64 samples[EVENTS];
};

#define RING_DIFFERS(audit, index, format, ...) \
	differs((audit)->findings, UNEXPLAINED, "the ring of event %d " format, \
		index, ##__VA_ARGS__)

static inline bool is_from_work(const struct audit *audit, int index, const struct sample *sample)
{
	const struct span *span = audit->span;

	for_each_step(step, span->turn) {
		if (step->op == WORK && step->kind == span->outcome->after.events[index].kind &&
		    sample->tid == audit->stage->tasks[step->place].pid &&
		    sample->pid == sample->tid &&
		    sample->cpu == test_cpu(span->before->cpu[step->place]))
			return true;
	}
	return false;
}

static inline void check_sample(struct audit *audit, int ring, const struct sample *sample)
{
	const struct model_event *events = audit->span->outcome->after.events;
	int cpu = sample->cpu == test_cpu(1), index = 0;
	struct range turn = { audit->span->start->left[cpu], audit->span->end->arrived[cpu] };

	while (index < EVENTS && !(events[index].open && events[index].output == ring &&
				   audit->stage->events[index].id == sample->id))
		index++;
	if (index == EVENTS)
		RING_DIFFERS(audit, ring, "has a sample of id %llu, which does not write there",
			     sample->id);
	else if (!is_from_work(audit, index, sample))
		RING_DIFFERS(audit, ring, "has a sample of %u/%u on CPU %u, which did no such work",
			     sample->pid, sample->tid, sample->cpu);
	else if (!is_within(turn, sample->time))
		RING_DIFFERS(audit, ring, "has a sample from %llu, not from %llu to %llu",
			     sample->time, turn.least, turn.most);
	else
		audit->samples[index]++;
}

/* A ring that loses a record has no room for another in that turn, so losses are told later. */
static inline void check_record(struct audit *audit, int ring, const struct record *record)
{
	struct account *account = &audit->accounts[ring];
	const struct { __u64 id, lost; } *told = record->body.at;

	if (record->header.type == PERF_RECORD_SAMPLE && !account->untold)
		check_sample(audit, ring, &record->sample);
	else if (record->header.type != PERF_RECORD_LOST || !account->untold)
		RING_DIFFERS(audit, ring, "has %s after %llu losses",
			     record_type_name(record->header.type), account->untold);
	else if (record->body.count != sizeof(*told) || told->lost != account->untold)
		RING_DIFFERS(audit, ring, "should tell of %llu losses, but tells of %llu",
			     account->untold, told->lost);
	account->untold = 0;
	account->unread.records++;
	account->unread.sum_of_times += record->sample.time;
}

/* Reads with a tail of its own, so that only a drain makes room. */
static inline void check_new_records(struct audit *audit, int index)
{
	struct unread *unread = &audit->accounts[index].unread;
	struct ring view = audit->stage->rings[index];
	struct perf_event_mmap_page page = {
		.data_head = ring_head(&view), .data_tail = unread->head,
	};
	struct record record;
	int got;

	if (page.data_head - view.page->data_tail > view.size)
		RING_DIFFERS(audit, index, "has overwritten records that were not read");
	if (page.data_head != unread->head && audit->span->before->events[index].paused)
		RING_DIFFERS(audit, index, "has taken records while paused");
	view.page = &page;
	while ((got = ring_next(&view, &record)) > 0)
		check_record(audit, index, &record);
	if (got)
		RING_DIFFERS(audit, index, "has a record that cannot be decoded");
	unread->head = page.data_head;
}

static inline bool may_lose(const struct audit *audit, int index)
{
	const struct ring *ring = &audit->stage->rings[index];
	__u64 used = ring_head(ring) - ring->page->data_tail;

	return audit->span->before->events[index].paused ||
	       used + SAMPLE_SIZE + LOST_SIZE >= ring->size;
}

static inline void check_overflows(struct audit *audit, int index, const struct counts *counts)
{
	const struct span *span = audit->span;
	const struct model_event *event = &span->outcome->after.events[index];
	const struct range *final = &span->outcome->final[index];
	struct account *account = &audit->accounts[index];
	int works = count_steps(span->turn, WORK);
	__u64 lost = counts->lost[0] - account->lost, due, seen = audit->samples[index] + lost;

	if (works)
		account->hits += counts->value[0] - span->before->events[index].count;
	due = event->output == NO_RING ? 0 : account->hits / event->period;
	account->hits %= event->period;
	account->lost += lost;

	/* Another step can stop the event between the count of a hit and its overflow. */
	if (seen > due || seen + (final->least == final->most ? 0 : works) < due)
		differs(audit->findings, UNEXPLAINED,
			"event %d should overflow %llu times, but has %llu samples and %llu losses",
			index, due, audit->samples[index], lost);
	else if (lost && !may_lose(audit, event->output))
		RING_DIFFERS(audit, event->output, "has room, but has lost %llu samples", lost);
	else if (lost)
		audit->accounts[event->output].untold += lost;
}

static inline void follow_action(struct audit *audit, const struct action *action)
{
	int index = action->step->event;
	struct account *account = &audit->accounts[index];

	switch (action->step->op) {
	case CLOSE:
		*account = (struct account){};
		break;
	case UNMAP:
		account->unread = (struct unread){};
		account->untold = 0;
		break;
	case PERIOD:
		account->hits = 0;
		break;
	case DRAIN:
		if (action->drained.records != account->unread.records ||
		    action->drained.sum_of_times != account->unread.sum_of_times)
			RING_DIFFERS(audit, index, "has changed records that were not read");
		account->unread = (struct unread){ account->unread.head };
	}
}

/* @counts has a fresh read of each event that samples. */
static inline void check_rings(struct audit *audit, const struct action *actions,
			       const struct counts counts[EVENTS])
{
	const struct model *after = &audit->span->outcome->after;

	for (int i = 0; i < audit->span->turn.size; i++)
		follow_action(audit, &actions[i]);
	for (int index = 0; index < EVENTS; index++)
		if (is_mapped(after, index))
			check_new_records(audit, index);
	for (int index = 0; index < EVENTS; index++)
		if (after->events[index].period)
			check_overflows(audit, index, &counts[index]);
}

#endif /* SUITE_MODEL_RINGS_H */
