// SPDX-License-Identifier: GPL-2.0
/* PEBS can collect many samples before the kernel sees any. None may be lost or misnamed. */
#include <pthread.h>
#include <sys/prctl.h>

#include "lib/machine/lockdown.h"
#include "lib/machine/switch_hooks.h"
#include "lib/machine/user_count.h"
#include "cores.h"
#include "steps.h"

FIXTURE(batch)
{
	struct cores cores;
};

FIXTURE_SETUP(batch)
{
	require_cores(_metadata, &self->cores);
	ASSERT_OK(keep_sample_rate());
}

FIXTURE_TEARDOWN(batch)
{
}

#define BATCH_ROUNDS	(8 * STEP_PERIOD / STEP_LOOP)

static void *step_in_thread(void *tid)
{
	*(pid_t *)tid = gettid();
	run_steps(BATCH_ROUNDS);
	/* At its last switch a thread has no tid any more. */
	switch_out();
	return NULL;
}

static void sample_a_thread(struct __test_metadata *_metadata, const struct cores *cores,
			    bool alone)
{
	__u64 first = run_steps(1);
	struct record record;
	struct event event;
	struct ring ring;

	REQUIRE(lacks_cpu_events());
	on_each_core(core, cores) {
		pthread_t thread;
		int in_loop = 0;
		pid_t tid;

		require_pebs(_metadata, core);
		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		event_sample(&event, STEP_PERIOD, PERF_SAMPLE_IP | PERF_SAMPLE_TID);
		event.attr.precise_ip = 2;
		if (alone)
			REQUIRE(outwait_switch_hooks());
		ASSERT_OPEN_RING(&event, TARGET_CPU(core->cpu), &ring, STEP_RING);
		ASSERT_OK(event_enable(&event));
		ASSERT_EQ(0, pthread_create(&thread, NULL, step_in_thread, &tid));
		ASSERT_EQ(0, pthread_join(thread, NULL));
		ASSERT_OK(event_disable(&event));
		pinned_count(_metadata, &event);

		/* Another process may have code at the same address, so only ours is judged. */
		for (int got; (got = ring_next(&ring, &record));) {
			ASSERT_OK(got);
			if (record.header.type == PERF_RECORD_THROTTLE)
				INCONCLUSIVE("the event was throttled");
			if (record.sample.pid != getpid() ||
			    record.sample.ip - first > STEPS * STEP_BYTES)
				continue;
			ASSERT_EQ(tid, record.sample.tid);
			in_loop++;
		}
		if (ring_head(&ring) > STEP_RING / 2)
			INCONCLUSIVE("other tasks filled the ring");
		EXPECT_LT(0, in_loop);
		ring_unmap(&ring);
		event_close(&event);
	}
}

/*
 * A precise sample of a whole CPU names the thread that ran at the time, although PEBS collects
 * many samples before the kernel sees them.
 * Source: perf_event_open(2), PERF_SAMPLE_TID; details from intel_pmu_pebs_sched_task() in
 * arch/x86/events/intel/ds.c.
 */
TEST_F(batch, samples_name_their_thread)
{
	sample_a_thread(_metadata, &self->cores, false);
}

/*
 * A precise sample of a whole CPU names its thread also if no task has an event.
 * Source: commit "perf/core: Flush PMU internal buffers for per-CPU events".
 */
TEST_F(batch, only_event_names_threads)
{
	self->cores.size = 1;
	sample_a_thread(_metadata, &self->cores, true);
}

/* @halves of STEP_PERIOD, so that the work can end in the middle of one. */
static void run_halves(int halves)
{
	run_sleds(halves * STEP_PERIOD / 2);
}

/*
 * A read in the middle of a batch has the whole count, from read(2) and, if the user page offers
 * it, from rdpmc. Reading takes no sample away.
 * Source: commit d31fc13fdcb2 ("perf/x86/intel: Fix event update for auto-reload"); commit
 * 1af22eba248e ("perf/x86/intel: Disable userspace RDPMC usage for large PEBS").
 */
TEST_F(batch, reads_have_the_whole_count)
{
	struct event event;
	struct ring ring;
	__u64 count;

	on_each_core(core, &self->cores) {
		open_sampler(_metadata, core, &event, &ring, STEP_PERIOD, 2);
		ASSERT_OK(event_enable(&event));
		/* Some reads find records waiting, and some find none. */
		for (int halves = 0, more = 1; more <= 5; more++) {
			run_halves(more);
			halves += more;
			if (!user_count_read(ring.page, &count))
				EXPECT_EQ(halves, (count + STEP_PERIOD / 4) / (STEP_PERIOD / 2));
			count = pinned_count(_metadata, &event);
			EXPECT_EQ(halves, (count + STEP_PERIOD / 4) / (STEP_PERIOD / 2));
		}
		close_sampler(_metadata, &event, &ring, (1 + 2 + 3 + 4 + 5) / 2);
	}
}

/*
 * The samples that are waiting outlast the arrival of another precise event, even if that needs
 * records of another size, and its departure.
 * Source: commit b752ea0c28e3 ("perf/x86/intel/ds: Flush PEBS DS when changing PEBS_DATA_CFG").
 */
TEST_F(batch, outlasts_another_event)
{
	struct event first, second;
	struct ring ring;

	on_each_core(core, &self->cores) {
		for (int batched = 0; batched <= 1; batched++) {
			open_sampler(_metadata, core, &first, &ring, STEP_PERIOD, 2);
			second = first;
			second.attr.sample_type |= PERF_SAMPLE_ADDR;
			second.attr.precise_ip = 1;
			second.attr.wakeup_events = !batched;
			/* Enabling a pinned event would take the first off its counter too. */
			second.attr.pinned = 0;
			ASSERT_OPEN(&second, TARGET_SELF, NULL);
			ASSERT_OK(event_enable(&first));
			run_halves(5);
			ASSERT_OK(event_enable(&second));
			run_halves(4);
			event_close(&second);
			run_halves(4);
			close_sampler(_metadata, &first, &ring, (5 + 4 + 4) / 2);
		}
	}
}

/* Between an overflow and its record, a CPU counts nothing. It has no more in flight than this. */
#define MOST_UNCOUNTED		1000
#define MIXED_PERIODS		8

/*
 * Where the records of two precise events are mixed in one batch, each gets its own: its nth sample
 * has the registers of the moment at which its nth period ended.
 * Source: perf_event_open(2), sample_period and PERF_SAMPLE_REGS_INTR.
 */
TEST_F(batch, records_go_to_their_own_event)
{
	const __u64 periods[] = { STEP_PERIOD, STEP_PERIOD * 3 / 7 };
	long rounds = (MIXED_PERIODS * STEP_PERIOD + STEP_PERIOD / 4) / STEP_LOOP;
	struct event event[2];
	struct record record;
	struct ring ring[2];

	REQUIRE(lacks_unlocked_kernel());
	on_each_core(core, &self->cores) {
		require_pebs_for_two(_metadata, core);
		for (int i = 0; i < 2; i++) {
			init_on_core(&event[i], core, PERF_COUNT_HW_INSTRUCTIONS);
			event_sample(&event[i], periods[i], PERF_SAMPLE_REGS_INTR);
			event[i].attr.sample_regs_intr = 1 << REGISTER_CX;
			event[i].attr.precise_ip = 2;
			ASSERT_OPEN_RING(&event[i], TARGET_SELF, &ring[i], STEP_RING);
		}
		ASSERT_OK(prefault());
		ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_ENABLE));
		run_steps(rounds);
		ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_DISABLE));
		for (int i = 0; i < 2; i++) {
			int samples = 0;

			pinned_count(_metadata, &event[i]);
			while (next_sample(_metadata, &ring[i], &record)) {
				__u64 done = (rounds + record.sample.regs_intr.values.at[0]) *
					     STEP_LOOP;

				samples++;
				EXPECT_BETWEEN(samples * (periods[i] - MOST_UNCOUNTED), done,
					       samples * (periods[i] + MOST_UNCOUNTED));
			}
			EXPECT_EQ(rounds * STEP_LOOP / periods[i], samples);
			ring_unmap(&ring[i]);
			event_close(&event[i]);
		}
	}
}

/* The driver's buffer has 64 KiB, and the smallest record 32 bytes. */
#define OVERFLOWING_SAMPLES	2200
#define FILLING_PERIOD		50021

/*
 * More samples than the driver's buffer holds all arrive.
 * Source: perf_event_open(2), sample_period; details from pebs_update_threshold() in
 * arch/x86/events/intel/ds.c.
 */
TEST_F(batch, fills_the_buffer)
{
	__u64 work = (__u64)OVERFLOWING_SAMPLES * FILLING_PERIOD;
	struct record record;
	struct event event;
	struct ring ring;

	on_each_core(core, &self->cores) {
		long switches = -switch_count();
		int samples = 0;

		open_sampler(_metadata, core, &event, &ring, FILLING_PERIOD, 2);
		ASSERT_OK(event_enable(&event));
		run_sleds(work + FILLING_PERIOD / 2);
		ASSERT_OK(event_disable(&event));
		switches += switch_count();
		pinned_count(_metadata, &event);
		while (next_sample(_metadata, &ring, &record))
			samples++;
		EXPECT_BETWEEN(work / (FILLING_PERIOD + MOST_UNCOUNTED), samples,
			       OVERFLOWING_SAMPLES);
		/* A counter that is stopped between its overflow and its record makes none. */
		EXPECT_BETWEEN(samples, READ_VALUE(&event) / FILLING_PERIOD,
			       samples + 1 + switches);
		ring_unmap(&ring);
		event_close(&event);
	}
}
