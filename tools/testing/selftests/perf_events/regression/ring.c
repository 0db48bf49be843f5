// SPDX-License-Identifier: GPL-2.0
/* Mapping a ring, sharing it and waiting for it. Each new task name makes one record. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "lib/harness/expect.h"
#include "lib/util/await.h"
#include "common.h"

FIXTURE(ring)
{
	struct event event;
	struct ring ring;
};

FIXTURE_SETUP(ring)
{
	init_software(_metadata, &self->event, PERF_COUNT_SW_DUMMY);
	self->event.attr.comm = 1;
	self->event.attr.watermark = 1;
	self->event.attr.wakeup_watermark = 1;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_OK(ring_map(&self->ring, &self->event, 2 * getpagesize()));
}

FIXTURE_TEARDOWN(ring)
{
}

static void rename_self(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, prctl(PR_SET_NAME, "renamed"));
}

/*
 * A ring buffer with new data polls as POLLRDNORM, which is equivalent to POLLIN.
 * Source: poll(2), POLLRDNORM; commit "perf/ring_buffer: Allow the EPOLLRDNORM flag for poll".
 */
TEST_F(ring, polls_as_normal_data)
{
	struct pollfd wanted = { .fd = self->event.fd, .events = POLLRDNORM };

	ASSERT_EQ(0, poll(&wanted, 1, 0));
	rename_self(_metadata);
	ASSERT_EQ(1, poll(&wanted, 1, 0));
	ASSERT_EQ(POLLRDNORM, wanted.revents);
}

/*
 * With O_ASYNC, crossing wakeup_watermark sends the I/O signal, even if no event overflowed.
 * Source: commit fd20bb51ed39 ("perf/ring_buffer: Trigger IO signals for watermark_wakeup").
 */
TEST_F(ring, watermark_sends_a_signal)
{
	const struct timespec patience = { .tv_sec = PATIENCE_SECONDS };
	sigset_t signals;
	siginfo_t info;

	sigemptyset(&signals);
	sigaddset(&signals, SIGRTMIN);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &signals, NULL));
	ASSERT_EQ(0, fcntl(self->event.fd, F_SETOWN, getpid()));
	ASSERT_EQ(0, fcntl(self->event.fd, F_SETSIG, SIGRTMIN));
	ASSERT_EQ(0, fcntl(self->event.fd, F_SETFL, O_ASYNC));

	rename_self(_metadata);
	ASSERT_LT(0, ring_head(&self->ring));
	NAMED_CHECK(watermark_signal,
		    ASSERT_OK(sigtimedwait(&signals, &info, &patience) < 0 ? -errno : 0));
	EXPECT_EQ(POLL_IN, info.si_code);
	EXPECT_EQ(self->event.fd, info.si_fd);
}

/*
 * A second mmap(2) of an event maps the same ring buffer if it has the same size, and is EINVAL
 * if not.
 * Source: commit "perf/core: Fix perf_mmap fail when CONFIG_PERF_USE_VMALLOC enabled".
 */
TEST_F(ring, maps_twice)
{
	struct ring second;

	EXPECT_ERROR(EINVAL, ring_map(&second, &self->event, self->ring.size / 2));
	ASSERT_OK(ring_map(&second, &self->event, self->ring.size));
	rename_self(_metadata);
	ASSERT_EQ(1, ring_drain(&second, PERF_RECORD_COMM));
	ASSERT_EQ(0, ring_drain(&self->ring, PERF_RECORD_COMM));
}

/*
 * The mapping of a ring buffer cannot be split: mprotect(2) or munmap(2) of a part of it is
 * EINVAL.
 * Source: commit "perf/core: Prevent VMA split of buffer mappings".
 */
TEST_F(ring, cannot_be_split)
{
	REQUIRE(lacks_disposable());
	EXPECT_ERROR(EINVAL, mprotect(self->ring.data, getpagesize(), PROT_READ) ? -errno : 0);
	EXPECT_ERROR(EINVAL, munmap(self->ring.data, self->ring.size) ? -errno : 0);
}

/*
 * PERF_FLAG_FD_OUTPUT lets a new event write to the ring buffer of another event on the same
 * task. For another task, the open is EINVAL.
 * Source: commit "perf/core: Fix the same task check in perf_event_set_output".
 */
TEST_F(ring, is_shared_at_open)
{
	struct target target = TARGET_TASK(start_child(_metadata, make_syscalls));
	struct event second = self->event;

	target.flags = PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP;
	EXPECT_ERROR(EINVAL, event_open(&second, target, &self->event));
	target.pid = 0;
	ASSERT_OPEN(&second, target, &self->event);
	rename_self(_metadata);
	ASSERT_EQ(2, ring_drain(&self->ring, PERF_RECORD_COMM));
}

/*
 * An event that writes to another's ring can be refused a mapping of it, or get one. Either way the
 * ring goes on working.
 * Source: perf_event_open(2), PERF_EVENT_IOC_SET_OUTPUT; "perf: Fix refcount warning on
 * event->mmap_count increment".
 */
TEST_F(ring, is_mapped_through_a_redirected_event)
{
	struct event guest = self->event;
	struct ring second;

	REQUIRE(lacks_disposable());
	guest.attr.comm = 0;
	ASSERT_OPEN(&guest, TARGET_SELF, NULL);
	ASSERT_OK(event_ioctl(&guest, PERF_EVENT_IOC_SET_OUTPUT, self->event.fd));
	if (!ring_map(&second, &guest, self->ring.size))
		ring_unmap(&second);
	rename_self(_metadata);
	NEXT_RECORD(&self->ring, PERF_RECORD_COMM);
}
