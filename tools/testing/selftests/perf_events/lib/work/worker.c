// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "known_work.h"
#include "lib/cpu/cpumask.h"
#include "lib/cpu/task.h"
#include "lib/util/await.h"
#include "lib/util/file.h"
#include "lib/util/seccomp.h"
#include "lib/util/symbols.h"
#include "worker.h"

/* Tells the program that it is a worker after an exec, and where its pipes are. */
#define PIPES_VARIABLE	"PERF_SELFTESTS_WORKER"
/* The default of 8 MiB would make prefault() slow. */
#define THREAD_STACK	(256 * 1024)

enum action { REPLY, CAUSE, CALL, KEEP_BUSY, FORK, WAKE, EXEC, EXIT };

struct order {
	enum action action;
	/* Relative to serve(), as an exec moves the program. */
	uintptr_t function;
	uintptr_t arg;
};

static int exec_self(int orders, int replies)
{
	char pipes[32];

	snprintf(pipes, sizeof(pipes), "%d %d", orders, replies);
	setenv(PIPES_VARIABLE, pipes, 1);
	execl(SELF_EXE, "worker", NULL);
	return -errno;
}

static void serve(int orders, int replies);

/* Not by clone3(), which containers' seccomp filters refuse. */
static pid_t fork_with(unsigned long flags)
{
#ifdef __s390__
	return syscall(SYS_clone, 0L, flags | SIGCHLD);
#else
	return syscall(SYS_clone, flags | SIGCHLD, 0L);
#endif
}

/* The new task is a child of the case too, which can thus wait for it. */
static int fork_to_serve(uintptr_t pipes)
{
	pid_t pid = fork_with(CLONE_PARENT);

	if (pid)
		return pid < 0 ? -errno : 0;
	serve(pipes >> 16, pipes & 0xffff);
	_exit(0);
}

static void serve(int orders, int replies)
{
	int reply = syscall(SYS_gettid);
	struct order order = {};
	uintptr_t function;
	ssize_t got;

	while (order.action == WAKE || write(replies, &reply, sizeof(reply)) == sizeof(reply)) {
		do {
			got = read(orders, &order, sizeof(order));
		} while (got < 0 && (errno == EAGAIN || errno == EINTR));
		if (got != sizeof(order))
			return;

		function = (uintptr_t)serve + order.function;
		reply = 0;
		switch (order.action) {
		case REPLY:
			break;
		case CAUSE:
			((void (*)(unsigned long))function)(order.arg);
			break;
		case CALL:
			reply = ((int (*)(void *))function)((void *)order.arg);
			break;
		case KEEP_BUSY:
			reply = fcntl(orders, F_SETFL, O_NONBLOCK) ? -errno : 0;
			break;
		case FORK:
			reply = fork_to_serve(order.arg);
			break;
		case WAKE:
			/* The other replies, so that the case does not run between the two. */
			if (write(order.arg, &(struct order){ REPLY }, sizeof(order)) < 0)
				return;
			break;
		case EXEC:
			reply = exec_self(orders, replies);
			break;
		case EXIT:
			return;
		}
	}
}

static void __attribute__((constructor(101))) serve_after_exec(void)
{
	const char *pipes = getenv(PIPES_VARIABLE);
	int orders, replies;

	if (!pipes || sscanf(pipes, "%d %d", &orders, &replies) != 2)
		return;
	serve(orders, replies);
	_exit(0);
}

static int await_reply(struct worker *worker)
{
	ssize_t got;
	int reply;

	do {
		got = read(worker->replies[0], &reply, sizeof(reply));
	} while (got < 0 && errno == EINTR);
	return got == sizeof(reply) ? reply : -EPIPE;
}

static int send_order(struct worker *worker, enum action action, uintptr_t function, uintptr_t arg)
{
	struct order order = { action, function - (uintptr_t)serve, arg };

	if (write(worker->orders[1], &order, sizeof(order)) < 0)
		return -errno;
	return action == EXIT || action == WAKE ? 0 : await_reply(worker);
}

static int open_pipes(struct worker *worker, bool is_thread)
{
	worker->is_thread = is_thread;
	return pipe(worker->orders) || pipe(worker->replies) ? -errno : 0;
}

/* Runs on both sides of a fork that gave @pid. */
static int part_ways(struct worker *worker, pid_t pid)
{
	int reply;

	if (pid < 0)
		return -errno;
	if (!pid) {
		close(worker->orders[1]);
		serve(worker->orders[0], worker->replies[1]);
		_exit(0);
	}
	worker->pid = pid;
	close(worker->replies[1]);
	reply = await_reply(worker);
	return reply < 0 ? reply : 0;
}

int worker_fork(struct worker *worker)
{
	return open_pipes(worker, false) ?: part_ways(worker, fork());
}

int worker_clone(struct worker *worker, __u64 flags, const struct cgroup *cgroup)
{
	struct clone_args args = { .flags = flags, .exit_signal = SIGCHLD };
	struct cpumask affinity;
	int err;

	/* This is much faster than moving the task there. */
	if (cgroup && !lacks_cgroup_v2() && !lacks_syscall(SYS_clone3)) {
		args.flags |= CLONE_INTO_CGROUP;
		args.cgroup = cgroup->fd;
	}
	/* clone() would ignore the upper half of the flags. */
	err = open_pipes(worker, false) ?:
	      part_ways(worker, args.flags >> 32 ? syscall(SYS_clone3, &args, sizeof(args)) :
						   fork_with(flags));
	if (err || !cgroup)
		return err;
	if (!(args.flags & CLONE_INTO_CGROUP))
		return cgroup_enter(cgroup, worker->pid);
	/* Before Linux 6.2, a cpuset takes away the affinity of a task that joins it. */
	return affinity_get(0, &affinity) ?: affinity_set(worker->pid, &affinity);
}

int worker_prepare(struct worker *worker)
{
	return open_pipes(worker, false);
}

int worker_fork_from(struct worker *worker, struct worker *parent)
{
	int err = send_order(parent, FORK, 0, worker->orders[0] << 16 | worker->replies[1]);

	if (err)
		return err;
	worker->pid = await_reply(worker);
	return worker->pid < 0 ? worker->pid : 0;
}

static void *serve_as_thread(void *arg)
{
	struct worker *worker = arg;

	serve(worker->orders[0], worker->replies[1]);
	return NULL;
}

int worker_thread(struct worker *worker)
{
	int err = open_pipes(worker, true);
	pthread_attr_t attr;
	pthread_t thread;

	if (err)
		return err;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, THREAD_STACK);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	err = pthread_create(&thread, &attr, serve_as_thread, worker);
	pthread_attr_destroy(&attr);
	if (err)
		return -err;
	worker->pid = await_reply(worker);
	return worker->pid < 0 ? worker->pid : 0;
}

int worker_cause(struct worker *worker, const struct source *source, unsigned long n)
{
	return send_order(worker, CAUSE, (uintptr_t)source->cause, n);
}

int worker_call(struct worker *worker, int (*job)(void *arg), void *arg)
{
	return send_order(worker, CALL, (uintptr_t)job, (uintptr_t)arg);
}

int worker_switch_to(struct worker *worker, struct worker *next)
{
	return send_order(worker, WAKE, 0, next->orders[1]) ?: await_reply(next);
}

int worker_call_and_switch(struct worker *worker, int (*job)(void *arg), void *arg,
			   struct worker *next)
{
	/* In one write, so that it does not sleep between them. */
	const struct order orders[] = {
		{ CALL, (uintptr_t)job - (uintptr_t)serve, (uintptr_t)arg },
		{ WAKE, 0, next->orders[1] },
	};

	if (write(worker->orders[1], orders, sizeof(orders)) < 0)
		return -errno;
	return await_reply(next) ?: await_reply(worker);
}

static int pin_job(void *cpu)
{
	return pin_to_cpu((long)cpu);
}

int worker_pin(struct worker *worker, int cpu)
{
	return worker_call(worker, pin_job, (void *)(long)cpu);
}

static int prefault_job(void *unused)
{
	return known_fault_page() ? prefault() : -ENOMEM;
}

int worker_prefault(struct worker *worker)
{
	return worker_call(worker, prefault_job, NULL);
}

int worker_keep_busy(struct worker *worker)
{
	return send_order(worker, KEEP_BUSY, 0, 0);
}

int worker_exec(struct worker *worker)
{
	int reply = send_order(worker, EXEC, 0, 0);

	return reply < 0 ? reply : 0;
}

int worker_exit(struct worker *worker)
{
	int err = send_order(worker, EXIT, 0, 0);

	if (err || !worker->is_thread)
		return err ?: child_reap(worker->pid);
	/* pthread_join() can return before the kernel has got to the events. */
	while (!syscall(SYS_tgkill, getpid(), worker->pid, 0))
		usleep(100);
	return 0;
}

/* Unlike a task's state, this file says "running" until the scheduler has switched away. */
static int open_syscall_file(const struct worker *worker)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/syscall", worker->pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Waits until the task is blocked in system call @number, or with -1 in any way. Closes @fd. */
static int await_blocked(int fd, long number)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC;
	int err = -ETIMEDOUT;

	do {
		char text[32] = "";

		if (pread(fd, text, sizeof(text) - 1, 0) < 0)
			err = -errno;
		else if (strcmp(text, "running\n") && (number < 0 || atol(text) == number))
			err = 0;
		else
			usleep(1);
	} while (err == -ETIMEDOUT && clock_ns(CLOCK_MONOTONIC) < deadline);
	close(fd);
	return err;
}

const char *lacks_view_of_sleep(const struct worker *worker)
{
	char text[256];

	if (file_read(text, sizeof(text), "/proc/self/syscall"))
		return "needs /proc/PID/syscall";
	memset(text, 0, sizeof(text));
	if (readlink("/proc/self", text, sizeof(text) - 1) < 0 || atoi(text) != getpid())
		return "needs /proc mounted for its own pid namespace";
	if (file_read(text, sizeof(text), "/proc/%d/syscall", worker->pid))
		return "needs permission to ptrace";
	return NULL;
}

int worker_await_sleep(const struct worker *worker)
{
	int fd = open_syscall_file(worker);

	return fd < 0 ? fd : await_blocked(fd, SYS_read);
}

int worker_exit_fully(struct worker *worker)
{
	/* A zombie's files belong to root. */
	int fd = open_syscall_file(worker), err;
	siginfo_t info;

	if (fd < 0)
		return fd;
	err = send_order(worker, EXIT, 0, 0);
	if (!err && waitid(P_PID, worker->pid, &info, WEXITED | WNOWAIT))
		err = -errno;
	if (err) {
		close(fd);
		return err;
	}
	return await_blocked(fd, -1) ?: child_reap(worker->pid);
}
