// SPDX-License-Identifier: GPL-2.0
/* kernel.perf_event_paranoid. */
#include <sys/prctl.h>

#include "lib/machine/trace.h"
#include "common.h"

#define RAW_TRACEPOINT	"task/task_rename"

/* Up and down again. */
static const int paranoid_levels[] = { 0, 1, 2, 1, 0, -1 };

/* Each is named for what it needs. All are open, since a time when anything was allowed. */
FIXTURE(paranoid)
{
	struct admin admin;
	struct event kernel_mode;
	struct event whole_cpu;
	struct event raw;
	struct ring ring;
};

FIXTURE_SETUP(paranoid)
{
	INIT_FROM(&self->kernel_mode, &source_syscalls);
	self->whole_cpu = self->kernel_mode;
	self->kernel_mode.attr.inherit = 1;
	REQUIRE(lacks_tracepoint(RAW_TRACEPOINT));
	ASSERT_OK(event_init_tracepoint(&self->raw, RAW_TRACEPOINT));
	self->raw.attr.sample_period = 1;
	self->raw.attr.sample_type = PERF_SAMPLE_RAW;
	self->raw.attr.inherit = 1;

	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	admin_start(_metadata, &self->admin);
	ASSERT_OK(admin_set(&self->admin, SYSCTL_PARANOID, -1) ?: become_user(0));
	ASSERT_OPEN(&self->kernel_mode, TARGET_SELF, NULL);
	ASSERT_OPEN(&self->whole_cpu, TARGET_CPU(test_cpu(0)), NULL);
	ASSERT_OPEN_RING(&self->raw, TARGET_TASK_ON(0, test_cpu(0)), &self->ring, 1);
}

FIXTURE_TEARDOWN(paranoid)
{
}

static int open_another(struct event event, struct target target, const struct event *leader)
{
	int err = event_open(&event, target, leader);

	event_close(&event);
	return err;
}

/*
 * A new kernel.perf_event_paranoid, higher or lower, applies at once to what a user opens. Having
 * such an event already, even as the leader of the new one, gives no right to another.
 * Source: Documentation/admin-guide/sysctl/kernel.rst, perf_event_paranoid.
 */
TEST_F(paranoid, applies_to_new_events)
{
	for (int i = 0; i < ARRAY_SIZE(paranoid_levels); i++) {
		const struct target cpu = TARGET_CPU(test_cpu(0));
		int level = paranoid_levels[i];
		int kernel_error = level > 1 ? EACCES : 0, cpu_error = level > 0 ? EACCES : 0;

		ASSERT_OK(admin_set(&self->admin, SYSCTL_PARANOID, level));
		EXPECT_ERROR(kernel_error, open_another(self->kernel_mode, TARGET_SELF, NULL));
		EXPECT_ERROR(kernel_error,
			     open_another(self->kernel_mode, TARGET_SELF, &self->kernel_mode));
		EXPECT_ERROR(cpu_error, open_another(self->whole_cpu, cpu, NULL));
		EXPECT_ERROR(cpu_error, open_another(self->whole_cpu, cpu, &self->whole_cpu));
		EXPECT_ERROR(kernel_error ?: level > -1 ? EPERM : 0,
			     open_another(self->raw, TARGET_SELF, NULL));
		ASSERT_THAT(__test_passed(_metadata), "perf_event_paranoid was %d", level);
	}
}

static int cause_each(void *unused)
{
	source_syscalls.cause(1);
	return prctl(PR_SET_NAME, "renamed") ? -errno : 0;
}

/*
 * kernel.perf_event_paranoid is checked at the open only. After it has changed, a user's events go
 * on counting and sampling, can be read, controlled and mapped, and are inherited by new children.
 * Source: no written promise; sys_perf_event_open() in kernel/events/core.c and
 * perf_trace_event_perm() in kernel/trace/trace_event_perf.c.
 */
TEST_F(paranoid, spares_open_events)
{
	for (int i = 0; i < ARRAY_SIZE(paranoid_levels); i++) {
		struct worker child;
		struct ring page;

		ASSERT_OK(admin_set(&self->admin, SYSCTL_PARANOID, paranoid_levels[i]));
		ASSERT_OK(event_disable(&self->kernel_mode) ?: event_enable(&self->kernel_mode));
		ASSERT_OK(event_disable(&self->whole_cpu) ?: event_enable(&self->whole_cpu));
		ASSERT_OK(worker_fork(&child));
		ASSERT_OK(cause_each(NULL) ?: worker_call(&child, cause_each, NULL));
		ASSERT_OK(worker_exit(&child));

		EXPECT_COUNT(2 * (i + 1), &self->kernel_mode);
		EXPECT_COUNT(2 * (i + 1), &self->whole_cpu);
		EXPECT_SAMPLES(2, &self->ring);
		if (paranoid_levels[i] == 2)
			EXPECT_ERROR(0, ring_map(&page, &self->whole_cpu, 0));
	}
}
