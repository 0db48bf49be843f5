// SPDX-License-Identifier: GPL-2.0
/* PERF_RECORD_COMM, FORK, EXIT, SWITCH, SWITCH_CPU_WIDE and NAMESPACES. */
#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/harness/expect.h"
#include "lib/util/seccomp.h"
#include "lib/util/symbols.h"
#include "lib/work/worker.h"
#include "causes.h"
#include "listener.h"

struct task_body {
	__u32 pid, ppid;
	__u32 tid, ptid;
	__u64 time;
};

struct namespaces_body {
	struct task_ids ids;
	__u64 count;
	struct perf_ns_link_info links[NR_NAMESPACES];
};

/*
 * With attr.comm, a rename writes a PERF_RECORD_COMM with the thread's pid, tid and new name,
 * whatever the name's length.
 * Source: perf_event_open(2), comm and PERF_RECORD_COMM.
 */
TEST_F(record, comm)
{
	static const char * const names[] = { "", "seven77", "eight888", "fifteen_letters" };
	const struct task_ids *ids;
	struct worker thread;
	struct record record;

	self->attr->comm = 1;
	LISTEN();
	ASSERT_OK(worker_thread(&thread));
	for (int i = ARRAY_SIZE(names) - 1; i >= 0; i--) {
		ASSERT_OK(worker_call(&thread, rename_self, (void *)names[i]));
		record = HEAR(thread.pid, PERF_RECORD_COMM);
		ids = record.body.at;
		EXPECT_EQ(0, record.header.misc);
		EXPECT_EQ(getpid(), record.sample.pid);
		EXPECT_EQ(getpid(), ids->pid);
		EXPECT_EQ(thread.pid, ids->tid);
		expect_string(_metadata, record.body, sizeof(*ids), names[i]);
	}
}

/*
 * The PERF_RECORD_COMM for the name that execve(2) gives has PERF_RECORD_MISC_COMM_EXEC.
 * Source: perf_event_open(2), comm_exec.
 */
TEST_F(record, comm_exec)
{
	struct worker child;
	struct record record;

	self->attr->comm = 1;
	self->attr->comm_exec = 1;
	LISTEN();
	ASSERT_OK(worker_fork(&child) ?: worker_exec(&child));
	record = HEAR(child.pid, PERF_RECORD_COMM);
	EXPECT_EQ(PERF_RECORD_MISC_COMM_EXEC, record.header.misc);
	expect_string(_metadata, record.body, sizeof(struct task_ids), SELF_EXE_COMM);
}

static void expect_task(struct __test_metadata *_metadata, const struct listener *listener,
			struct record record, struct task_body expected)
{
	const struct task_body *seen = record.body.at;

	ASSERT_EQ(sizeof(*seen), record.body.count);
	EXPECT_EQ(0, record.header.misc);
	EXPECT_EQ(expected.pid, seen->pid);
	EXPECT_EQ(expected.tid, seen->tid);
	EXPECT_EQ(expected.ppid, seen->ppid);
	if (expected.ptid)
		EXPECT_EQ(expected.ptid, seen->ptid);
	EXPECT_BETWEEN(listener->opened, seen->time, clock_ns(CLOCK_MONOTONIC));
}

static int fork_worker(void *worker)
{
	return worker_fork(worker);
}

/*
 * With attr.task, each new thread or process writes a PERF_RECORD_FORK and each exit one
 * PERF_RECORD_EXIT, with the ids of the task and of its parent.
 *
 * A thread starts the process, so that all four ids differ.
 * Source: perf_event_open(2), task, PERF_RECORD_FORK and PERF_RECORD_EXIT.
 */
TEST_F(record, fork_and_exit)
{
	struct listener *listener = &self->listener;
	struct worker thread, child;
	struct record record;
	pid_t us = getpid();

	self->attr->task = 1;
	LISTEN();
	ASSERT_OK(worker_thread(&thread));
	expect_task(_metadata, listener, HEAR(us, PERF_RECORD_FORK),
		    (struct task_body){ us, us, thread.pid, us });
	ASSERT_OK(worker_call(&thread, fork_worker, &child));
	expect_task(_metadata, listener, HEAR(thread.pid, PERF_RECORD_FORK),
		    (struct task_body){ child.pid, us, child.pid, thread.pid });

	/* ptid is not checked: in PERF_RECORD_EXIT, kernels give the parent's pid there. */
	ASSERT_OK(worker_exit(&child));
	expect_task(_metadata, listener, HEAR(child.pid, PERF_RECORD_EXIT),
		    (struct task_body){ child.pid, us, child.pid });
	EXPECT_FALSE(next_by(_metadata, listener, child.pid, &record));
	ASSERT_OK(worker_exit(&thread));
	expect_task(_metadata, listener, HEAR(thread.pid, PERF_RECORD_EXIT),
		    (struct task_body){ us, getppid(), thread.pid });
}

/*
 * With attr.context_switch, a task's records alternate between switching out and switching in.
 * Going to sleep is not marked as preemption.
 * Source: perf_event_open(2), context_switch and PERF_RECORD_SWITCH.
 */
TEST_F(record, context_switch)
{
	__u32 type = variant->pid ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH;
	struct rusage before, after;
	int records = 0, sleeps = 0;
	struct record record;

	self->attr->context_switch = 1;
	LISTEN();
	getrusage(RUSAGE_THREAD, &before);
	do {
		usleep(100);
		getrusage(RUSAGE_THREAD, &after);
	} while (after.ru_nvcsw < before.ru_nvcsw + 3);
	ASSERT_OK(event_disable(&self->listener.event));

	while (next_by(_metadata, &self->listener, getpid(), &record)) {
		ASSERT_EQ(type, record.header.type);
		ASSERT_EQ(variant->pid ? sizeof(struct task_ids) : 0, record.body.count);
		if (records++ % 2)
			ASSERT_EQ(0, record.header.misc);
		else
			ASSERT_EQ(PERF_RECORD_MISC_SWITCH_OUT,
				  record.header.misc & ~PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		sleeps += record.header.misc == PERF_RECORD_MISC_SWITCH_OUT;
	}
	EXPECT_EQ(0, records % 2);
	getrusage(RUSAGE_THREAD, &after);
	EXPECT_BETWEEN(3, sleeps, after.ru_nvcsw);
}

/*
 * A task that loses the CPU while it is runnable is marked PERF_RECORD_MISC_SWITCH_OUT_PREEMPT.
 * Source: include/uapi/linux/perf_event.h, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT.
 */
TEST(preemption_is_marked)
{
	struct rusage before, after;
	struct listener listener;
	struct worker rival;
	struct record record;
	int preemptions = 0;

	listener_init(_metadata, &listener);
	listener.event.attr.context_switch = 1;
	ASSERT_OK(worker_fork(&rival) ?: worker_keep_busy(&rival));
	listener_open(_metadata, &listener, 0);
	getrusage(RUSAGE_THREAD, &before);
	do {
		sched_yield();
		getrusage(RUSAGE_THREAD, &after);
	} while (after.ru_nivcsw == before.ru_nivcsw);
	ASSERT_OK(event_disable(&listener.event) ?: worker_exit(&rival));

	while (next_by(_metadata, &listener, getpid(), &record))
		preemptions += record.header.misc ==
			       (PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	EXPECT_LE(after.ru_nivcsw - before.ru_nivcsw, preemptions);
}

/*
 * PERF_RECORD_SWITCH_CPU_WIDE names the next task when switching out, and the previous task
 * when switching in.
 * Source: perf_event_open(2), PERF_RECORD_SWITCH_CPU_WIDE.
 */
TEST(switches_name_the_other_task)
{
	struct task_ids next = {}, previous = {};
	struct listener listener;
	struct worker thread;
	struct record record;
	const int rounds = 5;
	int checked = 0, indirect = 0;

	listener_init(_metadata, &listener);
	listener.event.attr.context_switch = 1;
	ASSERT_OK(worker_thread(&thread));
	listener_open(_metadata, &listener, -1);
	for (int i = 0; i < rounds; i++)
		ASSERT_OK(worker_cause(&thread, &source_faults, 0));
	ASSERT_OK(event_disable(&listener.event));

	while (ring_next(&listener.ring, &record) == 1) {
		struct task_ids other = *(const struct task_ids *)record.body.at;

		if (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
			previous = (struct task_ids){ record.sample.pid, record.sample.tid };
			next = other;
		} else if (other.tid == next.tid && other.pid != getpid()) {
			/* Both name a third task, which a sandbox's kernel may leave unrecorded. */
			indirect += previous.tid == thread.pid || record.sample.tid == thread.pid;
		} else if (previous.tid == thread.pid || record.sample.tid == thread.pid) {
			/* Other programs' tasks may exit, and lose their ids, at any time. */
			EXPECT_EQ(getpid(), previous.tid == thread.pid ? other.pid : next.pid);
			EXPECT_EQ(thread.pid, previous.tid == thread.pid ? other.tid : next.tid);
			checked++;
		}
	}
	/* Each round switches to the thread and back. It may have been running at the start. */
	EXPECT_LE(2 * rounds - 1, checked + indirect);
	EXPECT_LE(rounds, checked);
}

static void expect_namespaces(struct __test_metadata *_metadata, struct record record, pid_t pid)
{
	static const char * const names[NR_NAMESPACES] = {
		[NET_NS_INDEX] = "net", [UTS_NS_INDEX] = "uts", [IPC_NS_INDEX] = "ipc",
		[PID_NS_INDEX] = "pid", [USER_NS_INDEX] = "user", [MNT_NS_INDEX] = "mnt",
		[CGROUP_NS_INDEX] = "cgroup",
	};
	const struct namespaces_body *body = record.body.at;
	char path[64];

	ASSERT_EQ(sizeof(*body), record.body.count);
	EXPECT_EQ(pid, body->ids.pid);
	EXPECT_EQ(pid, body->ids.tid);
	EXPECT_EQ(NR_NAMESPACES, body->count);
	for (int i = 0; i < NR_NAMESPACES; i++) {
		/* A kind that the kernel lacks is all zeroes. */
		struct stat status = {};

		snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, names[i]);
		stat(path, &status);
		EXPECT_EQ(status.st_dev, body->links[i].dev);
		EXPECT_EQ(status.st_ino, body->links[i].ino);
	}
}

static const char *lacks_namespaces(void)
{
	if (access("/proc/self/ns/uts", F_OK) || access("/proc/self/ns/pid", F_OK))
		return "needs CONFIG_UTS_NS and CONFIG_PID_NS";
	return lacks_sys_admin() ?: lacks_syscall(SYS_unshare);
}

/*
 * With attr.namespaces, clone(2) and unshare(2) write a PERF_RECORD_NAMESPACES with the device
 * and inode of each of the task's namespaces.
 * Source: perf_event_open(2), namespaces and PERF_RECORD_NAMESPACES.
 */
TEST_F(record, namespaces)
{
	struct worker child;

	REQUIRE(lacks_namespaces());
	self->attr->namespaces = 1;
	self->attr->task = 1;
	LISTEN();
	ASSERT_OK(worker_clone(&child, CLONE_NEWUTS, NULL));
	expect_namespaces(_metadata, HEAR(getpid(), PERF_RECORD_NAMESPACES), child.pid);
	ASSERT_EQ(0, unshare(CLONE_NEWUTS));
	expect_namespaces(_metadata, HEAR(getpid(), PERF_RECORD_NAMESPACES), getpid());
}

/* Returns the pid that a listener opened here reports for the caller. */
static int own_reported_pid(void *attr)
{
	struct event event = { .attr = *(struct perf_event_attr *)attr };
	struct record record;
	struct ring ring;
	int err;

	err = event_open(&event, TARGET_TASK_ON(0, test_cpu(1)), NULL) ?:
	      ring_map(&ring, &event, 1) ?: event_enable(&event) ?: rename_self("inside");
	return err ?: ring_next(&ring, &record) == 1 ? (int)record.sample.pid : -ENODATA;
}

/*
 * The pid and tid in a record are those in the PID namespace of the task that opened the event.
 * Source: no written promise; perf_event_pid_type() in kernel/events/core.c.
 */
TEST(ids_follow_the_opener)
{
	struct listener listener;
	struct worker child;

	REQUIRE(lacks_namespaces());
	listener_init(_metadata, &listener);
	listener.event.attr.comm = 1;
	listener.event.attr.inherit = 1;
	listener_open(_metadata, &listener, 0);
	ASSERT_OK(worker_clone(&child, CLONE_NEWPID, NULL));
	EXPECT_EQ(1, worker_call(&child, own_reported_pid, &listener.event.attr));
	EXPECT_EQ(child.pid, hear(_metadata, &listener, child.pid, PERF_RECORD_COMM).sample.pid);
}
