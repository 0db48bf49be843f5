/* SPDX-License-Identifier: GPL-2.0 */
/* Operations that can be repeated without end, as each takes down what it or another has made. */
#ifndef SUITE_RACE_CHURN_CALLS_H
#define SUITE_RACE_CHURN_CALLS_H

#include <sys/prctl.h>

#include "round.h"

#define CHILD_STACK	(128 * 1024)

/* Whoever hands over the next event closes this one, so it may outlive its owner or its target. */
static void hand_over(struct world *world, const struct event *event)
{
	int previous = __atomic_exchange_n(&world->handed_over, event->fd, __ATOMIC_SEQ_CST);

	if (previous)
		close(previous);
}

static void replace_watcher(struct world *world, const struct event *leader)
{
	struct event event;

	init_watcher(world, &event);
	if (open_new(world, &event, world->target, leader))
		hand_over(world, &event);
}

static void op_replace_counter(void *world, enum side side)
{
	replace_watcher(world, NULL);
}

static void op_replace_member(void *arg, enum side side)
{
	struct world *world = arg;

	replace_watcher(world, &world->member[LEADER]);
}

/* The task may have no context yet, or one that is being taken apart. */
static void replace_adopter(struct world *world, pid_t task)
{
	struct event event;
	int err;

	event_init_software(&event, PERF_COUNT_SW_TASK_CLOCK);
	err = event_open(&event, TARGET_TASK(task), NULL);
	if (err != -ESRCH && SUCCEEDS(world, err))
		hand_over(world, &event);
}

static void op_replace_adopter(void *arg, enum side side)
{
	struct world *world = arg;

	replace_adopter(world, LOAD(world->child) ?: LOAD(world->stranger) ?: world->rival);
}

/* As vfork(), since a debug kernel takes longer to copy an address space than for all the rest. */
static void have_a_brief_child(struct world *world, int (*job)(void *world), pid_t *pid)
{
	static char stack[CHILD_STACK] __aligned(16);
	pid_t child = clone(job, stack + sizeof(stack),
			    CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_PARENT_SETTID | SIGCHLD,
			    world, pid);

	SUCCEEDS(world, child < 0 ? -errno : child_reap(child));
	__atomic_store_n(pid, 0, __ATOMIC_SEQ_CST);
}

static int adopt_self(void *world)
{
	replace_adopter(world, 0);
	return 0;
}

/* It has inherited no event, opens one on itself, and exits as its owner. */
static void op_have_a_stranger(void *arg, enum side side)
{
	struct world *world = arg;

	have_a_brief_child(world, adopt_self, &world->stranger);
}

static int hit_once(void *world)
{
	hit(world, 1);
	return 0;
}

static void op_child_passes(void *arg, enum side side)
{
	struct world *world = arg;

	have_a_brief_child(world, hit_once, &world->child);
}

static void op_close_handed_over(void *world, enum side side)
{
	hand_over(world, &(struct event){});
}

static void op_rename(void *arg, enum side side)
{
	struct world *world = arg;

	SUCCEEDS(world, prctl(PR_SET_NAME, "churn") ? -errno : 0);
}

static bool open_listener(struct world *world, struct event *event, struct target target)
{
	event_init_software(event, PERF_COUNT_SW_DUMMY);
	event->attr.comm = 1;
	event->attr.wakeup_watermark = event->attr.watermark = 1;
	return open_new(world, event, target, NULL);
}

static void op_replace_listener(void *world, enum side side)
{
	struct event event;

	if (open_listener(world, &event, TARGET_CPU(HOME_CPU)))
		hand_over(world, &event);
}

/* Whatever other listeners come and go, a new one is told. */
static void op_listen(void *arg, enum side side)
{
	struct world *world = arg;
	struct event event;
	struct ring ring;

	if (!open_listener(world, &event, TARGET_CPU(HOME_CPU)))
		return;
	if (SUCCEEDS(world, ring_map(&ring, &event, 1))) {
		op_rename(world, side);
		holds(world, ring_head(&ring), "a listener has missed a new name");
		ring_unmap(&ring);
	}
	event_close(&event);
}

/* It reaches the events that the rival has opened, while the caller may be closing one. */
static void op_toggle_own(void *arg, enum side side)
{
	struct world *world = arg;

	SUCCEEDS(world, prctl(PR_TASK_PERF_EVENTS_DISABLE) ||
			prctl(PR_TASK_PERF_EVENTS_ENABLE) ? -errno : 0);
}

static void op_poll(void *arg, enum side side)
{
	struct world *world = arg;
	int ready = poll_now(world->member[LEADER].fd);

	poll_now(world->spare.fd);
	/* A timer's SIGTRAP may interrupt it. */
	if (ready != -EINTR && SUCCEEDS(world, ready))
		holds(world, !(ready & (POLLHUP | POLLERR)), "a living task's event has hung up");
}

static void op_drain(void *arg, enum side side)
{
	struct world *world = arg;
	struct perf_event_mmap_page *tracer = world->mock.ring.page;

	count_samples(world, &world->ring);
	if (tracer) {
		tracer->data_tail = LOAD(tracer->data_head);
		tracer->aux_tail = LOAD(tracer->aux_head);
	}
}

static void op_visit_file(void *arg, enum side side)
{
	struct world *world = arg;

	op_map_file(world, side);
	hit_at(world, 1, world->mock.code);
	munmap(world->mock.code, 1);
	world->mock.code = NULL;
}

static void own_an_event(struct world *world)
{
	replace_adopter(world, 0);
	hit(world, 1);
}

static void have_a_child(struct world *world, void (*job)(struct world *world))
{
	fork_child(world);
	run_with_child(world, hit_and_yield, job);
	reap_child(world);
	__atomic_store_n(&world->child, 0, __ATOMIC_SEQ_CST);
}

static void op_child_switches(void *world, enum side side)
{
	have_a_child(world, hit_and_yield);
}

static void op_child_execs(void *world, enum side side)
{
	have_a_child(world, hit_and_exec);
}

static void op_child_opens(void *world, enum side side)
{
	have_a_child(world, own_an_event);
}

#endif /* SUITE_RACE_CHURN_CALLS_H */
