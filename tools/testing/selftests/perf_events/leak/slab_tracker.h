/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the kernel's slab objects and pages to their release, through its tracepoints. */
#ifndef SUITE_LEAK_SLAB_TRACKER_H
#define SUITE_LEAK_SLAB_TRACKER_H

#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/cpu/cpumask.h"
#include "lib/harness/expect.h"
#include "lib/machine/memory.h"
#include "lib/machine/trace.h"
#include "allocators.h"

#define MAX_OBJECTS	512
#define KTHREADD_PID	2
#define TRACKER_RING	(1024 * 1024)
/* For the harness, and for the case with its workers. */
#define OTHER_DESCRIPTORS	64

enum { KMALLOC, CACHE_ALLOC, KFREE, CACHE_FREE, PAGE_ALLOC, PAGE_FREE, SLAB_TRACEPOINTS };

static const char *const slab_tracepoints[] = {
	"kmem/kmalloc", "kmem/kmem_cache_alloc", "kmem/kfree", "kmem/kmem_cache_free",
	"kmem/mm_page_alloc", "kmem/mm_page_free",
};

/* Of enum migratetype. */
#define MIGRATE_MOVABLE	1

struct slab_watch {
	struct event events[SLAB_TRACEPOINTS];
	struct ring ring;
};

struct object {
	/* For a page, its frame number. */
	__u64 address, time;
	const char *allocator;
};

struct slab_tracker {
	struct tracepoint tracepoints[SLAB_TRACEPOINTS];
	/* One for each CPU, test_cpu(0) first. */
	struct slab_watch *watches;
	/* For the caller to set. Pages need call chains, and the tracker keeps their buffers. */
	bool follows_pages;
	/* The task whose files in memory count too. */
	pid_t file_owner;
	int cpus, allocated, allocated_pages, live;
	struct object objects[MAX_OBJECTS];
};

static inline const char *lacks_slab_tracker(void)
{
	/* Elsewhere, other programs' objects would seem to leak. */
	const char *remedy = lacks_disposable();

	for (int i = 0; i < SLAB_TRACEPOINTS; i++)
		remedy = remedy ?: lacks_tracepoint(slab_tracepoints[i]);
	remedy = remedy ?: lacks_kernel_addresses();
	return remedy ?: allocator_count ? NULL : "needs CONFIG_KALLSYMS";
}

static inline int raise_limit(int resource, rlim_t needed)
{
	struct rlimit limit;

	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_cur > needed ? limit.rlim_cur : needed;
	limit.rlim_max = limit.rlim_max > needed ? limit.rlim_max : needed;
	return setrlimit(resource, &limit);
}

/* With CAP_IPC_LOCK the limit does not matter, so try. */
static inline bool may_lock(size_t size)
{
	void *range;

	raise_limit(RLIMIT_MEMLOCK, size);
	range = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
	return range != MAP_FAILED && !munmap(range, size);
}

/* Each CPU takes descriptors and locked memory. Raises the limits, or returns a remedy. */
static inline const char *slab_tracker_make_room(void)
{
	struct cpumask online;
	size_t cpus;

	if (cpumask_read(&online, SYSFS_CPUS, "online"))
		return "needs sysfs at /sys";
	cpus = cpumask_weight(&online);
	if (raise_limit(RLIMIT_NOFILE, cpus * SLAB_TRACEPOINTS + OTHER_DESCRIPTORS))
		return "needs six descriptors for each CPU: raise the hard limit of ulimit -n";
	if (!may_lock((cpus + 1) * (TRACKER_RING + getpagesize())))
		return "needs CAP_IPC_LOCK, or a hard limit of ulimit -l above 1 MB for each CPU";
	return NULL;
}

static inline int watch_cpu(struct slab_tracker *tracker, int cpu)
{
	struct slab_watch *watch = &tracker->watches[tracker->cpus++];
	int err = 0;

	for (int i = 0; i < SLAB_TRACEPOINTS && !err; i++) {
		struct event *event = &watch->events[i];

		err = event_init_tracepoint(event, slab_tracepoints[i]);
		event_sample(event, 1, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				       PERF_SAMPLE_RAW);
		/* They share a ring, and so a format. */
		if (tracker->follows_pages)
			event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		event->attr.exclude_callchain_kernel = i != PAGE_ALLOC;
		event->attr.exclude_callchain_user = 1;
		event->attr.disabled = 1;
		event->attr.use_clockid = 1;
		event->attr.clockid = CLOCK_MONOTONIC;
		err = err ?: event_open(event, TARGET_CPU(cpu), NULL) ?:
		      (i ? event_ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, watch->events[0].fd) :
			   ring_map(&watch->ring, event, TRACKER_RING));
	}
	return err;
}

/* Objects are allocated on test_cpu(0), but RCU may free them anywhere. */
static inline int slab_tracker_open(struct slab_tracker *tracker)
{
	struct cpumask online;
	int err = cpumask_read(&online, SYSFS_CPUS, "online");

	for (int i = 0; i < SLAB_TRACEPOINTS; i++)
		err = err ?: tracepoint_find(&tracker->tracepoints[i], slab_tracepoints[i]);
	if (err)
		return err;
	tracker->watches = calloc(cpumask_weight(&online), sizeof(*tracker->watches));
	if (!tracker->watches)
		return -ENOMEM;

	err = watch_cpu(tracker, test_cpu(0));
	for_each_cpu(cpu, &online) {
		if (!err && cpu != test_cpu(0))
			err = watch_cpu(tracker, cpu);
	}
	/* Only now, or the watches would see each other being allocated. */
	for (int i = 0; i < tracker->cpus; i++)
		for (int j = 0; j < SLAB_TRACEPOINTS; j++)
			err = err ?: event_enable(&tracker->watches[i].events[j]);
	return err;
}

/* From a PID namespace it cannot be told from the other tasks outside, which all have pid 0. */
static inline bool is_kthreadd(pid_t pid)
{
	return pid == KTHREADD_PID || !pid;
}

/* NULL for an object that does not count. */
static inline int find_allocator(const struct slab_tracker *tracker, int which,
				 const struct sample *sample, const struct allocator **allocator)
{
	const struct tracepoint *tracepoint = &tracker->tracepoints[which];
	__u64 value = 0;
	int err = 0;

	*allocator = NULL;
	if (which == KMALLOC || which == CACHE_ALLOC) {
		err = tracepoint_field(tracepoint, sample, "call_site", &value);
		*allocator = allocator_at(value);
		if ((*allocator)->owner != OF_PERF)
			*allocator = NULL;
	} else if (which == PAGE_ALLOC && tracker->follows_pages) {
		err = tracepoint_field(tracepoint, sample, "migratetype", &value);
		*allocator = allocator_of_page(&sample->callchain, value == MIGRATE_MOVABLE,
					       sample->pid == tracker->file_owner);
	}
	return err;
}

static inline int track_sample(struct slab_tracker *tracker, const struct slab_watch *watch,
			       const struct sample *sample)
{
	const struct allocator *allocator;
	int which = 0, err;
	__u64 address;

	while (which < SLAB_TRACEPOINTS - 1 && watch->events[which].id != sample->identifier)
		which++;
	err = tracepoint_field(&tracker->tracepoints[which], sample,
			       which < PAGE_ALLOC ? "ptr" : "pfn", &address);
	if (err)
		return err;

	for (int i = 0; i < tracker->live; i++)
		if (tracker->objects[i].address == address &&
		    tracker->objects[i].time <= sample->time)
			tracker->objects[i] = tracker->objects[--tracker->live];

	if (watch != tracker->watches || is_kthreadd(sample->pid))
		return 0;
	err = find_allocator(tracker, which, sample, &allocator);
	if (err || !allocator)
		return err;
	if (tracker->live == MAX_OBJECTS)
		return -ENOSPC;
	tracker->objects[tracker->live++] =
		(struct object){ address, sample->time, allocator->name };
	tracker->allocated++;
	tracker->allocated_pages += which == PAGE_ALLOC;
	return 0;
}

/* -EOVERFLOW if records were lost. */
static inline int slab_tracker_update(struct slab_tracker *tracker)
{
	struct record record;
	int got = 0;

	release_batched_pages();
	for (int i = 0; i < tracker->cpus && !got; i++) {
		while (!got && (got = ring_next(&tracker->watches[i].ring, &record)) == 1)
			got = record.header.type != PERF_RECORD_SAMPLE ? -EOVERFLOW :
			      track_sample(tracker, &tracker->watches[i], &record.sample);
	}
	return got;
}

#endif /* SUITE_LEAK_SLAB_TRACKER_H */
