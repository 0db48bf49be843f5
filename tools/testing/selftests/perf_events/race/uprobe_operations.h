/* SPDX-License-Identifier: GPL-2.0 */
/* What a process can do with uprobes and with probed code, and what must hold after it. */
#ifndef SUITE_RACE_UPROBE_OPERATIONS_H
#define SUITE_RACE_UPROBE_OPERATIONS_H

#include "lib/cpu/tick.h"
#include "uprobe_world.h"

static void *map_part(struct uprobe_world *world, long offset, long size, int protection)
{
	void *start = mmap(NULL, size, protection, MAP_PRIVATE, world->file.fd, offset);

	return SUCCEEDS(world, start == MAP_FAILED ? -errno : 0) ? start : NULL;
}

static void op_map_code(void *arg, enum side side)
{
	struct uprobe_world *world = arg;

	if (!world->side[side].code)
		world->side[side].code = map_part(world, 0, DATA_OFFSET, EXECUTABLE);
}

static void op_map_data(void *arg, enum side side)
{
	struct uprobe_world *world = arg;

	if (!world->side[side].data)
		world->side[side].data = map_part(world, DATA_OFFSET, PAGE, WRITABLE);
}

static void op_unmap_code(void *arg, enum side side)
{
	struct prober *prober = &((struct uprobe_world *)arg)->side[side];

	if (prober->code)
		munmap(prober->code, DATA_OFFSET);
	prober->code = NULL;
}

static void unmap_data(struct prober *prober)
{
	if (prober->data)
		munmap(prober->data, PAGE);
	prober->data = NULL;
}

static void op_call(void *arg, enum side side)
{
	struct uprobe_world *world = arg;
	char *code = world->side[side].code;

	for (enum place place = 0; code && place <= PASSING_PLACE; place++) {
		holds(world, call_increment(code + place * PAGE) == 42,
		      "probed code gave a wrong result");
		BUMP(world->calls[place]);
	}
}

static void open_passing(struct uprobe_world *world, enum side side, pid_t watched, int cpu)
{
	struct prober *prober = &world->side[side];

	prober->event = world->passing;
	if (SUCCEEDS(world, event_open(&prober->event, TARGET_TASK_ON(watched, cpu), NULL)))
		prober->watched = watched;
}

static void op_probe_others_cpu(void *world, enum side side)
{
	open_passing(world, side, -1, cpu_of(!side));
}

static void op_probe_others_child(void *arg, enum side side)
{
	struct uprobe_world *world = arg;

	open_passing(world, side, world->side[!side].child.pid, -1);
}

static void op_close_probe(void *arg, enum side side)
{
	struct prober *prober = &((struct uprobe_world *)arg)->side[side];

	if (prober->watched)
		event_close(&prober->event);
	prober->watched = 0;
}

static void op_start_child(void *arg, enum side side)
{
	struct uprobe_world *world = arg;

	SUCCEEDS(world, rival_start(&world->side[side].child, cpu_of(side)));
}

/* A child takes itself for the rival, whichever side it belongs to. */
static enum side side_of_child(const struct uprobe_world *world)
{
	return world->side[RIVAL].child.pid == getpid() ? RIVAL : CALLER;
}

static void call_as_child(void *world, enum side unused)
{
	op_call(world, side_of_child(world));
}

static void op_child_calls(void *arg, enum side side)
{
	struct uprobe_world *world = arg;

	SUCCEEDS(world, rival_call(&world->side[side].child, call_as_child, world));
}

static PROBED void wait_under_a_probe(void *arg, enum side unused)
{
	struct uprobe_world *world = arg;

	sem_post(&world->entered);
	sem_wait(&world->may_return);
	BUMP(world->calls[WAITING_PLACE]);
}

static void op_child_returns(void *arg, enum side side)
{
	struct uprobe_world *world = arg;
	struct prober *prober = &world->side[side];

	if (!prober->child_waits)
		return;
	sem_post(&world->may_return);
	SUCCEEDS(world, rival_await(&prober->child));
	prober->child_waits = false;
}

static void op_end_child(void *arg, enum side side)
{
	struct uprobe_world *world = arg;
	struct rival *child = &world->side[side].child;

	if (child->pid)
		SUCCEEDS(world, rival_stop(child));
	child->pid = 0;
}

/* It does not sleep, as the timer of an idle CPU may run on another. */
static void op_outlast_lease(void *world, enum side side)
{
	__u64 end = clock_ns(CLOCK_MONOTONIC) + LEASE_US * 1000ULL + 2 * tick_ns();

	while (clock_ns(CLOCK_MONOTONIC) < end)
		;
}

/* The kernel now has to remember the child until it maps its semaphores, which it never does. */
static void load_and_unload(void *arg, enum side unused)
{
	struct uprobe_world *world = arg;
	char *copy = map_part(world, 0, DATA_OFFSET, EXECUTABLE);

	if (copy)
		munmap(copy, DATA_OFFSET);
}

static void have_probe(void *world, enum side side)
{
	op_map_code(world, side);
	op_probe_others_cpu(world, side);
}

/* As when a library is unloaded under its probe. */
static void have_probe_without_code(void *world, enum side side)
{
	have_probe(world, side);
	op_unmap_code(world, side);
}

static void have_child_without_code(void *arg, enum side side)
{
	struct uprobe_world *world = arg;

	op_start_child(world, side);
	if (!world->failed)
		SUCCEEDS(world, rival_call(&world->side[side].child, load_and_unload, world));
}

static void have_child(void *world, enum side side)
{
	op_map_code(world, side);
	have_child_without_code(world, side);
}

/* It inherits a trap that no probe wants there, and its first call takes that out. */
static void have_unwatched_child(void *world, enum side side)
{
	op_map_code(world, side);
	open_passing(world, side, getpid(), -1);
	op_start_child(world, side);
}

/* Its call begins on the other side's CPU, and leaves the timer of its lease there. */
static void have_waiting_child(void *arg, enum side side)
{
	struct uprobe_world *world = arg;
	struct prober *prober = &world->side[side];

	op_map_code(world, side);
	op_start_child(world, side);
	if (world->failed || !SUCCEEDS(world, pin_task(prober->child.pid, cpu_of(!side))))
		return;
	rival_order(&prober->child, wait_under_a_probe, world);
	sem_wait(&world->entered);
	prober->child_waits = true;
	SUCCEEDS(world, pin_task(prober->child.pid, cpu_of(side)));
}

/* @task is @side or its child, and @call makes it call. */
static void check_passing_counts(struct uprobe_world *world, enum side side, pid_t task,
				 race_fn call)
{
	__u64 before[SIDES] = {};

	for (enum side owner = 0; owner < SIDES; owner++)
		if (world->side[owner].watched)
			before[owner] = probe_count(world, &world->side[owner].event);
	call(world, side);
	for (enum side owner = 0; owner < SIDES; owner++) {
		const struct prober *prober = &world->side[owner];
		bool watches = prober->watched == task || (prober->watched == -1 && owner != side);

		if (prober->watched)
			lies_between(world, "the count of one call after the race", watches,
				     probe_count(world, &prober->event) - before[owner], watches);
	}
}

static void check_kept_semaphore(struct uprobe_world *world, const short *data)
{
	int raisers = world->has_kept ? 2 : 0;

	lies_between(world, "the semaphore of the untouched probes", raisers, data[KEPT_SEMAPHORE],
		     raisers);
}

static void check_semaphores(struct uprobe_world *world, enum side side)
{
	const short *data = world->side[side].data;

	check_kept_semaphore(world, data);
	for (enum side owner = 0; owner < SIDES; owner++)
		if (world->side[owner].watched == -1 || world->side[owner].watched == getpid())
			holds(world, data[PASSING_SEMAPHORE], "an open probe's semaphore is 0");
}

/* While the other side rests. */
static void check_prober(void *arg, enum side side)
{
	struct uprobe_world *world = arg;
	struct prober *prober = &world->side[side];

	op_child_returns(world, side);
	op_map_code(world, side);
	op_map_data(world, side);
	if (world->failed)
		return;
	check_passing_counts(world, side, getpid(), op_call);
	if (prober->child.pid)
		check_passing_counts(world, side, prober->child.pid, op_child_calls);
	check_semaphores(world, side);
}

static void check_unpatched(struct uprobe_world *world, enum side side)
{
	holds(world, !differs_from_increment(world->side[side].code + PASSING_PLACE * PAGE),
	      "the trap of a closed probe is still in the code");
}

static void check_unpatched_as_child(void *world, enum side unused)
{
	check_unpatched(world, side_of_child(world));
}

/* Once both sides have closed their probes. */
static void clear_prober(void *arg, enum side side)
{
	struct uprobe_world *world = arg;
	struct prober *prober = &world->side[side];

	check_unpatched(world, side);
	if (prober->child.pid)
		SUCCEEDS(world, rival_call(&prober->child, check_unpatched_as_child, world));
	op_end_child(world, side);
	op_unmap_code(world, side);
	unmap_data(prober);
}

#endif /* SUITE_RACE_UPROBE_OPERATIONS_H */
