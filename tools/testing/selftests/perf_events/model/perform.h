/* SPDX-License-Identifier: GPL-2.0 */
/* Takes one step on the running kernel. */
#ifndef SUITE_MODEL_PERFORM_H
#define SUITE_MODEL_PERFORM_H

#include "long_work.h"
#include "predict.h"
#include "stage.h"
#include "steps.h"

/* A step to take, and what came of it. */
struct action {
	const struct step *step;
	/* How long its task is to spin first, or 0. Then what timed_spin_job() returned. */
	__u64 spin;
	/* What a read gave, or how many calls long work has made meanwhile. */
	__u64 count;
	/* What a drain found. */
	struct unread drained;
	int err;
};

static inline struct target target_of(const struct stage *stage, const struct model_event *event)
{
	int cpu = event->cpu == ANY_CPU ? -1 : test_cpu(event->cpu);

	if (is_cgroup(event->home))
		return TARGET_CGROUP(stage->cgroups[cgroup_of(event->home)].fd, cpu);
	return TARGET_TASK_ON(is_task(event->home) ? stage->tasks[event->home].pid : -1, cpu);
}

static inline int perform_open(struct stage *stage, const struct model *model,
			       const struct step *step)
{
	struct model_event wanted = new_event(model, step);
	struct event *event = &stage->events[step->event];

	*event = stage->kinds[wanted.kind];
	event->attr.disabled = !!(wanted.flags & DISABLED);
	event->attr.inherit = !!(wanted.flags & INHERIT);
	event->attr.pinned = !!(wanted.flags & PINNED);
	event->attr.enable_on_exec = !!(wanted.flags & ENABLE_ON_EXEC);
	event->attr.remove_on_exec = !!(wanted.flags & REMOVE_ON_EXEC);
	/* Also those that only count, as any event's ring may take the samples of others. */
	if (stage->features & WITH_RINGS)
		make_sampler(&event->attr, wanted.period);
	return event_open(event, target_of(stage, &wanted),
			  step->op == GROUP ? &stage->events[step->other] : NULL);
}

/* A mapping would keep the event alive. */
static inline void perform_close(struct stage *stage, int index)
{
	if (stage->rings[index].page)
		ring_unmap(&stage->rings[index]);
	event_close(&stage->events[index]);
}

static inline int perform_exit(struct stage *stage, int task)
{
	struct worker *worker = &stage->tasks[task];
	int err = stage->features & WITH_TIMES ? worker_exit_fully(worker) : worker_exit(worker);

	worker->pid = 0;
	return err;
}

static inline int perform_drain(struct ring *ring, struct unread *drained)
{
	struct record record;
	int got;

	while ((got = ring_next(ring, &record)) > 0) {
		drained->records++;
		drained->sum_of_times += record.sample.time;
	}
	return got;
}

static inline int perform_on_event(struct stage *stage, const struct model *model,
				   struct action *action)
{
	const struct step *step = action->step;
	unsigned long scope = step->flags & WHOLE_GROUP ? PERF_IOC_FLAG_GROUP : 0;
	struct event *event = &stage->events[step->event];
	struct ring *ring = &stage->rings[step->event];
	struct counts counts = {};
	int err;

	switch (step->op) {
	case CLOSE:
		perform_close(stage, step->event);
		return 0;
	case ENABLE:
		return event_ioctl(event, PERF_EVENT_IOC_ENABLE, scope);
	case DISABLE:
		return event_ioctl(event, PERF_EVENT_IOC_DISABLE, scope);
	case RESET:
		return event_ioctl(event, PERF_EVENT_IOC_RESET, scope);
	case READ:
		err = event_read(event, &counts);
		action->count = counts.value[0];
		return err;
	case MAP:
		return ring_map(ring, event, 1);
	case UNMAP:
		ring_unmap(ring);
		return 0;
	case REDIRECT:
		return event_ioctl(event, PERF_EVENT_IOC_SET_OUTPUT,
				   step->other == step->event ? -1 : stage->events[step->other].fd);
	case PAUSE:
		return event_ioctl(event, PERF_EVENT_IOC_PAUSE_OUTPUT,
				   !model->events[step->event].paused);
	case DRAIN:
		return perform_drain(ring, &action->drained);
	case PERIOD:
		return event_set_period(event, step->amount);
	default:
		return perform_open(stage, model, step);
	}
}

/* Returns -errno, or how long the task has spun. */
static inline int perform_on_task(struct stage *stage, const struct model *model,
				  const struct step *step, uintptr_t spin)
{
	struct worker *task = &stage->tasks[step->place];
	int spun;

	switch (step->op) {
	case FORK:
		return worker_fork_from(&stage->tasks[step->other], task);
	case EXEC:
		return worker_exec(task);
	case EXIT:
		return perform_exit(stage, step->place);
	case SWITCH:
		if (!spin)
			return worker_switch_to(task, &stage->tasks[step->other]);
		return worker_call_and_switch(task, timed_spin_job, (void *)spin,
					      &stage->tasks[step->other]);
	case MIGRATE:
		return worker_pin(task, test_cpu(!model->cpu[step->place]));
	case MOVE:
		return cgroup_enter(&stage->cgroups[step->other], task->pid);
	default:
		spun = spin ? worker_call(task, timed_spin_job, (void *)spin) : 0;
		return worker_cause(task, work_of[step->kind], calls_in(step)) ?: spun;
	}
}

static inline void perform_long_work(struct stage *stage, struct action *action)
{
	const struct step *step = action->step;
	const union work_order order = { { stage->board_fd, step->kind, calls_in(step) } };
	int result = worker_call(&stage->tasks[step->place], long_work_job, order.word);

	action->err = result < 0 ? result : 0;
	action->count = result;
}

/* @model is as before the turn. */
static inline void perform(struct stage *stage, const struct model *model, struct action *action)
{
	int result = acts_on_task(action->step->op) ?
		     perform_on_task(stage, model, action->step, action->spin) :
		     perform_on_event(stage, model, action);

	action->err = result < 0 ? result : 0;
	action->spin = result < 0 ? 0 : result;
}

#endif /* SUITE_MODEL_PERFORM_H */
