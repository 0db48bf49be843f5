// SPDX-License-Identifier: GPL-2.0
/*
 * instructions:u of an assembly loop. The same code counts it at two lengths,
 * so the instructions around the loop cancel out. The runs of each length must agree.
 */
#include "known_work.h"
#include "lib/bpf/bpf.h"
#include "lib/cpu/task.h"
#include "lib/event/ring.h"
#include "lib/harness/harness.h"
#include "lib/machine/user_count.h"
#include "progs/state.h"
#include "runs.h"

/*
 * Arm's INST_RETIRED is what the program executes and no more. An x86 CPU adds one
 * for each interrupt, and of the others it is not known.
 */
#if defined(__aarch64__) || defined(__arm__)
#define COUNTS_INTERRUPTS	false
#else
#define COUNTS_INTERRUPTS	true
#endif

#define FEW_ROUNDS	1
#define MANY_ROUNDS	10007

enum reading { BY_READ, BY_BPF_COUNT, BY_BPF_VALUE, BY_USER_ACCESS };

struct meter {
	enum reading reading;
	struct event event;
	struct progs progs;
	const char *prog;
	struct ring ring;
};

FIXTURE(instructions)
{
	struct meter meter;
};

FIXTURE_VARIANT(instructions)
{
	enum reading reading;
};

FIXTURE_VARIANT_ADD(instructions, by_read) { BY_READ };
/* bpf_perf_event_read() and bpf_perf_event_read_value() */
FIXTURE_VARIANT_ADD(instructions, by_bpf_count) { BY_BPF_COUNT };
FIXTURE_VARIANT_ADD(instructions, by_bpf_value) { BY_BPF_VALUE };
FIXTURE_VARIANT_ADD(instructions, by_user_access) { BY_USER_ACCESS };

FIXTURE_SETUP(instructions)
{
	struct meter *meter = &self->meter;

	REQUIRE(lacks_hardware_event(PERF_COUNT_HW_INSTRUCTIONS));
	if (!KNOWN_LOOP_INSTRUCTIONS)
		SKIP_CASE("needs known_cause_rounds() in assembly for this architecture");
	meter->reading = variant->reading;
	event_init_hardware(&meter->event, PERF_COUNT_HW_INSTRUCTIONS);
	meter->event.attr.pinned = 1;
	if (variant->reading == BY_USER_ACCESS)
		REQUIRE(user_count_request(&meter->event));
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OPEN(&meter->event, TARGET_SELF, NULL);
	ASSERT_OK(ring_map(&meter->ring, &meter->event, 0));

	if (variant->reading == BY_BPF_COUNT || variant->reading == BY_BPF_VALUE) {
		meter->prog = variant->reading == BY_BPF_COUNT ? "read_count" : "read_value";
		REQUIRE(lacks_bpf());
		ASSERT_OK(progs_open(&meter->progs, "reader"));
		ASSERT_OK(progs_keep_only(&meter->progs, meter->prog));
		NAMED_CHECK(programs_load, ASSERT_OK(progs_load(&meter->progs)));
		ASSERT_OK(event_map_set(progs_map_fd(&meter->progs, "events"), 0, meter->event.fd));
	}
	ASSERT_OK(prefault());
	/* arm64 opens the counters to user space when it next schedules them in. */
	usleep(1);
}

FIXTURE_TEARDOWN(instructions)
{
}

static __u64 meter_read(struct __test_metadata *_metadata, struct meter *meter)
{
	const struct reader_state *state = meter->progs.state;
	__u64 count = 0;

	switch (meter->reading) {
	case BY_READ:
		return READ_VALUE(&meter->event);
	case BY_BPF_COUNT:
	case BY_BPF_VALUE:
		ASSERT_OK(progs_run(&meter->progs, meter->prog, -1));
		ASSERT_OK(state->result);
		return meter->reading == BY_BPF_COUNT ? state->result : state->value.counter;
	case BY_USER_ACCESS:
		ASSERT_OK(user_count_read(meter->ring.page, &count));
	}
	return count;
}

/* On all CPUs together. 0 if that is not known. */
static __u64 interrupt_count(void)
{
	FILE *stat = fopen("/proc/stat", "re");
	__u64 count = 0;

	while (stat && fscanf(stat, "intr %llu", &count) != 1 && fscanf(stat, "%*[^\n] ") != EOF)
		;
	if (stat)
		fclose(stat);
	return count;
}

/* Returns false if the reading may have gone round the user page's seqlock more than once. */
static bool read_at_once(struct __test_metadata *_metadata, struct meter *meter, __u64 *count)
{
	__u32 sequence = __atomic_load_n(&meter->ring.page->lock, __ATOMIC_ACQUIRE);

	*count = meter_read(_metadata, meter);
	return meter->reading != BY_USER_ACCESS ||
	       sequence == __atomic_load_n(&meter->ring.page->lock, __ATOMIC_ACQUIRE);
}

static noinline bool
count_run(struct __test_metadata *_metadata, struct meter *meter,
	  void (*work)(struct meter *meter, unsigned long rounds), unsigned long rounds,
	  __u64 *count)
{
	__u64 before, after;

	/* Or the compiler might make a copy of this function for each length. */
	asm volatile("" : "+r"(rounds), "+r"(work));
	if (!read_at_once(_metadata, meter, &before))
		return false;
	work(meter, rounds);
	if (!read_at_once(_metadata, meter, &after))
		return false;
	*count = after - before;
	return true;
}

/* The count on which the runs agree. */
static __u64 agreed_count(struct __test_metadata *_metadata, struct meter *meter,
			  void (*work)(struct meter *meter, unsigned long rounds),
			  unsigned long rounds)
{
	struct runs runs = { .counts_interrupts = COUNTS_INTERRUPTS };
	enum agreement agreement;
	int done = 0;

	/* The first run takes any page faults that are left. */
	count_run(_metadata, meter, work, rounds, runs.count);
	runs.interrupts = interrupt_count();
	for (int try = 0; try < 2 * RUNS && done < RUNS; try++) {
		__u64 start = clock_ns(CLOCK_MONOTONIC);

		if (count_run(_metadata, meter, work, rounds, &runs.count[done]))
			runs.ns[done++] = clock_ns(CLOCK_MONOTONIC) - start;
	}
	runs.interrupts = interrupt_count() - runs.interrupts;
	if (done < RUNS)
		INCONCLUSIVE("the user page changed during most readings");

	agreement = runs_judge(&runs);
	if (agreement == RUNS_INTERRUPTED)
		INCONCLUSIVE("interrupts added to most runs");
	ASSERT_THAT(agreement == RUNS_AGREE, "runs of %lu rounds count differently: %s", rounds,
		    event_describe(&meter->event)) {
		for (int i = 0; i < RUNS; i++)
			TH_LOG("%llu instructions in %llu ns", runs.count[i], runs.ns[i]);
	}
	return runs_least(&runs);
}

static void expect_loops(struct __test_metadata *_metadata, struct meter *meter,
			 void (*work)(struct meter *meter, unsigned long rounds), int loops)
{
	__u64 few = agreed_count(_metadata, meter, work, FEW_ROUNDS);
	__u64 many = agreed_count(_metadata, meter, work, MANY_ROUNDS);

	ASSERT_EQ(loops * KNOWN_LOOP_INSTRUCTIONS * (MANY_ROUNDS - FEW_ROUNDS), many - few)
		TH_LOG("%llu for %d rounds and %llu for %d: %s", few, FEW_ROUNDS,
		       many, MANY_ROUNDS, event_describe(&meter->event));
}

static void one_loop(struct meter *meter, unsigned long rounds)
{
	known_cause_rounds(rounds);
}

/*
 * PERF_COUNT_HW_INSTRUCTIONS counts exactly the instructions that a loop retires, whether it is
 * read by read(2), by BPF or from user space.
 * Source: perf_event_open(2), PERF_COUNT_HW_INSTRUCTIONS.
 */
TEST_F(instructions, loop_is_exact)
{
	NAMED_CHECK(exact, expect_loops(_metadata, &self->meter, one_loop, 1));
}

static void loops_around_sleep(struct meter *meter, unsigned long rounds)
{
	known_cause_rounds(rounds);
	usleep(500);
	known_cause_rounds(rounds);
}

/*
 * A task's count of instructions stays exact across a context switch, at which it gives up its
 * hardware counter.
 * Source: perf_event_open(2), PERF_COUNT_HW_INSTRUCTIONS and "pid == 0 and cpu == -1".
 */
TEST_F(instructions, exact_across_a_switch)
{
	long switches = switch_count();

	NAMED_CHECK(exact_with_sleep, expect_loops(_metadata, &self->meter, loops_around_sleep, 2));
	if (switch_count() - switches < 2 * (RUNS + 1))
		INCONCLUSIVE("some sleeps ended without a context switch");
}

static void loop_while_disabled(struct meter *meter, unsigned long rounds)
{
	known_cause_rounds(rounds);
	event_disable(&meter->event);
	known_cause_rounds(3 * rounds);
	event_enable(&meter->event);
}

/*
 * A disabled hardware event keeps its count, and adds nothing to it.
 * Source: perf_event_open(2), DESCRIPTION.
 */
TEST_F(instructions, exact_across_a_pause)
{
	NAMED_CHECK(exact, expect_loops(_metadata, &self->meter, loop_while_disabled, 1));
}

/*
 * BPF and the user page give a hardware event's whole count, so their value lies between those
 * of two read(2) calls.
 * Source: perf_event_open(2), cap_user_rdpmc; include/uapi/linux/bpf.h,
 * bpf_perf_event_read_value().
 */
TEST_F(instructions, lies_between_two_reads)
{
	__u64 before, count;

	known_cause_rounds(MANY_ROUNDS);
	before = READ_VALUE(&self->meter.event);
	count = meter_read(_metadata, &self->meter);
	ASSERT_LE(KNOWN_LOOP_INSTRUCTIONS * MANY_ROUNDS, before);
	ASSERT_LT(before, count);
	ASSERT_LT(count, READ_VALUE(&self->meter.event));
}
