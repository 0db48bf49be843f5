// SPDX-License-Identifier: GPL-2.0
/*
 * time_enabled, time_running and the two clock events (perf_event_open(2)).
 * A time is at least what the case provably spun for, and at most the span from
 * before the event was enabled until after it was disabled.
 */
#include <limits.h>

#include "lib/expect.h"
#include "lib/stopwatch.h"
#include "lib/subject.h"

#define NOW()		stopwatch_now(&self->watch)
#define SPIN()		stopwatch_spin(&self->watch)

/* Nothing competes with a software event, so it runs whenever it is enabled. */
static void expect_both(struct __test_metadata *_metadata, __u64 enabled, __u64 running,
			__u64 least, __u64 most)
{
	EXPECT_BETWEEN(least, enabled, most);
	EXPECT_BETWEEN(least, running, enabled);
}

static void expect_times(struct __test_metadata *_metadata, const struct event *event,
			 __u64 least, __u64 most)
{
	struct counts counts = READ_COUNTS(event);

	expect_both(_metadata, counts.enabled, counts.running, least, most);
}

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
	struct cgroup cgroup;

	REQUIRE(lacks_subject(variant->place));
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	event_init_software(&self->event, PERF_COUNT_SW_DUMMY);
	self->target = variant->place == ON_SELF ? TARGET_SELF : TARGET_CPU(test_cpu(0));
	if (variant->place == ON_CGROUP) {
		ASSERT_OK(cgroup_create(&cgroup, NULL));
		self->target = TARGET_CGROUP(cgroup.fd, test_cpu(0));
		/* Starts the cgroup's clock. The first event has a case of its own. */
		ASSERT_OPEN(&self->event, self->target, NULL);
		ASSERT_OK(cgroup_enter(&cgroup, 0));
	}
	ASSERT_OK(stopwatch_open(&self->watch));
	self->event.attr.disabled = 1;
}

FIXTURE_TEARDOWN(times)
{
}

/* Time passes only while an event is enabled, adds up, and survives IOC_RESET. */
TEST_F(times, pass_while_enabled)
{
	__u64 least = 0, most = 0, start;
	struct counts stopped;

	ASSERT_OPEN(&self->event, self->target, NULL);
	SPIN();
	expect_times(_metadata, &self->event, 0, 0);
	for (int round = 0; round < 2; round++) {
		start = NOW();
		ASSERT_OK(event_enable(&self->event));
		least += SPIN();
		ASSERT_OK(event_disable(&self->event));
		most += NOW() - start;
		expect_times(_metadata, &self->event, least, most);

		stopped = READ_COUNTS(&self->event);
		SPIN();
		ASSERT_OK(event_ioctl(&self->event, PERF_EVENT_IOC_RESET, 0));
		EXPECT_SAME(stopped.enabled, READ_COUNTS(&self->event).enabled);
		EXPECT_SAME(stopped.running, READ_COUNTS(&self->event).running);
	}
}

/* Without multiplexing the two times "are the same", or perf would scale an exact count. */
TEST_F(times, are_equal)
{
	struct counts counts;

	ASSERT_OPEN(&self->event, self->target, NULL);
	for (int round = 0; round < 3; round++)
		ASSERT_OK(event_enable(&self->event) ?: event_disable(&self->event));
	counts = READ_COUNTS(&self->event);
	EXPECT_SAME(counts.enabled, counts.running);
}

/* A read of a running event is up to date, and a later event starts from 0. */
TEST_F(times, start_at_open)
{
	struct event early = self->event, late = self->event;
	__u64 early_start = NOW(), late_start, first, second;

	early.attr.disabled = 0;
	late.attr.disabled = 0;
	ASSERT_OPEN(&early, self->target, NULL);
	first = SPIN();
	late_start = NOW();
	ASSERT_OPEN(&late, self->target, NULL);
	second = SPIN();

	EXPECT_BETWEEN(second, READ_COUNTS(&late).enabled, NOW() - late_start);
	second += SPIN();
	EXPECT_BETWEEN(first + second, READ_COUNTS(&early).running, NOW() - early_start);
}

/* A sibling's time passes only while both it and its leader are enabled. */
TEST_F(times, sibling_follows_leader)
{
	struct event *leader = &self->event, sibling = self->event;
	__u64 start, both, most;

	sibling.attr.disabled = 0;
	ASSERT_OPEN(leader, self->target, NULL);
	ASSERT_OPEN(&sibling, self->target, leader);
	SPIN();
	expect_times(_metadata, &sibling, 0, 0);

	start = NOW();
	ASSERT_OK(event_enable(leader));
	both = SPIN();
	ASSERT_OK(event_disable(leader));
	most = NOW() - start;
	SPIN();
	expect_times(_metadata, &sibling, both, most);

	start = NOW();
	ASSERT_OK(event_enable(leader));
	both += SPIN();
	ASSERT_OK(event_disable(&sibling));
	most += NOW() - start;
	SPIN();
	expect_times(_metadata, &sibling, both, most);
}

/* A read of a running group brings the times and every member's count up to date. */
TEST_F(times, group_read_is_fresh)
{
	struct group group = { .size = 3 };
	__u64 start, least, most;
	struct counts counts;

	for (int i = 0; i < group.size; i++)
		event_init_software(&group.member[i], PERF_COUNT_SW_CPU_CLOCK);
	ASSERT_OK(group_open(&group, self->target));
	start = NOW();
	ASSERT_OK(event_enable(&group.member[0]));
	least = SPIN();
	counts = READ_COUNTS(&group.member[1]);
	most = NOW() - start;

	expect_both(_metadata, counts.enabled, counts.running, least, most);
	for (int i = 0; i < group.size; i++)
		EXPECT_BETWEEN(least, counts.value[i], most);
}

/* With PERF_SAMPLE_READ, a sample has the times of its own moment. */
TEST_F(times, in_a_sample)
{
	__u64 start, least, most;
	struct sample sample;
	struct ring ring;

	INIT_FROM(&self->event, &source_syscalls);
	event_sample(&self->event, 1, PERF_SAMPLE_READ);
	ASSERT_OPEN_RING(&self->event, self->target, &ring, 1);
	SPIN();
	start = NOW();
	ASSERT_OK(event_enable(&self->event));
	least = SPIN();
	source_syscalls.cause(1);
	most = NOW() - start;

	sample = NEXT_SAMPLE(&ring);
	expect_both(_metadata, sample.read.enabled, sample.read.running, least, most);
}

/* The user page has the times of its last update, which IOC_RESET forces. */
TEST_F(times, in_the_user_page)
{
	__u64 start, least, most;
	struct ring ring;

	ASSERT_OPEN_RING(&self->event, self->target, &ring, 0);
	SPIN();
	start = NOW();
	ASSERT_OK(event_enable(&self->event));
	least = SPIN();
	ASSERT_OK(event_ioctl(&self->event, PERF_EVENT_IOC_RESET, 0));
	ASSERT_OK(event_disable(&self->event));
	most = NOW() - start;

	expect_both(_metadata, ring.page->time_enabled, ring.page->time_running, least, most);
}

FIXTURE(clocks)
{
	struct stopwatch watch;
	struct event event;
};

FIXTURE_VARIANT(clocks)
{
	enum perf_sw_ids id;
};

FIXTURE_VARIANT_ADD(clocks, cpu_clock) { PERF_COUNT_SW_CPU_CLOCK };
FIXTURE_VARIANT_ADD(clocks, task_clock) { PERF_COUNT_SW_TASK_CLOCK };

FIXTURE_SETUP(clocks)
{
	REQUIRE(lacks_perf());
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OK(stopwatch_open(&self->watch));
	event_init_software(&self->event, variant->id);
	self->event.attr.disabled = 1;
}

FIXTURE_TEARDOWN(clocks)
{
}

/* A clock counts nanoseconds while it is enabled, whether read running or stopped. */
TEST_F(clocks, count_nanoseconds)
{
	__u64 least = 0, most = 0, start;

	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	for (int round = 0; round < 2; round++) {
		SPIN();
		start = NOW();
		ASSERT_OK(event_enable(&self->event));
		least += SPIN();
		EXPECT_BETWEEN(least, READ_VALUE(&self->event), most + NOW() - start);
		least += SPIN();
		ASSERT_OK(event_disable(&self->event));
		most += NOW() - start;
		EXPECT_BETWEEN(least, READ_VALUE(&self->event), most);
	}
}

/* A reader adds the time since the page's last update, so a start must be one. */
TEST_F(clocks, starting_updates_the_user_page)
{
	struct ring ring;
	__u32 lock;

	ASSERT_OPEN_RING(&self->event, TARGET_SELF, &ring, 0);
	lock = ring.page->lock;
	ASSERT_OK(event_enable(&self->event));
	EXPECT_NE(lock, ring.page->lock);
}

/* IOC_RESET also drops what a running clock has not yet added to its count. */
TEST_F(clocks, reset_while_running)
{
	__u64 start, least;

	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_OK(event_enable(&self->event));
	SPIN();
	start = NOW();
	ASSERT_OK(event_ioctl(&self->event, PERF_EVENT_IOC_RESET, 0));
	least = SPIN();
	EXPECT_BETWEEN(least, READ_VALUE(&self->event), NOW() - start);
}

static int spin_job(void *unused)
{
	static struct stopwatch watch;

	if (!watch.ring.page && stopwatch_open(&watch))
		return -EIO;
	return stopwatch_spin(&watch) % INT_MAX;
}

#define SPIN_IN(worker) ({							\
	int __spun = worker_call(worker, spin_job, NULL);			\
										\
	ASSERT_OK(__spun);							\
	__spun;									\
})

/* A task's clock and times stand still while another task has its CPU. */
TEST_F(clocks, stop_with_their_task)
{
	__u64 start, ours, theirs, most;
	struct worker worker;
	struct counts counts;

	ASSERT_OK(worker_fork(&worker));
	ASSERT_OPEN(&self->event, TARGET_TASK(worker.pid), NULL);
	start = NOW();
	ASSERT_OK(event_enable(&self->event));
	ours = SPIN();
	theirs = SPIN_IN(&worker);
	ours += SPIN();
	counts = READ_COUNTS(&self->event);
	most = NOW() - start - ours;

	EXPECT_BETWEEN(theirs, counts.value[0], most);
	EXPECT_BETWEEN(theirs, counts.enabled, most);
	EXPECT_SAME(counts.enabled, counts.running);
}

/* A read from another CPU fetches the count of a clock that is running there. */
TEST_F(clocks, read_from_afar)
{
	struct counts before, after;
	struct worker worker;
	__u64 least;

	REQUIRE(lacks_subject(ON_OTHER_CPU));
	ASSERT_OK(worker_fork(&worker) ?: worker_pin(&worker, test_cpu(1)));
	ASSERT_OPEN(&self->event, TARGET_CPU(test_cpu(1)), NULL);
	ASSERT_OK(event_enable(&self->event));
	before = READ_COUNTS(&self->event);
	least = SPIN_IN(&worker);
	after = READ_COUNTS(&self->event);

	EXPECT_LE(before.value[0] + least, after.value[0]);
	EXPECT_LE(before.running + least, after.running);
}

/* The clock and times of children are added to the parent's, alive or not. */
TEST_F(clocks, children_add_up)
{
	__u64 start = NOW(), least = 0, most;
	struct worker dead, alive;
	struct counts counts[2];
	struct event grouped;

	self->event.attr.inherit = 1;
	self->event.attr.disabled = 0;
	grouped = self->event;
	grouped.attr.read_format |= PERF_FORMAT_GROUP;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_OPEN(&grouped, TARGET_SELF, NULL);
	ASSERT_OK(worker_fork(&dead) ?: worker_fork(&alive));
	/* Each share must outweigh the cost of the forks, or its loss would not show. */
	for (__u64 forks = READ_COUNTS(&self->event).enabled; least < 3 * forks;)
		least += SPIN_IN(&dead) + SPIN_IN(&alive);
	ASSERT_OK(worker_exit(&dead));
	counts[0] = READ_COUNTS(&self->event);
	counts[1] = READ_COUNTS(&grouped);
	/* All three tasks share one CPU. */
	most = NOW() - start;

	for (int i = 0; i < 2; i++) {
		EXPECT_BETWEEN(least, counts[i].value[0], most);
		EXPECT_BETWEEN(least, counts[i].enabled, most);
		EXPECT_SAME(counts[i].enabled, counts[i].running);
	}
}

FIXTURE(scheduling)
{
	struct stopwatch watch;
	struct event event;
};

FIXTURE_SETUP(scheduling)
{
	REQUIRE(lacks_perf());
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OK(stopwatch_open(&self->watch));
	event_init_software(&self->event, PERF_COUNT_SW_DUMMY);
}

FIXTURE_TEARDOWN(scheduling)
{
}

/* While its task is on another CPU, an event is enabled but does not run. */
TEST_F(scheduling, enabled_but_not_running)
{
	__u64 start = NOW(), away, there;
	struct counts counts;

	REQUIRE(lacks_two_cpus());
	ASSERT_OPEN(&self->event, TARGET_TASK_ON(0, test_cpu(1)), NULL);
	away = SPIN();
	counts = READ_COUNTS(&self->event);
	EXPECT_BETWEEN(away, counts.enabled, NOW() - start);
	EXPECT_SAME(0, counts.running);

	ASSERT_OK(pin_to_cpu(test_cpu(1)));
	there = SPIN();
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	away += SPIN();
	counts = READ_COUNTS(&self->event);
	EXPECT_BETWEEN(there, counts.running, counts.enabled - away);
}

/* A sample and the user page tell the two times apart as read(2) does. */
TEST_F(scheduling, in_samples_and_the_user_page)
{
	struct event events[2];
	struct ring rings[2];
	struct counts read;
	__u64 away, there;

	REQUIRE(lacks_two_cpus());
	for (int i = 0; i < 2; i++) {
		INIT_FROM(&events[i], &source_syscalls);
		event_sample(&events[i], 1, PERF_SAMPLE_READ);
		events[i].attr.read_format |= i ? PERF_FORMAT_GROUP : 0;
		ASSERT_OPEN_RING(&events[i], TARGET_TASK_ON(0, test_cpu(1)), &rings[i], 1);
		ASSERT_OK(event_enable(&events[i]));
	}
	away = SPIN();
	ASSERT_OK(pin_to_cpu(test_cpu(1)));
	there = SPIN();
	source_syscalls.cause(1);
	ASSERT_OK(pin_to_cpu(test_cpu(0)));

	for (int i = 0; i < 2; i++) {
		read = NEXT_SAMPLE(&rings[i]).read;
		EXPECT_BETWEEN(away + there, read.enabled, READ_COUNTS(&events[i]).enabled);
		EXPECT_BETWEEN(there, read.running, read.enabled - away);
		ASSERT_OK(event_ioctl(&events[i], PERF_EVENT_IOC_RESET, 0));
		EXPECT_LE(rings[i].page->time_running + away, rings[i].page->time_enabled);
	}
}

/* A CPU's time passes whoever runs, and while nobody does. */
TEST_F(scheduling, cpu_time_passes_in_sleep)
{
	__u64 start, least;

	REQUIRE(lacks_root());
	start = NOW();
	ASSERT_OPEN(&self->event, TARGET_CPU(test_cpu(0)), NULL);
	least = NOW();
	usleep(1000);
	least = NOW() - least;
	ASSERT_OK(event_disable(&self->event));
	expect_times(_metadata, &self->event, least, NOW() - start);
}

/* A cgroup's time passes only while one of its tasks, or a descendant's, has the CPU. */
TEST_F(scheduling, cgroup_time_stops_with_its_tasks)
{
	__u64 start, ours, theirs;
	struct cgroup outer, inner;
	struct worker worker;

	REQUIRE(lacks_cgroups());
	ASSERT_OK(cgroup_create(&outer, NULL) ?: cgroup_create(&inner, &outer));
	ASSERT_OK(worker_clone(&worker, 0, &inner));
	start = NOW();
	ASSERT_OPEN(&self->event, TARGET_CGROUP(outer.fd, test_cpu(0)), NULL);
	ours = SPIN();
	theirs = SPIN_IN(&worker);
	ours += SPIN();
	theirs += SPIN_IN(&worker);
	ours += SPIN();
	ASSERT_OK(event_disable(&self->event));
	expect_times(_metadata, &self->event, theirs, NOW() - start - ours);
}

/* The first event of a cgroup has the right times if the cgroup is already on the CPU. */
TEST_F(scheduling, first_event_of_a_running_cgroup)
{
	struct cgroup cgroup;
	__u64 start, least;

	REQUIRE(lacks_cgroups());
	ASSERT_OK(cgroup_create(&cgroup, NULL) ?: cgroup_enter(&cgroup, 0));
	self->event.attr.disabled = 1;
	ASSERT_OPEN(&self->event, TARGET_CGROUP(cgroup.fd, test_cpu(0)), NULL);
	start = NOW();
	ASSERT_OK(event_enable(&self->event));
	least = SPIN();
	ASSERT_OK(event_disable(&self->event));
	expect_times(_metadata, &self->event, least, NOW() - start);
}

/* An event that waits for an exec has no time before it. */
TEST_F(scheduling, time_starts_at_exec)
{
	struct worker worker;
	__u64 start, least;

	ASSERT_OK(worker_fork(&worker));
	self->event.attr.disabled = 1;
	self->event.attr.enable_on_exec = 1;
	ASSERT_OPEN(&self->event, TARGET_TASK(worker.pid), NULL);
	SPIN_IN(&worker);
	expect_times(_metadata, &self->event, 0, 0);

	start = NOW();
	ASSERT_OK(worker_exec(&worker));
	least = SPIN_IN(&worker);
	ASSERT_OK(worker_exit(&worker));
	expect_times(_metadata, &self->event, least, NOW() - start);
}

SUITE_MAIN_WARM(&source_syscalls)
