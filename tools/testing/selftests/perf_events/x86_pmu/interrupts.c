// SPDX-License-Identifier: GPL-2.0
/* What the handler of the PMU's interrupt makes of overflows. */
#include <sys/prctl.h>

#include "known_work.h"
#include "lib/branch/recording.h"
#include "lib/util/await.h"
#include "cores.h"

#define SHARED_PERIOD	1000003
#define SHARED_PERIODS	10
#define INTERRUPT_RING	(128 * 1024)

FIXTURE(samplers)
{
	struct cores cores;
};

FIXTURE_VARIANT(samplers)
{
	int precise_ip[2];
};

FIXTURE_VARIANT_ADD(samplers, plain) { { 0, 0 } };
FIXTURE_VARIANT_ADD(samplers, precise) { { 2, 2 } };
FIXTURE_VARIANT_ADD(samplers, mixed) { { 0, 2 } };

FIXTURE_SETUP(samplers)
{
	require_cores(_metadata, &self->cores);
	ASSERT_OK(keep_sample_rate());
}

FIXTURE_TEARDOWN(samplers)
{
}

/*
 * Each of several samplers gets a sample for each of its own periods, also when they overflow at
 * once, and when the other has gone.
 * Source: perf_event_open(2), sample_period.
 */
TEST_F(samplers, keep_their_own_periods)
{
	struct event event[2];
	struct ring ring[2];

	on_each_core(core, &self->cores) {
		if (variant->precise_ip[0])
			require_pebs_for_two(_metadata, core);
		for (int ratio = 1; ratio <= 2; ratio++) {
			for (int i = 0; i < 2; i++)
				open_sampler(_metadata, core, &event[i], &ring[i],
					     SHARED_PERIOD * (i ? ratio : 1),
					     variant->precise_ip[i]);
			/* One system call starts both, so their overflows coincide. */
			ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_ENABLE));
			run_sleds(SHARED_PERIODS * SHARED_PERIOD + SHARED_PERIOD / 2);
			close_sampler(_metadata, &event[0], &ring[0], SHARED_PERIODS);
			run_sleds(SHARED_PERIODS * SHARED_PERIOD);
			close_sampler(_metadata, &event[1], &ring[1], 2 * SHARED_PERIODS / ratio);
		}
	}
}

FIXTURE(interrupt)
{
	struct cores cores;
};

FIXTURE_SETUP(interrupt)
{
	require_cores(_metadata, &self->cores);
	ASSERT_OK(keep_sample_rate());
}

FIXTURE_TEARDOWN(interrupt)
{
}

static void refresh_twice(struct __test_metadata *_metadata, const struct core *core,
			  int precise_ip)
{
	struct event event;
	struct ring ring;

	init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
	event_sample(&event, SHARED_PERIOD, PERF_SAMPLE_IP);
	event.attr.precise_ip = precise_ip;
	event.attr.wakeup_events = 1;
	ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, INTERRUPT_RING);
	for (int run = 0; run < 2; run++) {
		ASSERT_OK(event_ioctl(&event, PERF_EVENT_IOC_REFRESH, 2));
		run_sleds(4 * SHARED_PERIOD);
	}
	close_sampler(_metadata, &event, &ring, 2 + 2);
}

/*
 * After PERF_EVENT_IOC_REFRESH, a hardware event makes that many samples, and then stops counting.
 * Source: perf_event_open(2), PERF_EVENT_IOC_REFRESH.
 */
TEST_F(interrupt, stops_at_the_refresh_limit)
{
	on_each_core(core, &self->cores)
		refresh_twice(_metadata, core, 0);
}

/*
 * So does a precise event that asks to be woken for each sample.
 * Source: perf_event_open(2), PERF_EVENT_IOC_REFRESH and wakeup_events.
 */
TEST_F(interrupt, precise_stops_at_the_refresh_limit)
{
	on_each_core(core, &self->cores) {
		require_pebs(_metadata, core);
		refresh_twice(_metadata, core, 2);
	}
}

/*
 * /proc/interrupts has an interrupt of the PMU for each sample. An event that only counts causes
 * none.
 * Source: proc_interrupts(5); details from handle_pmi_common() in arch/x86/events/intel/core.c.
 */
TEST_F(interrupt, is_counted_for_each_sample)
{
	struct event event;
	struct ring ring;

	on_each_core(core, &self->cores) {
		__u64 before = pmu_interrupts(_metadata);

		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		ASSERT_OPEN(&event, TARGET_SELF, NULL);
		ASSERT_OK(event_enable(&event));
		run_sleds(SHARED_PERIOD);
		pinned_count(_metadata, &event);
		event_close(&event);
		if (!pmu_may_be_in_use())
			EXPECT_EQ(before, pmu_interrupts(_metadata));

		open_sampler(_metadata, core, &event, &ring, SHARED_PERIOD, 0);
		ASSERT_OK(event_enable(&event));
		run_sleds(SHARED_PERIODS * SHARED_PERIOD + SHARED_PERIOD / 2);
		close_sampler(_metadata, &event, &ring, SHARED_PERIODS);
		EXPECT_LE(before + SHARED_PERIODS, pmu_interrupts(_metadata));
	}
}

/* With 1% of the time, that leaves a sample 100 ns, in which no CPU gets through an NMI. */
#define UNREACHABLE_RATE	100000
#define SLOW_PERIOD		100003
/* The kernel averages over so many. */
#define SLOW_SAMPLES		128

/*
 * If the PMU's interrupts take more than perf_cpu_time_max_percent allows at the highest sample
 * rate, the kernel lowers that rate.
 * Source: Documentation/admin-guide/sysctl/kernel.rst, perf_cpu_time_max_percent.
 */
TEST_F(interrupt, lowers_the_rate_if_slow)
{
	struct event event;
	struct ring ring;
	long rate;

	/* The rate can fall so far that it stops the watchdog. */
	REQUIRE(lacks_disposable() ?: lacks_sysctl(SYSCTL_CPU_PERCENT));
	ASSERT_OK(sysctl_set(SYSCTL_CPU_PERCENT, 1));
	REQUIRE(lacks_lowest_sample_rate());
	on_each_core(core, &self->cores) {
		ASSERT_OK(sysctl_set(SYSCTL_SAMPLE_RATE, UNREACHABLE_RATE));
		open_sampler(_metadata, core, &event, &ring, SLOW_PERIOD, 0);
		ASSERT_OK(event_enable(&event));
		run_sleds(SLOW_SAMPLES * SLOW_PERIOD);
		pinned_count(_metadata, &event);
		ring_unmap(&ring);
		event_close(&event);
		ASSERT_OK(sysctl_get(SYSCTL_SAMPLE_RATE, &rate));
		EXPECT_GT(UNREACHABLE_RATE, rate);
	}
}

#define FREQUENCY		200
#define FREQUENCY_SAMPLES	30
/* Instructions in a second. The driver's estimate is for 1 GHz, half of it idle. */
#define SLOWEST_CPU		100000000ULL
#define FASTEST_CPU		100000000000ULL

/*
 * With a frequency, each sample has the period that has just ended, not the next one. So the
 * periods never add up to more than the count. On Intel the first is an estimate, and not 1.
 * Source: perf_event_open(2), sample_freq and PERF_SAMPLE_PERIOD; commit 1734d98fbcce ("perf/arch:
 * Record sample last_period before updating on the x86 and PowerPC platforms"); commit
 * a26b24b2e21f ("perf/x86/intel: Use better start period for frequency mode").
 */
TEST_F(interrupt, samples_have_the_period_that_ended)
{
	struct record record;
	struct event event;
	struct ring ring;

	on_each_core(core, &self->cores) {
		__u64 deadline =
			clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_SECONDS * NSEC_PER_SEC;
		__u64 periods = 0;
		int samples = 0;

		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		event_sample(&event, FREQUENCY, PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ);
		event.attr.freq = 1;
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, INTERRUPT_RING);
		ASSERT_OK(event_enable(&event));
		pinned_count(_metadata, &event);
		while (samples < FREQUENCY_SAMPLES) {
			ASSERT_GT(deadline, clock_ns(CLOCK_THREAD_CPUTIME_ID));
			run_sleds(SHARED_PERIOD);
			while (ring_next(&ring, &record) > 0) {
				if (record.header.type != PERF_RECORD_SAMPLE)
					continue;
				if (!samples++ && is_intel(core))
					NAMED_CHECK(first_period_is_estimated,
						    EXPECT_BETWEEN(SLOWEST_CPU / FREQUENCY,
								   record.sample.period,
								   FASTEST_CPU / FREQUENCY));
				periods += record.sample.period;
				NAMED_CHECK(periods_within_count,
					    ASSERT_LE(periods, record.sample.read.value[0]));
			}
		}
		ring_unmap(&ring);
		event_close(&event);
	}
}

/*
 * A raw event with a frequency is sampled too, although the driver knows nothing of its rate. Its
 * first period is no longer than that of the generic event.
 * Source: perf_event_open(2), sample_freq.
 */
TEST_F(interrupt, raw_event_follows_a_frequency)
{
	struct event event;
	struct ring ring;

	on_each_core(core, &self->cores) {
		init_from_terms(_metadata, &event, core, "event=0xc0");
		event_sample(&event, FREQUENCY, PERF_SAMPLE_IP);
		event.attr.freq = 1;
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, INTERRUPT_RING);
		ASSERT_OK(event_enable(&event));
		run_sleds(SHARED_PERIODS * SHARED_PERIOD);
		pinned_count(_metadata, &event);
		EXPECT_LT(0, ring_drain(&ring, PERF_RECORD_SAMPLE));
		ring_unmap(&ring);
		event_close(&event);
	}
}

#define MODE_PERIOD	100003
#define MODE_SAMPLES	20

/* The chain has a context marker, and then the sample's own address, once. */
static void expect_chain_from_ip(struct __test_metadata *_metadata, const struct sample *sample,
				 bool kernel)
{
	const struct words *chain = &sample->callchain;

	ASSERT_LE(2, chain->count);
	EXPECT_EQ(kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER, chain->at[0]);
	EXPECT_EQ(sample->ip, chain->at[1]);
	if (kernel && chain->count > 2)
		EXPECT_NE(sample->ip, chain->at[2]);
}

/*
 * A sample from the PMU's interrupt has the mode of the interrupted code, is not marked as exact,
 * and has a call chain that starts at its address.
 * Source: perf_event_open(2), PERF_RECORD_MISC_CPUMODE_MASK, PERF_RECORD_MISC_EXACT_IP and
 * PERF_SAMPLE_CALLCHAIN.
 */
TEST_F(interrupt, samples_show_the_interrupted_code)
{
	struct record record;
	struct event event;
	struct ring ring;

	REQUIRE(lacks_kernel_events());
	on_each_core(core, &self->cores) {
		__u64 deadline =
			clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_SECONDS * NSEC_PER_SEC;
		int seen[2] = {};

		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		event.attr.exclude_kernel = 0;
		event_sample(&event, MODE_PERIOD, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN);
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, INTERRUPT_RING);
		ASSERT_OK(event_enable(&event));
		pinned_count(_metadata, &event);
		while (seen[false] < MODE_SAMPLES || seen[true] < MODE_SAMPLES) {
			ASSERT_GT(deadline, clock_ns(CLOCK_THREAD_CPUTIME_ID));
			run_sleds(MODE_PERIOD);
			known_cause_syscalls(500, KNOWN_TAG);
			while (ring_next(&ring, &record) > 0) {
				bool kernel = is_kernel_address(record.sample.ip);

				if (record.header.type != PERF_RECORD_SAMPLE)
					continue;
				seen[kernel]++;
				ASSERT_EQ(kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
					  record.header.misc);
				expect_chain_from_ip(_metadata, &record.sample, kernel);
			}
		}
		ring_unmap(&ring);
		event_close(&event);
	}
}
