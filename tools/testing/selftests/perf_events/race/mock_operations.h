/* SPDX-License-Identifier: GPL-2.0 */
/* What either side can do to a driver's events: its AUX area, filters and counters, and itself. */
#ifndef SUITE_RACE_MOCK_OPERATIONS_H
#define SUITE_RACE_MOCK_OPERATIONS_H

#include <sys/mman.h>

#include "lib/work/mock.h"
#include "world.h"

#define AREA_SIZE	(2 * getpagesize())
/* No filter lets this pass. */
#define DECOY_ADDRESS	0x100

/* @number counts the hits from 1. */
static void trace_hit(struct world *world, __u64 number, const void *address)
{
	source_mock_hits.cause(1);
	mock_trace(&number, sizeof(number), (unsigned long)address);
}

/* Returns whether the call has worked, as the PMU may have gone. */
static bool works_on_mock(struct world *world, const char *what, int err)
{
	bool excused = (world->mock_traits & UNREGISTERS) && (err == -ENODEV || err == -ENOENT);

	holds(world, !err || excused, "%s: %s", what, errname(err));
	return !err;
}

static void unmap_area(struct world *world)
{
	if (world->mock.area)
		munmap(world->mock.area, AREA_SIZE);
	world->mock.area = NULL;
}

static void op_toggle_tracer(void *arg, enum side side)
{
	struct world *world = arg;

	works_on_mock(world, "disabling the tracer", event_disable(&world->mock.tracer));
	works_on_mock(world, "enabling the tracer", event_enable(&world->mock.tracer));
}

static void op_visit_area(void *arg, enum side side)
{
	struct world *world = arg;
	/* Not ring_map_aux(), since the rival has no mapping of the ring. */
	void *area = mmap(NULL, AREA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			  world->mock.tracer.fd, getpagesize() + world->mock.ring.size);

	if (works_on_mock(world, "mapping the area", area == MAP_FAILED ? -errno : 0))
		munmap(area, AREA_SIZE);
}

static void op_unmap_area(void *world, enum side side)
{
	unmap_area(world);
}

/* The mappings hold the event until the last has gone. */
static void op_end_tracer(void *arg, enum side side)
{
	struct world *world = arg;

	event_close(&world->mock.tracer);
	ring_unmap(&world->mock.ring);
	unmap_area(world);
}

static void op_map_file(void *arg, enum side side)
{
	struct world *world = arg;
	void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, world->code_file, 0);

	if (SUCCEEDS(world, code == MAP_FAILED ? -errno : 0))
		world->mock.code = code;
}

static void op_filter_trace(void *arg, enum side side)
{
	struct world *world = arg;
	char filter[64];

	snprintf(filter, sizeof(filter), "filter 0/1 filter 0/1@%s", world->code_path);
	works_on_mock(world, "filtering", event_ioctl(&world->mock.tracer,
						      PERF_EVENT_IOC_SET_FILTER,
						      (unsigned long)filter));
}

/* With the pinned counter these are too many, so they take turns. */
static void op_compete(void *arg, enum side side)
{
	struct world *world = arg;
	struct event events[MOCK_COUNTERS];
	int opened = 0;

	for (; opened < MOCK_COUNTERS; opened++) {
		struct target target = opened ? TARGET_TASK(world->rival) : TARGET_CPU(HOME_CPU);
		int err;

		event_init(&events[opened], world->mock.counter.attr.type, HIT_CODE);
		events[opened].attr.inherit = !!opened;
		err = event_open(&events[opened], target, NULL);
		if ((err == -ENODEV && (world->traits & UNPLUGS)) ||
		    !works_on_mock(world, "opening a counter", err))
			break;
	}
	while (opened--)
		event_close(&events[opened]);
}

static void op_unregister(void *arg, enum side side)
{
	struct world *world = arg;

	SUCCEEDS(world, mock_unregister());
}

/* The driver moves its events, and sends new ones, to a CPU that is online. */
static void op_use_device(void *arg, enum side side)
{
	struct world *world = arg;
	struct counts last = {}, now;

	for (int i = 0; i < world->calls; i++) {
		int err = event_probe(&(struct event){ world->mock.device.attr },
				      TARGET_CPU(AWAY_CPU));

		if (err != -ENODEV || !(world->traits & UNPLUGS))
			SUCCEEDS(world, err);
		if (!SUCCEEDS(world, event_read(&world->mock.device, &now)))
			return;
		holds(world, now.value[0] >= last.value[0],
		      "a device's count fell from %llu to %llu", last.value[0], now.value[0]);
		last = now;
	}
}

#endif /* SUITE_RACE_MOCK_OPERATIONS_H */
