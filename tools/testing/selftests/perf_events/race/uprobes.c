// SPDX-License-Identifier: GPL-2.0
/* Uprobes that come and go while other processes map, call, fork and exit. */
#include "lib/machine/rcu.h"
#include "lib/work/preemption.h"
#include "lib/work/stall.h"
#include "probe/defined.h"
#include "uprobe_operations.h"

#define MAX_INTRUDERS	8
#define LIVES_NS	NSEC_PER_SEC

static const struct stalled_code uprobe_code = {
	.landmark = "uprobe_register",
	.word = "probe",
	.foreign = {
		"mutex_lock", "mutex_lock_nested", "mutex_unlock", "down_read", "up_read",
		"down_write", "up_write", "percpu_down_write", "percpu_up_write", "_raw_read_lock",
		"_raw_write_lock", "get_user_pages_remote", "mmput", "kfree",
	},
	.callbacks = { "uprobe_dispatcher", "uretprobe_dispatcher", "uprobe_perf_filter" },
	.list_checks = { "__list_add_valid_or_report", "__list_del_entry_valid_or_report" },
};

/* Of two, the earlier is prepared first. */
enum uprobe_call {
	NO_CALL, OPEN, OPEN_ON_CHILD, CLOSE, CLOSE_UNMAPPED, CLOSE_LAST, MAP_CODE, MAP_DATA,
	CALL_CODE, CALL_UNWATCHED, FORK, EXIT, EXIT_UNMAPPED, EXPIRE, RETURN
};

static const struct uprobe_operation {
	const char *name;
	/* The first is optional, and runs while the other side rests. */
	race_fn prepare, run;
} uprobe_operations[] = {
	[OPEN]		 = { "an open", op_map_code, op_probe_others_cpu },
	[OPEN_ON_CHILD]	 = { "an open on the child", op_map_code, op_probe_others_child },
	[CLOSE]		 = { "a close", have_probe, op_close_probe },
	[CLOSE_UNMAPPED] = { "a close after munmap", have_probe_without_code, op_close_probe },
	[CLOSE_LAST]	 = { "the close of the last uprobe", have_probe, op_close_probe },
	[MAP_CODE]	 = { "mmap of code", NULL, op_map_code },
	[MAP_DATA]	 = { "mmap of semaphores", op_map_code, op_map_data },
	[CALL_CODE]	 = { "a call", op_map_code, op_call },
	[CALL_UNWATCHED] = { "an unwatched call", have_unwatched_child, op_child_calls },
	[FORK]		 = { "a fork", op_map_code, op_start_child },
	[EXIT]		 = { "an exit", have_child, op_end_child },
	[EXIT_UNMAPPED]	 = { "an exit after munmap", have_child_without_code, op_end_child },
	[EXPIRE]	 = { "the end of a lease", NULL, op_outlast_lease },
	[RETURN]	 = { "a return", have_waiting_child, op_child_returns },
};

struct uprobe_race {
	struct uprobe_world *world;
	struct rival rival;
	__u32 seed, seconds;
};

static void set_up_uprobes(struct __test_metadata *_metadata, struct uprobe_race *race)
{
	struct uprobe_world *world = shared_memory(sizeof(*world));

	REQUIRE(lacks_disposable() ?: lacks_two_cpus() ?: lacks_cpu_events() ?: lacks_symbols());
	read_settings(_metadata, &race->seed, &race->seconds);
	ASSERT_TRUE(world);
	race->world = world;
	code_file_create(_metadata, &world->file);
	for (enum place place = 0; place <= PASSING_PLACE; place++) {
		enum semaphore which = place == PASSING_PLACE ? PASSING_SEMAPHORE : KEPT_SEMAPHORE;
		__u64 config = (__u64)semaphore_offset(which) << SEMAPHORE_SHIFT;

		world->kinds[place] = uprobe_in(_metadata, &world->file, place * PAGE,
						config | (place == ENTRY_PLACE ? 0 : ON_RETURN));
	}
	world->passing = world->kinds[PASSING_PLACE];
	world->kinds[WAITING_PLACE] = uprobe_on(_metadata, "wait_under_a_probe", ON_RETURN);
	ASSERT_EQ(0, sem_init(&world->entered, true, 0) ?: sem_init(&world->may_return, true, 0));
	/* Each open and each close waits for several. */
	expedite_grace_periods_for_case();
	ASSERT_OK(pin_to_cpu(AWAY_CPU) ?: rival_start(&race->rival, HOME_CPU));
}

static void take_turns(struct uprobe_race *race, race_fn rivals, race_fn callers)
{
	struct uprobe_world *world = race->world;

	if (rivals && !world->failed)
		SUCCEEDS(world, rival_call(&race->rival, rivals, world));
	if (callers && !world->failed)
		callers(world, CALLER);
}

static void check_and_clear(struct uprobe_race *race)
{
	take_turns(race, check_prober, check_prober);
	take_turns(race, op_close_probe, op_close_probe);
	take_turns(race, clear_prober, clear_prober);
	check_kept(race->world);
}

static void expect_all_released(struct __test_metadata *_metadata, struct uprobe_race *race)
{
	struct uprobe_world *world = race->world;

	ASSERT_OK(rival_stop(&race->rival));
	if (world->has_kept)
		close_kept(world);
	for (enum place place = 0; place < PLACES; place++) {
		ASSERT_OPEN(&world->kinds[place], TARGET_SELF, NULL);
		expect_release(_metadata, &world->kinds[place]);
	}
}

FIXTURE(parked)
{
	struct uprobe_race race;
	struct stall *stall;
};

FIXTURE_VARIANT(parked)
{
	enum uprobe_call victim, intruders[MAX_INTRUDERS];
	/* The passing probe is defined in tracefs, so that a second event joins the first one's. */
	bool defined;
};

FIXTURE_VARIANT_ADD(parked, open) { OPEN, { MAP_CODE, MAP_DATA, FORK, EXIT } };
FIXTURE_VARIANT_ADD(parked, close) { CLOSE, { MAP_CODE, CALL_CODE, FORK } };
FIXTURE_VARIANT_ADD(parked, close_unmapped) { CLOSE_UNMAPPED, { OPEN, MAP_DATA, EXIT_UNMAPPED } };
FIXTURE_VARIANT_ADD(parked, map_code) { MAP_CODE, { MAP_CODE, MAP_DATA, OPEN, CLOSE, EXIT } };
FIXTURE_VARIANT_ADD(parked, map_data) { MAP_DATA, { MAP_CODE, MAP_DATA, CLOSE, EXIT } };
FIXTURE_VARIANT_ADD(parked, call) { CALL_CODE, { OPEN, CLOSE, CLOSE_LAST } };
FIXTURE_VARIANT_ADD(parked, unwatched_call) { CALL_UNWATCHED, { OPEN_ON_CHILD, OPEN } };
FIXTURE_VARIANT_ADD(parked, defined) { CALL_UNWATCHED, { OPEN_ON_CHILD, OPEN }, true };
FIXTURE_VARIANT_ADD(parked, fork) { FORK, { OPEN, CLOSE } };
FIXTURE_VARIANT_ADD(parked, exit) { EXIT, { OPEN, CLOSE, MAP_CODE, MAP_DATA, EXIT } };
FIXTURE_VARIANT_ADD(parked, exit_unmapped) { EXIT_UNMAPPED, { CLOSE_UNMAPPED } };
FIXTURE_VARIANT_ADD(parked, lease) { EXPIRE, { RETURN } };

FIXTURE_SETUP(parked)
{
	struct stall *stall = shared_memory(sizeof(*stall));
	struct uprobe_world *world;

	REQUIRE(lacks_stalls() ?: source_calls.lacks() ?: lacks_preemption());
	ASSERT_TRUE(stall);
	self->stall = stall;
	stall->cpu[CALLER] = AWAY_CPU;
	stall->cpu[RIVAL] = HOME_CPU;
	/* Parking the boot CPU would hold up the callbacks of SRCU. */
	stall->victim = RIVAL;
	/* An open or a close goes through every mapping twice, and writes only once. */
	stall->by_path = true;
	ASSERT_OK(stall_open(stall, &uprobe_code) ?: stall_start_parking(stall));
	set_up_uprobes(_metadata, &self->race);
	world = stall->arg = self->race.world;
	if (!variant->defined)
		return;
	DEFINE(UPROBES, "p:" PROBE_NAME " %s:%#lx(%#lx)", world->file.path, PASSING_PLACE * PAGE,
	       semaphore_offset(PASSING_SEMAPHORE));
	ASSERT_OK(event_init_tracepoint(&world->passing, PROBE_NAME));
}

FIXTURE_TEARDOWN(parked)
{
}

/* Returns 0 or -ETIME. */
static int park_everywhere(struct __test_metadata *_metadata, FIXTURE_DATA(parked) * self,
			   const struct uprobe_operation *victim,
			   const struct uprobe_operation *intruder)
{
	struct uprobe_race *race = &self->race;
	struct uprobe_world *world = race->world;
	int met = 1;

	self->stall->fn[RIVAL] = victim->run;
	self->stall->fn[CALLER] = intruder->run;
	stall_forget_steps(self->stall);
	for (int step = 1; met > 0; step++) {
		take_turns(race, NULL, intruder < victim ? intruder->prepare : NULL);
		take_turns(race, victim->prepare, intruder < victim ? NULL : intruder->prepare);
		met = world->failed ? 0 : stall_next_step(self->stall, &race->rival);
		if (met == -ETIME)
			break;
		SUCCEEDS(world, met);
		/* Past the victim's last step, the intruder comes after it. */
		take_turns(race, NULL, met ? NULL : intruder->run);
		check_and_clear(race);
		if (world->failed)
			NAMED_CHECK(race, fail_at(ASSERTED_HERE, "%s at step %d of %s: %s",
						  intruder->name, step, victim->name,
						  world->failure));
	}
	return met;
}

/*
 * Wherever one process is held up in opening, closing, mapping or hitting a uprobe while another
 * does one of these, each open probe counts each call in each process that it watches, and has its
 * semaphore raised. A closed one leaves no trap behind, and nothing is used after its end.
 * Source: perf_event_open(2), "kprobe and uprobe"; Documentation/trace/uprobetracer.rst; commit
 * 1cc33161a83d ("uprobes: Support SDT markers having reference count (semaphore)").
 */
TEST_F_TIMEOUT(parked, at_each_step, TIMEOUT)
{
	struct uprobe_world *world = self->race.world;
	__u64 start = clock_ns(CLOCK_MONOTONIC);
	struct stall *stall = self->stall;
	int err = 0;

	stall->deadline = start + STALLED_SECONDS * NSEC_PER_SEC;
	open_kept(world);
	for (const enum uprobe_call *other = variant->intruders; *other && !err; other++) {
		if (*other == CLOSE_LAST)
			close_kept(world);
		err = park_everywhere(_metadata, self, &uprobe_operations[variant->victim],
				      &uprobe_operations[*other]);
	}
	TH_LOG("parked at %llu steps, %llu for a whole call, in %llu ms", stall->stalls,
	       stall->intrusions, (clock_ns(CLOCK_MONOTONIC) - start) / 1000000);
	if (err)
		INCONCLUSIVE("the machine is too slow to try every step in time");
	ASSERT_OK(rival_stop(&stall->parker));
	expect_all_released(_metadata, &self->race);
	if (!stall->intrusions)
		INCONCLUSIVE("no call ever ran inside another");
}

struct lives {
	struct uprobe_world *world;
	__u64 deadline, ended[SIDES], overlaps;
	__u32 seed;
};

/* Loads the file and unloads it. @choices adds the slow operations to a few lives. */
static void live(struct uprobe_world *world, enum side side, long choices)
{
	struct prober *prober = &world->side[side];

	op_map_code(world, side);
	if (choices % 8 == 0 && !prober->watched)
		op_probe_others_cpu(world, side);
	else if (choices % 4 == 1)
		op_close_probe(world, side);
	if (choices / 8 % 8 == 0)
		have_child(world, side);
	op_call(world, side);
	op_map_data(world, side);
	if (prober->data)
		check_kept_semaphore(world, prober->data);
	op_end_child(world, side);
	op_unmap_code(world, side);
	unmap_data(prober);
}

static void live_back_to_back(void *arg, enum side side)
{
	struct lives *lives = arg;
	unsigned short random[3] = { side, lives->seed, lives->seed >> 16 };

	while (!LOAD(lives->world->failed) && clock_ns(CLOCK_MONOTONIC) < lives->deadline) {
		__u64 others = LOAD(lives->ended[!side]);

		live(lives->world, side, nrand48(random));
		BUMP(lives->ended[side]);
		if (LOAD(lives->ended[!side]) != others)
			BUMP(lives->overlaps);
	}
}

FIXTURE(loaders)
{
	struct uprobe_race race;
	struct lives *lives;
};

FIXTURE_SETUP(loaders)
{
	self->lives = shared_memory(sizeof(*self->lives));
	ASSERT_TRUE(self->lives);
	set_up_uprobes(_metadata, &self->race);
}

FIXTURE_TEARDOWN(loaders)
{
}

/*
 * However long two processes load, call and unload probed code, fork, and open and close uprobes at
 * the same time, the probes that stay open count each call and raise their semaphore once.
 * Source: perf_event_open(2), "kprobe and uprobe"; commit 1cc33161a83d ("uprobes: Support SDT
 * markers having reference count (semaphore)").
 */
TEST_F_TIMEOUT(loaders, leave_counts_exact, TIMEOUT)
{
	struct uprobe_race *race = &self->race;
	struct uprobe_world *world = race->world;
	struct lives *lives = self->lives;

	open_kept(world);
	*lives = (struct lives){ world, .seed = race->seed };
	lives->deadline = clock_ns(CLOCK_MONOTONIC) + (race->seconds * NSEC_PER_SEC ?: LIVES_NS);
	SUCCEEDS(world, rival_call_both(&race->rival, live_back_to_back, lives));
	check_and_clear(race);
	if (world->failed)
		NAMED_CHECK(race, fail_at(ASSERTED_HERE, "with " SEED_VARIABLE "=%u: %s",
					  race->seed, world->failure));
	expect_all_released(_metadata, race);
	TH_LOG("%llu of %llu lives overlapped, from seed %u", lives->overlaps,
	       lives->ended[CALLER] + lives->ended[RIVAL], race->seed);
	if (!lives->overlaps)
		INCONCLUSIVE("two operations never ran at the same time");
}
