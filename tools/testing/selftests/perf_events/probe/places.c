// SPDX-License-Identifier: GPL-2.0
/* A uprobe is a place in a file, so it must follow the file into each mapping, and out again. */
#include <fcntl.h>
#include <sys/mman.h>

#include "known_work.h"
#include "lib/work/worker.h"
#include "common.h"

#define CALL_IN(worker, n)	ASSERT_OK(worker_cause(worker, &source_calls, n))

FIXTURE(place)
{
	/* On known_callee(), and not yet open. */
	struct event event;
	struct symbol callee;
	/* As in the file. */
	char first_bytes[4];
};

FIXTURE_SETUP(place)
{
	self->event = uprobe_on(_metadata, "known_callee", 0);
	self->callee = find_symbol(_metadata, "known_callee");
	memcpy(self->first_bytes, (void *)(long)self->callee.address, sizeof(self->first_bytes));
}

FIXTURE_TEARDOWN(place)
{
}

static int is_patched(void *fixture)
{
	FIXTURE_DATA(place) * self = fixture;

	return !!memcmp(self->first_bytes, (void *)(long)self->callee.address,
			sizeof(self->first_bytes));
}

/*
 * Several events can probe one place. Each counts for its own target until it is closed, and with
 * the last the code is as before.
 * Source: perf_event_open(2), "kprobe and uprobe"; Documentation/trace/uprobetracer.rst.
 */
TEST_F(place, is_shared)
{
	struct event own = self->event, second = own, others = own;
	struct worker other;

	ASSERT_OK(worker_fork(&other));
	ASSERT_OPEN(&own, TARGET_SELF, NULL);
	ASSERT_OPEN(&second, TARGET_SELF, NULL);
	ASSERT_OPEN(&others, TARGET_TASK(other.pid), NULL);
	known_cause_calls(1);
	CALL_IN(&other, 2);
	EXPECT_COUNT(1, &own);
	event_close(&own);
	known_cause_calls(4);
	EXPECT_COUNT(1 + 4, &second);

	event_close(&second);
	EXPECT_FALSE(is_patched(self));
	CALL_IN(&other, 8);
	EXPECT_COUNT(2 + 8, &others);
	event_close(&others);
	EXPECT_EQ(false, worker_call(&other, is_patched, self));
}

/*
 * A process that no event watches is not made to trap. One that has the trap from its parent loses
 * it at the first hit.
 * Source: include/linux/uprobes.h, UPROBE_HANDLER_REMOVE; details from uprobe_perf_func() in
 * kernel/trace/trace_uprobe.c.
 */
TEST_F(place, spares_other_processes)
{
	struct worker earlier, later;

	ASSERT_OK(worker_fork(&earlier));
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_TRUE(is_patched(self));
	EXPECT_EQ(false, worker_call(&earlier, is_patched, self));

	ASSERT_OK(worker_fork(&later));
	CALL_IN(&later, 2);
	EXPECT_EQ(false, worker_call(&later, is_patched, self));
	known_cause_calls(1);
	EXPECT_COUNT(1, &self->event);
}

/*
 * An event of a CPU probes every process, also one that has started or executed the file since.
 * Source: perf_event_open(2), "pid == -1 and cpu >= 0".
 */
TEST_F(place, of_a_cpu_reaches_all)
{
	struct worker earlier, later;

	ASSERT_OK(pin_to_cpu(test_cpu(0)) ?: worker_fork(&earlier));
	ASSERT_OPEN(&self->event, TARGET_CPU(test_cpu(0)), NULL);
	CALL_IN(&earlier, 1);
	ASSERT_OK(worker_fork(&later));
	CALL_IN(&later, 2);
	ASSERT_OK(worker_exec(&later));
	CALL_IN(&later, 4);
	EXPECT_COUNT(1 + 2 + 4, &self->event);
	event_close(&self->event);
	EXPECT_EQ(false, worker_call(&earlier, is_patched, self));
}

/*
 * A task's probe goes on after an exec of the same file, and one with enable_on_exec starts there.
 * Source: perf_event_open(2), enable_on_exec.
 */
TEST_F(place, outlasts_an_exec)
{
	struct event late = self->event;
	struct worker worker;

	late.attr.disabled = late.attr.enable_on_exec = 1;
	ASSERT_OK(worker_fork(&worker));
	ASSERT_OPEN(&self->event, TARGET_TASK(worker.pid), NULL);
	ASSERT_OPEN(&late, TARGET_TASK(worker.pid), NULL);
	CALL_IN(&worker, 1);
	ASSERT_OK(worker_exec(&worker));
	CALL_IN(&worker, 2);
	EXPECT_COUNT(1 + 2, &self->event);
	EXPECT_COUNT(2, &late);
}

/* Maps the two pages from that of @offset on. Returns where that offset is. */
static char *map_again(struct __test_metadata *_metadata, __u64 offset, int protection)
{
	int fd = open(SELF_EXE, O_RDONLY), within = offset % getpagesize();
	char *pages = mmap(NULL, 2 * getpagesize(), protection, MAP_PRIVATE, fd, offset - within);

	close(fd);
	ASSERT_NE(MAP_FAILED, pages);
	return pages + within;
}

static void *page_of(void *address)
{
	return (void *)((long)address & -(long)getpagesize());
}

/*
 * A probe is in each mapping of its file, made before it or after, and moves with the mapping.
 * None of them holds on to it when it is closed.
 * Source: Documentation/trace/uprobetracer.rst.
 */
TEST_F(place, is_in_every_mapping)
{
	size_t size = 2 * getpagesize();
	char *early, *late, *moved;

#if !defined(__x86_64__) && !defined(__aarch64__)
	SKIP_CASE("needs x86-64 or arm64");
#endif
	early = map_again(_metadata, self->callee.file_offset, PROT_READ | PROT_EXEC);
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	late = map_again(_metadata, self->callee.file_offset, PROT_READ | PROT_EXEC);
	((void (*)(void))early)();
	((void (*)(void))late)();
	EXPECT_COUNT(2, &self->event);

	moved = mremap(page_of(late), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page_of(early));
	ASSERT_NE(MAP_FAILED, moved);
	((void (*)(void))early)();
	known_cause_calls(1);
	EXPECT_COUNT(2 + 2, &self->event);
	expect_release(_metadata, &self->event);
	EXPECT_EQ(0, memcmp(self->first_bytes, early, sizeof(self->first_bytes)));
}

/*
 * A USDT semaphore counts the probed places that name it, in each watched process, also after an
 * exec. Several events on one place count once, and must agree about its semaphore until
 * the last is closed.
 * Source: commit 1cc33161a83d ("uprobes: Support SDT markers having reference count
 * (semaphore)").
 */
TEST_F(place, semaphore_counts_places)
{
	struct event first = self->event, twin, second, odd;
	struct worker worker;

	first.attr.config = semaphore_config(_metadata, 0);
	twin = odd = first;
	second = uprobe_on(_metadata, "known_cause_calls", first.attr.config);
	ASSERT_OK(worker_fork(&worker));
	ASSERT_OPEN(&first, TARGET_TASK(worker.pid), NULL);
	ASSERT_OPEN(&twin, TARGET_TASK(worker.pid), NULL);
	EXPECT_EQ(1, worker_call(&worker, read_semaphore, NULL));
	EXPECT_EQ(0, read_semaphore(NULL));
	ASSERT_OPEN(&second, TARGET_TASK(worker.pid), NULL);
	EXPECT_EQ(2, worker_call(&worker, read_semaphore, NULL));
	ASSERT_OK(worker_exec(&worker));
	EXPECT_EQ(2, worker_call(&worker, read_semaphore, NULL));

	/* The kernel logs this refusal. */
	odd.attr.config = semaphore_config(_metadata, 1);
	if (!lacks_disposable())
		EXPECT_ERROR(EINVAL, event_probe(&odd, TARGET_SELF));
	event_close(&first);
	event_close(&second);
	EXPECT_EQ(1, worker_call(&worker, read_semaphore, NULL));
	expect_release(_metadata, &twin);
	EXPECT_EQ(0, worker_call(&worker, read_semaphore, NULL));
}

/*
 * A uprobe needs a regular file, a place inside it, and a semaphore that is aligned.
 * Source: perf_event_open(2), "kprobe_func, uprobe_path, kprobe_addr, and probe_offset"; details
 * from uprobe_register() in kernel/events/uprobes.c.
 */
TEST_F(place, must_exist)
{
	static char too_long[PATH_MAX + 1];
	struct event event = self->event;

	event.attr.probe_offset = 1ULL << 40;
	EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
	event = self->event;
	event.attr.config = semaphore_config(_metadata, 0) + (1ULL << SEMAPHORE_SHIFT);
	EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));

	event = self->event;
	event.attr.uprobe_path = (unsigned long)"/";
	EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
	event.attr.uprobe_path = (unsigned long)"";
	EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
	event.attr.uprobe_path = 1;
	EXPECT_ERROR(EFAULT, event_probe(&event, TARGET_SELF));
	event.attr.uprobe_path = (unsigned long)memset(too_long, 'x', PATH_MAX);
	EXPECT_ERROR(E2BIG, event_probe(&event, TARGET_SELF));
}
