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

	for (;;) {
		sem_take(&actor->go);
		do {
			actor->start = clock_ns(CLOCK_MONOTONIC);
		} while (actor->start < actor->due);
		perform(actor->threads->stage, actor->threads->model, actor->action);
		actor->end = clock_ns(CLOCK_MONOTONIC);
		sem_post(&actor->threads->done);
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

static inline void perform_at_once(struct threads *threads, const struct model *model,
				   struct turn turn, struct action actions[THREADS])
{
	__u64 overhead = threads->stage->overhead;
	/* By then the threads should be awake. */
	__u64 start = clock_ns(CLOCK_MONOTONIC) + overhead;
	struct actor *actors[THREADS];
	bool overlapped = false;
	int cpus[THREADS];

	threads->model = model;
	choose_cpus(model, turn, cpus);
	for (int i = 0; i < turn.size; i++) {
		/* A task must first wake, so a call comes later, by delays of all scales. */
		__u64 spread = acts_on_task(turn.steps[i].op) ? 0 :
			       overhead * 4 >> nrand48(threads->random) % 6;

		actors[i] = &threads->actors[cpus[i]][i];
		actors[i]->action = &actions[i];
		actors[i]->due = start + nrand48(threads->random) % (spread + 1);
	}
	/* A thread on the case's own CPU may keep it from waking the rest. */
	for (int away = 1; away >= 0; away--) {
		for (int i = 0; i < turn.size; i++)
			if ((cpus[i] != threads->stage->cpu) == away)
				sem_post(&actors[i]->go);
	}
	for (int i = 0; i < turn.size; i++)
		sem_take(&threads->done);

	for (int i = 0; i < turn.size; i++)
		for (int j = 0; j < i; j++)
			overlapped |= cpus[i] != cpus[j] && actors[i]->start < actors[j]->end &&
				      actors[j]->start < actors[i]->end;
	threads->turns++;
	threads->overlaps += overlapped;
}

#endif /* SUITE_MODEL_THREADS_H */
