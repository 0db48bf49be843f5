/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What two sides share in a race of uprobes. Each maps a file of known code for itself, and may
 * have a child. Two places in that file are probed throughout, and a third in passing.
 */
#ifndef SUITE_RACE_UPROBE_WORLD_H
#define SUITE_RACE_UPROBE_WORLD_H

#include <semaphore.h>

#include "probe/code_file.h"
#include "sides.h"

/* Pages of the file. The last is a function of this program, which waits. */
enum place { ENTRY_PLACE, RETURN_PLACE, PASSING_PLACE, WAITING_PLACE, PLACES };

/* Shorts in the file's page of data. */
enum semaphore { KEPT_SEMAPHORE, PASSING_SEMAPHORE };

struct prober {
	/* Its mappings, or NULL. */
	char *code;
	short *data;
	struct rival child;
	bool child_waits;
	/* On the passing place, and the task that it watches: -1 for all, 0 if it is closed. */
	struct event event;
	pid_t watched;
};

struct uprobe_world {
	struct code_file file;
	/* Counters that are not open: of the uprobe PMU, and the one that the sides open. */
	struct event kinds[PLACES], passing;
	/* On each side's CPU, for each place but the passing one. */
	struct event kept[PLACES][SIDES];
	bool has_kept;
	__u64 calls[PLACES];
	struct prober side[SIDES];
	sem_t entered, may_return;

	__u32 failed;
	char failure[FAILURE_SIZE];
};

static inline long semaphore_offset(enum semaphore which)
{
	return DATA_OFFSET + which * sizeof(short);
}

static inline bool is_kept(enum place place)
{
	return place != PASSING_PLACE;
}

static inline int cpu_of(enum side side)
{
	return side == RIVAL ? HOME_CPU : AWAY_CPU;
}

static inline void open_kept(struct uprobe_world *world)
{
	for (enum place place = 0; place < PLACES; place++) {
		for (enum side side = 0; side < SIDES && is_kept(place); side++) {
			struct event *event = &world->kept[place][side];

			*event = world->kinds[place];
			SUCCEEDS(world, event_open(event, TARGET_CPU(cpu_of(side)), NULL));
		}
	}
	world->has_kept = true;
}

static inline void close_kept(struct uprobe_world *world)
{
	for (enum place place = 0; place < PLACES; place++)
		for (enum side side = 0; side < SIDES && is_kept(place); side++)
			event_close(&world->kept[place][side]);
	world->has_kept = false;
}

static inline __u64 probe_count(struct uprobe_world *world, const struct event *event)
{
	struct counts counts = {};

	SUCCEEDS(world, event_read(event, &counts));
	return counts.value[0];
}

static inline void check_kept(struct uprobe_world *world)
{
	for (enum place place = 0; place < PLACES && world->has_kept; place++) {
		__u64 counted = 0;

		for (enum side side = 0; side < SIDES && is_kept(place); side++)
			counted += probe_count(world, &world->kept[place][side]);
		holds(world, !is_kept(place) || counted == world->calls[place],
		      "an untouched probe has counted %llu of %llu calls", counted,
		      world->calls[place]);
	}
}

#endif /* SUITE_RACE_UPROBE_WORLD_H */
