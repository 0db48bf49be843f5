/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of a sequence, and how they are drawn. */
#ifndef SUITE_MODEL_STEPS_H
#define SUITE_MODEL_STEPS_H

#include "lib/harness/expect.h"

#define TASKS		4
#define CPUS		2
/* Cgroup 1 is a child of cgroup 0. */
#define CGROUPS		3
#define INNER_CGROUP	1
/* An event's place is a task, from TASKS on a CPU, and after those a cgroup on a CPU. */
#define CGROUP_PLACES	(TASKS + CPUS)
#define PLACES		(CGROUP_PLACES + CGROUPS * CPUS)
#define EVENTS		6
#define MAX_STEPS	64
/* The most steps that are taken at once. */
#define THREADS		3
#define MAX_AMOUNT	8

#define is_task(place)		((place) < TASKS)
#define is_cgroup(place)	((place) >= CGROUP_PLACES)
#define is_cpu(place)		(!is_task(place) && !is_cgroup(place))
#define cpu_of(place)		(((place) - TASKS) % CPUS)
#define cgroup_of(place)	(((place) - CGROUP_PLACES) / CPUS)

/* What a variant adds to counting on tasks and CPUs. The next four need WITH_TIMES. */
enum feature {
	WITH_TIMES = 1 << 0,
	WITH_CGROUPS = 1 << 1,
	WITH_RINGS = 1 << 2,
	WITH_THREADS = 1 << 3,
	/* Even steps that have crashed kernels in a race are taken at once. */
	WITH_RISKS = 1 << 4,
	/* Also steps that kernels get wrong, or whose effect is open. */
	ANY_USE = 1 << 5,
};

enum op {
	OPEN, GROUP, CLOSE, ENABLE, DISABLE, RESET, FORK, EXEC, EXIT, MIGRATE, WORK, SWITCH,
	READ, MOVE, MAP, UNMAP, REDIRECT, PAUSE, DRAIN, PERIOD, OPS
};

/* These have a task as their place. The others act on an event. */
#define acts_on_task(op)	(((op) >= FORK && (op) <= SWITCH) || (op) == MOVE)

static const struct {
	const char *name;
	/* For counts alone, with times, and with threads. */
	int weight[3];
	unsigned int needs;
} ops[OPS] = {
	[OPEN] = { "open", { 4, 24, 24 } },
	[GROUP] = { "group", { 12, 12, 8 } },
	[CLOSE] = { "close", { 3, 4, 6 } },
	[ENABLE] = { "enable", { 4, 4, 10 } },
	[DISABLE] = { "disable", { 3, 2, 7 } },
	[RESET] = { "reset", { 1, 1, 1 } },
	[FORK] = { "fork", { 6, 4, 4 } },
	[EXEC] = { "exec", { 1, 1, 1 } },
	[EXIT] = { "exit", { 1, 2, 3 } },
	[MIGRATE] = { "migrate", { 3, 2, 3 } },
	[WORK] = { "work", { 10, 14, 20 } },
	[SWITCH] = { "switch", { 24, 8, 3 } },
	[READ] = { "read", { 0, 3, 6 }, WITH_TIMES },
	[MOVE] = { "move", { 0, 2, 2 }, WITH_CGROUPS },
	[MAP] = { "map", { 0, 4, 3 }, WITH_RINGS },
	[UNMAP] = { "unmap", { 0, 1, 1 }, WITH_RINGS },
	[REDIRECT] = { "redirect", { 0, 6, 3 }, WITH_RINGS },
	[PAUSE] = { "pause", { 0, 3, 1 }, WITH_RINGS },
	[DRAIN] = { "drain", { 0, 2, 2 }, WITH_RINGS },
	[PERIOD] = { "period", { 0, 1, 0 }, WITH_RINGS },
};

enum kind { SYSCALLS, OTHER_SYSCALLS, MIGRATIONS, DUMMY, KINDS };

/* The others are on the software PMU. */
#define is_tracepoint(kind)	((kind) <= OTHER_SYSCALLS)

static const char *const kind_names[KINDS] = {
	"syscalls", "other syscalls", "migrations", "dummy",
};

enum flag {
	DISABLED = 1 << 0,
	INHERIT = 1 << 1,
	PINNED = 1 << 2,
	ENABLE_ON_EXEC = 1 << 3,
	REMOVE_ON_EXEC = 1 << 4,
	ON_ONE_CPU = 1 << 5,
	/* For the ioctls. */
	WHOLE_GROUP = 1 << 6,
	/* Another thread takes this step while the one before it is being taken. */
	AT_ONCE = 1 << 7,
};

/* The flags that the kernel gets to see. */
static const struct {
	const char *name;
	/* One step in so many has it. */
	int rarity;
} flags[] = {
	{ "disabled", 3 }, { "inherit", 2 }, { "pinned", 5 }, { "enable_on_exec", 5 },
	{ "remove_on_exec", 8 }, { "on one CPU", 4 }, { "whole group", 3 },
};

/* A step uses the fields that its op needs. Tasks and events are slots, which are reused. */
struct step {
	unsigned int op;
	unsigned int event;
	unsigned int place;
	/* The leader to join, a second task, a cgroup, or the event that has the ring. */
	unsigned int other;
	unsigned int kind;
	unsigned int cpu;
	unsigned int flags;
	/* A sampling period, or how much work. With 0 an event only counts. */
	unsigned int amount;
};

struct sequence {
	int length;
	struct step steps[MAX_STEPS];
};

/* Steps that are taken at once. Most turns have just one. */
struct turn {
	int size;
	const struct step *steps;
};

#define for_each_step(each, turn) \
	for (const struct step *each = (turn).steps; each < (turn).steps + (turn).size; each++)

static inline struct turn turn_at(const struct sequence *sequence, int first)
{
	struct turn turn = { 1, &sequence->steps[first] };

	while (first + turn.size < sequence->length && turn.steps[turn.size].flags & AT_ONCE)
		turn.size++;
	return turn;
}

static inline int count_steps(struct turn turn, enum op op)
{
	int count = 0;

	for_each_step(step, turn)
		count += step->op == op;
	return count;
}

static inline unsigned int features_of(const struct step *step)
{
	unsigned int needs = ops[step->op].needs;

	if (step->op == OPEN && is_cgroup(step->place))
		needs |= WITH_CGROUPS;
	if (step->op <= GROUP && step->amount)
		needs |= WITH_RINGS;
	return step->flags & AT_ONCE ? needs | WITH_THREADS : needs;
}

static inline int weight_of(enum op op, unsigned int features)
{
	if (ops[op].needs & ~features)
		return 0;
	return ops[op].weight[features & WITH_THREADS ? 2 : !!(features & WITH_TIMES)];
}

/* nrand48() is the same in every C library, so a seed means the same everywhere. */
static inline enum op draw_op(unsigned short random[3], unsigned int features)
{
	int total = 0, ticket;
	enum op op;

	for (op = 0; op < OPS; op++)
		total += weight_of(op, features);
	ticket = nrand48(random) % total;
	for (op = 0; ticket >= weight_of(op, features); op++)
		ticket -= weight_of(op, features);
	return op;
}

static inline struct step draw_step(unsigned short random[3], enum op op, unsigned int features)
{
	static const unsigned int periods[] = { 0, 1, 1, 1, 2, 5 };
	struct step step = { op };

	step.event = nrand48(random) % EVENTS;
	step.place = nrand48(random) % CGROUP_PLACES;
	step.other = nrand48(random) % EVENTS;
	step.kind = nrand48(random) % KINDS;
	step.cpu = nrand48(random) % CPUS;
	for (int bit = 0; bit < ARRAY_SIZE(flags); bit++)
		step.flags |= !(nrand48(random) % flags[bit].rarity) << bit;

	if (features & WITH_CGROUPS && op == OPEN && !(nrand48(random) % 3))
		step.place = CGROUP_PLACES + nrand48(random) % (CGROUPS * CPUS);
	/* Only tracepoints sample, so rings need more of them. */
	if (features & WITH_RINGS && op <= GROUP && nrand48(random) % 2)
		step.kind = SYSCALLS;
	if (features & WITH_RINGS && op <= GROUP && is_tracepoint(step.kind))
		step.amount = periods[nrand48(random) % ARRAY_SIZE(periods)];
	if (features & WITH_TIMES && (op == WORK || op == PERIOD))
		step.amount = 1 + nrand48(random) % MAX_AMOUNT;
	if (features & WITH_THREADS && nrand48(random) % 4)
		step.flags |= AT_ONCE;
	return step;
}

#endif /* SUITE_MODEL_STEPS_H */
