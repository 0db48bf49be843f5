// SPDX-License-Identifier: GPL-2.0
/* The permission to read counters from user space. */
#include <setjmp.h>
#include <signal.h>

#include "lib/util/file.h"
#include "lib/work/worker.h"
#include "cores.h"

static sigjmp_buf after_rdpmc;

static void leave_rdpmc(int signal)
{
	siglongjmp(after_rdpmc, 1);
}

static bool can_rdpmc(void)
{
	bool allowed = false;

	signal(SIGSEGV, leave_rdpmc);
	if (!sigsetjmp(after_rdpmc, true)) {
#ifdef __x86_64__
		asm volatile("rdpmc" : : "c"(0) : "eax", "edx", "memory");
#endif
		allowed = true;
	}
	signal(SIGSEGV, SIG_DFL);
	return allowed;
}

static int write_rdpmc_mode(const char *pmu, const char *mode)
{
	return file_write(mode, "%s/%s/rdpmc", pmu_sysfs, pmu);
}

FIXTURE(rdpmc)
{
	struct cores cores;
};

FIXTURE_VARIANT(rdpmc)
{
	const char *mode;
	bool with_mapping, without_mapping;
};

FIXTURE_VARIANT_ADD(rdpmc, never) { "0", false, false };
FIXTURE_VARIANT_ADD(rdpmc, while_mapped) { "1", true, false };
FIXTURE_VARIANT_ADD(rdpmc, always) { "2", true, true };

FIXTURE_SETUP(rdpmc)
{
	const struct pmu *pmu = &self->cores.kind[0].pmu;
	char mode[16];

	require_cores(_metadata, &self->cores);
	if (pmu_read(pmu, "rdpmc", mode, sizeof(mode)) || write_rdpmc_mode(pmu->name, mode))
		SKIP_CASE("needs permission to write the PMU's rdpmc file");
	/* A stricter mode kills other users of rdpmc, and "always" shows them all counters. */
	if (strcmp(mode, variant->mode))
		REQUIRE(lacks_disposable());
	ASSERT_OK(undo_after_case(write_rdpmc_mode, pmu->name, mode));
	ASSERT_OK(write_rdpmc_mode(pmu->name, variant->mode));
}

FIXTURE_TEARDOWN(rdpmc)
{
}

/*
 * The PMU's rdpmc file allows the instruction to nobody with 0, to everybody with 2, and with 1
 * to a process for as long as it has an event mapped. cap_user_rdpmc says whether it will work.
 * Source: Documentation/ABI/testing/sysfs-bus-event_source-devices-rdpmc; perf_event_open(2),
 * cap_user_rdpmc.
 */
TEST_F(rdpmc, follows_the_mode)
{
	struct ring first, second;
	struct event event;

	on_each_core(core, &self->cores) {
		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		ASSERT_OPEN(&event, TARGET_SELF, NULL);
		ASSERT_OK(event_enable(&event));
		EXPECT_EQ(variant->without_mapping, can_rdpmc());

		ASSERT_OK(ring_map(&first, &event, 0));
		EXPECT_EQ(variant->with_mapping, first.page->cap_user_rdpmc);
		EXPECT_EQ(variant->with_mapping, can_rdpmc());

		ASSERT_OK(ring_map(&second, &event, 0));
		ring_unmap(&first);
		EXPECT_EQ(variant->with_mapping, can_rdpmc());

		ring_unmap(&second);
		EXPECT_EQ(variant->without_mapping, can_rdpmc());
		event_close(&event);
	}
}

static int try_rdpmc(void *unused)
{
	return can_rdpmc();
}

/*
 * The permission changes at once for a thread that is running on another CPU, with the mapping and
 * with the mode. The file shows the mode, and takes no other value.
 * Source: Documentation/ABI/testing/sysfs-bus-event_source-devices-rdpmc.
 */
TEST_F(rdpmc, reaches_a_running_thread)
{
	const struct core *core = self->cores.kind;
	struct worker thread;
	struct event event;
	struct ring ring;
	char mode[16];

	REQUIRE(lacks_two_cpus());
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OK(worker_thread(&thread) ?: worker_pin(&thread, test_cpu(1)));
	ASSERT_OK(worker_keep_busy(&thread));
	init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
	ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, 0);
	EXPECT_EQ(variant->with_mapping, worker_call(&thread, try_rdpmc, NULL));
	ring_unmap(&ring);
	EXPECT_EQ(variant->without_mapping, worker_call(&thread, try_rdpmc, NULL));

	EXPECT_ERROR(EINVAL, write_rdpmc_mode(core->pmu.name, "3"));
	EXPECT_ERROR(EINVAL, write_rdpmc_mode(core->pmu.name, "on"));
	ASSERT_OK(pmu_read(&core->pmu, "rdpmc", mode, sizeof(mode)));
	EXPECT_STREQ(variant->mode, mode);
	/* Each mode follows each. */
	for (const char *next = "0011221020"; *next && !lacks_disposable(); next++) {
		ASSERT_OK(write_rdpmc_mode(core->pmu.name, (char []){ *next, '\0' }));
		EXPECT_EQ(*next == '2', worker_call(&thread, try_rdpmc, NULL));
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, 0);
		EXPECT_EQ(*next != '0', worker_call(&thread, try_rdpmc, NULL));
		ring_unmap(&ring);
	}
}

/* Leaves the event mapped. */
static int map_and_try_rdpmc(void *unused)
{
	struct event event;
	struct ring ring;

	event_init_hardware(&event, PERF_COUNT_HW_INSTRUCTIONS);
	return event_open(&event, TARGET_SELF, NULL) ?: ring_map(&ring, &event, 0) ?: can_rdpmc();
}

/*
 * An exec ends the permission that a mapping gave, and a new mapping gives it again.
 * Source: commit bfe334924ccd ("perf/x86: Fix RDPMC vs. mm_struct tracking").
 */
TEST_F(rdpmc, starts_afresh_after_exec)
{
	struct worker process;

	ASSERT_OK(worker_fork(&process));
	EXPECT_EQ(variant->with_mapping, worker_call(&process, map_and_try_rdpmc, NULL));
	ASSERT_OK(worker_exec(&process));
	EXPECT_EQ(variant->without_mapping, worker_call(&process, try_rdpmc, NULL));
	EXPECT_EQ(variant->with_mapping, worker_call(&process, map_and_try_rdpmc, NULL));
}
