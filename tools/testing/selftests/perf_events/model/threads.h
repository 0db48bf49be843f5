/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that take the steps of one turn at once. */
#ifndef SUITE_MODEL_THREADS_H
#define SUITE_MODEL_THREADS_H

#include <pthread.h>
#include <semaphore.h>

#include "perform.h"
#include "stage.h"

struct actor {
	struct threads *threads;
	sem_t go;
	struct action *action;
	__u64 due, start, end;
};

struct threads {
	struct stage *stage;
	const struct model *model;
	/* Each stays on its CPU. */
	struct actor actors[CPUS][THREADS];
	/* The last actor to finish wakes the case, which would disturb the others. */
	int acting;
	sem_t done;
	/* For the delays. */
	unsigned short random[3];
	/* The turns of several steps, and those in which two CPUs acted at the same time. */
	unsigned int turns, overlaps;
};

static inline void sem_take(sem_t *semaphore)
{
	while (sem_wait(semaphore) && errno == EINTR)
		;
}

static inline void *act(void *arg)
{
	struct actor *actor = arg;
	struct threads *threads = actor->threads;
	struct board *board = threads->stage->board;

	for (;;) {
		sem_take(&actor->go);
		do {
			actor->start = clock_ns(CLOCK_MONOTONIC);
		} while (actor->start < actor->due);
		if (actor->action->step->op == WORK) {
			perform_long_work(threads->stage, actor->action);
			/* The case may still be waiting for it to begin. */
			if (actor->action->err)
				sem_post(&board->begun);
		} else {
			perform(threads->stage, threads->model, actor->action);
			__atomic_sub_fetch(&board->pending, 1, __ATOMIC_SEQ_CST);
		}
		actor->end = clock_ns(CLOCK_MONOTONIC);
		if (!__atomic_sub_fetch(&threads->acting, 1, __ATOMIC_SEQ_CST))
			sem_post(&threads->done);
	}
	return NULL;
}

/* They end with the case. */
static inline int threads_start(struct threads *threads, struct stage *stage)
{
	int err = 0;

	threads->stage = stage;
	sem_init(&threads->done, 0, 0);
	for (int cpu = 0; cpu < CPUS; cpu++) {
		err = err ?: pin_to_cpu(test_cpu(cpu));
		for (int i = 0; i < THREADS; i++) {
			struct actor *actor = &threads->actors[cpu][i];
			pthread_t thread;

			actor->threads = threads;
			sem_init(&actor->go, 0, 0);
			err = err ?: -pthread_create(&thread, NULL, act, actor);
		}
	}
	return err ?: pin_to_cpu(test_cpu(stage->cpu));
}

/* A step that wakes a task hands its CPU to that task. The others go where there is most room. */
static inline void choose_cpus(const struct model *model, struct turn turn, int cpus[THREADS])
{
	int load[CPUS] = {};

	for (int i = 0; i < turn.size; i++) {
		if (!acts_on_task(turn.steps[i].op))
			continue;
		cpus[i] = model->cpu[turn.steps[i].place];
		load[cpus[i]]++;
	}
	for (int i = 0; i < turn.size; i++) {
		if (acts_on_task(turn.steps[i].op))
			continue;
		cpus[i] = load[0] == load[1] ? turn.steps[i].cpu : load[1] < load[0];
		load[cpus[i]]++;
	}
}

/* Sets off the steps that are not work. */
static inline void release_actors(struct threads *threads, struct turn turn,
				  struct actor *actors[THREADS], const int cpus[THREADS])
{
	__u64 overhead = threads->stage->overhead;
	/* By then the threads should be awake, and the case asleep. */
	__u64 start = clock_ns(CLOCK_MONOTONIC) + overhead;

	/* A thread on the case's own CPU may keep it from waking the rest. */
	for (int away = 1; away >= 0; away--) {
		for (int i = 0; i < turn.size; i++) {
			enum op op = turn.steps[i].op;
			__u64 spread = overhead * 4 >> nrand48(threads->random) % 6;

			if (op == WORK || (cpus[i] != threads->stage->cpu) != away)
				continue;
			/* A task must first wake, so calls get delays, of all scales. */
			actors[i]->due = start;
			if (!acts_on_task(op))
				actors[i]->due += nrand48(threads->random) % (spread + 1);
			sem_post(&actors[i]->go);
		}
	}
}

static inline void perform_at_once(struct threads *threads, const struct model *model,
				   struct turn turn, struct action actions[THREADS])
{
	struct board *board = threads->stage->board;
	int works = count_steps(turn, WORK), cpus[THREADS];
	struct actor *actors[THREADS];
	bool overlapped = false;

	threads->model = model;
	threads->acting = turn.size;
	board->pending = turn.size - works;
	choose_cpus(model, turn, cpus);
	for (int i = 0; i < turn.size; i++) {
		actors[i] = &threads->actors[cpus[i]][i];
		actors[i]->action = &actions[i];
		if (turn.steps[i].op == WORK)
			sem_post(&actors[i]->go);
	}
	while (works--)
		sem_take(&board->begun);
	release_actors(threads, turn, actors, cpus);
	sem_take(&threads->done);
	/* Work that failed after it had begun has said so twice. */
	while (!sem_trywait(&board->begun))
		;

	for (int i = 0; i < turn.size; i++)
		for (int j = 0; j < i; j++)
			overlapped |= cpus[i] != cpus[j] && actors[i]->start < actors[j]->end &&
				      actors[j]->start < actors[i]->end;
	threads->turns++;
	threads->overlaps += overlapped;
}

#endif /* SUITE_MODEL_THREADS_H */
