/* SPDX-License-Identifier: GPL-2.0 */
/* What either side can do to the events in a race, and what each call itself must give. */
#ifndef SUITE_RACE_EVENT_OPERATIONS_H
#define SUITE_RACE_EVENT_OPERATIONS_H

#include <stdint.h>
#include <sys/param.h>
#ifdef __x86_64__
#include <asm/perf_regs.h>
#endif

#include "lib/cpu/hotplug.h"
#include "lib/util/await.h"
#include "lib/work/source_code.h"
#include "world.h"

static void check_reading(struct world *world, const struct event *event, struct counts *last)
{
	const unsigned int misses = ENDS_COUNT | STARTS_COUNT | PAUSES_COUNT | UNPLUGS;
	__u64 ended = LOAD(world->ended);
	struct counts now;
	int err = event_read(event, &now);

	/* A group and its copies in children differ while a member comes or goes. */
	if (err == -ECHILD && (world->traits & FORKS))
		return;
	if (!SUCCEEDS(world, err))
		return;
	/* Beside a child's exit, the siblings have a case of their own, as kernels fail it. */
	for (int i = 0; i < now.nr && i < (world->traits & FORKS ? 1 : MEMBERS); i++) {
		lies_between(world, "a count during the race", world->traits & misses ? 0 : ended,
			     now.value[i], at_most(world, LOAD(world->begun)));
		if (!(world->traits & RESETS) && now.id[i] == last->id[i])
			holds(world, now.value[i] >= last->value[i],
			      "a count fell from %llu to %llu", last->value[i], now.value[i]);
	}
	/* A read takes the two times one after the other, so only the next bounds time_running. */
	holds(world, last->running <= now.enabled, "time_running %llu is above time_enabled %llu",
	      last->running, now.enabled);
	holds(world, now.running >= last->running, "time_running fell from %llu to %llu",
	      last->running, now.running);
	*last = now;
}

static void op_read(void *arg, enum side side)
{
	struct world *world = arg;
	struct counts last[MEMBERS] = {};

	/* Some checks need a read before. */
	for (int i = 0; i < MAX(world->calls, 2); i++) {
		if (!(world->traits & CLOSES_LEADER))
			check_reading(world, &world->member[LEADER], &last[LEADER]);
		if (!(world->traits & CLOSES_SIBLING))
			check_reading(world, &world->member[SIBLING], &last[SIBLING]);
	}
}

static void control_group(struct world *world, unsigned long request)
{
	SUCCEEDS(world, event_ioctl(world->kept, request, PERF_IOC_FLAG_GROUP));
}

static void op_disable(void *world, enum side side)
{
	control_group(world, PERF_EVENT_IOC_DISABLE);
}

static void op_enable(void *world, enum side side)
{
	control_group(world, PERF_EVENT_IOC_ENABLE);
}

static void op_toggle(void *arg, enum side side)
{
	struct world *world = arg;

	for (int i = 0; i < (world->calls + 1) / 2; i++) {
		op_disable(world, side);
		op_enable(world, side);
	}
}

static void op_reset(void *world, enum side side)
{
	control_group(world, PERF_EVENT_IOC_RESET);
}

/* With a limit that the work does not reach. */
static void op_refresh(void *arg, enum side side)
{
	struct world *world = arg;

	op_enable(world, side);
	SUCCEEDS(world, event_ioctl(world->kept, PERF_EVENT_IOC_REFRESH, 1000));
}

static void op_period(void *arg, enum side side)
{
	struct world *world = arg;

	for (int i = 0; i < world->calls; i++) {
		if (world->kept->attr.sample_period)
			SUCCEEDS(world, event_set_period(world->kept, 1));
		if (world->timer.fd >= 0)
			SUCCEEDS(world, event_set_period(&world->timer,
							 world->timer.attr.sample_period + i));
	}
}

static void op_modify(void *arg, enum side side)
{
	struct world *world = arg;
	struct perf_event_attr attr = world->kept->attr;

	attr.disabled = 0;
	SUCCEEDS(world, event_ioctl(world->kept, PERF_EVENT_IOC_MODIFY_ATTRIBUTES,
				    (unsigned long)&attr));
}

static void op_pause_output(void *arg, enum side side)
{
	struct world *world = arg;

	for (int i = 1; i <= 2 * ((world->calls + 1) / 2); i++) {
		int err = event_ioctl(&world->owner, PERF_EVENT_IOC_PAUSE_OUTPUT, i % 2);

		if (err != -EINVAL || !(world->traits & UNMAPS))
			SUCCEEDS(world, err);
	}
}

static void op_redirect(void *arg, enum side side)
{
	struct world *world = arg;
	int err;

	SUCCEEDS(world, event_ioctl(world->kept, PERF_EVENT_IOC_SET_OUTPUT, world->spare.fd));
	err = event_ioctl(world->kept, PERF_EVENT_IOC_SET_OUTPUT, world->owner.fd);
	if (err != -EINVAL || !(world->traits & UNMAPS))
		SUCCEEDS(world, err);
}

static void op_mmap(void *arg, enum side side)
{
	struct world *world = arg;

	SUCCEEDS(world, ring_map(&world->side[side].mapped, &world->owner, RACE_RING));
}

static void op_munmap(void *arg, enum side side)
{
	struct world *world = arg;

	ring_unmap(&world->ring);
}

static void op_consume(void *arg, enum side side)
{
	struct world *world = arg;
	__u64 last = 0;

	for (int i = 0; i < 200 * world->calls; i++) {
		__u64 head = ring_head(&world->ring);

		holds(world, head >= last, "data_head went back from %llu to %llu", last, head);
		last = head;
		count_samples(world, &world->ring);
	}
}

/* Through the sibling, which has no ring of its own and need not be the last to write. */
static void op_wait(void *arg, enum side side)
{
	struct world *world = arg;
	enum member kept = world->traits & CLOSES_SIBLING ? LEADER : SIBLING;
	int listener = listen_for_wakeups(world->member[kept].fd);

	if (!SUCCEEDS(world, listener))
		return;
	/* Unless the work has begun, it is all still to come. */
	if ((world->traits & WORKS) && LOAD(world->begun) == HITS_AROUND)
		SUCCEEDS(world, await_wakeup(listener));
	close(listener);
}

/* Returns whether it is open, as the other operation can be a reason why not. */
static bool open_new(struct world *world, struct event *event, struct target target,
		     const struct event *leader)
{
	int err = event_open(event, target, leader);

	/* The group may have been swapped into a child, and may have exited with that. */
	if ((err == -EINVAL || err == -ENODEV) && leader && (world->traits & FORKS))
		return false;
	if (err == -ENOSPC && event->attr.type == PERF_TYPE_BREAKPOINT)
		return false;
	/* A CPU's events end with it. */
	if ((err == -ENODEV || err == -EINVAL) && (world->traits & UNPLUGS))
		return false;
	return SUCCEEDS(world, err);
}

static void open_counter(struct world *world, enum side side, const struct event *leader)
{
	init_watcher(world, &world->side[side].opened);
	open_new(world, &world->side[side].opened, world->target, leader);
}

static void op_open(void *world, enum side side)
{
	open_counter(world, side, NULL);
}

static void op_join(void *arg, enum side side)
{
	struct world *world = arg;

	open_counter(world, side, &world->member[LEADER]);
}

/* Each of these is refused at another point after the PMU has accepted the event. */
static void op_refuse(void *arg, enum side side)
{
	struct world *world = arg;
	struct event event, bad[3];
	int count = 0;

	init_watcher(world, &event);
	event.attr.sample_period = 1;
	bad[0] = bad[1] = bad[2] = event;
	bad[count].attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	bad[count++].attr.sample_max_stack = UINT16_MAX;
	bad[count].attr.use_clockid = 1;
	bad[count++].attr.clockid = -1;
#ifdef __x86_64__
	bad[count].attr.sample_type = PERF_SAMPLE_REGS_INTR;
	bad[count++].attr.sample_regs_intr = 3ULL << PERF_REG_X86_XMM0;
#endif
	while (count--)
		holds(world, event_probe(&bad[count], world->target), "bad event %d opens", count);
}

/* The first event with call chains allocates their buffers, and the last one frees them. */
static void op_open_sampler(void *arg, enum side side)
{
	struct world *world = arg;
	struct event *event = &world->side[side].opened;

	init_watcher(world, event);
	event->attr.sample_period = 1;
	event->attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	if (open_new(world, event, world->target, NULL))
		SUCCEEDS(world, ring_map(&world->side[side].mapped, event, RACE_RING));
}

/* Of the whole CPU, so that it has to be put into every process that has this program. */
static void op_open_uprobe(void *arg, enum side side)
{
	struct world *world = arg;

	if (SUCCEEDS(world, source_calls.init(&world->side[side].opened)))
		open_new(world, &world->side[side].opened, TARGET_CPU(HOME_CPU), NULL);
}

/* Opens an event on the rival's child, wherever that is between its fork and its end. */
static void op_adopt(void *arg, enum side side)
{
	struct world *world = arg;

	for (int i = 0; i < world->calls; i++) {
		pid_t target = LOAD(world->child) ?: world->rival;
		struct counts first, second;
		struct event event;
		int err;

		event_init_software(&event, PERF_COUNT_SW_TASK_CLOCK);
		err = event_open(&event, TARGET_TASK(target), NULL);
		if (err == -ESRCH && target != world->rival)
			break;
		err = err ?: event_read(&event, &first) ?: event_read(&event, &second);
		if (SUCCEEDS(world, err))
			lies_between(world, "time_running", 0, first.running, second.enabled);
		event_close(&event);
	}
}

static void op_close_leader(void *arg, enum side side)
{
	event_close(&((struct world *)arg)->member[LEADER]);
}

static void op_close_sibling(void *arg, enum side side)
{
	event_close(&((struct world *)arg)->member[SIBLING]);
}

static void visit(struct world *world, struct event *event, struct target target)
{
	int err = event_probe(event, target);

	if (err != -ENODEV || !(world->traits & UNPLUGS))
		SUCCEEDS(world, err);
}

/* Unless the round has one, this is the first and the last event of a cgroup on the CPU. */
static void op_visit_cgroup(void *arg, enum side side)
{
	struct world *world = arg;
	struct event event;

	event_init_software(&event, PERF_COUNT_SW_CPU_CLOCK);
	for (int i = 0; i < world->calls; i++)
		visit(world, &event, TARGET_CGROUP(world->inside.fd, HOME_CPU));
}

/* A probe's first event sets up the probe, and the first call chain its buffers. */
static void visit_probe(struct world *world, const struct source *source)
{
	struct event event;

	if (!SUCCEEDS(world, source->init(&event)))
		return;
	event.attr.sample_period = 1;
	event.attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	visit(world, &event, TARGET_CPU(HOME_CPU));
}

static void op_visit_uprobe(void *world, enum side side)
{
	visit_probe(world, &source_calls);
}

static void op_visit_kprobe(void *world, enum side side)
{
	visit_probe(world, &source_kernel_calls);
}

static void op_move_cgroup(void *arg, enum side side)
{
	struct world *world = arg;

	SUCCEEDS(world, cgroup_move(&world->outside, world->rival) ?:
			cgroup_move(&world->inside, world->rival));
}

static void op_unplug(void *arg, enum side side)
{
	struct world *world = arg;

	SUCCEEDS(world, cpu_set_online(HOME_CPU, false) ?: cpu_set_online(HOME_CPU, true));
}

#endif /* SUITE_RACE_EVENT_OPERATIONS_H */
