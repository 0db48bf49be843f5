// SPDX-License-Identifier: GPL-2.0
/*
 * A ring is charged to its user's allowance, kernel.perf_event_mlock_kb for each CPU, and beyond
 * that to RLIMIT_MEMLOCK. All amounts here are in pages.
 * Source: Documentation/admin-guide/perf-security.rst, Memory allocation; details from
 * perf_mmap_calc_limits() in kernel/events/core.c.
 */
#include <sys/mman.h>

#include "lib/cpu/cpumask.h"
#include "lib/machine/memory.h"
#include "common.h"

/* With its user page. */
#define RING_PAGES	5
#define MAX_RLIMIT	12
#define MAX_ALLOWANCE	6

/* Mappings of one page each. */
struct hoard {
	int count;
	void **page;
};

FIXTURE(locked)
{
	struct admin admin;
	int cpus;
	/* Open, and not yet mapped. */
	struct event sampler;
	struct ring ring;
};

static void set_allowance(struct __test_metadata *_metadata, FIXTURE_DATA(locked) * self, int pages)
{
	ASSERT_OK(admin_set(&self->admin, SYSCTL_MLOCK, pages * (getpagesize() / 1024)));
}

#define SET_ALLOWANCE(pages)	set_allowance(_metadata, self, pages)
#define SET_RLIMIT(pages)	ASSERT_OK(set_soft_limit(RLIMIT_MEMLOCK, (pages) * getpagesize()))
#define MAP_RING() \
	ASSERT_OK(ring_map(&self->ring, &self->sampler, (RING_PAGES - 1) * getpagesize()))

FIXTURE_SETUP(locked)
{
	struct cpumask online;

	INIT_FROM(&self->sampler, &source_faults);
	event_sample(&self->sampler, 1, PERF_SAMPLE_IP);
	if (set_soft_limit(RLIMIT_MEMLOCK, MAX_RLIMIT * getpagesize()))
		SKIP_CASE("needs a higher ulimit -Hl");
	ASSERT_OK(cpumask_read(&online, SYSFS_CPUS, "online"));
	self->cpus = cpumask_weight(&online);
	admin_start(_metadata, &self->admin);
	ASSERT_OK(admin_set(&self->admin, SYSCTL_PARANOID, 2));
	ASSERT_OPEN(&self->sampler, TARGET_SELF, NULL);
}

FIXTURE_TEARDOWN(locked)
{
}

/* Maps @most pages, or as many as the limits allow. */
static struct hoard take_pages(struct __test_metadata *_metadata, int most)
{
	struct hoard hoard = { .page = calloc(most + 1, sizeof(*hoard.page)) };
	struct event event;
	int error = 0;

	ASSERT_TRUE(hoard.page);
	event_init_software(&event, PERF_COUNT_SW_DUMMY);
	event.attr.disabled = 1;
	while (hoard.count < most && !error) {
		ASSERT_OPEN(&event, TARGET_SELF, NULL);
		hoard.page[hoard.count] = mmap(NULL, 1, PROT_READ, MAP_SHARED, event.fd, 0);
		error = hoard.page[hoard.count] == MAP_FAILED ? errno : 0;
		hoard.count += !error;
		event_close(&event);
	}
	if (error)
		EXPECT_ERROR(EPERM, -error);
	return hoard;
}

static void release_pages(struct hoard *hoard)
{
	while (hoard->count)
		munmap(hoard->page[--hoard->count], 1);
	free(hoard->page);
}

/* How many more pages can be mapped. */
static int count_room(struct __test_metadata *_metadata, FIXTURE_DATA(locked) * self)
{
	struct hoard hoard = take_pages(_metadata, MAX_ALLOWANCE * self->cpus + MAX_RLIMIT + 1);
	int room = hoard.count;

	release_pages(&hoard);
	return room;
}

#define EXPECT_ROOM_AND_PINNED(room, pinned) do {				\
	EXPECT_EQ(room, count_room(_metadata, self));				\
	EXPECT_EQ((pinned) * (getpagesize() / 1024), pinned_kb());		\
} while (0)

static void expect_ring_works(struct __test_metadata *_metadata, FIXTURE_DATA(locked) * self)
{
	ASSERT_START(&self->sampler);
	source_faults.cause(3);
	ASSERT_OK(event_disable(&self->sampler));
	EXPECT_SAMPLES(3, &self->ring);
}

/*
 * When kernel.perf_event_mlock_kb falls below what a user has mapped, those rings go on working,
 * and a new one takes no more than its own size from RLIMIT_MEMLOCK. Unmapping gives all back.
 * Source: commit "perf/core: Fix mlock accounting in perf_mmap()".
 */
TEST_F(locked, allowance_is_lowered)
{
	const int rlimit = 4;
	struct hoard rest;

	SET_ALLOWANCE(MAX_ALLOWANCE);
	SET_RLIMIT(rlimit);
	ASSERT_OK(become_user(0));
	MAP_RING();
	rest = take_pages(_metadata, MAX_ALLOWANCE * self->cpus - RING_PAGES);
	EXPECT_ROOM_AND_PINNED(rlimit, 0);

	SET_ALLOWANCE(1);
	EXPECT_ROOM_AND_PINNED(rlimit, 0);
	expect_ring_works(_metadata, self);
	release_pages(&rest);
	ring_unmap(&self->ring);
	EXPECT_ROOM_AND_PINNED(self->cpus + rlimit, 0);
	SET_ALLOWANCE(MAX_ALLOWANCE);
	EXPECT_ROOM_AND_PINNED(MAX_ALLOWANCE * self->cpus + rlimit, 0);
}

/*
 * A higher kernel.perf_event_mlock_kb makes room at once. A ring that was charged to
 * RLIMIT_MEMLOCK before stays so, and gives its pages back there.
 */
TEST_F(locked, allowance_is_raised)
{
	SET_ALLOWANCE(0);
	SET_RLIMIT(RING_PAGES + 1);
	ASSERT_OK(become_user(0));
	MAP_RING();
	EXPECT_ROOM_AND_PINNED(1, RING_PAGES);

	SET_ALLOWANCE(2);
	EXPECT_ROOM_AND_PINNED(2 * self->cpus + 1, RING_PAGES);
	ring_unmap(&self->ring);
	EXPECT_ROOM_AND_PINNED(2 * self->cpus + RING_PAGES + 1, 0);
}

/*
 * A ring that only partly fits into the allowance takes the rest from RLIMIT_MEMLOCK. Unmapping
 * it gives each its own part back, whatever the limits are by then.
 */
TEST_F(locked, ring_on_both_accounts)
{
	const int allowance = 2, fits = 2;
	struct hoard rest;

	SET_ALLOWANCE(allowance);
	ASSERT_OK(become_user(0));
	rest = take_pages(_metadata, allowance * self->cpus - fits);
	MAP_RING();
	EXPECT_ROOM_AND_PINNED(MAX_RLIMIT - (RING_PAGES - fits), RING_PAGES - fits);

	SET_ALLOWANCE(0);
	SET_RLIMIT(0);
	ring_unmap(&self->ring);
	SET_ALLOWANCE(allowance);
	EXPECT_ROOM_AND_PINNED(fits, 0);
	release_pages(&rest);
}

/*
 * When RLIMIT_MEMLOCK falls below what a process has mapped, its rings go on working, but it gets
 * no more. A higher limit makes room at once.
 */
TEST_F(locked, rlimit_changes)
{
	SET_ALLOWANCE(0);
	SET_RLIMIT(RING_PAGES + 2);
	ASSERT_OK(become_user(0));
	MAP_RING();
	EXPECT_ROOM_AND_PINNED(2, RING_PAGES);

	SET_RLIMIT(RING_PAGES - 2);
	EXPECT_ROOM_AND_PINNED(0, RING_PAGES);
	expect_ring_works(_metadata, self);
	SET_RLIMIT(MAX_RLIMIT);
	EXPECT_ROOM_AND_PINNED(MAX_RLIMIT - RING_PAGES, RING_PAGES);
	SET_RLIMIT(RING_PAGES - 2);
	ring_unmap(&self->ring);
	EXPECT_ROOM_AND_PINNED(RING_PAGES - 2, 0);
}

/*
 * A ring that exceeds the limits while kernel.perf_event_paranoid is -1 is charged all the same. It
 * goes on working when they apply again, and counts against them until it is unmapped.
 */
TEST_F(locked, limits_come_back)
{
	SET_ALLOWANCE(0);
	SET_RLIMIT(0);
	ASSERT_OK(admin_set(&self->admin, SYSCTL_PARANOID, -1) ?: become_user(0));
	MAP_RING();

	ASSERT_OK(admin_set(&self->admin, SYSCTL_PARANOID, 0));
	EXPECT_ROOM_AND_PINNED(0, RING_PAGES);
	expect_ring_works(_metadata, self);
	SET_RLIMIT(RING_PAGES + 1);
	EXPECT_ROOM_AND_PINNED(1, RING_PAGES);
	ring_unmap(&self->ring);
	EXPECT_ROOM_AND_PINNED(RING_PAGES + 1, 0);
}

/* A ring stays charged to the user who mapped it, also if the process then becomes another. */
TEST_F(locked, user_changes)
{
	/* Enough for the ring, whatever else root has mapped. */
	SET_ALLOWANCE(1 << 20);
	SET_RLIMIT(0);
	MAP_RING();
	ASSERT_OK(become_user(0));

	SET_ALLOWANCE(2);
	EXPECT_ROOM_AND_PINNED(2 * self->cpus, 0);
	ring_unmap(&self->ring);
	EXPECT_ROOM_AND_PINNED(2 * self->cpus, 0);
}
