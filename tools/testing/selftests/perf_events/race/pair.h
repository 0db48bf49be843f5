/* SPDX-License-Identifier: GPL-2.0 */
/* What a race's case has: one operation of its own, which meets each of the others. */
#ifndef SUITE_RACE_PAIR_H
#define SUITE_RACE_PAIR_H

#include "known_work.h"
#include "lib/harness/expect.h"
#include "lib/machine/sysctl.h"
#include "round.h"

struct pair {
	struct world *world;
	struct rival rival;
	const struct operation *own;
	/* Those that this machine and this user can have. */
	const struct scene *scenes[ARRAY_SIZE(scenes)];
	int scene_count;
	__u32 seed, seconds;
	__u64 hit_ns, start;
};

/* Found once for all cases, as probing takes longer than a case's rounds. */
static struct {
	const char *lacks_operation[ARRAY_SIZE(event_operations)];
	const char *lacks_scene[ARRAY_SIZE(scenes)];
	struct event kinds[ARRAY_SIZE(scenes)];
	struct progs progs;
	bool has_cgroups;
	int err;
} machine;

static const char *lacks_scene(const struct scene *scene)
{
	const char *remedy = scene->source->lacks();

	if (scene->watched != A_TASK)
		remedy = remedy ?: scene->watched == A_CPU ? lacks_cpu_events() : lacks_cgroups();
	if (scene->timer)
		remedy = remedy ?: lacks_high_res_timers();
	/* Kernels have crashed of a signal that an interrupt sends to an exiting task. */
	return remedy ?: scene->timer && scene->sigtrap ? lacks_disposable() : NULL;
}

static __maybe_unused void probe_machine(void)
{
	keep_warm((const struct source *[]){ &source_syscalls, &source_faults, NULL });
	machine.has_cgroups = !lacks_cgroups();
	for (int i = 0; event_operations[i].name; i++)
		machine.lacks_operation[i] = event_operations[i].lacks ?
					     event_operations[i].lacks() : NULL;
	for (int i = 0; i < ARRAY_SIZE(scenes); i++) {
		machine.lacks_scene[i] = lacks_scene(&scenes[i]);
		if (!machine.lacks_scene[i])
			machine.err = machine.err ?: scenes[i].source->init(&machine.kinds[i]);
	}
	if (!lacks_disposable() && !lacks_mock())
		machine.err = machine.err ?: mock_open();
	if (!lacks_disposable() && !lacks_bpf())
		machine.err = machine.err ?: progs_open(&machine.progs, "keep") ?:
			      progs_load(&machine.progs);
}

static const char *lacks_operation(const struct operation *operation)
{
	return (operation->traits & RISKY ? lacks_disposable() : NULL) ?:
	       operation->lacks ? machine.lacks_operation[operation - event_operations] : NULL;
}

static void time_a_hit(void *arg, enum side side)
{
	struct world *world = arg;
	__u64 start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	hit(world, 16);
	world->side[RIVAL].after = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / 16;
}

/* Also leaves out a scene whose events do not open, such as three breakpoints on a CPU with two. */
static void find_scenes(struct __test_metadata *_metadata, struct pair *self)
{
	struct world *world = self->world;

	for (const struct scene *scene = scenes; scene < scenes + ARRAY_SIZE(scenes); scene++) {
		int err;

		if (machine.lacks_scene[scene - scenes])
			continue;
		forget_round(world);
		world->scene = scene;
		world->kinds[scene - scenes] = machine.kinds[scene - scenes];
		if (scene->source == &source_executes || !self->hit_ns) {
			err = open_events(world, 0) ?: rival_call(&self->rival, time_a_hit, world);
			self->hit_ns = self->hit_ns ?: world->side[RIVAL].after;
			close_events(world);
			if (err == -ENOSPC)
				continue;
			ASSERT_OK(err);
		}
		self->scenes[self->scene_count++] = scene;
	}
	ASSERT_LT(0, self->scene_count);
}

/* The first from @start on that suits both operations, or NULL. */
static const struct scene *find_scene(struct pair *self, const struct operation *other,
				      unsigned int start)
{
	for (int i = 0; i < self->scene_count; i++) {
		const struct scene *scene = self->scenes[(start + i) % self->scene_count];

		if ((!self->own->fits || self->own->fits(scene)) &&
		    (!other->fits || other->fits(scene)))
			return scene;
	}
	return NULL;
}

static void set_up_pair(struct __test_metadata *_metadata, struct pair *self, const char *own)
{
	struct sigaction action = { .sa_sigaction = count_sigtrap,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	struct cgroup parent;
	struct world *world;

	self->own = find_operation(event_operations, own);
	read_settings(_metadata, &self->seed, &self->seconds);
	REQUIRE(lacks_perf() ?: lacks_operation(self->own));
	ASSERT_OK(machine.err ?: keep_sample_rate() ?: pin_to_cpu(AWAY_CPU));
	ASSERT_OK(block_signal(SIGIO) ?: block_signal(SIGNAL_TO_GO));

	world = self->world = trapped_world = shared_memory(sizeof(*world));
	ASSERT_TRUE(world);
	ASSERT_TRUE(known_fault_page());
	ASSERT_EQ(0, sigaction(SIGTRAP, &action, NULL));
	/* Under one parent they share a cpuset, so a move cannot end the rival's affinity. */
	if (machine.has_cgroups)
		ASSERT_OK(cgroup_create(&parent, NULL) ?: cgroup_create(&world->inside, &parent) ?:
			  cgroup_create(&world->outside, &parent));
	world->progs = machine.progs;
	if (!lacks_disposable() && !lacks_mock()) {
		world->code_file = mock_create_file(world->code_path, sizeof(world->code_path));
		ASSERT_OK(world->code_file);
		ASSERT_OK(mock_keep_registered());
	}
	ASSERT_OK(rival_start(&self->rival, HOME_CPU));
	world->rival = self->rival.pid;
	if (machine.has_cgroups)
		ASSERT_OK(cgroup_enter(&world->inside, world->rival));
	find_scenes(_metadata, self);
	if (find_scene(self, self->own, 0))
		return;
	if (self->own->fits == is_breakpoint)
		REQUIRE(source_executes.lacks() ?: "needs three free breakpoints");
	REQUIRE(source_syscalls.lacks() ?: lacks_cpu_events());
}

static bool can_meet(struct pair *self, const struct operation *other)
{
	const struct operation *own = self->own;
	unsigned int traits = own->traits | other->traits;

	/* Two calls on one descriptor cannot race with its close, which waits for both. */
	if (own->traits & other->traits & (CLOSES_LEADER | CLOSES_SIBLING))
		return false;
	if (((traits & JOINS) && (traits & CLOSES_LEADER)) ||
	    ((traits & FILTERS) && (traits & CLOSES_SIBLING)))
		return false;
	if ((own->mock_traits & ENDS_TRACER) && (other->mock_traits & USES_TRACER))
		return false;
	/* These pairs have cases of their own, as kernels fail them. */
	if (((traits & (ENDS_COUNT | ENABLES)) ||
	     (own->mock_traits & (PAUSES_TRACE | ENDS_TRACER))) && other->run == op_grandchild)
		return false;
	if ((own->mock_traits & FILTERS_TRACE) &&
	    (other->run == op_fork || other->run == op_grandchild))
		return false;
	/* The rival could not come home. */
	if ((traits & UNPLUGS) && other->run == op_migrate)
		return false;
	return !(other->traits & CALLER_ONLY) && !lacks_operation(other) &&
	       find_scene(self, other, 0);
}

/* That has a case of its own, as kernels with lockdep fail it. */
static bool closes_under_unmap(const struct operation *victim, const struct operation *intruder)
{
	return (victim->traits & UNMAPS) && (intruder->traits & (CLOSES_LEADER | CLOSES_SIBLING));
}

static bool concerns(const struct operation *victim, const struct operation *intruder)
{
	return intruder->changes & (victim->changes | victim->uses);
}

static void begin_round(struct pair *self, const struct operation *other,
			unsigned int scene)
{
	struct world *world = self->world;

	forget_round(world);
	world->operation[CALLER] = self->own;
	world->operation[RIVAL] = other;
	world->traits = self->own->traits | other->traits;
	world->mock_traits = self->own->mock_traits | other->mock_traits;
	world->scene = find_scene(self, other, scene);
	if (SUCCEEDS(world, open_events(world, self->hit_ns)))
		SUCCEEDS(world, rival_call(&self->rival, work_before, world));
}

static void end_round(struct __test_metadata *_metadata, struct world *world)
{
	if (world->failed)
		NAMED_CHECK(race, fail_at(ASSERTED_HERE, "against %s, with %s: %s",
					  world->operation[RIVAL]->name, world->scene->name,
					  world->failure));
	close_events(world);
}

#endif /* SUITE_RACE_PAIR_H */
