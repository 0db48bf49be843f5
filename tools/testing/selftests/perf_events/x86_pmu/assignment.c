// SPDX-License-Identifier: GPL-2.0
/* The driver must find counters for a group whenever a search through all assignments does. */
#include "lib/work/worker.h"
#include "counters.h"
#include "models.h"

#define DRAWN_GROUPS	24
#define DRAWN_ROUNDS	200003
/* As in the register that enables all counters. */
#define FIXED_COUNTER(n)	(1ULL << (32 + (n)))

struct kind {
	struct event event;
	__u64 counters;
	/* What a round of the known loop adds, or 0 if that is not known. */
	int per_round;
};

#define MAX_KINDS	(3 + MAX_RESTRICTED)

static struct kind generic_kind(const struct core *core, enum perf_hw_id id, __u64 counters,
				int per_round)
{
	struct kind kind = { .counters = counters, .per_round = per_round };

	init_on_core(&kind.event, core, id);
	return kind;
}

static __u64 general_counters(const struct core *core)
{
	struct event events[MAX_GROUP];
	int opened;

	for (int i = 0; i < MAX_GROUP; i++)
		init_on_core(&events[i], core, PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	open_together(events, MAX_GROUP, &opened);
	return (1ULL << opened) - 1;
}

/* Returns how many. */
static int list_kinds(struct __test_metadata *_metadata, const struct core *core,
		      struct kind kinds[MAX_KINDS])
{
	const struct restricted_event *restricted = require_model(_metadata, core)->restricted;
	__u64 general = general_counters(core);
	int count = 0;

	kinds[count++] = generic_kind(core, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, general, 1);
	kinds[count++] = generic_kind(core, PERF_COUNT_HW_INSTRUCTIONS, general | FIXED_COUNTER(0),
				      KNOWN_LOOP_INSTRUCTIONS);
	kinds[count++] = generic_kind(core, PERF_COUNT_HW_CPU_CYCLES, general | FIXED_COUNTER(1),
				      0);
	for (int i = 0; i < MAX_RESTRICTED && restricted[i].terms; i++) {
		struct kind *kind = &kinds[count];

		if (restricted[i].precise && !has_cpu_flag("pebs"))
			continue;
		*kind = (struct kind){ .counters = restricted[i].counters & general };
		init_from_terms(_metadata, &kind->event, core, restricted[i].terms);
		if (restricted[i].precise) {
			event_sample(&kind->event, INT_MAX, PERF_SAMPLE_IP);
			kind->event.attr.precise_ip = 2;
		}
		count++;
	}
	return count;
}

/* By Hall's theorem, unless some of the events have fewer counters between them. */
static bool can_be_assigned(const struct kind **members, int size)
{
	for (unsigned int subset = 1; subset < 1U << size; subset++) {
		__u64 counters = 0;

		for (int i = 0; i < size; i++)
			counters |= subset >> i & 1 ? members[i]->counters : 0;
		if (__builtin_popcountll(counters) < __builtin_popcount(subset))
			return false;
	}
	return true;
}

static void try_member(struct __test_metadata *_metadata, struct group *group,
		       const struct kind **members, const struct kind *kind)
{
	struct event *event = &group->member[group->size];
	int err;

	members[group->size] = kind;
	*event = kind->event;
	event->attr.pinned = event->attr.disabled = !group->size;
	err = event_open(event, TARGET_SELF, group->size ? group->member : NULL);
	ASSERT_THAT(err == (can_be_assigned(members, group->size + 1) ? 0 : -EINVAL),
		    "member %d, for the counters %#llx: %s: %s", group->size, kind->counters,
		    errname(err), event_describe(event));
	group->size += !err;
}

/* The second run finds the counters of the first. */
static void expect_own_counts(struct __test_metadata *_metadata, struct group *group,
			      const struct kind **members)
{
	for (int runs = 1; runs <= 2; runs++) {
		ASSERT_OK(event_enable(group->member));
		known_cause_rounds(DRAWN_ROUNDS);
		ASSERT_OK(event_disable(group->member));
		pinned_count(_metadata, group->member);
		for (int i = 0; i < group->size; i++) {
			__u64 run = members[i]->per_round * DRAWN_ROUNDS;

			if (run)
				ASSERT_EQ(runs, READ_VALUE(&group->member[i]) / run)
					TH_LOG("member %d of %d", i, group->size);
		}
	}
}

/*
 * A member joins a group if and only if each can have a counter that Intel's event lists allow it.
 * The members then count their own events.
 * Source: perf_event_open(2), group_fd and EINVAL; tools/perf/pmu-events/arch/x86/, "Counter".
 */
TEST_F(constraint, group_opens_if_it_fits)
{
	const struct kind *members[MAX_GROUP];
	struct kind kinds[MAX_KINDS];
	unsigned int seed = 1;

	on_each_core(core, &self->cores) {
		int count = list_kinds(_metadata, core, kinds);
		int tries = __builtin_popcountll(kinds[0].counters) + 4;

		require_idle_pmu(_metadata, core);
		/* Each kind alone, and then mixtures. */
		for (int n = 0; n < count + DRAWN_GROUPS; n++) {
			struct group group = {};

			for (int i = 0; i < tries; i++)
				try_member(_metadata, &group, members,
					   &kinds[n < count ? n : rand_r(&seed) % count]);
			expect_own_counts(_metadata, &group, members);
			group_close(&group);
		}
	}
}

static int run_loop(void *unused)
{
	known_cause_rounds(LOOP_ROUNDS);
	return 0;
}

/*
 * A CPU's events go on counting while tasks with events of their own come and go, even if those
 * need their counters, or may use rdpmc.
 * Source: perf_event_open(2), "pid == -1 and cpu >= 0"; details from x86_pmu_enable() in
 * arch/x86/events/core.c.
 */
TEST_F(constraint, cpu_events_outlast_tasks)
{
	struct event staying[SITTING_EVENTS], visitor, mapped;
	struct worker worker;
	struct ring ring;

	REQUIRE(lacks_cpu_events());
	on_each_core(core, &self->cores) {
		const struct core_model *model = find_model(core);
		__u64 least = 0;

		require_idle_pmu(_metadata, core);
		init_on_core(&visitor, core, PERF_COUNT_HW_INSTRUCTIONS);
		mapped = visitor;
		if (model && !model->restricted[0].precise)
			init_from_terms(_metadata, &visitor, core, model->restricted[0].terms);
		ASSERT_OK(worker_fork(&worker));
		ASSERT_OPEN(&visitor, TARGET_TASK(worker.pid), NULL);
		ASSERT_OPEN_RING(&mapped, TARGET_SELF, &ring, 0);
		for (int i = 0; i < SITTING_EVENTS; i++) {
			staying[i] = mapped;
			ASSERT_OPEN(&staying[i], TARGET_CPU(core->cpu), NULL);
			ASSERT_OK(event_enable(&staying[i]));
			run_loop(NULL);
		}
		ASSERT_OK(event_enable(&visitor));
		for (int visit = 0; visit < 3; visit++, least += 2 * LOOP)
			ASSERT_OK(worker_call(&worker, run_loop, NULL) ?: run_loop(NULL));
		pinned_count(_metadata, &visitor);

		/* Other tasks add to all alike, and each has seen a loop more than the next. */
		for (int i = SITTING_EVENTS - 1; i >= 0; i--) {
			__u64 count;

			ASSERT_OK(event_disable(&staying[i]));
			count = pinned_count(_metadata, &staying[i]);
			EXPECT_BETWEEN(least + LOOP, count, 1ULL << 40);
			least = count - LOOP / 2;
			event_close(&staying[i]);
		}
		ASSERT_OK(worker_exit(&worker));
		ring_unmap(&ring);
		event_close(&mapped);
		event_close(&visitor);
	}
}
