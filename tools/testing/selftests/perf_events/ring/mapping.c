// SPDX-License-Identifier: GPL-2.0
/* mmap(2) of an event, and struct perf_event_mmap_page. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "lib/event/stopwatch.h"
#include "lib/event/user_time.h"
#include "lib/harness/expect.h"
#include "common.h"

#define READ_WRITE	(PROT_READ | PROT_WRITE)

FIXTURE(mapping)
{
	/* Samples each page fault, as a struct numbered. Open and disabled. */
	struct event event;
	struct ring ring;
};

FIXTURE_SETUP(mapping)
{
	init_numbered(_metadata, &self->event, &source_faults);
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
}

FIXTURE_TEARDOWN(mapping)
{
}

/* Returns 0 or -errno. A mapping that succeeds is left in place. */
static int try_map(const struct event *event, int pages, int flags, int first_page)
{
	void *map = mmap(NULL, pages * getpagesize(), READ_WRITE, flags, event->fd,
			 first_page * getpagesize());

	return map == MAP_FAILED ? -errno : 0;
}

/*
 * A mapping is the user page plus 2^n data pages, or the user page alone. Any other size is
 * EINVAL. data_offset and data_size say where the data lies.
 * Source: perf_event_open(2), MMAP layout; details from perf_mmap_rb() in kernel/events/core.c.
 */
TEST_F(mapping, sizes)
{
	for (int pages = 0; pages <= 8; pages++) {
		ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
		if (pages & (pages - 1)) {
			EXPECT_ERROR(EINVAL, try_map(&self->event, 1 + pages, MAP_SHARED, 0));
			continue;
		}
		ASSERT_OK(ring_map(&self->ring, &self->event, pages * getpagesize()));
		EXPECT_EQ(getpagesize(), self->ring.page->data_offset);
		EXPECT_EQ(pages * getpagesize(), self->ring.page->data_size);
		ring_unmap(&self->ring);
	}
}

/*
 * mmap(2) of an event is EINVAL with MAP_PRIVATE, or with another size than the ring buffer
 * that it already has.
 * Source: no written promise; perf_mmap() and perf_mmap_rb() in kernel/events/core.c.
 */
TEST_F(mapping, shared_and_of_one_size)
{
	EXPECT_ERROR(EINVAL, try_map(&self->event, 2, MAP_PRIVATE, 0));
	EXPECT_ERROR(0, try_map(&self->event, 2, MAP_SHARED, 0));
	EXPECT_ERROR(EINVAL, try_map(&self->event, 3, MAP_SHARED, 0));
}

/*
 * mmap(2) of an inherited event is EINVAL unless the event is bound to a CPU, as children would
 * write from several CPUs at once.
 * Source: no written promise; perf_mmap() in kernel/events/core.c.
 */
TEST_F(mapping, inherited_needs_a_cpu)
{
	self->event.attr.sample_type = 0;
	self->event.attr.inherit = 1;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	EXPECT_ERROR(EINVAL, try_map(&self->event, 2, MAP_SHARED, 0));
	ASSERT_OPEN(&self->event, TARGET_TASK_ON(0, test_cpu(0)), NULL);
	EXPECT_ERROR(0, try_map(&self->event, 2, MAP_SHARED, 0));
}

/*
 * An AUX mapping must lie after the data pages and match aux_offset and aux_size, or it is
 * EINVAL. On a PMU without AUX it is EOPNOTSUPP. The ring buffer survives each refusal.
 * Source: include/uapi/linux/perf_event.h, aux_offset; details from perf_mmap_aux() in
 * kernel/events/core.c.
 */
TEST_F(mapping, aux_area)
{
	struct perf_event_mmap_page *page;

	EXPECT_ERROR(EINVAL, try_map(&self->event, 1, MAP_SHARED, 2));
	ASSERT_OK(ring_map(&self->ring, &self->event, 1));
	page = self->ring.page;
	page->aux_size = getpagesize();
	page->aux_offset = getpagesize();
	EXPECT_ERROR(EINVAL, try_map(&self->event, 1, MAP_SHARED, 1));
	page->aux_offset = 2 * getpagesize();
	EXPECT_ERROR(EINVAL, try_map(&self->event, 1, MAP_SHARED, 3));
	EXPECT_ERROR(EINVAL, try_map(&self->event, 2, MAP_SHARED, 2));
	EXPECT_ERROR(EOPNOTSUPP, try_map(&self->event, 1, MAP_SHARED, 2));

	ASSERT_START(&self->event);
	source_faults.cause(1);
	expect_numbers(_metadata, &self->ring, &self->event, 1, 1);
}

/*
 * User space can write to the user page but not to the data pages, and a child does not inherit
 * the mapping.
 * Source: no written promise; perf_mmap_pfn_mkwrite() and perf_mmap() in kernel/events/core.c.
 */
TEST_F(mapping, protection)
{
	int pipes[2], status;
	pid_t child;

	ASSERT_OK(ring_map(&self->ring, &self->event, 1));
	ASSERT_EQ(0, pipe(pipes));
	ASSERT_EQ(2, write(pipes[1], "\0", 2));
	EXPECT_EQ(1, read(pipes[0], &self->ring.page->data_tail, 1));
	EXPECT_ERROR(EFAULT, read(pipes[0], self->ring.data, 1) < 0 ? -errno : 0);

	child = fork();
	if (!child)
		_exit(msync(self->ring.page, 1, MS_ASYNC) ? errno : 0);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(ENOMEM, WEXITSTATUS(status));
}

/*
 * An event keeps sampling after its descriptor is closed, for as long as its ring buffer is
 * mapped.
 * Source: mmap(2), DESCRIPTION; details from perf_event_release_kernel() in
 * kernel/events/core.c.
 */
TEST_F(mapping, outlives_the_descriptor)
{
	ASSERT_OK(ring_map(&self->ring, &self->event, 1));
	ASSERT_START(&self->event);
	event_close(&self->event);
	source_faults.cause(2);
	expect_numbers(_metadata, &self->ring, &self->event, 1, 2);
}

/*
 * Unmapping frees the ring buffer. The event keeps counting, and can be given a new, empty one
 * of another size.
 * Source: no written promise; perf_mmap_close() in kernel/events/core.c.
 */
TEST_F(mapping, anew)
{
	ASSERT_OK(ring_map(&self->ring, &self->event, 1));
	ASSERT_START(&self->event);
	source_faults.cause(1);
	ring_unmap(&self->ring);
	source_faults.cause(2);
	ASSERT_OK(event_disable(&self->event));

	ASSERT_OK(ring_map(&self->ring, &self->event, 2 * getpagesize()));
	EXPECT_EQ(0, ring_head(&self->ring));
	ASSERT_OK(event_enable(&self->event));
	source_faults.cause(1);
	expect_numbers(_metadata, &self->ring, &self->event, 4, 4);
	EXPECT_EMPTY(&self->ring);
}

/*
 * The user page of a new software event has the right version, size and deprecation bits,
 * offers no counter to rdpmc, and shows empty buffers.
 * Source: include/uapi/linux/perf_event.h, struct perf_event_mmap_page; details from
 * perf_event_init_userpage() in kernel/events/core.c.
 */
TEST_F(mapping, user_page_constants)
{
	struct perf_event_mmap_page *page;

	ASSERT_OK(ring_map(&self->ring, &self->event, 1));
	page = self->ring.page;
	EXPECT_EQ(0, page->version | page->compat_version);
	EXPECT_EQ(offsetof(struct perf_event_mmap_page, __reserved), page->size);
	EXPECT_EQ(0, page->cap_bit0);
	EXPECT_EQ(1, page->cap_bit0_is_deprecated);
	EXPECT_EQ(0, page->cap_user_rdpmc);
	EXPECT_EQ(0, page->index);
	EXPECT_EQ(0, page->data_head | page->data_tail);
	EXPECT_EQ(0, page->aux_head | page->aux_tail | page->aux_offset | page->aux_size);
}

/*
 * While the user page's index is 0, its offset is the whole count as of the last update. Each
 * update adds 2 to the seqlock.
 * Source: include/uapi/linux/perf_event.h, struct perf_event_mmap_page; details from
 * perf_event_update_userpage() in kernel/events/core.c.
 */
TEST_F(mapping, user_page_count)
{
	struct perf_event_mmap_page *page;
	__u32 lock;

	ASSERT_START(&self->event);
	source_faults.cause(3);
	ASSERT_OK(event_disable(&self->event));
	ASSERT_OK(ring_map(&self->ring, &self->event, 0));
	page = self->ring.page;
	EXPECT_EQ(3, page->offset);

	ASSERT_OK(event_enable(&self->event));
	source_faults.cause(2);
	ASSERT_OK(event_disable(&self->event) ?: event_enable(&self->event));
	ASSERT_OK(event_disable(&self->event));
	EXPECT_EQ(3 + 2, page->offset);

	lock = page->lock;
	ASSERT_OK(event_ioctl(&self->event, PERF_EVENT_IOC_RESET, 0));
	EXPECT_EQ(0, page->offset);
	EXPECT_EQ(0, lock % 2);
	EXPECT_EQ(lock + 2, page->lock);
}

/*
 * With the user page's time_mult and time_shift, time_zero converts the CPU's cycle counter
 * into a sample's timestamp, and time_offset into the time since the page's last update.
 * Source: include/uapi/linux/perf_event.h, time_offset and time_zero.
 */
TEST_F(mapping, user_page_clock)
{
	/* Each conversion rounds down, the kernel's and ours. */
	const __u64 rounding = 2;
	struct perf_event_mmap_page *page;
	__u64 before, stamp, after;
	struct stopwatch watch;

	ASSERT_OK(pin_to_cpu(test_cpu(0)) ?: stopwatch_open(&watch));
	ASSERT_OK(ring_map(&self->ring, &self->event, 0));
	page = self->ring.page;
	REQUIRE(lacks_user_time(page));

	before = read_cycles();
	ASSERT_OK(event_ioctl(&self->event, PERF_EVENT_IOC_RESET, 0));
	stamp = stopwatch_now(&watch);
	after = read_cycles();
	before = page->time_zero + cycles_to_ns(page, before) - rounding;
	after = page->time_zero + cycles_to_ns(page, after) + rounding;
	EXPECT_BETWEEN(before, stamp, after);
	EXPECT_BETWEEN(before, page->time_zero - page->time_offset, stamp);
}
