// SPDX-License-Identifier: GPL-2.0
/*
 * A hit or an overflow that a program drops has none of its effects, and one that it keeps has all.
 * Source: commit "perf/bpf: Allow a BPF program to suppress all sample side effects".
 */
#include <fcntl.h>

#include "known_work.h"
#include "lib/cpu/tick.h"
#include "lib/machine/sysctl.h"
#include "lib/util/await.h"
#include "hooks.h"

/* Two are dropped before each that is kept. */
#define EVERY_THIRD	0x4924924924924924ULL

FIXTURE(effect)
{
	/* Samples each hit. Not yet open. */
	struct event event;
	struct program program;
	struct ring ring;
};

FIXTURE_VARIANT(effect)
{
	const struct hook *hook;
};

FIXTURE_VARIANT_ADD(effect, faults) { &hook_faults };
FIXTURE_VARIANT_ADD(effect, syscall) { &hook_syscall };
FIXTURE_VARIANT_ADD(effect, uprobe) { &hook_uprobe };

FIXTURE_SETUP(effect)
{
	self->event = event_of_hook(_metadata, variant->hook);
	event_sample(&self->event, 1, 0);
	self->program = load_gate(_metadata, variant->hook, EVERY_THIRD);
}

FIXTURE_TEARDOWN(effect)
{
}

static void open_gated(struct __test_metadata *_metadata, FIXTURE_DATA(effect) * self)
{
	ASSERT_OPEN_RING(&self->event, TARGET_SELF, &self->ring, 1);
	ASSERT_OK(set_bpf(&self->event, self->program.fd));
}

/* Only the overflows that a program keeps count towards wakeup_events. */
TEST_F(effect, wakeup)
{
	int listener;

	self->event.attr.wakeup_events = 2;
	open_gated(_metadata, self);
	listener = listen_for_wakeups(self->event.fd);
	ASSERT_OK(listener);
	start_hook(_metadata, variant->hook, &self->event);
	variant->hook->source->cause(5);
	EXPECT_EQ(0, poll_now(self->event.fd));
	variant->hook->source->cause(1);
	EXPECT_EQ(POLLIN, await_wakeup(listener));
	EXPECT_SAMPLES(2, &self->ring);
}

/*
 * Only the overflows that a program keeps send an I/O signal and count against the limit of
 * PERF_EVENT_IOC_REFRESH. The last of them signals POLL_HUP and disables the event.
 */
TEST_F(effect, io_signal)
{
	siginfo_t info;

	open_gated(_metadata, self);
	ASSERT_OK(block_signal(SIGRTMIN));
	ASSERT_EQ(0, fcntl(self->event.fd, F_SETOWN, getpid()) ?:
		     fcntl(self->event.fd, F_SETSIG, SIGRTMIN) ?:
		     fcntl(self->event.fd, F_SETFL, O_ASYNC));
	ASSERT_OK(prefault() ?: event_ioctl(&self->event, PERF_EVENT_IOC_REFRESH, 3));
	for (int left = 2; left >= 0; left--) {
		variant->hook->source->cause(2);
		NAMED_CHECK(dropped_signals, ASSERT_EQ(-EAGAIN, take_signal(SIGRTMIN, NULL)));
		variant->hook->source->cause(1);
		ASSERT_OK(await_signal(SIGRTMIN, &info));
		EXPECT_EQ(left ? POLL_IN : POLL_HUP, info.si_code);
	}
	variant->hook->source->cause(3);
	EXPECT_SAMPLES(3, &self->ring);
}

/* With attr.sigtrap, only the overflows that a program keeps send a SIGTRAP. */
TEST_F(effect, sigtrap)
{
	self->event.attr.sigtrap = 1;
	self->event.attr.remove_on_exec = 1;
	open_gated(_metadata, self);
	ASSERT_OK(block_signal(SIGTRAP));
	start_hook(_metadata, variant->hook, &self->event);
	for (int i = 0; i < 3; i++) {
		variant->hook->source->cause(2);
		NAMED_CHECK(dropped_signals, ASSERT_EQ(-EAGAIN, take_signal(SIGTRAP, NULL)));
		variant->hook->source->cause(1);
		ASSERT_OK(take_signal(SIGTRAP, NULL));
	}
}

/*
 * An overflow that a program drops was still an interrupt, and counts towards
 * kernel.perf_event_max_sample_rate: the event is throttled, and writes nothing but that.
 * Source: Documentation/admin-guide/sysctl/kernel.rst, perf_cpu_time_max_percent; details from
 * __perf_event_overflow() in kernel/events/core.c.
 */
TEST(dropped_overflows_are_throttled)
{
	__u64 deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_SECONDS * NSEC_PER_SEC;
	struct program program = load_gate(_metadata, &hook_faults, 0);
	struct event clock;
	struct ring ring;

	REQUIRE(lacks_sample_rate_control() ?: lacks_high_res_timers());
	ASSERT_OK(sysctl_set(SYSCTL_SAMPLE_RATE, 2 * ticks_per_second()));
	event_init(&clock, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
	event_sample(&clock, tick_ns() / 8, 0);
	ASSERT_OPEN_RING(&clock, TARGET_SELF, &ring, 1);
	ASSERT_OK(set_bpf(&clock, program.fd) ?: event_enable(&clock));
	while (!ring_head(&ring)) {
		ASSERT_THAT(clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline, "it is never throttled");
		known_cause_rounds(10000);
	}
	ASSERT_OK(event_disable(&clock));

	NEXT_RECORD(&ring, PERF_RECORD_THROTTLE);
	EXPECT_SAMPLES(0, &ring);
	EXPECT_LE(2, program.watch->runs);
}

/*
 * A program decides for its own software event alone. Another event on the same occurrences, with
 * a program that keeps them, writes every sample.
 * Source: no written promise; bpf_overflow_handler() in kernel/events/core.c.
 */
TEST(overflow_program_has_its_own_event)
{
	struct program programs[2];
	struct event events[2];
	struct ring rings[2];

	for (int i = 0; i < 2; i++) {
		events[i] = event_of_hook(_metadata, &hook_faults);
		event_sample(&events[i], 1, 0);
		events[i].attr.disabled = !i;
		programs[i] = load_gate(_metadata, &hook_faults, i ? KEEP_ALL : EVERY_THIRD);
		ASSERT_OPEN(&events[i], TARGET_SELF, i ? &events[0] : NULL);
		ASSERT_OK(ring_map(&rings[i], &events[i], 1));
		ASSERT_OK(link_create(programs[i].fd, events[i].fd, 1 + i, 0));
	}
	ASSERT_START(&events[0]);
	source_faults.cause(HITS);
	ASSERT_OK(event_disable(&events[0]));

	for (int i = 0; i < 2; i++) {
		EXPECT_SAMPLES(i ? HITS : HITS / 3, &rings[i]);
		EXPECT_EQ(HITS * (1 + i), programs[i].gate->cookies);
	}
}
