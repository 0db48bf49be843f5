/* SPDX-License-Identifier: GPL-2.0 */
/* The ring buffer of an event. */
#ifndef SUITE_RING_H
#define SUITE_RING_H

#include <stdbool.h>

#include "event.h"
#include "record.h"

struct ring {
	struct perf_event_mmap_page *page;
	/* Decodes the records, so events redirected here must share its layout. */
	struct perf_event_attr attr;
	char *data;
	size_t size;
	/* The last record, in one piece even if it wrapped. */
	void *copy;
};

/*
 * Maps at least @size bytes of data, or with 0 just the user page. The pages
 * are faulted in, so that using the ring adds no fault to a count.
 */
int ring_map(struct ring *ring, const struct event *event, size_t size);
void ring_unmap(struct ring *ring);
/* Asks for an AUX area just behind the data, and maps it. Returns what mmap() does. */
void *ring_map_aux(struct ring *ring, const struct event *event, size_t size, int protection);

__u64 ring_head(const struct ring *ring);

/* A record is lost only to a full ring, and no record here takes half of one. */
static inline bool ring_may_have_filled(const struct ring *ring)
{
	return ring_head(ring) >= ring->size / 2;
}

/*
 * Consumes a record. Returns 1, 0 if there is none, or -EBADMSG. Pointers in
 * @record last until the next call.
 */
int ring_next(struct ring *ring, struct record *record);

/* Consumes everything. Returns how many records were of @type, or -EBADMSG. */
int ring_drain(struct ring *ring, __u32 type);

#endif /* SUITE_RING_H */
