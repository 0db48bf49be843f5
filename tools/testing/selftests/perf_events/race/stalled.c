// SPDX-License-Identifier: GPL-2.0
/* Two calls on two CPUs, of which one is made at each step of the other. */
#include "lib/work/stall.h"
#include "shift.h"

/* Which of the foreign functions a kernel has depends on lockdep and on inlining. */
static const struct stalled_code perf_code = {
	.landmark = "perf_event_release_kernel",
	.word = "perf_",
	.foreign = {
		"_raw_spin_lock", "_raw_spin_lock_irq", "_raw_spin_lock_irqsave",
		"_raw_spin_lock_nested", "mutex_lock", "mutex_lock_nested", "mutex_unlock",
	},
	.list_checks = { "__list_add_valid_or_report" },
};

/* Its overflows leave work for an interrupt and for the task, which may outlast it. */
static void op_replace_sampler(void *arg, enum side side)
{
	struct world *world = arg;
	struct event event;

	init_watcher(world, &event);
	event_sample(&event, 1, PERF_SAMPLE_CALLCHAIN);
	event.attr.sigtrap = event.attr.remove_on_exec = 1;
	event.attr.sig_data = UNCOUNTED_SIG_DATA;
	if (open_new(world, &event, TARGET_TASK(world->rival), NULL))
		hand_over(world, &event);
}

static void op_work_sampled(void *world, enum side side)
{
	op_replace_sampler(world, side);
	hit(world, 1);
}

static void op_nap(void *world, enum side side)
{
	usleep(1);
}

static void op_toggle_adopter(void *world, enum side side)
{
	op_replace_adopter(world, side);
	op_toggle_own(world, side);
}

static int wait_to_be_killed(void *unused)
{
	return pause();
}

/* Its first event has to make a context, and its second finds one that nothing else holds. */
static void op_watch_a_mortal(void *arg, enum side side)
{
	static char stack[CHILD_STACK] __aligned(16);
	struct world *world = arg;
	pid_t mortal = clone(wait_to_be_killed, stack + sizeof(stack),
			     CLONE_VM | CLONE_FILES | SIGCHLD, NULL);

	if (!SUCCEEDS(world, mortal < 0 ? -errno : pin_task(mortal, HOME_CPU)))
		return;
	__atomic_store_n(&world->stranger, mortal, __ATOMIC_SEQ_CST);
	for (int i = 0; i < 2; i++) {
		replace_adopter(world, mortal);
		op_close_handed_over(world, side);
	}
	__atomic_store_n(&world->stranger, 0, __ATOMIC_SEQ_CST);
	kill(mortal, SIGKILL);
	waitpid(mortal, NULL, 0);
}

static void op_end_the_mortal(void *arg, enum side side)
{
	struct world *world = arg;
	pid_t mortal = LOAD(world->stranger);
	int err = mortal ? kill_and_outwait(mortal) : 0;

	/* It may have been reaped. */
	if (err != -ESRCH && err != -EINVAL)
		SUCCEEDS(world, err);
}

/* Each call meets each of the other side's, so the lists are shorter than those of churn. */
static const struct churn members = {
	{ "members", NULL, READS | JOINS },
	{ { op_replace_member, op_read },
	  { op_replace_counter, op_replace_member, op_sleep, op_close_handed_over } },
	op_replace_member
};

static const struct churn owners = {
	{ "owners" },
	{ { op_replace_listener, op_replace_adopter, op_close_handed_over },
	  { op_listen, op_toggle_adopter, op_sleep, op_close_handed_over } },
	op_replace_adopter
};

static const struct churn copies = {
	{ "copies", NULL, READS | PAUSES_COUNT | ENABLES | FORKS },
	{ { op_read, op_toggle, op_replace_counter, op_replace_adopter, op_poll },
	  { op_child_passes, op_child_switches } }
};

static const struct churn execs = {
	{ "execs", NULL, READS | PAUSES_COUNT | ENABLES | FORKS | EXECS },
	{ { op_read, op_toggle, op_replace_counter, op_replace_adopter }, { op_child_execs } }
};

static const struct churn mortals = {
	{ "mortals" }, { { op_watch_a_mortal }, { op_end_the_mortal } }
};

static const struct churn samplers = {
	{ "samplers", .fits = is_tracepoint },
	{ { op_replace_sampler, op_close_handed_over }, { op_replace_sampler, op_work_sampled } },
	op_replace_sampler
};

static const struct churn cgroups = {
	{ "cgroups" },
	{ { op_visit_cgroup, op_move_cgroup }, { op_visit_cgroup, op_nap } }
};

static const struct churn areas = {
	{ "areas", NULL, FORKS, .mock_traits = USES_TRACER },
	{ { op_toggle_tracer, op_visit_area }, { op_sleep, op_visit_area, op_child_passes } }
};

static const struct churn filters = {
	{ "filters", NULL, FORKS | EXECS, .mock_traits = MAPS_FILE },
	{ { op_filter_trace, op_toggle_tracer },
	  { op_visit_file, op_child_passes, op_child_execs } }
};

static const struct churn counters = {
	{ "counters", .mock_traits = COMPETES | USES_DEVICE },
	{ { op_compete, op_use_device }, { op_compete, op_sleep } }
};

FIXTURE(stalled)
{
	struct pair pair;
	struct stall *stall;
};

FIXTURE_VARIANT(stalled)
{
	const struct churn *churn;
};

FIXTURE_VARIANT_ADD(stalled, controls) { &controls };
FIXTURE_VARIANT_ADD(stalled, members) { &members };
FIXTURE_VARIANT_ADD(stalled, owners) { &owners };
FIXTURE_VARIANT_ADD(stalled, copies) { &copies };
FIXTURE_VARIANT_ADD(stalled, execs) { &execs };
FIXTURE_VARIANT_ADD(stalled, samplers) { &samplers };
FIXTURE_VARIANT_ADD(stalled, cgroups) { &cgroups };
FIXTURE_VARIANT_ADD(stalled, strangers) { &strangers };
FIXTURE_VARIANT_ADD(stalled, mortals) { &mortals };
FIXTURE_VARIANT_ADD(stalled, areas) { &areas };
FIXTURE_VARIANT_ADD(stalled, filters) { &filters };
FIXTURE_VARIANT_ADD(stalled, counters) { &counters };

FIXTURE_SETUP(stalled)
{
	REQUIRE(lacks_stalls() ?: source_syscalls.lacks());
	if (variant->churn == &cgroups)
		REQUIRE(lacks_cgroups());
	self->stall = shared_memory(sizeof(*self->stall));
	ASSERT_TRUE(self->stall);
	/* First, as the period of a timer must allow for the probes. */
	ASSERT_OK(stall_open(self->stall, &perf_code));
	set_up_churn(_metadata, &self->pair, variant->churn);
	self->stall->arg = self->pair.world;
	self->stall->cpu[CALLER] = AWAY_CPU;
	self->stall->cpu[RIVAL] = HOME_CPU;
}

FIXTURE_TEARDOWN(stalled)
{
}

/* Too long to be made at each of another's steps. op_child_passes() stands in for them. */
static bool copies_address_space(race_fn call)
{
	return call == op_child_switches || call == op_child_execs;
}

static int stall_side(struct stall *stall, struct pair *pair, enum side victim)
{
	race_fn intrusion = stall->fn[!victim];

	if (pair->world->failed || copies_address_space(intrusion))
		return 0;
	stall->victim = victim;
	stall->victim_is_slow = copies_address_space(stall->fn[victim]);
	stall->once_a_call = intrusion == op_close_handed_over || intrusion == op_end_the_mortal;
	return stall_run(stall, &pair->rival);
}

/*
 * Wherever one CPU is held up inside a call on events while another makes one, both give right
 * answers, no hit is lost or counted twice, and nothing is used after its end.
 *
 * The seed chooses the kind of event for each pair of calls.
 * Source: perf_event_open(2), "Reading results", "MMAP layout", "perf_event ioctl calls" and
 * "Using prctl(2)".
 */
TEST_F_TIMEOUT(stalled, at_each_step, TIMEOUT)
{
	const struct churn *churn = variant->churn;
	int own = count_calls(churn, CALLER), pairs = own * count_calls(churn, RIVAL);
	__u64 start = clock_ns(CLOCK_MONOTONIC);
	struct stall *stall = self->stall;
	struct pair *pair = &self->pair;
	int sweeps = 0, err = 0;

	stall->deadline = start + (pair->seconds ?: STALLED_SECONDS) * NSEC_PER_SEC;
	for (; err != -ETIME && (pair->seconds || sweeps < pairs); sweeps++) {
		int which = (pair->seed + sweeps) % pairs;
		bool closes;

		stall->fn[CALLER] = churn->calls[CALLER][which % own];
		stall->fn[RIVAL] = churn->calls[RIVAL][which / own];
		begin_shift(pair, pair->seed + sweeps + sweeps / pairs);
		/* So that the two find what the other calls leave: a ring, a writer, a filter. */
		for (int i = 0; i < own; i++)
			churn->calls[CALLER][i](pair->world, CALLER);
		closes = stall->fn[CALLER] == op_close_handed_over ||
			 stall->fn[RIVAL] == op_close_handed_over;
		stall->prepare = closes ? churn->supplier : NULL;
		err = stall_side(stall, pair, CALLER) ?: stall_side(stall, pair, RIVAL);
		if (err != -ETIME)
			SUCCEEDS(pair->world, err);
		if (pair->world->failed)
			TH_LOG("the caller made call %d of its list, and the rival call %d",
			       which % own + 1, which / own + 1);
		end_shift(_metadata, pair);
	}
	ASSERT_OK(rival_stop(&pair->rival));
	TH_LOG("%d sweeps stalled at %llu steps, %llu for a whole call, in %llu ms, from seed %u",
	       sweeps, stall->stalls, stall->intrusions,
	       (clock_ns(CLOCK_MONOTONIC) - start) / 1000000, pair->seed);
	if (err && !pair->seconds)
		INCONCLUSIVE("the machine is too slow to try every step in time");
	if (!stall->intrusions)
		INCONCLUSIVE("no call ever ran inside another");
}
