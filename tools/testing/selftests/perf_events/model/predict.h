/* SPDX-License-Identifier: GPL-2.0 */
/* What perf_event_open(2) promises of each step. Nothing here touches the kernel. */
#ifndef SUITE_MODEL_PREDICT_H
#define SUITE_MODEL_PREDICT_H

#include "lib/harness/expect.h"
#include "steps.h"

#define ANY_CPU		-1
#define NO_RING		-1
/* So many calls make a step of work that gives no amount. */
#define WORK_SIZE	3

/* An event as it lives in one place. Inheritance gives it several. */
struct copy {
	bool exists, enabled, awaits_exec;
	int leader;
};

struct model_event {
	bool open;
	enum kind kind;
	unsigned int flags;
	int home, cpu;
	/* The group as the ioctls see it. */
	int leader;
	bool was_sibling, was_inherited, lost_a_copy, lost_a_member;
	__u64 count;
	unsigned int period;
	/* The event whose ring takes its samples: itself, if it is mapped. */
	int output;
	bool paused;
	struct copy copies[PLACES];
};

struct model {
	unsigned int features;
	bool alive[TASKS];
	int cpu[TASKS];
	int cgroup[TASKS];
	struct model_event events[EVENTS];
};

#define for_each_event(event, model) \
	for (typeof(&(model)->events[0]) event = (model)->events; \
	     event < (model)->events + EVENTS; event++)

/* A task on each CPU. */
static inline void model_init(struct model *model, unsigned int features)
{
	*model = (struct model){
		.features = features, .alive = { true, true }, .cpu = { 0, 1 },
		.cgroup = { INNER_CGROUP, INNER_CGROUP },
	};
}

/* The event that an OPEN or a GROUP step makes. A sibling lives where its leader does. */
static inline struct model_event new_event(const struct model *model, const struct step *step)
{
	const struct model_event *leader = &model->events[step->other];
	struct model_event event = {
		.open = true, .kind = step->kind, .flags = step->flags, .home = step->place,
		.cpu = step->flags & ON_ONE_CPU ? step->cpu : ANY_CPU, .leader = step->event,
		.period = step->amount, .output = NO_RING,
	};

	if (step->op == GROUP) {
		event.flags = (step->flags & ~(INHERIT | PINNED)) | (leader->flags & INHERIT);
		event.home = leader->home;
		event.cpu = leader->cpu;
		event.leader = step->other;
		event.was_sibling = true;
	}
	if (!is_task(event.home)) {
		event.flags &= DISABLED | PINNED;
		event.cpu = cpu_of(event.home);
	}
	event.copies[event.home] = (struct copy){
		true, !(event.flags & DISABLED), event.flags & ENABLE_ON_EXEC, event.leader
	};
	return event;
}

static inline bool is_addressed(const struct model *model, const struct step *step,
				const struct model_event *event)
{
	const struct model_event *named = &model->events[step->event];

	return event == named ||
	       (step->flags & WHOLE_GROUP && event->open && event->leader == named->leader);
}

/* The siblings of a leader that leaves become events in their own right. */
static inline void remove_copy(struct model *model, int index, int place)
{
	struct model_event *event = &model->events[index];

	event->lost_a_copy |= event->copies[place].exists;
	event->copies[place].exists = false;
	for_each_event(sibling, model)
		if (sibling->copies[place].leader == index)
			sibling->copies[place].leader = sibling - model->events;
}

/* A read brings an event's times up to date, and would hide a kernel that forgets to. */
static inline bool is_seldom_read(const struct model *model, const struct model_event *event)
{
	return model->features & WITH_TIMES && event->kind == DUMMY;
}

static inline bool is_mapped(const struct model *model, int index)
{
	return model->events[index].open && model->events[index].output == index;
}

/* A ring ends with its mapping, also for the events that were redirected to it. */
static inline void predict_unmap(struct model *model, int index)
{
	model->events[index].paused = false;
	for_each_event(event, model)
		if (event->open && event->output == index)
			event->output = NO_RING;
}

static inline void predict_close(struct model *model, int index)
{
	bool lost_a_member = model->events[index].lost_a_member;

	predict_unmap(model, index);
	for (int place = 0; place < PLACES; place++)
		remove_copy(model, index, place);
	for_each_event(sibling, model) {
		if (sibling->leader == index) {
			sibling->leader = sibling - model->events;
			sibling->lost_a_member = lost_a_member;
		}
	}
	model->events[index] = (struct model_event){};
}

static inline void predict_ioctl(struct model *model, const struct step *step)
{
	for_each_event(event, model) {
		if (!is_addressed(model, step, event))
			continue;
		if (step->op == RESET) {
			event->count = 0;
			continue;
		}
		for (int place = 0; place < PLACES; place++)
			event->copies[place].enabled = step->op == ENABLE;
	}
}

static inline void predict_fork(struct model *model, int parent, int child)
{
	model->alive[child] = true;
	model->cpu[child] = model->cpu[parent];
	model->cgroup[child] = model->cgroup[parent];
	for_each_event(event, model) {
		if (event->copies[parent].exists && event->flags & INHERIT) {
			event->was_inherited = true;
			event->copies[child] = event->copies[parent];
		}
	}
}

static inline void predict_exec(struct model *model, int task)
{
	for_each_event(event, model) {
		struct copy *copy = &event->copies[task];

		if (!copy->exists)
			continue;
		copy->enabled |= copy->awaits_exec;
		copy->awaits_exec = false;
		if (event->flags & REMOVE_ON_EXEC) {
			model->events[event->leader].lost_a_member = true;
			remove_copy(model, event - model->events, task);
		}
	}
}

static inline void predict_exit(struct model *model, int task)
{
	model->alive[task] = false;
	for (int index = 0; index < EVENTS; index++)
		remove_copy(model, index, task);
}

static inline bool counts_in(const struct model *model, const struct model_event *event, int place)
{
	const struct copy *copy = &event->copies[place];

	return copy->exists && copy->enabled && model->events[copy->leader].copies[place].enabled;
}

static inline bool is_in_cgroup(const struct model *model, int task, int cgroup)
{
	return model->cgroup[task] == cgroup || (model->cgroup[task] == INNER_CGROUP && !cgroup);
}

static inline bool runs_on(const struct model_event *event, int cpu)
{
	return event->cpu == ANY_CPU || event->cpu == cpu;
}

/* Whether time_enabled passes for @event while @task runs on @cpu. */
static inline bool is_enabled_for(const struct model *model, const struct model_event *event,
				  int task, int cpu)
{
	if (is_task(event->home))
		return counts_in(model, event, task);
	return counts_in(model, event, event->home) && event->cpu == cpu &&
	       (is_cpu(event->home) || is_in_cgroup(model, task, cgroup_of(event->home)));
}

static inline void predict_work(struct model *model, int task, enum kind kind, int amount)
{
	int cpu = model->cpu[task];

	for_each_event(event, model)
		if (event->kind == kind && runs_on(event, cpu) &&
		    is_enabled_for(model, event, task, cpu))
			event->count += amount;
}

static inline int calls_in(const struct step *step)
{
	return step->amount ?: WORK_SIZE;
}

static inline void predict(struct model *model, const struct step *step)
{
	struct model_event *event = &model->events[step->event];

	switch (step->op) {
	case OPEN:
	case GROUP:
		*event = new_event(model, step);
		break;
	case CLOSE:
		predict_close(model, step->event);
		break;
	case FORK:
		predict_fork(model, step->place, step->other);
		break;
	case EXEC:
		predict_exec(model, step->place);
		break;
	case EXIT:
		predict_exit(model, step->place);
		break;
	case MIGRATE:
		/* A migration counts on the CPU where the task arrives. */
		model->cpu[step->place] ^= 1;
		predict_work(model, step->place, MIGRATIONS, 1);
		break;
	case WORK:
		predict_work(model, step->place, step->kind, calls_in(step));
		break;
	case SWITCH:
		/* The kernel may swap the two tasks' events, which must never show. */
		break;
	case ENABLE:
	case DISABLE:
	case RESET:
		predict_ioctl(model, step);
		break;
	case MOVE:
		model->cgroup[step->place] = step->other;
		break;
	case MAP:
		event->output = step->event;
		break;
	case UNMAP:
		predict_unmap(model, step->event);
		break;
	case REDIRECT:
		event->output = step->other == step->event ? NO_RING : step->other;
		break;
	case PAUSE:
		event->paused = !event->paused;
		break;
	case PERIOD:
		event->period = step->amount;
	}
}

#endif /* SUITE_MODEL_PREDICT_H */
