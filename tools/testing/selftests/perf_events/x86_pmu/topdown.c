// SPDX-License-Identifier: GPL-2.0
/* Intel's top-down metrics, which share out the count of the "slots" event. */
#include "known_work.h"
#include "lib/cpu/cpuid.h"
#include "cores.h"

#define TOPDOWN_ROUNDS	200003
#define TOPDOWN_READS	12
#define SLOTS_ON_ANY_COUNTER	0x01a4
#define RETIRING_ON_ANY_COUNTER	0x02c2
#define BRANCHES_ON_ANY_COUNTER	0x00c4
#define RDPMC_SLOTS	(1 << 30 | 3)
#define RDPMC_METRICS	(1 << 29)
/* The CPU gives each metric as a byte. */
#define METRIC_STEPS	255

static const char * const topdown_events[] = {
	"slots", "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound",
};

#define METRICS		((int)ARRAY_SIZE(topdown_events) - 1)

FIXTURE(topdown)
{
	struct cores cores;
	/* Not yet open, in the order of topdown_events. */
	struct group group;
};

static int init_topdown(struct group *group, const struct core *core)
{
	int err = 0;

	group->size = ARRAY_SIZE(topdown_events);
	for (int i = 0; i < group->size && !err; i++) {
		init_on_core(&group->member[i], core, 0);
		group->member[i].attr.config = 0;
		group->member[i].attr.pinned = !i;
		group->member[i].attr.disabled = !i;
		err = pmu_encode_event(&core->pmu, topdown_events[i], &group->member[i].attr);
	}
	return err;
}

FIXTURE_SETUP(topdown)
{
	require_cores(_metadata, &self->cores);
	on_each_core(core, &self->cores) {
		/* Older kernels list the events also in a guest that lacks the fourth counter. */
		bool has_slots = self->cores.size > 1 || (cpuid_leaf(0xa).edx & 0x1f) >= 4;

		if (has_slots && has_file(core, "events/slots")) {
			ASSERT_OK(init_topdown(&self->group, core));
			return;
		}
	}
	SKIP_CASE("needs Intel's top-down metrics, as from Ice Lake on");
}

FIXTURE_TEARDOWN(topdown)
{
}

/*
 * The four metrics of the first level add up to the slots, and those are what a general counter
 * counts, across reads and context switches.
 * Source: tools/perf/Documentation/topdown.txt.
 */
TEST_F(topdown, metrics_share_out_the_slots)
{
	struct event *general = &self->group.member[self->group.size++];

	*general = self->group.member[1];
	general->attr.config = SLOTS_ON_ANY_COUNTER;
	ASSERT_OK(group_open(&self->group, TARGET_SELF));
	ASSERT_OK(event_enable(self->group.member));
	for (int reads = 1; reads <= TOPDOWN_READS; reads++) {
		__u64 sum = 0, slots, rounding;
		struct counts counts;

		/* At a switch the driver saves the registers, and at a read it clears them. */
		for (int switches = reads % 3; switches >= 0; switches--) {
			known_cause_rounds(TOPDOWN_ROUNDS);
			if (switches)
				switch_out();
		}
		pinned_count(_metadata, self->group.member);
		counts = READ_COUNTS(self->group.member);
		slots = counts.value[METRICS + 1];
		for (int i = 1; i <= METRICS; i++)
			sum += counts.value[i];
		/* A metric that seems to fall after a switch is not taken back, hence twice. */
		rounding = 2 * METRICS * slots / METRIC_STEPS;
		EXPECT_LE(reads * TOPDOWN_ROUNDS, slots);
		EXPECT_BETWEEN(slots - rounding, counts.value[0], slots + rounding);
		EXPECT_BETWEEN(slots - rounding, sum, slots + rounding);
		/* Each round retires in a slot or more. */
		EXPECT_LE(reads * TOPDOWN_ROUNDS, counts.value[1] + rounding);
	}
}

/*
 * A metric is EINVAL unless it counts in a group that "slots" leads, and that leader does not
 * sample.
 * Source: tools/perf/Documentation/topdown.txt.
 */
TEST_F(topdown, metric_needs_its_leader)
{
	struct event *slots = &self->group.member[0], *metric = &self->group.member[1];
	struct event other = *slots, sampler = *metric;

	EXPECT_ERROR(EINVAL, event_probe(metric, TARGET_SELF));
	other.attr.config = SLOTS_ON_ANY_COUNTER;
	ASSERT_OPEN(&other, TARGET_SELF, NULL);
	EXPECT_ERROR(EINVAL, event_open(metric, TARGET_SELF, &other));

	ASSERT_OPEN(slots, TARGET_SELF, NULL);
	sampler.attr.sample_period = TOPDOWN_ROUNDS;
	EXPECT_ERROR(EINVAL, event_open(&sampler, TARGET_SELF, slots));
	ASSERT_OPEN(metric, TARGET_SELF, slots);

	slots->attr.sample_period = TOPDOWN_ROUNDS;
	ASSERT_OPEN(slots, TARGET_SELF, NULL);
	EXPECT_ERROR(EINVAL, event_open(metric, TARGET_SELF, slots));
}

/* Half of a step is rounding, and a metric that seems to fall is not taken back. */
static void expect_share(struct __test_metadata *_metadata, __u64 expected, __u64 share,
			 __u64 slots)
{
	__u64 rounding = 2 * slots / METRIC_STEPS;

	EXPECT_BETWEEN(expected > rounding ? expected - rounding : 0, share, expected + rounding);
}

/*
 * topdown-retiring is the slots that retire, as a general counter counts them, whichever members
 * are read, and in whatever order, and also after the group has been disabled.
 * Source: tools/perf/Documentation/topdown.txt.
 */
TEST_F(topdown, members_can_be_read_alone)
{
	struct event *slots = &self->group.member[0], *retiring = &self->group.member[1];
	struct event general_slots = *retiring, general_retiring = *retiring;

	general_slots.attr.config = SLOTS_ON_ANY_COUNTER;
	general_retiring.attr.config = RETIRING_ON_ANY_COUNTER;
	for (int i = 0; i < self->group.size; i++)
		ASSERT_OPEN(&self->group.member[i], TARGET_SELF, i ? slots : NULL);
	ASSERT_OPEN(&general_slots, TARGET_SELF, slots);
	ASSERT_OPEN(&general_retiring, TARGET_SELF, slots);
	for (int step = 0; step < TOPDOWN_READS; step++) {
		__u64 all;

		ASSERT_OK(event_enable(slots));
		for (int run = 0; run < 2; run++) {
			known_cause_rounds(TOPDOWN_ROUNDS);
			if (step % 2)
				switch_out();
			if (step % 3)
				pinned_count(_metadata, step % 3 == 1 ? slots : retiring);
		}
		ASSERT_OK(event_disable(slots));
		all = pinned_count(_metadata, slots);
		expect_share(_metadata, READ_VALUE(&general_slots), all, all);
		expect_share(_metadata, READ_VALUE(&general_retiring), READ_VALUE(retiring), all);
	}
}

/*
 * A group can have all metrics and still an event on each general counter, also after it has often
 * failed to fit.
 * Source: commit 3dbde6957563 ("perf/x86: Fix n_metric for cancelled txn");
 * tools/perf/Documentation/topdown.txt.
 */
TEST_F(topdown, metrics_take_no_counter)
{
	struct event *leader = self->group.member, rival = *leader, branches = leader[1];
	struct group *group = &self->group;

	branches.attr.config = BRANCHES_ON_ANY_COUNTER;
	ASSERT_OPEN(&rival, TARGET_SELF, NULL);
	for (int i = 0; i < group->size; i++)
		ASSERT_OPEN(&group->member[i], TARGET_SELF, i ? leader : NULL);
	for (int i = 0; i < (cpuid_leaf(0xa).eax >> 8 & 0xff); i++) {
		group->member[group->size] = branches;
		ASSERT_OPEN(&group->member[group->size++], TARGET_SELF, leader);
	}
	/* There is one counter for slots, and the event that was opened first has priority. */
	ASSERT_OK(event_enable(&rival));
	for (int failure = 0; failure < 2 * METRICS; failure++)
		ASSERT_OK(event_enable(leader));
	EXPECT_ERROR(ENODATA, event_read(leader, &(struct counts){}));
	event_close(&rival);

	for (int runs = 1; runs <= 2 * METRICS; runs++) {
		ASSERT_OK(event_enable(leader));
		known_cause_rounds(TOPDOWN_ROUNDS);
		ASSERT_OK(event_disable(leader));
		pinned_count(_metadata, leader);
		for (int i = METRICS + 1; i < group->size; i++)
			ASSERT_EQ(runs, READ_VALUE(&group->member[i]) / TOPDOWN_ROUNDS);
	}
}

/*
 * The pages of slots and of a metric name the registers that rdpmc reads for them.
 * Source: tools/perf/Documentation/topdown.txt, RDPMC_FIXED and RDPMC_METRIC.
 */
TEST_F(topdown, pages_name_the_registers)
{
	struct ring slots, metric;

	ASSERT_OK(group_open(&self->group, TARGET_SELF));
	ASSERT_OK(ring_map(&slots, &self->group.member[0], 0));
	ASSERT_OK(ring_map(&metric, &self->group.member[1], 0));
	ASSERT_OK(event_enable(self->group.member));
	pinned_count(_metadata, self->group.member);
	if (!slots.page->cap_user_rdpmc)
		SKIP_CASE("needs the PMU's rdpmc file set to 1");
	EXPECT_EQ(RDPMC_SLOTS + 1, slots.page->index);
	EXPECT_EQ(RDPMC_METRICS + 1, metric.page->index);
}

/*
 * A metric whose leader is closed goes into the error state, in which a read gives end of file.
 * Source: commit 9f0c4fa111dc ("perf/core: Add a new PERF_EV_CAP_SIBLING event capability").
 */
TEST_F(topdown, metric_stops_with_its_leader)
{
	ASSERT_OK(group_open(&self->group, TARGET_SELF));
	ASSERT_OK(event_enable(self->group.member));
	pinned_count(_metadata, self->group.member);
	event_close(self->group.member);
	EXPECT_ERROR(ENODATA, event_read(&self->group.member[1], &(struct counts){}));
}
