/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the two sides of a race share. The rival is the watched task, and does all the work. A
 * group of two samplers watches it on its home CPU, and writes to the ring of a third event.
 */
#ifndef SUITE_RACE_WORLD_H
#define SUITE_RACE_WORLD_H

#include "lib/bpf/bpf.h"
#include "lib/harness/expect.h"
#include "lib/machine/cgroup.h"
#include "lib/work/preemption.h"
#include "lib/work/source_code.h"
#include "sides.h"

/* The rival does so many before the race, and so many after it. */
#define HITS_AROUND	2
#define RACE_RING	(16 * 1024)
/* Tells a waiting child to go on. */
#define SIGNAL_TO_GO	SIGUSR1

enum watched { A_TASK, A_CPU, A_CGROUP };

/* The kind of events that a round has. */
struct scene {
	const char *name;
	const struct source *source;
	enum watched watched;
	bool sigtrap;
	/* A timer's samples go to the ring too, and interrupt the others. */
	bool timer;
};

static const struct scene scenes[] = {
	{ "a task's tracepoint", &source_syscalls },
	{ "a task's page faults", &source_faults },
	{ "a task's breakpoint", &source_executes },
	{ "a CPU's tracepoint", &source_syscalls, A_CPU },
	{ "a cgroup's tracepoint", &source_syscalls, A_CGROUP },
	{ "a tracepoint with sigtrap", &source_syscalls, .sigtrap = true },
	{ "a tracepoint and a timer", &source_syscalls, .timer = true },
	{ "a tracepoint and a timer with sigtrap", &source_syscalls, A_TASK, true, true },
};

/* What an operation does to the world, and so what may be expected after it. */
enum trait {
	/* It can crash a defective kernel. */
	RISKY		= 1 << 0,
	WORKS		= 1 << 1,
	FORKS		= 1 << 2,
	READS		= 1 << 3,
	/* The group misses the work from the operation on, */
	ENDS_COUNT	= 1 << 4,
	/* or that before it, */
	STARTS_COUNT	= 1 << 5,
	/* or may miss that during it. */
	PAUSES_COUNT	= 1 << 6,
	STARTS_DISABLED	= 1 << 7,
	ENABLES		= 1 << 8,
	RESETS		= 1 << 9,
	CLOSES_LEADER	= 1 << 10,
	CLOSES_SIBLING	= 1 << 11,
	JOINS		= 1 << 12,
	MAPS		= 1 << 13,
	UNMAPS		= 1 << 14,
	REDIRECTS	= 1 << 15,
	UNPLUGS		= 1 << 16,
	MOVES_CGROUP	= 1 << 17,
	ATTACHES	= 1 << 18,
	/* The rival cannot do it. */
	CALLER_ONLY	= 1 << 19,
	EXECS		= 1 << 20,
	/* The rival has forked before the race, */
	NEEDS_CHILD	= 1 << 21,
	/* or has a child after it. */
	LEAVES_CHILD	= 1 << 22,
	NEEDS_STRANGER	= 1 << 23,
	ENDS_STRANGER	= 1 << 24,
	WATCHES_STRANGER = 1 << 25,
	NEEDS_LINK	= 1 << 26,
	DETACHES	= 1 << 27,
	FILTERS		= 1 << 28,
	PROBES		= 1 << 29,
	/* It takes a task off its CPU, or waits for the other side. */
	NEEDS_TWO_CPUS	= 1 << 30,
	/* Only in the long mode does it meet the calls that have no object in common with it. */
	NARROW		= 1U << 31,
};

/* The same for the events on the mock PMUs, which a round has only if an operation has one. */
enum mock_trait {
	/* It needs the tracer's descriptor, */
	USES_TRACER	= 1 << 0,
	/* or closes it. */
	ENDS_TRACER	= 1 << 1,
	PAUSES_TRACE	= 1 << 2,
	UNMAPS_AREA	= 1 << 3,
	FILTERS_TRACE	= 1 << 4,
	MAPS_FILE	= 1 << 5,
	COMPETES	= 1 << 6,
	UNREGISTERS	= 1 << 7,
	USES_DEVICE	= 1 << 8,
};

/* What two operations can have in common. */
enum object {
	RING		= 1 << 0,
	/* Which events are in the group, */
	GROUP		= 1 << 1,
	/* which copies of them there are, */
	COPIES		= 1 << 2,
	/* and what a new copy takes from them. */
	SETTINGS	= 1 << 3,
	PROGRAM		= 1 << 4,
	FILTER		= 1 << 5,
	STRANGER	= 1 << 6,
	CALLCHAINS	= 1 << 7,
	CGROUP		= 1 << 8,
	ADDRESS_SPACES	= 1 << 9,
	/* Whether the events that copies stand for are still open. */
	ORIGINALS	= 1 << 10,
	AREA		= 1 << 11,
	/* The addresses that a tracer's filters stand for. */
	RANGES		= 1 << 12,
	/* A mock PMU itself, and which events have its counters. */
	PMU		= 1 << 13,
	COUNTERS	= 1 << 14,
	ONLINE_CPUS	= 1 << 15,
};

struct operation {
	const char *name;
	race_fn run;
	unsigned int traits;
	/* Objects. By default it is preempted only by what changes one that it has to do with. */
	unsigned int changes, uses;
	/* Optional. */
	const char *(*lacks)(void);
	bool (*fits)(const struct scene *scene);
	unsigned int mock_traits;
};

enum member { LEADER, SIBLING, MEMBERS };

/* They watch the rival, but for the device's. Each hit also traces its own number. */
struct mock_events {
	/* The companion's output is the tracer's area. */
	struct event counter, tracer, companion, device;
	/* In the caller. */
	struct ring ring;
	__u64 *area;
	/* The rival's mapping of the file that a filter names. */
	void *code;
};

struct world {
	const struct scene *scene;
	const struct operation *operation[SIDES];
	/* Of both operations. */
	unsigned int traits, mock_traits;
	/* How often an operation repeats a short call, so as to last. */
	int calls;
	pid_t rival;
	struct preemption preemption;
	struct cgroup inside, outside;
	struct progs progs;
	struct target target;
	/* For a filter on a file. */
	int code_file;
	char code_path[32];
	/* For each scene a counter, not open, as finding a tracepoint takes longer than a round. */
	struct event kinds[ARRAY_SIZE(scenes)];

	struct event member[MEMBERS];
	/* A member that neither side closes, or NULL. */
	struct event *kept;
	/* Counts all the work on any CPU, and no operation touches it. */
	struct event witness;
	struct event owner, timer, spare;
	/* It is not inherited, so the rival keeps the originals of the others at a switch. */
	struct event anchor;
	/* In the caller. */
	struct ring ring, spare_ring;
	/* The rival's child, and what that is to do when it is told to go on. */
	pid_t child;
	void (*childs_job)(struct world *world);
	/* A process that has opened the sibling, and that no event watches at first. */
	pid_t stranger;
	/* A BPF link of the kept member from before the race. */
	int old_link;
	/* A descriptor that either side may close, or 0. */
	int handed_over;
	struct mock_events mock;

	/* Hits at home that have begun and that have ended, and those on the other CPU. */
	__u64 begun, ended, away;
	__u64 signals, samples[MEMBERS];

	/* What each side's operation has seen and made. */
	struct {
		/* Of the hits: those ended before it, and those begun by its end. */
		__u64 before, after;
		struct event opened;
		/* In that side's process. */
		struct ring mapped;
		/* Above 0 if the call has worked, else -errno. */
		int link, filter;
	} side[SIDES];

	__u32 failed;
	char failure[FAILURE_SIZE];
};

/* A fork has faults of its own, so there the known work is only a lower bound. */
static inline __u64 at_most(const struct world *world, __u64 hits)
{
	return world->scene->source == &source_faults ? -1 : hits;
}

static inline void init_watcher(const struct world *world, struct event *event)
{
	*event = world->kinds[world->scene - scenes];
	event->attr.inherit = world->scene->watched == A_TASK;
}

/* Consumes the ring, whose records must be whole and from its writers. */
static inline void count_samples(struct world *world, struct ring *ring)
{
	struct record record;
	int got;

	while ((got = ring_next(ring, &record)) > 0) {
		__u64 id = record.sample.identifier;

		if (record.header.type != PERF_RECORD_SAMPLE || id == world->timer.id)
			continue;
		if (holds(world, id == world->member[LEADER].id || id == world->member[SIBLING].id,
			  "a sample has the id %llu, which is no writer's", id))
			world->samples[id == world->member[SIBLING].id]++;
	}
	holds(world, !got, "a record is torn, or data_head has gone back");
}

#endif /* SUITE_RACE_WORLD_H */
