// SPDX-License-Identifier: GPL-2.0
/* What a precise sample (PEBS) says about the instruction that caused it. */
#include "lib/machine/lockdown.h"
#include "cores.h"
#include "steps.h"

static const int step_registers[STEPS] = STEP_NUMBERS;
#define FLAG_PARITY	(1 << 2)

static __u64 step_register_mask(void)
{
	__u64 mask = 1ULL << REGISTER_CX | 1ULL << REGISTER_BP | 1ULL << REGISTER_SP |
		     1ULL << REGISTER_FLAGS;

	for (int step = 0; step < STEPS; step++)
		mask |= 1ULL << step_registers[step];
	return mask;
}

static __u64 sampled_register(const struct sample *sample, int number)
{
	__u64 lower = step_register_mask() & ((1ULL << number) - 1);

	return (sample->regs_intr.values.at ?: sample->regs_user.values.at)
		[__builtin_popcountll(lower)];
}

FIXTURE(precise)
{
	struct cores cores;
};

FIXTURE_VARIANT(precise)
{
	int level;
	bool batched;
	bool user_registers;
};

FIXTURE_VARIANT_ADD(precise, constant_skid) { 1 };
FIXTURE_VARIANT_ADD(precise, no_skid) { 2 };
FIXTURE_VARIANT_ADD(precise, no_skid_batched) { 2, .batched = true };
FIXTURE_VARIANT_ADD(precise, most_precise) { 3 };
FIXTURE_VARIANT_ADD(precise, constant_skid_batched) { 1, .batched = true };
FIXTURE_VARIANT_ADD(precise, user_registers) { 2, .batched = true, .user_registers = true };

FIXTURE_SETUP(precise)
{
	require_cores(_metadata, &self->cores);
	REQUIRE(lacks_unlocked_kernel());
	ASSERT_OK(keep_sample_rate());
}

FIXTURE_TEARDOWN(precise)
{
}

/* The registers must be those after the first @done steps of a round that is later than @last. */
static void expect_steps_done(struct __test_metadata *_metadata, const struct sample *sample,
			      long rounds, int done, __u64 *last)
{
	__u64 round = rounds + sampled_register(sample, REGISTER_CX);

	ASSERT_LT(round, rounds);
	ASSERT_LT(*last, round);
	*last = round;
	for (int step = 0; step < STEPS; step++) {
		__u64 expected = ((__u64)step << 32) + round + (step < done);

		ASSERT_EQ(expected, sampled_register(sample, step_registers[step]))
			TH_LOG("the register of step %d, after %d steps", step, done);
	}
	EXPECT_EQ(step_frame.bp, sampled_register(sample, REGISTER_BP));
	EXPECT_EQ(step_frame.sp, sampled_register(sample, REGISTER_SP));
	/* The last step has left the parity of its register's lowest byte. */
	if (done)
		NAMED_CHECK(precise_flags,
			    ASSERT_EQ(__builtin_parity((round + 1) & 0xff) ? 0 : FLAG_PARITY,
				      sampled_register(sample, REGISTER_FLAGS) & FLAG_PARITY));
}

/*
 * A precise sample has the registers of the moment after the instruction that caused it. Its
 * address is that instruction's, marked PERF_RECORD_MISC_EXACT_IP, if precise_ip is 2 or 3, and
 * the next one's if it is 1.
 * Source: perf_event_open(2), precise_ip, PERF_RECORD_MISC_EXACT_IP and PERF_SAMPLE_REGS_INTR;
 * details from setup_pebs_fixed_sample_data() in arch/x86/events/intel/ds.c.
 */
TEST_F(precise, address_and_registers_agree)
{
	long rounds = STEP_SAMPLES * STEP_PERIOD / STEP_LOOP;
	struct record record;
	struct event event;
	struct ring ring;

	on_each_core(core, &self->cores) {
		__u64 first, last_round = 0;
		int judged = 0;

		require_pebs(_metadata, core);
		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		event_sample(&event, STEP_PERIOD, PERF_SAMPLE_IP);
		if (variant->user_registers) {
			if (!has_adaptive_pebs(core))
				SKIP_CASE("needs adaptive PEBS");
			event.attr.sample_type |= PERF_SAMPLE_REGS_USER;
			event.attr.sample_regs_user = step_register_mask();
		} else {
			event.attr.sample_type |= PERF_SAMPLE_REGS_INTR;
			event.attr.sample_regs_intr = step_register_mask();
		}
		event.attr.precise_ip = variant->level;
		event.attr.wakeup_events = !variant->batched;
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, STEP_RING);
		ASSERT_START(&event);
		first = run_steps(rounds);
		ASSERT_OK(event_disable(&event));
		pinned_count(_metadata, &event);

		while (next_sample(_metadata, &ring, &record)) {
			bool exact = record.header.misc & PERF_RECORD_MISC_EXACT_IP;
			__u64 offset = record.sample.ip - first;

			/* The two that close the loop may retire as one. */
			if (offset >= STEPS * STEP_BYTES)
				continue;
			ASSERT_EQ(0, offset % STEP_BYTES);
			ASSERT_EQ(PERF_RECORD_MISC_USER,
				  record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK);
			ASSERT_THAT(!exact || variant->level > 1, "a skid is marked as exact");
			judged += exact == (variant->level > 1);
			expect_steps_done(_metadata, &record.sample, rounds,
					  offset / STEP_BYTES + exact, &last_round);
		}
		EXPECT_THAT(judged, "no sample in the loop is as precise as asked: %s",
			    event_describe(&event));
		ring_unmap(&ring);
		event_close(&event);
	}
}
