// SPDX-License-Identifier: GPL-2.0
/* An ioctl must take effect whatever the event's tasks are doing on another CPU. */
#include "lib/harness/expect.h"
#include "lib/work/rival.h"
#include "common.h"

/* Each case makes rounds for so long, but at least until one has overlapped. */
#define RACING_NS	(60 * NSEC_PER_MSEC)
#define RACING_ROUNDS	64
#define RACING_HITS	1000
#define RACING_RESETS	100

struct ioctl_race {
	struct event event;
	/* Of the rival's work: hits that it has begun, and hits that are complete. */
	__u64 begun, ended;
	/* The first count that was too high after a reset, and the most that it could be. */
	__u64 count, most;
	bool enables;
	pid_t child;
	int err[SIDES];
};

FIXTURE(ioctl_race)
{
	struct ioctl_race *race;
	struct rival rival;
	struct sweep sweep;
	__u64 deadline;
	int rounds, overlaps;
};

FIXTURE_SETUP(ioctl_race)
{
	REQUIRE(lacks_two_cpus());
	self->race = shared_memory(sizeof(*self->race));
	ASSERT_TRUE(self->race);
	INIT_FROM(&self->race->event, &source_syscalls);
	self->race->event.attr.inherit = 1;
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	keep_own_events(_metadata);
	ASSERT_OPEN(&self->race->event, TARGET_SELF, NULL);
	/* The rival has a copy of the event, and its children inherit from that. */
	ASSERT_OK(rival_start(&self->rival, test_cpu(1)));
	self->deadline = clock_ns(CLOCK_MONOTONIC) + RACING_NS;
}

FIXTURE_TEARDOWN(ioctl_race)
{
	if (self->rival.pid > 0)
		rival_stop(&self->rival);
}

/* Runs a round, or returns false if there have been enough. */
static bool race_again(struct __test_metadata *_metadata, FIXTURE_DATA(ioctl_race) * self,
		       race_fn caller, race_fn rival)
{
	int overlapped;

	if (!__test_passed(_metadata))
		return false;
	if (clock_ns(CLOCK_MONOTONIC) > self->deadline) {
		if (self->overlaps)
			return false;
		if (self->rounds >= RACING_ROUNDS)
			INCONCLUSIVE("the two sides never overlapped");
	}
	overlapped = rival_race(&self->rival, (race_fn[]){ caller, rival }, self->race,
				&self->sweep);
	ASSERT_OK(overlapped);
	ASSERT_OK(self->race->err[CALLER] ?: self->race->err[RIVAL]);
	self->rounds++;
	self->overlaps += overlapped;
	return true;
}

static void hit_in_a_burst(void *arg, enum side side)
{
	struct ioctl_race *race = arg;

	for (int i = 0; i < RACING_HITS; i++) {
		__atomic_add_fetch(&race->begun, 1, __ATOMIC_SEQ_CST);
		source_syscalls.cause(1);
		__atomic_add_fetch(&race->ended, 1, __ATOMIC_SEQ_CST);
	}
}

static void reset_and_read(void *arg, enum side side)
{
	struct ioctl_race *race = arg;

	for (int i = 0; i < RACING_RESETS && !race->err[side] && race->count <= race->most; i++) {
		__u64 ended = __atomic_load_n(&race->ended, __ATOMIC_SEQ_CST);
		struct counts counts = {};

		race->err[side] = event_ioctl(&race->event, PERF_EVENT_IOC_RESET, 0) ?:
				  event_read(&race->event, &counts);
		race->count = counts.value[0];
		race->most = __atomic_load_n(&race->begun, __ATOMIC_SEQ_CST) - ended;
	}
}

/*
 * After PERF_EVENT_IOC_RESET an event has none of the hits from before it, even if it is counting
 * on another CPU.
 * Source: perf_event_open(2), PERF_EVENT_IOC_RESET.
 */
TEST_F(ioctl_race, reset_reaches_a_counting_event)
{
	const struct ioctl_race *race = self->race;

	while (race_again(_metadata, self, reset_and_read, hit_in_a_burst))
		NAMED_CHECK(reset_while_counting,
			    EXPECT_THAT(race->count <= race->most,
					"it counts %llu of at most %llu hits since a reset",
					race->count, race->most));
}

static void toggle(void *arg, enum side side)
{
	struct ioctl_race *race = arg;

	race->err[side] = race->enables ? event_enable(&race->event) : event_disable(&race->event);
	race->enables = !race->enables;
}

static void fork_child(void *arg, enum side side)
{
	struct ioctl_race *race = arg;

	race->child = child_start(make_syscalls, NULL);
}

static void finish_child(void *arg, enum side side)
{
	struct ioctl_race *race = arg;

	race->err[side] = child_finish(race->child);
}

/*
 * PERF_EVENT_IOC_ENABLE and PERF_EVENT_IOC_DISABLE reach every task that inherits the event, also
 * a grandchild that is being forked at that moment.
 * Source: perf_event_open(2), inherit and PERF_EVENT_IOC_DISABLE; details from inherit_event() in
 * kernel/events/core.c.
 */
TEST_F(ioctl_race, toggle_reaches_a_new_grandchild)
{
	struct ioctl_race *race = self->race;

	while (race_again(_metadata, self, toggle, fork_child)) {
		__u64 before = READ_VALUE(&race->event), counted;

		ASSERT_OK(rival_call(&self->rival, finish_child, race) ?: race->err[RIVAL]);
		counted = READ_VALUE(&race->event) - before;
		NAMED_CHECK(grandchild_follows,
			    EXPECT_THAT(counted == (race->enables ? 0 : HITS),
					"after the event was %s, the grandchild counts %llu of %d",
					race->enables ? "disabled" : "enabled", counted, HITS));
	}
}
