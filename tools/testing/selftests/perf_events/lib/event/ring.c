// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "ring.h"

#define MAX_RECORD	(UINT16_MAX + 1)

int ring_map(struct ring *ring, const struct event *event, size_t size)
{
	size_t page_size = getpagesize();
	char *map;

	memset(ring, 0, sizeof(*ring));
	ring->attr = event->attr;
	for (ring->size = size ? page_size : 0; ring->size < size;)
		ring->size *= 2;

	map = mmap(NULL, page_size + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, event->fd, 0);
	if (map == MAP_FAILED)
		return -errno;
	ring->page = (struct perf_event_mmap_page *)map;
	ring->data = map + page_size;

	/* MAP_POPULATE does not reach a ring's pages on every kernel. */
	for (size_t offset = 0; offset < ring->size; offset += page_size)
		__atomic_load_n(ring->data + offset, __ATOMIC_RELAXED);
	/* A write that changes nothing, even if a reader is moving the tail in another mapping. */
	__sync_val_compare_and_swap(&ring->page->data_tail, 0, 0);

	ring->copy = mmap(NULL, MAX_RECORD, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (ring->copy == MAP_FAILED) {
		munmap(map, page_size + ring->size);
		return -ENOMEM;
	}
	return 0;
}

void ring_unmap(struct ring *ring)
{
	munmap(ring->page, getpagesize() + ring->size);
	munmap(ring->copy, MAX_RECORD);
	ring->page = NULL;
}

void *ring_map_aux(struct ring *ring, const struct event *event, size_t size, int protection)
{
	ring->page->aux_offset = ring->page->data_offset + ring->page->data_size;
	ring->page->aux_size = size;
	return mmap(NULL, size, protection, MAP_SHARED, event->fd, ring->page->aux_offset);
}

__u64 ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

int ring_next(struct ring *ring, struct record *record)
{
	__u64 tail = ring->page->data_tail, unread = ring_head(ring) - tail;
	size_t offset = tail & (ring->size - 1), size, before_wrap;

	if (!unread)
		return 0;
	/* Records are multiples of 8 bytes, so a header never wraps. */
	size = ((struct perf_event_header *)(ring->data + offset))->size;
	if (!size || size % sizeof(__u64) || size > unread || unread > ring->size)
		return -EBADMSG;

	before_wrap = MIN(size, ring->size - offset);
	memcpy(ring->copy, ring->data + offset, before_wrap);
	memcpy((char *)ring->copy + before_wrap, ring->data, size - before_wrap);
	__atomic_store_n(&ring->page->data_tail, tail + size, __ATOMIC_RELEASE);
	return record_decode(record, &ring->attr, ring->copy) ?: 1;
}

int ring_drain(struct ring *ring, __u32 type)
{
	struct record record;
	int got, count = 0;

	while ((got = ring_next(ring, &record)) > 0)
		count += record.header.type == type;
	return got ?: count;
}
