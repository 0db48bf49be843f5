// SPDX-License-Identifier: GPL-2.0
/*
 * A USDT semaphore lies in another mapping than its probe, and a loader makes the two one by one.
 * Source: commit 1cc33161a83d ("uprobes: Support SDT markers having reference count
 * (semaphore)").
 */
#include "lib/work/worker.h"
#include "code_file.h"
#include "defined.h"

/* Of the shorts in the page of data. Its neighbours must never change. */
#define RAISED	5

FIXTURE(semaphore)
{
	struct code_file file;
	long offset;
	/* On the file's first instruction, and not yet open. */
	struct event event;
};

FIXTURE_SETUP(semaphore)
{
	code_file_create(_metadata, &self->file);
	self->offset = DATA_OFFSET + RAISED * sizeof(short);
	self->event = uprobe_in(_metadata, &self->file, 0, (__u64)self->offset << SEMAPHORE_SHIFT);
}

FIXTURE_TEARDOWN(semaphore)
{
}

static short *map_data(struct __test_metadata *_metadata, const struct code_file *file, int flags)
{
	return (short *)map_pages(_metadata, file, CODE_PAGES, 1, WRITABLE, flags);
}

#define EXPECT_SEMAPHORE(expected, data) do {					\
	const short *__data = (data);						\
										\
	EXPECT_EQ(expected, __atomic_load_n(&__data[RAISED], __ATOMIC_RELAXED));	\
	EXPECT_EQ(0, __data[RAISED - 1] | __data[RAISED + 1]);			\
} while (0)

/*
 * A semaphore that is mapped after its code is raised then, once for each probed place however
 * often the code is mapped. No shared mapping, other file or other part of the file is taken for
 * it.
 */
TEST_F(semaphore, is_raised_when_mapped)
{
	struct event second = self->event;
	struct code_file other;
	short *data, *elsewhere;

	code_file_create(_metadata, &other);
	second.attr.probe_offset = PAGE;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_OPEN(&second, TARGET_SELF, NULL);
	ASSERT_EQ(0, munmap(map_code(_metadata, &self->file), CODE_PAGES * PAGE));
	CALL(map_code(_metadata, &self->file));

	EXPECT_SEMAPHORE(0, map_data(_metadata, &self->file, MAP_SHARED));
	EXPECT_SEMAPHORE(0, map_data(_metadata, &other, MAP_PRIVATE));
	elsewhere = (short *)map_pages(_metadata, &self->file, CODE_PAGES - 1, 1, WRITABLE,
				       MAP_PRIVATE);
	data = map_data(_metadata, &self->file, MAP_PRIVATE);
	EXPECT_SEMAPHORE(2, data);
	EXPECT_SEMAPHORE(0, elsewhere);

	/* Splitting and joining a mapping looks to uprobes like making one. */
	ASSERT_EQ(0, mprotect(data, PAGE, PROT_READ) ?: mprotect(data, PAGE, WRITABLE));
	EXPECT_SEMAPHORE(2, data);
	ASSERT_EQ(0, munmap(elsewhere, PAGE));
	event_close(&second);
	EXPECT_SEMAPHORE(1, data);
}

/* A semaphore can be the first thing in its mapping or the last, and no other is written. */
TEST_F(semaphore, is_at_an_edge)
{
	char *area = mmap(NULL, 3 * PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	short *gap = (short *)(area + PAGE), *data = (short *)(area + 2 * PAGE);
	const int last = PAGE / sizeof(*data) - 1;
	struct event events[2];

	/* The file's page before the data's ends where the gap begins. */
	ASSERT_NE(MAP_FAILED, area);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(area + 2 * i * PAGE,
			  mmap(area + 2 * i * PAGE, PAGE, WRITABLE, MAP_PRIVATE | MAP_FIXED,
			       self->file.fd, DATA_OFFSET + (i - 1) * PAGE));
	map_code(_metadata, &self->file);
	for (int i = 0; i < 2; i++) {
		__u64 offset = DATA_OFFSET + i * last * sizeof(*data);

		events[i] = open_uprobe_in(_metadata, &self->file, i * PAGE,
					   offset << SEMAPHORE_SHIFT);
	}
	EXPECT_EQ(1, data[0]);
	EXPECT_EQ(1, data[last]);
	EXPECT_EQ(0, *gap);
	event_close(&events[1]);
	EXPECT_EQ(0, data[last]);
}

static int map_and_read_semaphore(void *file)
{
	short *data = mmap(NULL, PAGE, WRITABLE, MAP_PRIVATE, ((struct code_file *)file)->fd,
			   DATA_OFFSET);

	return data == MAP_FAILED ? -errno : data[RAISED];
}

/*
 * Each process has its own semaphore raised when it maps it, whatever others have done meanwhile:
 * mapped theirs, exited, or lost their probe.
 */
TEST_F(semaphore, waits_in_each_process)
{
	struct worker workers[3];
	struct event events[3];

	map_code(_metadata, &self->file);
	for (int i = 0; i < ARRAY_SIZE(workers); i++)
		ASSERT_OK(worker_fork(&workers[i]));
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	for (int i = 0; i < ARRAY_SIZE(workers); i++) {
		events[i] = self->event;
		ASSERT_OPEN(&events[i], TARGET_TASK(workers[i].pid), NULL);
	}
	ASSERT_OK(worker_exit(&workers[0]));
	event_close(&events[1]);
	EXPECT_EQ(0, worker_call(&workers[1], map_and_read_semaphore, &self->file));
	EXPECT_EQ(1, worker_call(&workers[2], map_and_read_semaphore, &self->file));
	EXPECT_EQ(1, map_and_read_semaphore(&self->file));
}

/*
 * A probe that has gone before its semaphore is mapped does not raise it, and does not keep
 * another probe from doing so.
 */
TEST_F(semaphore, forgets_a_closed_probe)
{
	char *code = map_code(_metadata, &self->file);
	struct event closed = self->event;

	closed.attr.probe_offset = PAGE;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_OPEN(&closed, TARGET_SELF, NULL);
	event_close(&closed);
	CALL(code);
	EXPECT_SEMAPHORE(1, map_data(_metadata, &self->file, MAP_PRIVATE));
}

/*
 * A probe that is defined in tracefs with a semaphore raises it while an event has it open, a
 * return probe too. Another definition of that place must name the same semaphore.
 */
TEST_F(semaphore, can_be_defined)
{
	short *data = map_data(_metadata, &self->file, MAP_PRIVATE);
	char *code = map_code(_metadata, &self->file);
	struct event event;

	DEFINE(UPROBES, "r:" PROBE_NAME " %s:0(%#lx)", self->file.path, self->offset);
	EXPECT_SEMAPHORE(0, data);
	event = open_defined(_metadata, TARGET_SELF);
	EXPECT_SEMAPHORE(1, data);
	CALL(code);
	EXPECT_COUNT(1, &event);
	event_close(&event);
	EXPECT_SEMAPHORE(0, data);

	/* The kernel logs this refusal. */
	if (!lacks_disposable())
		EXPECT_ERROR(EINVAL, probe_define(UPROBES, "p:" PROBE_GROUP "/other %s:0(%#lx)",
						  self->file.path, self->offset + 2));
	EXPECT_ERROR(ENOENT, probe_define(UPROBES, "-:" PROBE_NAME " %s:0x%016x(%#lx)",
					  self->file.path, 0, self->offset + 2));
	EXPECT_ERROR(0, probe_define(UPROBES, "-:" PROBE_NAME " %s:0x%016x(%#lx)",
				     self->file.path, 0, self->offset));
}

/*
 * A probe whose semaphore cannot be written, or is negative, is refused, and is then in none of
 * the processes that it had reached.
 */
TEST_F(semaphore, must_be_usable)
{
	struct worker early, late;
	short *data;
	char *code;

	/* The kernel logs these refusals. */
	REQUIRE(lacks_disposable());
	code = map_code(_metadata, &self->file);
	data = map_data(_metadata, &self->file, MAP_PRIVATE);
	ASSERT_OK(worker_fork(&early));
	ASSERT_OK(worker_fork(&late));
	data[RAISED] = -2;
	EXPECT_ERROR(EINVAL, event_probe(&self->event, TARGET_CPU(test_cpu(0))));
	EXPECT_SEMAPHORE(-2, data);
	EXPECT_UNPATCHED(code);
	EXPECT_EQ(false, worker_call(&early, differs_from_increment, code));
	EXPECT_EQ(false, worker_call(&late, differs_from_increment, code));

	/* Its page is then past the end of the file. */
	ASSERT_EQ(0, ftruncate(self->file.fd, DATA_OFFSET));
	EXPECT_ERROR(EFAULT, event_probe(&self->event, TARGET_SELF));
	EXPECT_UNPATCHED(code);

	/* One that is mapped later cannot be refused, and must not stop the probe. */
	ASSERT_EQ(0, munmap(data, PAGE));
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_EQ(0, munmap(map_data(_metadata, &self->file, MAP_PRIVATE), PAGE));
	CALL(code);
	EXPECT_COUNT(1, &self->event);
}
