// SPDX-License-Identifier: GPL-2.0
/* time_enabled and time_running, on each kind of target. */
#include "lib/event/user_time.h"
#include "lib/harness/bracket.h"
#include "lib/machine/cgroup.h"
#include "lib/work/subject.h"
#include "common.h"

#define ROUNDS		3
#define MAX_TRIES	100

FIXTURE(times)
{
	struct stopwatch watch;
	struct target target;
	/* Disabled, and not yet open. */
	struct event event;
};

FIXTURE_VARIANT(times)
{
	enum place place;
};

FIXTURE_VARIANT_ADD(times, task) { ON_SELF };
FIXTURE_VARIANT_ADD(times, cpu) { ON_OWN_CPU };
FIXTURE_VARIANT_ADD(times, cgroup) { ON_CGROUP };

FIXTURE_SETUP(times)
{
	struct cgroup cgroup, child;

	REQUIRE(lacks_subject(variant->place));
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	event_init_software(&self->event, PERF_COUNT_SW_DUMMY);
	self->target = variant->place == ON_SELF ? TARGET_SELF : TARGET_CPU(test_cpu(0));
	if (variant->place == ON_CGROUP) {
		ASSERT_OK(cgroup_create(&cgroup, NULL));
		self->target = TARGET_CGROUP(cgroup.fd, test_cpu(0));
		/* Starts the cgroup's clock. The first event has a case of its own. */
		ASSERT_OPEN(&self->event, self->target, NULL);
		/* The clocks of all of a task's cgroups run, not only that of the nearest. */
		ASSERT_OK(cgroup_create(&child, &cgroup) ?: cgroup_enter(&child, 0));
	}
	ASSERT_OK(stopwatch_open(&self->watch));
	self->event.attr.disabled = 1;
}

FIXTURE_TEARDOWN(times)
{
}

/*
 * time_enabled and time_running grow only while the event is enabled, and add up over all such
 * periods. PERF_EVENT_IOC_RESET leaves them alone.
 * Source: perf_event_open(2), "time_enabled, time_running" and PERF_EVENT_IOC_RESET.
 */
TEST_F(times, pass_while_enabled)
{
	struct counts before = {}, after;
	struct edge start, end;

	ASSERT_OPEN(&self->event, self->target, NULL);
	spin_aside();
	expect_no_time(_metadata, &self->event);
	UNTIL_NARROW {
		start = ENABLE(&self->event);
		spin_span();
		end = DISABLE(&self->event);
		after = READ_COUNTS(&self->event);
		EXPECT_TIMES_GREW(run_between(start, end), before, after);

		spin_aside();
		ASSERT_OK(event_ioctl(&self->event, PERF_EVENT_IOC_RESET, 0));
		before = READ_COUNTS(&self->event);
		EXPECT_EQ(after.enabled, before.enabled);
		EXPECT_EQ(after.running, before.running);
	}
}

/*
 * While an event that is not multiplexed stays enabled, time_enabled and time_running grow
 * alike. Otherwise perf would scale a count that is exact.
 *
 * On a task or a CPU, enabling an event and starting it share one time stamp, so the totals are
 * equal too. A cgroup's clock moves on between the two, which nothing forbids.
 * Source: perf_event_open(2), "time_enabled, time_running"; details from ctx_time_freeze() in
 * kernel/events/core.c.
 */
TEST_F(times, are_equal)
{
	struct counts start, end;
	int rounds = 0;

	ASSERT_OPEN(&self->event, self->target, NULL);
	for (int try = 0; rounds < ROUNDS; try++) {
		/* A context switch stops a cgroup's event and starts it again. */
		long switches = switch_count();

		if (try == MAX_TRIES)
			INCONCLUSIVE("the task was always switched out");
		ASSERT_OK(event_enable(&self->event));
		start = READ_COUNTS(&self->event);
		spin_span();
		ASSERT_OK(event_disable(&self->event));
		end = READ_COUNTS(&self->event);
		if (switch_count() != switches)
			continue;
		EXPECT_LT(start.running, end.running);
		EXPECT_EQ(end.enabled - start.enabled, end.running - start.running);
		rounds++;
	}
	if (variant->place == ON_CGROUP)
		EXPECT_GE(end.enabled, end.running);
	else
		EXPECT_EQ(end.enabled, end.running);
}

/*
 * An event's times start from 0 when it is opened, even beside an older event, and read(2) of a
 * running event returns their current values.
 * Source: perf_event_open(2), "time_enabled, time_running".
 */
TEST_F(times, start_at_open)
{
	struct event early = self->event, late = self->event;
	const struct counts zero = {};
	struct edge opened[2], read;
	struct counts counts;

	early.attr.disabled = 0;
	late.attr.disabled = 0;
	UNTIL_NARROW {
		opened[0] = EDGE(ASSERT_OPEN(&early, self->target, NULL));
		spin_aside();
		opened[1] = EDGE(ASSERT_OPEN(&late, self->target, NULL));
		spin_span();

		read = READ(&counts, &late);
		EXPECT_TIMES_GREW(run_between(opened[1], read), zero, counts);
		spin_aside();
		read = READ(&counts, &early);
		EXPECT_TIMES_GREW(run_between(opened[0], read), zero, counts);
		event_close(&late);
		event_close(&early);
	}
}

/*
 * A sibling's time_enabled and time_running grow only while both it and its leader are enabled.
 * Source: perf_event_open(2), PERF_EVENT_IOC_DISABLE; details from __perf_effective_state() in
 * kernel/events/core.c.
 */
TEST_F(times, sibling_follows_leader)
{
	struct event *leader = &self->event, sibling = self->event;
	struct event *const stopped[] = { leader, &sibling };
	struct counts before = {}, after;
	struct edge start, end;

	sibling.attr.disabled = 0;
	ASSERT_OPEN(leader, self->target, NULL);
	ASSERT_OPEN(&sibling, self->target, leader);
	spin_aside();
	expect_no_time(_metadata, &sibling);

	for (int i = 0; i < ARRAY_SIZE(stopped); i++) {
		UNTIL_NARROW {
			start = ENABLE(leader);
			spin_span();
			end = DISABLE(stopped[i]);
			spin_aside();
			after = READ_COUNTS(&sibling);
			EXPECT_TIMES_GREW(run_between(start, end), before, after);
			before = after;
			ASSERT_OK(event_disable(leader) ?: event_enable(&sibling));
		}
	}
}

/* Members 0 to 2 of a group: each clock is a sibling, and one is the leader too. */
static void init_clocks(struct group *group)
{
	event_init_software(&group->member[0], PERF_COUNT_SW_CPU_CLOCK);
	event_init_software(&group->member[1], PERF_COUNT_SW_CPU_CLOCK);
	event_init_software(&group->member[2], PERF_COUNT_SW_TASK_CLOCK);
	group->size = 3;
}

static void expect_clocks_grew(struct __test_metadata *_metadata, struct bracket passed,
			       const struct counts *before, const struct counts *after)
{
	EXPECT_TIMES_GREW(passed, *before, *after);
	EXPECT_WITHIN(passed, after->value[0] - before->value[0]);
	EXPECT_WITHIN(passed, after->value[1] - before->value[1]);
	EXPECT_WITHIN(passed, after->value[2] - before->value[2]);
}

/*
 * A read with PERF_FORMAT_GROUP, through any member of a running group, returns the current
 * times and the current count of every member.
 * Source: perf_event_open(2), PERF_FORMAT_GROUP.
 */
TEST_F(times, group_read_is_fresh)
{
	struct counts before, after;
	struct edge start, read;
	struct group group;

	init_clocks(&group);
	ASSERT_OK(group_open(&group, self->target));
	UNTIL_NARROW {
		before = READ_COUNTS(&group.member[0]);
		start = ENABLE(&group.member[0]);
		spin_span();
		read = READ(&after, &group.member[1]);
		ASSERT_OK(event_disable(&group.member[0]));
		expect_clocks_grew(_metadata, run_between(start, read), &before, &after);
	}
}

/*
 * With PERF_SAMPLE_READ, a sample holds time_enabled and time_running as they were when it was
 * taken.
 * Source: perf_event_open(2), PERF_SAMPLE_READ and "time_enabled, time_running".
 */
TEST_F(times, in_a_sample)
{
	struct counts before, after;
	struct edge start, hit;
	struct ring ring;

	INIT_FROM(&self->event, &source_syscalls);
	event_sample(&self->event, 1, PERF_SAMPLE_READ);
	ASSERT_OPEN_RING(&self->event, self->target, &ring, 1);
	UNTIL_NARROW {
		before = READ_COUNTS(&self->event);
		spin_aside();
		start = ENABLE(&self->event);
		spin_span();
		hit = EDGE(source_syscalls.cause(1));
		ASSERT_OK(event_disable(&self->event));
		after = NEXT_SAMPLE(&ring).read;
		EXPECT_TIMES_GREW(run_between(start, hit), before, after);
	}
}

/*
 * With PERF_SAMPLE_READ and PERF_FORMAT_GROUP, a sample holds the times, and the count of each
 * cpu-clock and task-clock in its group, as they were when it was taken.
 * Source: perf_event_open(2), PERF_SAMPLE_READ and PERF_FORMAT_GROUP.
 */
TEST_F(times, in_a_group_sample)
{
	struct counts before, after;
	struct edge start, hit;
	struct event *sampler;
	struct group group;
	struct ring ring;

	init_clocks(&group);
	sampler = &group.member[group.size++];
	INIT_FROM(sampler, &source_syscalls);
	sampler->attr.sample_period = 1;
	sampler->attr.sample_type = PERF_SAMPLE_READ;
	ASSERT_OK(group_open(&group, self->target) ?: ring_map(&ring, sampler, 1));
	UNTIL_NARROW {
		before = READ_COUNTS(sampler);
		start = ENABLE(&group.member[0]);
		spin_span();
		hit = EDGE(source_syscalls.cause(1));
		ASSERT_OK(event_disable(&group.member[0]));
		after = NEXT_SAMPLE(&ring).read;
		expect_clocks_grew(_metadata, run_between(start, hit), &before, &after);
	}
}

/*
 * The user page holds time_enabled and time_running as of its last update, which
 * PERF_EVENT_IOC_RESET causes.
 * Source: include/uapi/linux/perf_event.h, struct perf_event_mmap_page; details from
 * _perf_event_reset() in kernel/events/core.c.
 */
TEST_F(times, in_the_user_page)
{
	struct counts before, after;
	struct edge start, update;
	struct ring ring;

	ASSERT_OPEN_RING(&self->event, self->target, &ring, 0);
	UNTIL_NARROW {
		before = READ_COUNTS(&self->event);
		spin_aside();
		start = ENABLE(&self->event);
		spin_span();
		update = EDGE(after = RESET_AND_READ_PAGE(&self->event, &ring));
		ASSERT_OK(event_disable(&self->event));
		EXPECT_TIMES_GREW(run_between(start, update), before, after);
	}
}

/*
 * The times in the user page of a running event, plus what time_offset, time_mult and time_shift
 * make of the cycle counter, are its current times.
 * Source: include/uapi/linux/perf_event.h, time_offset.
 */
TEST_F(times, by_the_cycle_counter)
{
	struct perf_event_mmap_page page;
	struct counts before, after;
	struct edge start, read;
	struct ring ring;
	__u64 cycles, since_update;

	ASSERT_OPEN_RING(&self->event, self->target, &ring, 0);
	REQUIRE(lacks_user_time(ring.page));
	UNTIL_NARROW {
		before = READ_COUNTS(&self->event);
		start = ENABLE(&self->event);
		spin_span();
		read = EDGE(user_page_snapshot(&page, ring.page), cycles = read_cycles());
		ASSERT_OK(event_disable(&self->event));

		since_update = page.time_offset + cycles_to_ns(&page, cycles);
		after.enabled = page.time_enabled + since_update;
		after.running = page.time_running + since_update;
		EXPECT_TIMES_GREW(run_between(start, read), before, after);
	}
}
