/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One run of known work, watched by a copy of the same group for each read_format.
 *
 * Counts and losses are known from the work. Times come from two plain task-clock
 * events on each task: the outer is enabled before the groups and disabled after
 * them, the inner the other way round. All tasks share the caller's CPU, so while
 * it looks at another task or at a cgroup their time stands still, and the two agree.
 */
#ifndef SUITE_COMBINATION_SCENE_H
#define SUITE_COMBINATION_SCENE_H

#include "lib/harness/expect.h"
#include "lib/work/subject.h"

/* Every combination of the five PERF_FORMAT_* bits. */
#define FORMATS		32
#define MAX_MEMBERS	3
/* Odd, so that each member gets every format, and the members of a group differ. */
#define FORMAT_STRIDE	11

enum inheritance {
	/* The child works too, but only a CPU's or a cgroup's events count that. */
	NOT_INHERITED,
	WITH_CHILD,
	WITH_THREAD,
	/* A child, a grandchild and a child that has exited. */
	WITH_FAMILY,
	/* The same with no other events, so that context switches swap theirs. */
	WITH_CLONES,
};

/* The first two index the sources. */
enum role { FIRST_SOURCE, SECOND_SOURCE, CLOCK, DISABLED };
#define SOURCES		2

struct grouping {
	int size;
	enum role role[MAX_MEMBERS];
};

#define ALONE		{ 1, { FIRST_SOURCE } }
#define ONE_PMU		{ 3, { FIRST_SOURCE, SECOND_SOURCE, DISABLED } }
#define TWO_PMUS	{ 3, { CLOCK, FIRST_SOURCE, SECOND_SOURCE } }

struct scene_config {
	enum place place;
	/* A task's events count on the first CPU only. */
	bool bound;
	enum inheritance inheritance;
	struct grouping grouping;
};

/* Adds NAME_alone, NAME_group and NAME_mixed. The struct tells checkpatch that it declares. */
#define EACH_GROUPING(fixture, name, ...)						\
	struct scene_config;								\
	FIXTURE_VARIANT_ADD(fixture, name##_alone) { { __VA_ARGS__, .grouping = ALONE } };	\
	FIXTURE_VARIANT_ADD(fixture, name##_group) { { __VA_ARGS__, .grouping = ONE_PMU } };	\
	FIXTURE_VARIANT_ADD(fixture, name##_mixed) { { __VA_ARGS__, .grouping = TWO_PMUS } }

#define EACH_TARGET(fixture)								\
	struct scene_config;								\
	EACH_GROUPING(fixture, self, ON_SELF);						\
	EACH_GROUPING(fixture, task, ON_SLEEPING_TASK);					\
	EACH_GROUPING(fixture, task_on_cpu, ON_SLEEPING_TASK, true);			\
	EACH_GROUPING(fixture, cpu, ON_OWN_CPU);					\
	EACH_GROUPING(fixture, cgroup, ON_CGROUP)

/* Only inherited events that are bound to a CPU can be mapped. */
#define EACH_MAPPABLE_FAMILY(fixture)							\
	struct scene_config;								\
	EACH_GROUPING(fixture, self_on_cpu_thread, ON_SELF, true, WITH_THREAD);		\
	EACH_GROUPING(fixture, task_on_cpu_family, ON_SLEEPING_TASK, true, WITH_FAMILY)

enum { SUBJECT, CHILD, GRANDCHILD, EXITED, ACTORS };
#define ONLY(actor)	(1U << (actor))
#define EVERYBODY	(ONLY(ACTORS) - 1)

enum witness { INNER, OUTER };

struct actor {
	/* NULL for the caller. */
	struct worker *worker;
	bool alive;
	bool has_witnesses;
	struct event witness[2];
	/* Of the work that the groups must count. */
	__u64 hits[SOURCES];
	__u64 lost[SOURCES];
};

struct scene {
	struct scene_config config;
	struct subject subject;
	struct target target;
	struct worker descendants[ACTORS];
	struct actor actors[ACTORS];
	/* The observer may change these between scene_init() and scene_play(). */
	struct event member[FORMATS][MAX_MEMBERS];
	int groups;
	bool wants_ring;
	/* Takes the records of all members. It is paused at first, so that they lose some. */
	struct event output;
	struct ring ring;
	bool losing;
};

#define for_each_member(group, i, scene)				\
	for (int group = 0, i = 0; group < (scene)->groups;		\
	     i = (i + 1) % (scene)->config.grouping.size, group += !i)

static const struct source *const scene_sources[SOURCES] = {
	&source_syscalls, &source_other_syscalls
};

static inline bool watches_tasks(const struct scene *scene)
{
	return scene->config.place != ON_OWN_CPU && scene->config.place != ON_CGROUP;
}

static inline bool is_watched(const struct scene *scene, int who)
{
	return who == SUBJECT || scene->config.inheritance || !watches_tasks(scene);
}

static inline void scene_init(struct __test_metadata *_metadata, struct scene *scene,
			      const struct scene_config *config)
{
	struct event by_role[DISABLED + 1];

	REQUIRE(lacks_subject(config->place));
	scene->config = *config;
	scene->groups = FORMATS;
	scene->wants_ring = config->bound || !config->inheritance;
	for (int source = 0; source < SOURCES; source++) {
		INIT_FROM(&by_role[source], scene_sources[source]);
		by_role[source].attr.sample_period = 1;
	}
	event_init_software(&by_role[CLOCK], PERF_COUNT_SW_TASK_CLOCK);
	by_role[DISABLED] = by_role[FIRST_SOURCE];

	for_each_member(group, i, scene) {
		struct event *event = &scene->member[group][i];
		enum role role = config->grouping.role[i];

		*event = by_role[role];
		event->attr.disabled = !i || role == DISABLED;
		event->attr.inherit = !!config->inheritance;
		event->attr.read_format = (group + i * FORMAT_STRIDE) % FORMATS;
	}
}

static inline void open_witnesses(struct __test_metadata *_metadata, struct actor *actor,
				  struct target target, bool inherit)
{
	actor->has_witnesses = true;
	for (int i = INNER; i <= OUTER; i++) {
		event_init_software(&actor->witness[i], PERF_COUNT_SW_TASK_CLOCK);
		actor->witness[i].attr.disabled = 1;
		actor->witness[i].attr.inherit = inherit;
		ASSERT_OPEN(&actor->witness[i], target, NULL);
	}
}

static inline void open_groups(struct __test_metadata *_metadata, struct scene *scene)
{
	if (scene->wants_ring) {
		scene->output = scene->member[0][0];
		scene->output.attr.inherit_stat = 0;
		ASSERT_OPEN_RING(&scene->output, scene->target, &scene->ring, 32 * 1024);
		ASSERT_OK(event_ioctl(&scene->output, PERF_EVENT_IOC_PAUSE_OUTPUT, 1));
		scene->losing = true;
	}
	for_each_member(group, i, scene) {
		struct event *event = &scene->member[group][i];

		ASSERT_OPEN(event, scene->target, i ? &scene->member[group][0] : NULL);
		if (scene->wants_ring)
			ASSERT_OK(event_ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, scene->output.fd));
	}
}

static inline void start_descendant(struct __test_metadata *_metadata, struct scene *scene, int who)
{
	struct worker *parent = scene->actors[who == GRANDCHILD ? CHILD : SUBJECT].worker;
	struct worker *worker = &scene->descendants[who];
	struct actor *actor = &scene->actors[who];

	if (parent)
		ASSERT_OK(worker_fork_from(worker, parent));
	else if (scene->config.inheritance == WITH_THREAD)
		ASSERT_OK(worker_thread(worker));
	else
		ASSERT_OK(worker_fork(worker));
	actor->worker = worker;
	actor->alive = true;
	if (scene->config.inheritance && scene->config.inheritance != WITH_CLONES)
		open_witnesses(_metadata, actor, TARGET_TASK_ON(worker->pid, scene->target.cpu),
			       false);
}

static inline void switch_witnesses(struct __test_metadata *_metadata, struct scene *scene,
				    enum witness which, unsigned long request)
{
	for (struct actor *actor = scene->actors; actor < scene->actors + ACTORS; actor++) {
		if (actor->has_witnesses)
			ASSERT_OK(event_ioctl(&actor->witness[which], request, 0));
	}
}

static inline void scene_switch(struct __test_metadata *_metadata, struct scene *scene, bool on)
{
	unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	switch_witnesses(_metadata, scene, on ? OUTER : INNER, request);
	for (int group = 0; group < scene->groups; group++)
		ASSERT_OK(event_ioctl(&scene->member[group][0], request, 0));
	switch_witnesses(_metadata, scene, on ? INNER : OUTER, request);
}

static inline int actor_cause(struct actor *actor, int source, int hits)
{
	if (actor->worker)
		return worker_cause(actor->worker, scene_sources[source], hits);
	scene_sources[source]->cause(hits);
	return 0;
}

static inline int actor_pin(struct actor *actor, int cpu)
{
	return actor->worker ? worker_pin(actor->worker, cpu) : pin_to_cpu(cpu);
}

/* Notes work that an actor is about to do on the first CPU. */
static inline void scene_note(struct scene *scene, int who, int source, int hits)
{
	if (!is_watched(scene, who))
		return;
	scene->actors[who].hits[source] += hits;
	scene->actors[who].lost[source] += scene->losing ? hits : 0;
}

/* No two actors or sources have the same amount, so that a mix-up shows. */
static inline void scene_work(struct __test_metadata *_metadata, struct scene *scene)
{
	struct worker *subject = scene->actors[SUBJECT].worker;

	for (int who = 0; who < ACTORS; who++) {
		struct actor *actor = &scene->actors[who];

		if (!actor->alive)
			continue;
		if (scene->config.inheritance == WITH_CLONES && subject && who != SUBJECT)
			ASSERT_OK(worker_switch_to(subject, actor->worker));
		for (int source = 0; source < SOURCES; source++) {
			int hits = 1 + who * SOURCES + source;

			scene_note(scene, who, source, hits);
			ASSERT_OK(actor_cause(actor, source, hits));
		}
		/* Makes time_running differ from time_enabled. */
		if (scene->losing && scene->config.bound && !lacks_two_cpus()) {
			ASSERT_OK(actor_pin(actor, test_cpu(1)) ?: actor_cause(actor, 0, 1));
			ASSERT_OK(actor_pin(actor, test_cpu(0)));
		}
	}
}

/* Has everybody work once, and leaves the groups disabled and the ring taking records. */
static inline void scene_play(struct __test_metadata *_metadata, struct scene *scene)
{
	const struct scene_config *config = &scene->config;
	struct actor *subject = &scene->actors[SUBJECT];
	int actors = config->inheritance >= WITH_FAMILY ? ACTORS : CHILD + 1;

	for (int who = CHILD; who < actors; who++)
		ASSERT_OK(worker_prepare(&scene->descendants[who]));
	ASSERT_OK(subject_start(&scene->subject, config->place));
	subject->worker = scene->subject.pid == getpid() ? NULL : &scene->subject.worker;
	subject->alive = true;
	scene->target = scene->subject.target;
	if (config->bound)
		scene->target.cpu = test_cpu(0);

	open_witnesses(_metadata, subject, scene->target, config->inheritance == WITH_CLONES);
	open_groups(_metadata, scene);
	for (int who = CHILD; who < actors; who++)
		start_descendant(_metadata, scene, who);

	scene_switch(_metadata, scene, true);
	scene_work(_metadata, scene);
	scene_switch(_metadata, scene, false);
	if (scene->wants_ring)
		ASSERT_OK(event_ioctl(&scene->output, PERF_EVENT_IOC_PAUSE_OUTPUT, 0));
	scene->losing = false;
	if (scene->actors[EXITED].alive)
		ASSERT_OK(worker_exit(scene->actors[EXITED].worker));
	scene->actors[EXITED].alive = false;
}

#endif /* SUITE_COMBINATION_SCENE_H */
