// SPDX-License-Identifier: GPL-2.0
/*
 * ftrace's function tracer as a perf event, which probes the functions that its filter names.
 * Source: no written promise; perf_ftrace_event_register() in kernel/trace/trace_event_perf.c.
 */
#include "lib/work/worker.h"
#include "kinds.h"

#define FUNCTION_EVENT	"ftrace/function"
/* In an emulator, patching every function twice outlasts the harness's 30 seconds. */
#define PATCHING_SECONDS	110

FIXTURE(function)
{
	struct sampled_probe probe;
};

FIXTURE_SETUP(function)
{
	/* Until it has its filter, the event patches every function of the kernel. */
	REQUIRE(lacks_disposable() ?: lacks_argument_registers() ?: lacks_root() ?:
		lacks_tracepoint("sched/sched_switch"));
	if (tracefs_write("set_ftrace_filter", "") == -ENOENT)
		SKIP_CASE("needs CONFIG_DYNAMIC_FTRACE");
	ASSERT_OK(tracepoint_find(&self->probe.tracepoint, FUNCTION_EVENT));
	event_init(&self->probe.event, PERF_TYPE_TRACEPOINT, self->probe.tracepoint.id);
	event_sample(&self->probe.event, 1, PERF_SAMPLE_RAW);
}

FIXTURE_TEARDOWN(function)
{
}

/*
 * The function event counts and samples each call that its task makes of a function in its filter,
 * on any CPU and only while it is enabled. It takes no other kind of filter.
 */
TEST_F_TIMEOUT(function, counts_its_functions, PATCHING_SECONDS)
{
	struct event *event = &self->probe.event;
	__u64 addresses[PLACES];
	struct worker other;

	event->attr.exclude_callchain_user = 1;
	ASSERT_OK(worker_fork(&other));
	ASSERT_OPEN_RING(event, TARGET_SELF, &self->probe.ring, 1);
	EXPECT_ERROR(EINVAL, event_ioctl(event, PERF_EVENT_IOC_SET_FILTER,
					 (unsigned long)"parent_ip == 1"));
	ASSERT_OK(event_ioctl(event, PERF_EVENT_IOC_SET_FILTER,
			      (unsigned long)"ip == " KPROBE_FUNCTION "," OTHER_KPROBE_FUNCTION));
	source_kernel_calls.cause(1);
	ASSERT_OK(event_enable(event));
	for (int place = 0; place < PLACES; place++) {
		ASSERT_OK(pin_to_cpu(test_cpu(place)) ?: worker_pin(&other, test_cpu(place)));
		hit_in_the_kernel(place, 0);
		ASSERT_OK(worker_cause(&other, &source_kernel_calls, 1));
		TAKE_SAMPLE();
		addresses[place] = FIELD("ip");
		EXPECT_NE(addresses[place], FIELD("parent_ip"));
	}
	ASSERT_OK(event_disable(event));
	source_kernel_calls.cause(1);
	EXPECT_COUNT(PLACES, event);
	EXPECT_NE(addresses[0], addresses[1]);
}

/* A sampling function event is refused anything from the user's stack, as reading it can fault. */
TEST_F(function, cannot_read_the_users_stack)
{
	struct event *event = &self->probe.event;

	EXPECT_ERROR(EINVAL, event_probe(event, TARGET_SELF));
	event->attr.exclude_callchain_user = 1;
	event->attr.sample_type |= PERF_SAMPLE_STACK_USER;
	event->attr.sample_stack_user = 64;
	EXPECT_ERROR(EINVAL, event_probe(event, TARGET_SELF));
}
