/* SPDX-License-Identifier: GPL-2.0 */
/* One round: work, the race, and more work by the rival and by its child. */
#ifndef SUITE_RACE_ROUND_H
#define SUITE_RACE_ROUND_H

#include "events.h"
#include "invariants.h"

static void run_operation(void *arg, enum side side)
{
	struct world *world = arg;

	world->side[side].before = LOAD(world->ended);
	world->operation[side]->run(world, side);
	world->side[side].after = LOAD(world->begun);
}

static void work_before(void *arg, enum side side)
{
	struct world *world = arg;

	hit(world, HITS_AROUND);
	if (world->traits & NEEDS_CHILD)
		fork_child(world);
}

static void reap_child(struct world *world)
{
	int status = 0;

	if (world->child && SUCCEEDS(world, waitpid(world->child, &status, 0) < 0 ? -errno : 0))
		holds(world, !status, "the child has ended with signal %d", WTERMSIG(status));
}

/* Nothing must count or write while the caller takes its tally. */
static void come_to_rest(void *arg, enum side side)
{
	struct world *world = arg;

	if (world->traits & NEEDS_CHILD)
		reap_child(world);
	else if (world->child && has_stray_hits(world))
		SUCCEEDS(world, child_stop(world->child));
	SUCCEEDS(world, pin_to_cpu(HOME_CPU));
}

static void drop_mapping(struct world *world, enum side side)
{
	if (!world->side[side].mapped.page)
		return;
	check_new_mapping(world, side);
	ring_unmap(&world->side[side].mapped);
}

static void hit_afterwards(struct world *world)
{
	/* A filter on a file holds for a mapping that was made while it was set. */
	hit_at(world, HITS_AROUND, world->mock.code);
	trace_decoy(world);
	if (world->traits & PROBES)
		source_calls.cause(HITS_AROUND);
}

static void work_after(void *arg, enum side side)
{
	struct world *world = arg;

	hit_afterwards(world);
	drop_mapping(world, RIVAL);
	if (world->mock.code)
		munmap(world->mock.code, 1);
}

/* The child may have been forked on another CPU, or in another cgroup. */
static bool child_is_watched(const struct world *world)
{
	return !(world->traits & (UNPLUGS | MOVES_CGROUP));
}

static void finish_child(void *arg, enum side side)
{
	struct world *world = arg;

	if (world->child)
		kill(world->child, SIGCONT);
	run_with_child(world, NULL, child_is_watched(world) ? hit_afterwards : NULL);
	reap_child(world);
}

static int restore_ring(struct world *world)
{
	return ring_map(&world->ring, &world->owner, RACE_RING) ?:
	       write_to_ring(world, &world->member[LEADER]) ?:
	       write_to_ring(world, &world->member[SIBLING]);
}

/* @met is what the race has returned. A failure is left in @world. */
static void finish_round(struct world *world, struct rival *rival, int met)
{
	__u64 raced = world->begun;
	struct tally tally;

	if (!holds(world, met != -ECANCELED, "the watched task has died") || !SUCCEEDS(world, met))
		return;
	if (world->traits & (FORKS | UNPLUGS | MOVES_CGROUP))
		SUCCEEDS(world, rival_call(rival, come_to_rest, world));
	if (world->traits & UNMAPS)
		SUCCEEDS(world, restore_ring(world));
	restore_area(world);
	if (world->failed)
		return;

	tally = take_tally(world);
	check_race(world, &tally);
	SUCCEEDS(world, rival_call(rival, work_after, world));
	drop_mapping(world, CALLER);
	check_aftermath(world, &tally, false);
	if (world->traits & LEAVES_CHILD) {
		SUCCEEDS(world, rival_call(rival, finish_child, world));
		if (child_is_watched(world))
			check_aftermath(world, &tally, true);
	}
	if (world->traits & (MAPS | UNMAPS | REDIRECTS))
		check_ring_has_gone(world);
	if (world->mock_traits)
		check_mock_events(world, raced);
}

#endif /* SUITE_RACE_ROUND_H */
