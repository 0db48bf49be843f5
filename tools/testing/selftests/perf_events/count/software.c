// SPDX-License-Identifier: GPL-2.0
/* What each software event counts, against known work or the kernel's other accounts. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "known_work.h"
#include "lib/harness/expect.h"
#include "lib/work/worker.h"

#define SWITCH_TRIES	1000

static void open_software(struct __test_metadata *_metadata, struct event *event,
			  enum perf_sw_ids id)
{
	REQUIRE(lacks_kernel_events());
	event_init(event, PERF_TYPE_SOFTWARE, id);
	event->attr.disabled = 1;
	ASSERT_OPEN(event, TARGET_SELF, NULL);
}

/*
 * A minor fault adds one to PERF_COUNT_SW_PAGE_FAULTS and to PERF_COUNT_SW_PAGE_FAULTS_MIN, and
 * nothing to the other fault events, the dummy or bpf-output.
 * Source: perf_event_open(2), config, for PERF_TYPE_SOFTWARE.
 */
TEST(minor_faults)
{
	static const struct {
		enum perf_sw_ids id;
		int expected;
	} counters[] = {
		{ PERF_COUNT_SW_PAGE_FAULTS, 7 },
		{ PERF_COUNT_SW_PAGE_FAULTS_MIN, 7 },
		{ PERF_COUNT_SW_PAGE_FAULTS_MAJ, 0 },
		{ PERF_COUNT_SW_ALIGNMENT_FAULTS, 0 },
		{ PERF_COUNT_SW_EMULATION_FAULTS, 0 },
		{ PERF_COUNT_SW_DUMMY, 0 },
		{ PERF_COUNT_SW_BPF_OUTPUT, 0 },
	};
	struct group group = { .size = ARRAY_SIZE(counters) };
	struct counts counts;

	INIT_FROM(&group.member[0], &source_faults);
	for (int i = 0; i < group.size; i++)
		event_init_software(&group.member[i], counters[i].id);
	ASSERT_OK(group_open(&group, TARGET_SELF));
	ASSERT_START(&group.member[0]);
	source_faults.cause(7);

	counts = READ_COUNTS(&group.member[0]);
	for (int i = 0; i < group.size; i++) {
		EXPECT_EQ(counters[i].expected, counts.value[i])
			TH_LOG("%s", event_describe(&group.member[i]));
	}
}

/*
 * PERF_COUNT_SW_PAGE_FAULTS_MAJ counts the faults that had to read a file, the same ones as
 * getrusage(2).
 * Source: perf_event_open(2), PERF_COUNT_SW_PAGE_FAULTS_MAJ.
 */
TEST(major_faults)
{
	int fd = open("/var/tmp", O_TMPFILE | O_RDWR, 0600);
	struct rusage before, after;
	struct event major;
	char *map;

	REQUIRE(lacks_perf());
	REQUIRE(fd < 0 ? "needs /var/tmp on a disk" : NULL);
	/* A hole is read like any other page, but with no disk to wait for. */
	ASSERT_EQ(0, ftruncate(fd, getpagesize()));
	event_init_software(&major, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
	major.attr.disabled = 1;
	ASSERT_OPEN(&major, TARGET_SELF, NULL);

	ASSERT_START(&major);
	map = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
	ASSERT_FALSE(map == MAP_FAILED);
	getrusage(RUSAGE_THREAD, &before);
	__atomic_load_n(map, __ATOMIC_RELAXED);
	getrusage(RUSAGE_THREAD, &after);
	EXPECT_COUNT(after.ru_majflt - before.ru_majflt, &major);
	REQUIRE(after.ru_majflt == before.ru_majflt ? "needs /var/tmp on a disk" : NULL);
}

/* Reads @event and the scheduler's own count at one instant. Returns their difference. */
static __u64 switches_missed(struct __test_metadata *_metadata, struct event *event)
{
	for (int try = 0; try < SWITCH_TRIES; try++) {
		long switches = switch_count();
		__u64 count = READ_VALUE(event);

		if (switch_count() == switches)
			return switches - count;
	}
	INCONCLUSIVE("every read was preempted");
}

/*
 * PERF_COUNT_SW_CONTEXT_SWITCHES counts the same switches as getrusage(2). They happen in the
 * kernel, so with exclude_kernel it counts none.
 * Source: perf_event_open(2), PERF_COUNT_SW_CONTEXT_SWITCHES.
 */
TEST(context_switches)
{
	struct event switches, in_user;
	struct worker worker;
	__u64 offset;

	open_software(_metadata, &switches, PERF_COUNT_SW_CONTEXT_SWITCHES);
	event_init_software(&in_user, PERF_COUNT_SW_CONTEXT_SWITCHES);
	ASSERT_OPEN(&in_user, TARGET_SELF, NULL);
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OK(worker_fork(&worker));
	ASSERT_OK(event_enable(&switches));

	offset = switches_missed(_metadata, &switches);
	/* The worker shares our CPU, so each round trip to it is a context switch. */
	for (int i = 0; i < 3; i++)
		ASSERT_OK(worker_cause(&worker, &source_faults, 0));
	EXPECT_EQ(offset, switches_missed(_metadata, &switches));
	EXPECT_BETWEEN(3, READ_VALUE(&switches), switch_count());
	EXPECT_COUNT(0, &in_user);
}

/*
 * PERF_COUNT_SW_CPU_MIGRATIONS counts each move to another CPU once, and does not count a sleep
 * on the same CPU.
 * Source: perf_event_open(2), PERF_COUNT_SW_CPU_MIGRATIONS.
 */
TEST(cpu_migrations)
{
	struct event migrations;

	REQUIRE(lacks_two_cpus());
	open_software(_metadata, &migrations, PERF_COUNT_SW_CPU_MIGRATIONS);
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OK(event_enable(&migrations));
	for (int move = 1; move <= 3; move++) {
		ASSERT_OK(pin_to_cpu(test_cpu(move % 2)));
		usleep(1);
		EXPECT_COUNT(move, &migrations);
	}
}

FIXTURE(exclude)
{
	struct event event;
};

FIXTURE_VARIANT(exclude)
{
	bool user, kernel;
	/* Sets exclude_hv, _idle, _guest and _host, none of which may affect the count. */
	bool others;
};

FIXTURE_VARIANT_ADD(exclude, nothing) {};
FIXTURE_VARIANT_ADD(exclude, user) { .user = true };
FIXTURE_VARIANT_ADD(exclude, kernel) { .kernel = true };
FIXTURE_VARIANT_ADD(exclude, both) { .user = true, .kernel = true };
FIXTURE_VARIANT_ADD(exclude, others) { .others = true };

FIXTURE_SETUP(exclude)
{
	struct perf_event_attr *attr = &self->event.attr;

	REQUIRE(variant->kernel ? NULL : lacks_kernel_events());
	INIT_FROM(&self->event, &source_faults);
	attr->disabled = 1;
	attr->exclude_user = variant->user;
	attr->exclude_kernel = variant->kernel;
	attr->exclude_hv = variant->others;
	attr->exclude_idle = variant->others;
	attr->exclude_guest = variant->others;
	attr->exclude_host = variant->others;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
}

FIXTURE_TEARDOWN(exclude)
{
}

/*
 * exclude_user leaves out the page faults taken in user mode, and exclude_kernel those taken in
 * the kernel. The other exclude bits leave out neither.
 * Source: perf_event_open(2), exclude_user and exclude_kernel.
 */
TEST_F(exclude, by_mode)
{
	void *page = known_fault_page();

	ASSERT_START(&self->event);
	source_faults.cause(1);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, madvise(page, 1, MADV_DONTNEED));
		/* The kernel faults as it stores the result. A 32-bit libc would copy it. */
		ASSERT_EQ(0, syscall(SYS_getrusage, RUSAGE_THREAD, page));
	}
	EXPECT_COUNT((variant->user ? 0 : 1) + (variant->kernel ? 0 : 2), &self->event);
}
