// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/cpu/task.h"
#include "rival.h"

/* Longer than a wake-up takes, so that only a task without a CPU is waited for by sleeping. */
#define SPIN_NS		2000000
#define LIFE_CHECK_NS	100000000
#define SWEEP_STEPS	1024

enum stage { IDLE, CALLED, ON_YOUR_MARKS, READY, GO };

struct rival_page {
	__u32 stage;
	__u32 sleepers;
	/* NULL tells the rival to exit. */
	race_fn fn;
	void *arg;
	struct {
		__u64 due, start, end;
	} run[SIDES];
};

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

pid_t fork_sharing_files(void)
{
#ifdef __s390__
	pid_t pid = syscall(SYS_clone, 0L, CLONE_FILES | SIGCHLD);
#else
	pid_t pid = syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0L);
#endif
	return pid < 0 ? -errno : pid;
}

static enum stage stage_of(const struct rival_page *page)
{
	return __atomic_load_n(&page->stage, __ATOMIC_SEQ_CST);
}

static void set_stage(struct rival_page *page, enum stage stage)
{
	__atomic_store_n(&page->stage, stage, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&page->sleepers, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, &page->stage, FUTEX_WAKE, SIDES);
}

/* Waits until the other side ends @stage. The caller gives the rival's pid as @watched. */
static int outwait(struct rival_page *page, enum stage stage, bool spin, pid_t watched)
{
	__u64 deadline = spin ? clock_ns(CLOCK_MONOTONIC) + SPIN_NS : 0;
	/* As the kernel's own ABI has it, whatever the C library's time_t. */
	long timeout[2] = { 0, LIFE_CHECK_NS };

	while (stage_of(page) == stage && clock_ns(CLOCK_MONOTONIC) < deadline)
		;
	while (stage_of(page) == stage) {
		long result;

		__atomic_add_fetch(&page->sleepers, 1, __ATOMIC_SEQ_CST);
		result = syscall(SYS_futex, &page->stage, FUTEX_WAIT, stage,
				 watched ? timeout : NULL);
		__atomic_sub_fetch(&page->sleepers, 1, __ATOMIC_SEQ_CST);
		if (result && errno == ETIMEDOUT && waitpid(watched, NULL, WNOHANG))
			return -ECANCELED;
	}
	return 0;
}

static void run_when_due(struct rival_page *page, enum side side, race_fn fn)
{
	do {
		page->run[side].start = clock_ns(CLOCK_MONOTONIC);
	} while (page->run[side].start < page->run[side].due);
	fn(page->arg, side);
	page->run[side].end = clock_ns(CLOCK_MONOTONIC);
}

static void serve(struct rival_page *page)
{
	for (outwait(page, IDLE, false, 0); page->fn; outwait(page, IDLE, false, 0)) {
		if (stage_of(page) == ON_YOUR_MARKS) {
			set_stage(page, READY);
			outwait(page, READY, true, 0);
		}
		run_when_due(page, RIVAL, page->fn);
		set_stage(page, IDLE);
	}
}

int rival_start(struct rival *rival, int cpu)
{
	struct rival_page *page = shared_memory(sizeof(*page));
	pid_t pid = page ? fork_sharing_files() : -ENOMEM;

	/* It leaves @rival alone, which may be shared. */
	if (!pid) {
		serve(page);
		_exit(0);
	}
	if (pid < 0)
		return pid;
	*rival = (struct rival){ pid, page };
	return pin_task(pid, cpu);
}

static void order(struct rival *rival, enum stage stage, race_fn fn, void *arg)
{
	rival->page->fn = fn;
	rival->page->arg = arg;
	set_stage(rival->page, stage);
}

int rival_stop(struct rival *rival)
{
	order(rival, CALLED, NULL, NULL);
	munmap(rival->page, sizeof(*rival->page));
	return child_reap(rival->pid);
}

void rival_order(struct rival *rival, race_fn fn, void *arg)
{
	order(rival, CALLED, fn, arg);
}

int rival_await(struct rival *rival)
{
	return outwait(rival->page, CALLED, false, rival->pid);
}

int rival_call(struct rival *rival, race_fn fn, void *arg)
{
	rival_order(rival, fn, arg);
	return rival_await(rival);
}

int rival_call_both(struct rival *rival, race_fn fn, void *arg)
{
	rival_order(rival, fn, arg);
	fn(arg, CALLER);
	return rival_await(rival);
}

/* Anywhere from the caller's end at the rival's start to the reverse, and a little beyond. */
static void draw_starts(struct rival_page *page, struct sweep *sweep)
{
	const __u64 *duration = sweep->duration;
	__u64 step = nrand48(sweep->random) % (SWEEP_STEPS + SWEEP_STEPS / 8);
	__u64 now = clock_ns(CLOCK_MONOTONIC), total = duration[CALLER] + duration[RIVAL];
	__s64 lead = total * step / SWEEP_STEPS - total / 16 - duration[CALLER];

	page->run[CALLER].due = now + (lead > 0 ? lead : 0);
	page->run[RIVAL].due = now + (lead < 0 ? -lead : 0);
}

int rival_race(struct rival *rival, const race_fn fn[SIDES], void *arg, struct sweep *sweep)
{
	struct rival_page *page = rival->page;
	int err;

	order(rival, ON_YOUR_MARKS, fn[RIVAL], arg);
	err = outwait(page, ON_YOUR_MARKS, true, rival->pid);
	if (err)
		return err;
	draw_starts(page, sweep);
	set_stage(page, GO);
	run_when_due(page, CALLER, fn[CALLER]);
	err = outwait(page, GO, false, rival->pid);
	if (err)
		return err;

	for (int side = CALLER; side < SIDES; side++) {
		__u64 took = page->run[side].end - page->run[side].start;

		/* One round in which a side lost its CPU must not stretch the next. */
		sweep->duration[side] = sweep->duration[side] && took > 2 * sweep->duration[side] ?
					2 * sweep->duration[side] : took;
	}
	return page->run[CALLER].start < page->run[RIVAL].end &&
	       page->run[RIVAL].start < page->run[CALLER].end;
}
