/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a sequence on the running kernel, and compares that with the model after each turn. */
#ifndef SUITE_MODEL_COMPARE_H
#define SUITE_MODEL_COMPARE_H

#include "lib/harness/expect.h"
#include "explain.h"
#include "explain_times.h"
#include "findings.h"
#include "orders.h"
#include "perform.h"
#include "rings.h"
#include "stage.h"
#include "threads.h"
#include "times.h"

/* An error in a time shows only if it is larger than the slack of its bracket. */
#define SPIN_OVERHEADS		2
#define CALIBRATION_ROUNDS	16

/* One sequence under way. */
struct run {
	struct stage *stage;
	struct threads *threads;
	struct findings *findings;
	struct model model;
	struct event_doubts doubts[EVENTS];
	struct bracket brackets[EVENTS];
	bool clocks_left_on[PLACES];
	struct account accounts[EVENTS];
	struct visit visit;
	/* The last reads, and as a mask the events that were read after this turn. */
	struct counts counts[EVENTS];
	unsigned int read;
};

static inline unsigned int events_to_read(const struct model *model, struct turn turn, bool is_last)
{
	unsigned int mask = 0;

	for (int index = 0; index < EVENTS; index++) {
		const struct model_event *event = &model->events[index];
		bool wanted = is_last || !is_seldom_read(model, event);

		for_each_step(step, turn)
			wanted |= (step->op == READ || step->op == MAP) && step->event == index;
		mask |= (event->open && wanted) << index;
	}
	return mask;
}

static inline int read_events(struct run *run, unsigned int mask)
{
	int err = 0;

	for (int index = 0; index < EVENTS; index++)
		if (mask & 1 << index)
			err = err ?: event_read(&run->stage->events[index], &run->counts[index]);
	return err;
}

static inline int go_to(struct stage *stage, int cpu)
{
	if (cpu == stage->cpu)
		return 0;
	stage->cpu = cpu;
	return pin_to_cpu(test_cpu(cpu));
}

/* Ends on the other CPU, so that calls come from both in turn. */
static inline int visit_cpus(struct run *run, const struct model *model)
{
	struct stage *stage = run->stage;
	int err = 0;

	for (int i = 0; i < CPUS && !err; i++) {
		unsigned int here = 0;

		err = go_to(stage, stage->cpu ^ i);
		for (int index = 0; index < EVENTS; index++)
			here |= (MAX(model->events[index].cpu, 0) == stage->cpu) << index;
		run->visit.arrived[stage->cpu] = stopwatch_now(&stage->watch);
		err = err ?: read_events(run, run->read & here);
		run->visit.left[stage->cpu] = stopwatch_now(&stage->watch);
	}
	return err;
}

static inline int observe(struct run *run, const struct model *after, struct turn turn)
{
	int err = 0;

	if (!(after->features & WITH_TIMES))
		return read_events(run, run->read);
	for_each_step(step, turn) {
		for (int task = 0; task < TASKS; task++)
			if (tasks_of(step) & 1 << task && after->alive[task])
				err = err ?: worker_await_sleep(&run->stage->tasks[task]);
	}
	return err ?: visit_cpus(run, after);
}

/* Measures what it costs to wake a task and to visit the CPUs, which an emulator multiplies. */
static inline int calibrate(struct stage *stage)
{
	struct run run = { stage };
	int err = 0;

	stage->overhead = -1ULL;
	for (int round = 0; round < CALIBRATION_ROUNDS && !err; round++) {
		__u64 start = clock_ns(CLOCK_MONOTONIC);

		err = worker_pin(&stage->ancestor, test_cpu(0)) ?:
		      worker_await_sleep(&stage->ancestor) ?: visit_cpus(&run, &run.model);
		start = clock_ns(CLOCK_MONOTONIC) - start;
		stage->overhead = MIN(stage->overhead, start);
	}
	return err;
}

static inline void count_differs(struct run *run, enum cause cause, const char *when, int index,
				 struct range range, __u64 seen)
{
	if (range.least == range.most)
		differs(run->findings, cause, "%sevent %d should count %llu, but counts %llu",
			when, index, range.least, seen);
	else
		differs(run->findings, cause,
			"%sevent %d should count %llu to %llu, but counts %llu",
			when, index, range.least, range.most, seen);
}

/* The model goes on from the kernel's counts. */
static inline void check_counts(struct run *run, struct outcome *outcome, struct turn turn,
				const struct action *actions)
{
	const struct change change = { &run->model, &outcome->after, turn.steps, run->doubts };
	/* explain.h follows one step at a time. */
	bool follows = !(run->model.features & WITH_THREADS);

	for (int i = 0; i < turn.size; i++) {
		int index = turn.steps[i].event;

		if (turn.steps[i].op == READ &&
		    !is_within(outcome->meanwhile[index], actions[i].count))
			count_differs(run, UNEXPLAINED, "in the read, ", index,
				      outcome->meanwhile[index], actions[i].count);
	}
	for (int index = 0; index < EVENTS; index++) {
		__u64 seen = run->counts[index].value[0];

		if (!(run->read & 1 << index))
			continue;
		if (!is_within(outcome->final[index], seen))
			count_differs(run, follows ? explain(&change, index, seen) : UNEXPLAINED,
				      "", index, outcome->final[index], seen);
		outcome->after.events[index].count = seen;
	}
	if (follows)
		follow_doubts(&change);
}

static inline void check_bracket(struct run *run, int index)
{
	const struct counts *counts = &run->counts[index];
	const struct bracket next = { { counts->enabled, counts->running } };
	struct bracket *bracket = &run->brackets[index];

	for (enum time time = 0; time < TIMES; time++) {
		__s64 growth = next.last[time] - bracket->last[time];
		struct range range = bracket->growth[time];

		if (!is_within(range, growth))
			differs(run->findings, explain_time(bracket, time, growth),
				"%s of event %d should grow by %llu to %llu ns, but grows by %lld",
				time_names[time], index, range.least, range.most, growth);
	}
	if (counts->running > counts->enabled)
		differs(run->findings, UNEXPLAINED, "event %d has run for %llu ns of %llu",
			index, counts->running, counts->enabled);
	*bracket = next;
}

static inline void check_times(struct run *run, struct span *span)
{
	resolve_doubts(span);
	for (int index = 0; index < EVENTS; index++) {
		struct bracket *bracket = &run->brackets[index];

		if (!span->outcome->after.events[index].open) {
			*bracket = (struct bracket){};
			continue;
		}
		follow_times(bracket, span, index);
		suspect_times(bracket, span, index, run->clocks_left_on);
		if (run->read & 1 << index)
			check_bracket(run, index);
	}
	follow_cgroup_clocks(run->clocks_left_on, span);
}

/* While an event stands still, a new user page has what a read gives, less its children's. */
static inline void check_user_page(struct run *run, int index)
{
	const struct perf_event_mmap_page *page = run->stage->rings[index].page;
	const struct model_event *event = &run->model.events[index];
	const struct counts *counts = &run->counts[index];

	if (!is_cpu(event->home) && !event->was_inherited && !run->clocks_left_on[event->home] &&
	    (page->offset != counts->value[0] || page->time_enabled != counts->enabled ||
	     page->time_running != counts->running))
		differs(run->findings, UNEXPLAINED,
			"event %d reads %llu in %llu/%llu ns, but its page %lld in %llu/%llu",
			index, counts->value[0], counts->running, counts->enabled, page->offset,
			page->time_running, page->time_enabled);
}

/* From a task's own CPU, its bracket holds little but the step. */
static inline int approach(struct run *run, struct turn turn, struct visit *start)
{
	struct stage *stage = run->stage;
	int err = 0;

	if (!(stage->features & WITH_TIMES))
		return 0;
	if (turn.size == 1 && acts_on_task(turn.steps->op))
		err = go_to(stage, run->model.cpu[turn.steps->place]);
	start->left[stage->cpu] = stopwatch_now(&stage->watch);
	return err;
}

static inline int perform_turn(struct run *run, struct turn turn, struct action actions[THREADS])
{
	int err = 0;

	for (int i = 0; i < turn.size; i++)
		actions[i] = (struct action){ &turn.steps[i] };
	if (turn.size > 1) {
		perform_at_once(run->threads, &run->model, turn, actions);
	} else {
		actions->spin = SPIN_OVERHEADS * run->stage->overhead;
		perform(run->stage, &run->model, actions);
	}
	for (int i = 0; i < turn.size; i++)
		err = err ?: actions[i].err;
	return err;
}

static inline void take_turn(struct run *run, struct turn turn, bool is_last)
{
	struct visit start = run->visit;
	struct action actions[THREADS] = {};
	struct outcome outcome;
	struct span span = { turn, &run->model, &outcome, run->doubts, &start, &run->visit };
	struct audit audit = { run->stage, &span, run->accounts, run->findings };
	int err;

	predict_turn(&outcome, &run->model, turn);
	run->read = events_to_read(&outcome.after, turn, is_last);
	run->findings->steps += turn.size;
	err = approach(run, turn, &start) ?: perform_turn(run, turn, actions) ?:
	      observe(run, &outcome.after, turn);
	if (err) {
		differs(run->findings, UNEXPLAINED,
			"the last step or a read after it fails with %s", errname(err));
		return;
	}

	if (turn.size > 1) {
		__u64 calls[THREADS];

		for (int i = 0; i < THREADS; i++)
			calls[i] = actions[i].count;
		predict_long_work(&outcome, &run->model, turn, calls);
	}
	check_counts(run, &outcome, turn, actions);
	span.spun = actions->spin;
	if (run->model.features & WITH_TIMES)
		check_times(run, &span);
	if (run->model.features & WITH_RINGS)
		check_rings(&audit, actions, run->counts);
	if (turn.size == 1 && turn.steps->op == MAP)
		check_user_page(run, turn.steps->event);
	run->model = outcome.after;
}

static inline int start_task(struct stage *stage, const struct model *model, int task)
{
	struct worker *worker = &stage->tasks[task];
	int err = worker_fork_from(worker, &stage->ancestor) ?:
		  worker_pin(worker, test_cpu(model->cpu[task]));

	if (stage->features & WITH_TIMES)
		err = err ?: worker_await_sleep(worker);
	if (stage->features & WITH_CGROUPS)
		err = err ?: cgroup_enter(&stage->cgroups[model->cgroup[task]], worker->pid);
	return err;
}

/* Goes by what is there, as a turn that failed may have been taken in part. */
static inline int clear_stage(struct stage *stage)
{
	int err = 0;

	for (int index = 0; index < EVENTS; index++)
		perform_close(stage, index);
	for (int task = 0; task < TASKS; task++)
		if (stage->tasks[task].pid > 0)
			err = err ?: perform_exit(stage, task);
	return err ?: stage->features & WITH_CGROUPS ? renew_cgroups(stage) : 0;
}

/* Stops at the first difference that has no explanation. Every step must be possible. */
static inline struct findings run_sequence(struct __test_metadata *_metadata, struct stage *stage,
					   struct threads *threads, const struct sequence *sequence)
{
	struct findings findings = {};
	struct run run = { stage, threads, &findings };

	model_init(&run.model, stage->features);
	for (int task = 0; task < TASKS && run.model.alive[task]; task++)
		ASSERT_OK(start_task(stage, &run.model, task));
	if (stage->features & WITH_TIMES)
		ASSERT_OK(visit_cpus(&run, &run.model));
	while (findings.steps < sequence->length && is_explained(&findings)) {
		struct turn turn = turn_at(sequence, findings.steps);

		take_turn(&run, turn, findings.steps + turn.size == sequence->length);
	}
	ASSERT_OK(clear_stage(stage));
	return findings;
}

#endif /* SUITE_MODEL_COMPARE_H */
