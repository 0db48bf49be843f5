// SPDX-License-Identifier: GPL-2.0
/* PERF_TYPE_BREAKPOINT: what a breakpoint matches, its slots, and changing it. */
#include <linux/hw_breakpoint.h>
#include <sys/param.h>

#include "known_work.h"
#include "lib/harness/expect.h"
#include "lib/work/source_code.h"
#include "lib/work/worker.h"

/* No CPU has more breakpoint registers than this. */
#define MAX_SLOTS	16

#define EXPECT_HITS(hits, event)	NAMED_CHECK(watchpoint_hits, EXPECT_COUNT(hits, event))

static void watch_word(struct event *event, int word)
{
	event->attr.bp_addr = (unsigned long)&known_words[word];
}

static void read_word(int times, int word)
{
	while (times--)
		__atomic_load_n(&known_words[word], __ATOMIC_SEQ_CST);
}

/* Only x86 traps on exactly the watched bytes. Others may report a near miss. */
static const char *lacks_exact_bytes(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return NULL;
#else
	return "needs a CPU whose watchpoints are exact to the byte";
#endif
}

FIXTURE(length)
{
	struct event event;
};

FIXTURE_VARIANT(length)
{
	int bytes;
};

FIXTURE_VARIANT_ADD(length, one) { HW_BREAKPOINT_LEN_1 };
FIXTURE_VARIANT_ADD(length, two) { HW_BREAKPOINT_LEN_2 };
FIXTURE_VARIANT_ADD(length, four) { HW_BREAKPOINT_LEN_4 };
FIXTURE_VARIANT_ADD(length, word) { sizeof(long) };

FIXTURE_SETUP(length)
{
	REQUIRE(lacks_exact_bytes());
	INIT_UNTRIED(&self->event, &source_writes);
	watch_word(&self->event, 1);
	self->event.attr.bp_len = variant->bytes;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
}

FIXTURE_TEARDOWN(length)
{
}

/*
 * A watchpoint counts accesses to the bp_len bytes from bp_addr, and not to the byte on either
 * side.
 * Source: perf_event_open(2), bp_addr and bp_len.
 */
TEST_F(length, covers_its_bytes)
{
	char *start = (char *)&known_words[1];

	for (int i = -1; i <= variant->bytes; i++) {
		__atomic_store_n(start + i, 1, __ATOMIC_RELAXED);
		EXPECT_HITS(MIN(i + 1, variant->bytes), &self->event);
	}
}

FIXTURE(watch)
{
	/* On writes to word 0. Not yet open. */
	struct event event;
};

FIXTURE_SETUP(watch)
{
	INIT_UNTRIED(&self->event, &source_writes);
}

FIXTURE_TEARDOWN(watch)
{
}

/*
 * HW_BREAKPOINT_W counts only writes, and HW_BREAKPOINT_RW counts reads too.
 * Source: perf_event_open(2), bp_type.
 */
TEST_F(watch, access_types)
{
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	known_cause_writes(1, 0);
	read_word(2, 0);
	EXPECT_HITS(1, &self->event);
	event_close(&self->event);

	self->event.attr.bp_type = HW_BREAKPOINT_RW;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	known_cause_writes(1, 0);
	read_word(2, 0);
	EXPECT_HITS(1 + 2, &self->event);
}

/*
 * With exclude_kernel, a watchpoint ignores a store that a system call makes. With
 * exclude_user, it ignores the task's own store.
 * Source: perf_event_open(2), exclude_user and exclude_kernel.
 */
TEST_F(watch, modes)
{
	int pipes[2];

	ASSERT_EQ(0, pipe(pipes));
	ASSERT_EQ(1, write(pipes[1], "", 1));
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_EQ(1, read(pipes[0], known_words, 1));
	EXPECT_COUNT(0, &self->event);
	event_close(&self->event);

	REQUIRE(lacks_kernel_events());
	self->event.attr.exclude_kernel = 0;
	self->event.attr.exclude_user = 1;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	known_cause_writes(1, 0);
	EXPECT_COUNT(0, &self->event);
}

/*
 * An inherited watchpoint also counts a child's accesses to the same address in its own memory.
 * Source: perf_event_open(2), inherit.
 */
TEST_F(watch, is_inherited)
{
	struct worker child;

	self->event.attr.inherit = 1;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_OK(worker_fork(&child) ?: worker_cause(&child, &source_writes, 1));
	source_writes.cause(2);
	ASSERT_OK(worker_exit(&child));
	EXPECT_HITS(1 + 2, &self->event);
}

/* Opens breakpoints on each of known_words in turn, until ENOSPC. Returns how many opened. */
static int fill_slots(struct __test_metadata *_metadata, const struct event *model,
		      struct event *events)
{
	int slots = 0, err;

	do {
		ASSERT_GE(MAX_SLOTS, slots);
		events[slots] = *model;
		watch_word(&events[slots], slots % KNOWN_WORDS);
		err = event_open(&events[slots], TARGET_SELF, NULL);
	} while (!err && ++slots);
	EXPECT_ERROR(ENOSPC, err);
	return slots;
}

/*
 * Breakpoints open until the debug registers run out, and the next is ENOSPC. All that opened
 * count at the same time, without multiplexing.
 * Source: perf_event_open(2), ENOSPC; details from __reserve_bp_slot() in
 * kernel/events/hw_breakpoint.c.
 */
TEST_F(watch, all_slots_count)
{
	struct event events[MAX_SLOTS + 1];
	int slots = fill_slots(_metadata, &self->event, events);
	struct counts counts;

#ifdef __x86_64__
	EXPECT_EQ(4, slots);
#endif
	for (int word = 0; word < KNOWN_WORDS; word++)
		known_cause_writes(1 + word, word);
	for (int i = 0; i < slots; i++) {
		counts = READ_COUNTS(&events[i]);
		EXPECT_HITS(1 + i % KNOWN_WORDS, &events[i]);
		EXPECT_EQ(counts.enabled, counts.running);
	}
}

/*
 * A breakpoint with a bad bp_type or bp_len, or with a kernel address and exclude_kernel, is
 * EINVAL. The failed open does not use up a slot.
 * Source: perf_event_open(2), bp_type, bp_len and EINVAL; details from hw_breakpoint_parse() in
 * kernel/events/hw_breakpoint.c.
 */
TEST_F(watch, bad_attributes)
{
	struct event bad[4] = { self->event, self->event, self->event, self->event };
	struct event events[MAX_SLOTS + 1];
	int slots = fill_slots(_metadata, &self->event, events);

	event_close(&events[slots - 1]);
	bad[0].attr.bp_type = HW_BREAKPOINT_EMPTY;
	bad[1].attr.bp_type = HW_BREAKPOINT_INVALID;
	bad[2].attr.bp_len = 0;
	/* An address of the kernel's, which exclude_kernel contradicts. */
	bad[3].attr.bp_addr = -(1ULL << 20);
	/* bad[0] counts as an instruction breakpoint, which is EOPNOTSUPP on a CPU without them. */
	for (int i = source_executes.lacks() ? 1 : 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, event_probe(&bad[i], TARGET_SELF))
			TH_LOG("%s", event_describe(&bad[i]));
	}
	EXPECT_ERROR(0, event_probe(&self->event, TARGET_SELF));
}

#define STEPS		600
#define TASKS		2
/* The index of a task or a CPU that stands for -1 in perf_event_open(). */
#define ANY		2

/* Breakpoints by task and by CPU. */
struct census {
	int open[TASKS + 1][2 + 1];
};

/* A CPU needs room for its own breakpoints and those of any one task that may run there. */
static bool fits(const struct census *census, int slots)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		for (int task = 0; task < TASKS; task++) {
			if (census->open[ANY][cpu] + census->open[task][cpu] +
			    census->open[task][ANY] > slots)
				return false;
		}
	}
	return true;
}

FIXTURE(slots)
{
	struct event event;
};

FIXTURE_VARIANT(slots)
{
	/* Which targets take part, beside tasks that may run anywhere. */
	bool bound_tasks, whole_cpus;
};

FIXTURE_VARIANT_ADD(slots, free_tasks) {};
FIXTURE_VARIANT_ADD(slots, bound_tasks) { .bound_tasks = true };
FIXTURE_VARIANT_ADD(slots, whole_cpus) { .whole_cpus = true };
FIXTURE_VARIANT_ADD(slots, every_target) { .bound_tasks = true, .whole_cpus = true };

FIXTURE_SETUP(slots)
{
	REQUIRE(lacks_two_cpus() ?: variant->whole_cpus ? lacks_cpu_events() : NULL);
	INIT_UNTRIED(&self->event, &source_writes);
	self->event.attr.disabled = 1;
}

FIXTURE_TEARDOWN(slots)
{
}

/*
 * Opening a breakpoint fails with ENOSPC exactly when some CPU would lack the registers for its
 * own breakpoints plus those of any one task that may run on it.
 *
 * The opens and closes are a fixed pseudo-random series.
 * Source: perf_event_open(2), ENOSPC; details from __reserve_bp_slot() in
 * kernel/events/hw_breakpoint.c.
 */
TEST_F(slots, are_accounted)
{
	struct event events[TASKS + 1][2 + 1][MAX_SLOTS + 1];
	int slots = fill_slots(_metadata, &self->event, events[0][ANY]), refused = 0;
	struct census census = { .open[0][ANY] = slots };
	unsigned short seed[3] = {};
	struct worker worker;

	/* The exec closes the worker's copies of the descriptors, which would hold on to slots. */
	ASSERT_OK(worker_fork(&worker) ?: worker_exec(&worker));
	for (int step = 0; step < STEPS; step++) {
		int task = nrand48(seed) % (TASKS + variant->whole_cpus);
		int cpu = task == ANY ? nrand48(seed) % 2 :
			  variant->bound_tasks ? nrand48(seed) % 3 : ANY;
		struct target target = TARGET_TASK_ON(task == ANY ? -1 : task ? worker.pid : 0,
						      cpu == ANY ? -1 : test_cpu(cpu));
		int *open = &census.open[task][cpu], err;

		if (*open && nrand48(seed) % 2) {
			event_close(&events[task][cpu][--*open]);
			continue;
		}
		events[task][cpu][*open] = self->event;
		err = event_open(&events[task][cpu][(*open)++], target, NULL);
		ASSERT_EQ(fits(&census, slots) ? 0 : -ENOSPC, err)
			TH_LOG("step %d: pid %d, CPU %d", step, target.pid, target.cpu);
		*open -= !!err;
		refused += !!err;
	}
	EXPECT_LT(0, refused);
}

FIXTURE(modify)
{
	/* On writes to word 0, inherited by @child. */
	struct event event;
	struct worker child;
	/* The attributes that a case changes and passes to PERF_EVENT_IOC_MODIFY_ATTRIBUTES. */
	struct event new;
};

FIXTURE_SETUP(modify)
{
	INIT_UNTRIED(&self->event, &source_writes);
	self->event.attr.inherit = 1;
	self->new = self->event;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	ASSERT_OK(worker_fork(&self->child));
}

FIXTURE_TEARDOWN(modify)
{
}

static int modify(const struct event *event, const struct event *new)
{
	return event_ioctl(event, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, (unsigned long)&new->attr);
}

static int write_both_words(void *unused)
{
	known_cause_writes(1, 0);
	known_cause_writes(10, KNOWN_WORDS - 1);
	return 0;
}

/*
 * PERF_EVENT_IOC_MODIFY_ATTRIBUTES moves a breakpoint to a new bp_addr, in the children that
 * inherited it too, and keeps its count.
 * Source: perf_event_open(2), PERF_EVENT_MODIFY_ATTRIBUTES; details from
 * perf_event_modify_attr() in kernel/events/core.c.
 */
TEST_F(modify, address)
{
	write_both_words(NULL);
	watch_word(&self->new, KNOWN_WORDS - 1);
	ASSERT_OK(modify(&self->event, &self->new));
	write_both_words(NULL);
	ASSERT_OK(worker_call(&self->child, write_both_words, NULL));
	EXPECT_HITS(1 + 10 + 10, &self->event);
}

/*
 * PERF_EVENT_IOC_MODIFY_ATTRIBUTES changes a watchpoint's bp_type, from writes to all accesses
 * and back.
 * Source: perf_event_open(2), PERF_EVENT_MODIFY_ATTRIBUTES.
 */
TEST_F(modify, access_type)
{
	self->new.attr.bp_type = HW_BREAKPOINT_RW;
	ASSERT_OK(modify(&self->event, &self->new));
	read_word(1, 0);
	self->new.attr.bp_type = HW_BREAKPOINT_W;
	ASSERT_OK(modify(&self->event, &self->new));
	read_word(2, 0);
	EXPECT_HITS(1, &self->event);
}

/*
 * PERF_EVENT_IOC_MODIFY_ATTRIBUTES changes a watchpoint's bp_len.
 * Source: perf_event_open(2), PERF_EVENT_MODIFY_ATTRIBUTES.
 */
TEST_F(modify, length)
{
	REQUIRE(lacks_exact_bytes());
	self->new.attr.bp_len = HW_BREAKPOINT_LEN_1;
	ASSERT_OK(modify(&self->event, &self->new));
	for (int i = 0; i < sizeof(long); i++)
		__atomic_store_n((char *)known_words + i, 1, __ATOMIC_RELAXED);
	EXPECT_HITS(1, &self->event);
}

/*
 * PERF_EVENT_IOC_MODIFY_ATTRIBUTES can turn a watchpoint into an instruction breakpoint.
 * Source: perf_event_open(2), PERF_EVENT_MODIFY_ATTRIBUTES.
 */
TEST_F(modify, to_an_instruction)
{
	INIT_FROM(&self->new, &source_executes);
	self->new.attr.inherit = 1;
	ASSERT_OK(modify(&self->event, &self->new));
	source_writes.cause(1);
	source_executes.cause(2);
	EXPECT_HITS(2, &self->event);
}

/*
 * PERF_EVENT_IOC_MODIFY_ATTRIBUTES leaves a breakpoint and its children enabled or disabled, as
 * the new attr.disabled says.
 * Source: perf_event_open(2), PERF_EVENT_MODIFY_ATTRIBUTES; details from
 * perf_event_modify_breakpoint() in kernel/events/core.c.
 */
TEST_F(modify, disabled)
{
	self->new.attr.disabled = 1;
	ASSERT_OK(modify(&self->event, &self->new));
	source_writes.cause(1);
	ASSERT_OK(worker_cause(&self->child, &source_writes, 2));
	self->new.attr.disabled = 0;
	ASSERT_OK(modify(&self->event, &self->new));
	source_writes.cause(4);
	ASSERT_OK(worker_cause(&self->child, &source_writes, 8));
	EXPECT_HITS(4 + 8, &self->event);
}

/*
 * PERF_EVENT_IOC_MODIFY_ATTRIBUTES fails with EINVAL for an invalid breakpoint, or a change of
 * type or period. The breakpoint then goes on counting as before.
 * Source: no written promise; modify_user_hw_breakpoint_check() in
 * kernel/events/hw_breakpoint.c.
 */
TEST_F(modify, refusals)
{
	struct event bad[4];

	watch_word(&self->new, KNOWN_WORDS - 1);
	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = self->new;
	bad[0].attr.sample_period = 1;
	bad[1].attr.type = PERF_TYPE_SOFTWARE;
	bad[2].attr.bp_len = 0;
	bad[3].attr.bp_type = HW_BREAKPOINT_EMPTY;
	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_ERROR(EINVAL, modify(&self->event, &bad[i]));
		write_both_words(NULL);
		EXPECT_HITS(1 + i, &self->event);
	}
}

/*
 * PERF_EVENT_IOC_MODIFY_ATTRIBUTES fails with EOPNOTSUPP on an event that is not a breakpoint.
 * Source: perf_event_open(2), PERF_EVENT_MODIFY_ATTRIBUTES; details from
 * perf_event_modify_attr() in kernel/events/core.c.
 */
TEST(modify_needs_a_breakpoint)
{
	struct event event;

	REQUIRE(lacks_perf());
	event_init_software(&event, PERF_COUNT_SW_DUMMY);
	ASSERT_OPEN(&event, TARGET_SELF, NULL);
	EXPECT_ERROR(EOPNOTSUPP, modify(&event, &event));
}

SUITE_MAIN
