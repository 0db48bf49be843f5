// SPDX-License-Identifier: GPL-2.0
/* The fields of a precise sample (PEBS), apart from its address and general registers. */
#include "known_work.h"
#include "lib/branch/recording.h"
#include "lib/machine/lockdown.h"
#include "cores.h"
#include "steps.h"

FIXTURE(precise_fields)
{
	struct cores cores;
};

FIXTURE_SETUP(precise_fields)
{
	require_cores(_metadata, &self->cores);
	REQUIRE(lacks_unlocked_kernel());
	ASSERT_OK(keep_sample_rate());
}

FIXTURE_TEARDOWN(precise_fields)
{
}

#define XMM_REGISTERS	16

/* Runs a plain loop with @values in the XMM registers. Returns the loop's address. */
static noinline __u64 hold_xmm(const __u64 *values, __u64 rounds)
{
#ifdef __x86_64__
	asm volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
		     "	movdqu 16 * \\n(%1), %%xmm\\n\n"
		     ".endr\n"
		     "1:	dec %0\n"
		     "	jnz 1b\n"
		     "	lea 1b(%%rip), %0\n"
		     : "+r"(rounds)
		     : "r"(values)
		     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
		       "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory",
		       "cc");
#endif
	return rounds;
}

/*
 * A precise sample has the XMM registers that it asks for, beside the memory fields that come
 * before them in the CPU's record.
 * Source: arch/x86/include/uapi/asm/perf_regs.h, PERF_REG_X86_XMM0; perf_event_open(2),
 * PERF_SAMPLE_REGS_INTR.
 */
TEST_F(precise_fields, xmm_registers)
{
	__u64 values[2 * XMM_REGISTERS];
	struct record record;
	struct event event;
	struct ring ring;

	for (int i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = 0x0101010101010101 * (i + 1);
	on_each_core(core, &self->cores) {
		int judged = 0;
		__u64 loop;

		if (!has_adaptive_pebs(core))
			SKIP_CASE("needs adaptive PEBS");
		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		event_sample(&event, STEP_PERIOD, PERF_SAMPLE_IP | PERF_SAMPLE_REGS_INTR |
			     PERF_SAMPLE_WEIGHT | PERF_SAMPLE_TRANSACTION);
		event.attr.precise_ip = 2;
		event.attr.sample_regs_intr = ~0ULL << 32;
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, STEP_RING);
		ASSERT_START(&event);
		loop = hold_xmm(values, 2 * STEP_PERIOD);
		ASSERT_OK(event_disable(&event));
		pinned_count(_metadata, &event);

		while (next_sample(_metadata, &ring, &record)) {
			if (record.sample.ip - loop > STEP_BYTES)
				continue;
			judged++;
			ASSERT_EQ(0, record.sample.transaction);
			for (int i = 0; i < ARRAY_SIZE(values); i++)
				ASSERT_EQ(values[i], record.sample.regs_intr.values.at[i]);
		}
		EXPECT_LT(0, judged);
		ring_unmap(&ring);
		event_close(&event);
	}
}

/* What Linux has in that register in user mode. */
#define USER_SS		0x2b

/*
 * A precise sample can have a register that PEBS does not record. The driver then takes it at an
 * interrupt for each sample, and not when it comes to read a batch in the kernel.
 *
 * An interrupt can skid into the kernel, so not every sample has it right.
 * Source: perf_event_open(2), PERF_SAMPLE_REGS_USER and PERF_SAMPLE_REGS_INTR; details from
 * intel_pmu_large_pebs_flags() in arch/x86/events/intel/core.c.
 */
TEST_F(precise_fields, unrecorded_register)
{
	struct record record;
	struct event event;
	struct ring ring;

	on_each_core(core, &self->cores) {
		require_pebs(_metadata, core);
		for (int user = 0; user <= 1; user++) {
			int right = 0;

			init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
			event_sample(&event, STEP_PERIOD,
				     user ? PERF_SAMPLE_REGS_USER : PERF_SAMPLE_REGS_INTR);
			event.attr.sample_regs_user = user ? 1 << REGISTER_SS : 0;
			event.attr.sample_regs_intr = user ? 0 : 1 << REGISTER_SS;
			event.attr.precise_ip = 2;
			ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, STEP_RING);
			ASSERT_START(&event);
			run_sleds(STEP_SAMPLES * STEP_PERIOD);
			ASSERT_OK(event_disable(&event));
			pinned_count(_metadata, &event);
			while (next_sample(_metadata, &ring, &record))
				right += USER_SS == (user ? record.sample.regs_user :
							    record.sample.regs_intr).values.at[0];
			EXPECT_LT(0, right);
			ring_unmap(&ring);
			event_close(&event);
		}
	}
}

#define TIMED_PERIODS	4

/*
 * The time of a precise sample is when it was taken, in the clock that was asked for, and not when
 * the kernel came to read a batch.
 * Source: perf_event_open(2), PERF_SAMPLE_TIME and use_clockid.
 */
TEST_F(precise_fields, time_is_that_of_the_sample)
{
	__u64 edges[TIMED_PERIODS + 1];
	struct record record;
	struct event event;
	struct ring ring;

	on_each_core(core, &self->cores) {
		require_pebs(_metadata, core);
		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		event_sample(&event, STEP_PERIOD, PERF_SAMPLE_TIME);
		event.attr.precise_ip = 2;
		event.attr.use_clockid = 1;
		event.attr.clockid = CLOCK_MONOTONIC_RAW;
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, STEP_RING);
		ASSERT_START(&event);
		for (int i = 0; i <= TIMED_PERIODS; i++) {
			run_sleds(i ? STEP_PERIOD : STEP_PERIOD / 2);
			edges[i] = clock_ns(CLOCK_MONOTONIC_RAW);
		}
		ASSERT_OK(event_disable(&event));
		pinned_count(_metadata, &event);

		for (int i = 0; i < TIMED_PERIODS; i++) {
			ASSERT_TRUE(next_sample(_metadata, &ring, &record));
			EXPECT_BETWEEN(edges[i], record.sample.time, edges[i + 1]);
		}
		ring_unmap(&ring);
		event_close(&event);
	}
}

/*
 * In perf's own clock too, the time of a sample in a batch is when it was taken.
 *
 * The samples of page faults give the edges. The driver converts the TSC only if user space can.
 * Source: perf_event_open(2), PERF_SAMPLE_TIME and cap_user_time_zero.
 */
TEST_F(precise_fields, batched_time_is_that_of_the_sample)
{
	struct event event, faults;
	struct ring ring, edges;
	struct record record;

	on_each_core(core, &self->cores) {
		__u64 edge;

		require_pebs(_metadata, core);
		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		event_sample(&event, STEP_PERIOD, PERF_SAMPLE_TIME);
		event.attr.precise_ip = 2;
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, STEP_RING);
		if (!ring.page->cap_user_time_zero)
			SKIP_CASE("needs a scheduler's clock that is the TSC");
		INIT_FROM(&faults, &source_faults);
		event_sample(&faults, 1, PERF_SAMPLE_TIME);
		ASSERT_OPEN_RING(&faults, TARGET_SELF, &edges, STEP_RING);
		ASSERT_START(&faults);
		ASSERT_OK(event_enable(&event));
		for (int i = 0; i <= TIMED_PERIODS; i++) {
			run_sleds(i ? STEP_PERIOD : STEP_PERIOD / 2);
			source_faults.cause(1);
		}
		ASSERT_OK(event_disable(&faults) ?: event_disable(&event));
		pinned_count(_metadata, &event);
		if (READ_VALUE(&faults) != TIMED_PERIODS + 1)
			INCONCLUSIVE("the task had other page faults");

		edge = NEXT_SAMPLE(&edges).time;
		for (int i = 0; i < TIMED_PERIODS; i++) {
			ASSERT_TRUE(next_sample(_metadata, &ring, &record));
			EXPECT_BETWEEN(edge, record.sample.time, edge = NEXT_SAMPLE(&edges).time);
		}
		ring_unmap(&ring);
		ring_unmap(&edges);
		event_close(&event);
		event_close(&faults);
	}
}

/*
 * Cycles can be sampled at each level of precision, even where the driver has to count them with
 * another event, and the samples hit the code that ran.
 * Source: tools/perf/Documentation/perf-list.txt, "EVENT MODIFIERS"; details from
 * intel_pebs_aliases_skl() in arch/x86/events/intel/core.c.
 */
TEST_F(precise_fields, cycles_at_each_level)
{
	struct record record;
	struct event event;
	struct ring ring;

	on_each_core(core, &self->cores) {
		require_pebs(_metadata, core);
		for (int level = 1; level <= 3; level++) {
			int samples = 0, in_loop = 0;
			__u64 first, count;

			init_on_core(&event, core, PERF_COUNT_HW_CPU_CYCLES);
			event_sample(&event, STEP_PERIOD, PERF_SAMPLE_IP);
			event.attr.precise_ip = level;
			ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, STEP_RING);
			ASSERT_START(&event);
			/* A round takes a cycle or more. */
			first = run_steps(2 * STEP_PERIOD);
			ASSERT_OK(event_disable(&event));
			count = pinned_count(_metadata, &event);

			for (; next_sample(_metadata, &ring, &record); samples++)
				in_loop += record.sample.ip - first < STEP_LOOP * STEP_BYTES;
			EXPECT_LT(0, in_loop);
			/* The run can end between an overflow and its record. */
			EXPECT_BETWEEN(samples, count / STEP_PERIOD, samples + 1);
			ring_unmap(&ring);
			event_close(&event);
		}
	}
}

/*
 * A precise sample of an instruction that touches no memory says so, and one in the kernel has the
 * kernel's mode. Each has a call chain.
 * Source: perf_event_open(2), PERF_SAMPLE_DATA_SRC, PERF_SAMPLE_TRANSACTION and
 * PERF_RECORD_MISC_CPUMODE_MASK.
 */
TEST_F(precise_fields, of_both_modes)
{
	const __u64 no_source = PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) |
				PERF_MEM_S(LOCK, NA) | PERF_MEM_S(TLB, NA);
	struct record record;
	struct event event;
	struct ring ring;

	REQUIRE(lacks_kernel_events());
	on_each_core(core, &self->cores) {
		int seen[2] = {};

		require_pebs(_metadata, core);
		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		event_sample(&event, STEP_PERIOD / 10, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN |
			     PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_DATA_SRC |
			     PERF_SAMPLE_TRANSACTION);
		event.attr.precise_ip = 2;
		event.attr.exclude_kernel = 0;
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, STEP_RING);
		ASSERT_START(&event);
		run_sleds(STEP_PERIOD);
		known_cause_syscalls(STEP_PERIOD / 200, KNOWN_TAG);
		ASSERT_OK(event_disable(&event));
		pinned_count(_metadata, &event);

		while (next_sample(_metadata, &ring, &record)) {
			bool kernel = is_kernel_address(record.sample.ip);

			seen[kernel]++;
			ASSERT_EQ(kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
				  record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK);
			ASSERT_LE(2, record.sample.callchain.count);
			ASSERT_EQ(getpid(), record.sample.tid);
			ASSERT_EQ(event.attr.sample_period, record.sample.period);
			ASSERT_EQ(no_source,
				  record.sample.data_src & ((1ULL << PERF_MEM_LVLNUM_SHIFT) - 1));
			ASSERT_EQ(0, record.sample.transaction);
		}
		EXPECT_LT(0, seen[false]);
		EXPECT_LT(0, seen[true]);
		ring_unmap(&ring);
		event_close(&event);
	}
}
