// SPDX-License-Identifier: GPL-2.0
/* An event, its task, its CPU, its group and its signal can end in any order. */
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/cpu/hotplug.h"
#include "lib/harness/expect.h"
#include "lib/machine/trace.h"
#include "lib/util/await.h"
#include "lib/work/source_code.h"
#include "lib/work/worker.h"

#define HITS	2

/* So that a kernel with KASAN has really freed what it has let go of. */
static void outwait_rcu(void)
{
	for (int i = 0; i < 2; i++) {
		syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
		usleep(1000);
	}
}

FIXTURE(orphans)
{
	struct group group;
};

FIXTURE_VARIANT(orphans)
{
	const struct source *source;
};

FIXTURE_VARIANT_ADD(orphans, tracepoint) { &source_syscalls };
FIXTURE_VARIANT_ADD(orphans, uprobe) { &source_calls };
FIXTURE_VARIANT_ADD(orphans, kprobe) { &source_kernel_calls };

FIXTURE_SETUP(orphans)
{
	/* Kernels have used freed memory here. */
	REQUIRE(lacks_disposable());
	self->group.size = 3;
	for (int i = 0; i < self->group.size; i++)
		INIT_FROM(&self->group.member[i], variant->source);
}

FIXTURE_TEARDOWN(orphans)
{
}

/* Closes the members from @first on, and in between uses those that are left. */
static void close_in_turn(struct __test_metadata *_metadata, struct group *group, int first)
{
	for (int left = group->size; left; left--) {
		outwait_rcu();
		for (int i = 0; i < group->size; i++) {
			const struct event *event = &group->member[i];
			struct counts counts;
			int own = 0;

			if (event->fd < 0)
				continue;
			EXPECT_ERROR(0, event_ioctl(event, PERF_EVENT_IOC_DISABLE,
						    PERF_IOC_FLAG_GROUP));
			counts = READ_COUNTS(event);
			ASSERT_LE(counts.nr, left);
			for (int at = 0; at < counts.nr; at++) {
				EXPECT_EQ(HITS, counts.value[at]);
				own += counts.id[at] == event->id;
			}
			EXPECT_GE(1, own);
		}
		event_close(&group->member[(first + group->size - left) % group->size]);
	}
}

/*
 * The members of a group keep their counts when their task has exited, and can be read, controlled
 * and closed in any order.
 * Source: perf_event_open(2), "Reading results" and group_fd.
 */
TEST_F(orphans, outlast_their_task)
{
	for (int first = 0; first < 2; first++) {
		struct worker worker;

		ASSERT_OK(worker_fork(&worker));
		ASSERT_OK(group_open(&self->group, TARGET_TASK(worker.pid)) ?:
			  event_enable(self->group.member));
		ASSERT_OK(worker_cause(&worker, variant->source, HITS) ?: worker_exit(&worker));
		close_in_turn(_metadata, &self->group, first);
	}
}

/*
 * So do those of a CPU that has been offline.
 * Source: perf_event_open(2), "Reading results" and group_fd; commit 42c5ca1f0a28 ("perf/core: Fix
 * group leader use-after-free after sibling detach").
 */
TEST_F(orphans, outlast_their_cpu)
{
	int cpu = test_cpu(1);

	REQUIRE(lacks_two_cpus() ?: lacks_hotplug(cpu));
	for (int first = 0; first < 2; first++) {
		ASSERT_OK(pin_to_cpu(cpu) ?: group_open(&self->group, TARGET_CPU(cpu)) ?:
			  event_enable(self->group.member));
		variant->source->cause(HITS);
		ASSERT_OK(pin_to_cpu(test_cpu(0)) ?: cpu_set_online(cpu, false) ?:
			  cpu_set_online(cpu, true));
		close_in_turn(_metadata, &self->group, first);
	}
}

static void init_trapping(struct __test_metadata *_metadata, struct event *event)
{
	event->attr.sample_period = 1;
	event->attr.sigtrap = event->attr.remove_on_exec = 1;
	ASSERT_OK(block_signal(SIGTRAP));
}

/* A child's copy of it would keep the event open. */
static int drop_descriptor(void *event)
{
	event_close(event);
	return 0;
}

static int count_traps(void *unused)
{
	return !take_signal(SIGTRAP, &(siginfo_t){});
}

/*
 * Closing an inherited event ends its copies in the children.
 * Source: perf_event_open(2), inherit and sigtrap; "perf: Add queued work to remove orphaned child
 * events".
 */
TEST(copies_end_with_their_original)
{
	struct worker child;
	struct event event;

	INIT_FROM(&event, &source_syscalls);
	init_trapping(_metadata, &event);
	event.attr.inherit = 1;
	keep_own_events(_metadata);
	ASSERT_OPEN(&event, TARGET_SELF, NULL);
	ASSERT_OK(worker_fork(&child) ?: worker_call(&child, drop_descriptor, &event));
	for (int open = 1; open >= 0; open--) {
		ASSERT_OK(worker_cause(&child, &source_syscalls, 1));
		EXPECT_EQ(open, worker_call(&child, count_traps, NULL));
		event_close(&event);
	}
}

/*
 * A child's children are counted though the task on which the event was opened has exited.
 * Source: perf_event_open(2), inherit.
 */
TEST(inheritance_outlasts_the_first_task)
{
	struct worker first, child, grandchild;
	struct event event, anchor;

	INIT_FROM(&event, &source_syscalls);
	event.attr.inherit = 1;
	event_init_software(&anchor, PERF_COUNT_SW_DUMMY);
	ASSERT_OK(worker_prepare(&child) ?: worker_prepare(&grandchild) ?: worker_fork(&first));
	/* It keeps the original from being swapped into the child. */
	ASSERT_OPEN(&anchor, TARGET_TASK(first.pid), NULL);
	ASSERT_OPEN(&event, TARGET_TASK(first.pid), NULL);
	ASSERT_OK(worker_fork_from(&child, &first) ?: worker_exit(&first));
	ASSERT_OK(worker_fork_from(&grandchild, &child));
	ASSERT_OK(worker_cause(&grandchild, &source_syscalls, HITS));
	EXPECT_COUNT(HITS, &event);
}

FIXTURE(owed_signal)
{
	struct event event;
};

FIXTURE_SETUP(owed_signal)
{
	/* Kernels have hung here, or used the freed event. */
	REQUIRE(lacks_disposable());
}

FIXTURE_TEARDOWN(owed_signal)
{
}

static void trap_at(struct __test_metadata *_metadata, struct event *event, const char *tracepoint)
{
	REQUIRE(lacks_tracepoint(tracepoint));
	ASSERT_OK(event_init_tracepoint(event, tracepoint));
	init_trapping(_metadata, event);
}

static int sleep_until_told(void *event)
{
	return drop_descriptor(event) ?: await_signal(SIGUSR1, NULL);
}

/*
 * An event can be closed while its task, or a child with a copy, sleeps in the system call in which
 * it has overflowed. The task lives on.
 * Source: perf_event_open(2), sigtrap; "perf: Fix perf_pending_task() UaF" and "perf: Fix event
 * leak upon exec and file release".
 */
TEST_F(owed_signal, event_is_closed_by_another_task)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC;
	struct event *event = &self->event;

	keep_own_events(_metadata);
	trap_at(_metadata, event, "syscalls/sys_enter_rt_sigtimedwait");
	event->fd = -1;
	ASSERT_OK(block_signal(SIGUSR1));
	for (int inherited = 0; inherited <= 1; inherited++) {
		pid_t child;

		event->attr.inherit = inherited;
		if (inherited)
			ASSERT_OPEN(event, TARGET_SELF, NULL);
		ASSERT_OK(child = child_start(sleep_until_told, event));
		if (!inherited)
			ASSERT_OPEN(event, TARGET_TASK(child), NULL);
		kill(child, SIGCONT);
		while (!READ_VALUE(event)) {
			ASSERT_GT(deadline, clock_ns(CLOCK_MONOTONIC));
			usleep(1000);
		}
		event_close(event);
		outwait_rcu();
		kill(child, SIGUSR1);
		EXPECT_ERROR(0, child_reap(child));
	}
}

/*
 * A task can end an event by unmapping its ring, though the event overflows in that very call.
 * Source: perf_event_open(2), sigtrap; "perf: Fix hang while freeing sigtrap event".
 */
TEST_F(owed_signal, event_overflows_as_it_ends)
{
	struct event *event = &self->event;
	struct ring ring;

	trap_at(_metadata, event, "syscalls/sys_enter_munmap");
	ASSERT_OPEN_RING(event, TARGET_SELF, &ring, 1);
	/* Afterwards nothing is left to show that such a call is a hit. */
	munmap(NULL, 0);
	EXPECT_COUNT(1, event);
	event_close(event);
	EXPECT_EQ(0, munmap(ring.page, getpagesize() + ring.size));
	outwait_rcu();
}
