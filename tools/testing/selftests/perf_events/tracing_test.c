// SPDX-License-Identifier: GPL-2.0
/* What is particular to tracepoints, uprobes and kprobes (perf_event_open(2)). */
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "known_work.h"
#include "lib/cpu/code_pages.h"
#include "lib/cpu/pmu.h"
#include "lib/cpu/tick.h"
#include "lib/harness/expect.h"
#include "lib/machine/sysctl.h"
#include "lib/machine/trace.h"
#include "lib/util/await.h"
#include "lib/util/symbols.h"
#include "lib/work/source_code.h"
#include "lib/work/worker.h"

#define FIELD(tracepoint, sample, name) ({					\
	__u64 __value;								\
										\
	ASSERT_OK(tracepoint_field(tracepoint, sample, name, &__value));	\
	__value;								\
})

static int set_filter(const struct event *event, const char *filter)
{
	return event_ioctl(event, PERF_EVENT_IOC_SET_FILTER, (unsigned long)filter);
}

FIXTURE(syscall)
{
	/* Without a filter, and not yet open. */
	struct event event;
	struct ring ring;
};

FIXTURE_SETUP(syscall)
{
	INIT_FROM(&self->event, &source_syscalls);
	self->event.filter = NULL;
}

FIXTURE_TEARDOWN(syscall)
{
}

/*
 * For a tracepoint, PERF_SAMPLE_RAW holds the trace record as the tracepoint's format file
 * describes it, padded so that the next field is aligned.
 * Source: perf_event_open(2), PERF_SAMPLE_RAW; Documentation/trace/events.rst, Event formats.
 */
TEST_F(syscall, raw_data)
{
	struct tracepoint tracepoint;
	struct sample sample;

	ASSERT_OK(tracepoint_find(&tracepoint, SYSCALL_TRACEPOINT));
	REQUIRE(use_base_pages_for_code());
	/* A field follows, to show where the padding ends. */
	event_sample(&self->event, 1, PERF_SAMPLE_RAW | PERF_SAMPLE_CODE_PAGE_SIZE);
	ASSERT_OPEN_RING(&self->event, TARGET_SELF, &self->ring, 1);
	ASSERT_OK(event_enable(&self->event));
	for (int tag = KNOWN_TAG; tag < KNOWN_TAG + 2; tag++) {
		known_cause_syscalls(1, tag);
		sample = NEXT_SAMPLE(&self->ring);
		EXPECT_EQ(tracepoint.id, FIELD(&tracepoint, &sample, "common_type"));
		EXPECT_EQ(SYS_getpgid, FIELD(&tracepoint, &sample, "__syscall_nr"));
		EXPECT_EQ(tag, FIELD(&tracepoint, &sample, "pid"));
		EXPECT_EQ(getpagesize(), sample.code_page_size);
	}
}

/*
 * The filter that PERF_EVENT_IOC_SET_FILTER sets applies from then on, to both the count and
 * the samples, and to no other event.
 * Source: perf_event_open(2), PERF_EVENT_IOC_SET_FILTER.
 */
TEST_F(syscall, filter)
{
	struct event unfiltered = self->event;

	self->event.attr.sample_period = 1;
	ASSERT_OPEN_RING(&self->event, TARGET_SELF, &self->ring, 1);
	ASSERT_OPEN(&unfiltered, TARGET_SELF, NULL);
	known_cause_syscalls(1, KNOWN_TAG);
	ASSERT_OK(set_filter(&self->event, "pid > 0x7e570001 && pid != 0x7e570003"));
	for (int i = 1; i <= 4; i++)
		known_cause_syscalls(1 << i, KNOWN_TAG + i);

	EXPECT_COUNT(1 + 4 + 16, &self->event);
	EXPECT_SAMPLES(1 + 4 + 16, &self->ring);
	EXPECT_COUNT(31, &unfiltered);
}

/*
 * The filter of an inherited event applies to its children too, even if it is set after they
 * were created.
 * Source: no written promise; perf_tp_filter_match() in kernel/events/core.c.
 */
TEST_F(syscall, filter_binds_children)
{
	struct worker child;

	self->event.attr.inherit = 1;
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	keep_own_events(_metadata);
	ASSERT_OK(worker_fork(&child));
	ASSERT_OK(set_filter(&self->event, "pid == 0x7e570000"));
	ASSERT_OK(worker_cause(&child, &source_syscalls, 1));
	ASSERT_OK(worker_cause(&child, &source_other_syscalls, 2));
	EXPECT_COUNT(1, &self->event);
}

/*
 * PERF_EVENT_IOC_SET_FILTER is EINVAL on a software event or for a filter that does not parse,
 * EFAULT for a bad pointer, and EEXIST if there is a filter already. A refusal changes nothing.
 * Source: no written promise; perf_event_set_filter() in kernel/events/core.c, and
 * ftrace_profile_set_filter() in kernel/trace/trace_events_filter.c.
 */
TEST_F(syscall, bad_filters)
{
	struct event software;

	event_init_software(&software, PERF_COUNT_SW_DUMMY);
	ASSERT_OPEN(&software, TARGET_SELF, NULL);
	EXPECT_ERROR(EINVAL, set_filter(&software, "pid == 1"));

	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	EXPECT_ERROR(EFAULT, set_filter(&self->event, NULL));
	EXPECT_ERROR(EINVAL, set_filter(&self->event, "no_such_field == 1"));
	source_syscalls.cause(1);
	ASSERT_OK(set_filter(&self->event, "pid == 1"));
	EXPECT_ERROR(EEXIST, set_filter(&self->event, "pid != 1"));
	source_syscalls.cause(2);
	EXPECT_COUNT(1, &self->event);
}

/*
 * A config that is the id of no tracepoint is EINVAL.
 * Source: perf_event_open(2), EINVAL.
 */
TEST_F(syscall, unknown_tracepoint)
{
	/* Ids have 16 bits. */
	self->event.attr.config = 0x7e570000;
	EXPECT_ERROR(EINVAL, event_probe(&self->event, TARGET_SELF));
}

/*
 * With exclude_kernel, a tracepoint inside the kernel counts nothing. A system call's
 * tracepoint still counts, as it reports the user's registers.
 * Source: perf_event_open(2), exclude_kernel; details from perf_tp_event_match() in
 * kernel/events/core.c.
 */
TEST_F(syscall, exclude_kernel)
{
	static const char inside[] = "task/task_rename";
	struct event seen, excluded;

	REQUIRE(lacks_tracepoint(inside));
	ASSERT_OK(event_init_tracepoint(&seen, inside));
	excluded = seen;
	excluded.attr.exclude_kernel = 1;
	self->event.attr.exclude_kernel = 1;
	ASSERT_OPEN(&seen, TARGET_SELF, NULL);
	ASSERT_OPEN(&excluded, TARGET_SELF, NULL);
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);

	source_syscalls.cause(2);
	ASSERT_EQ(0, prctl(PR_SET_NAME, "name"));
	EXPECT_COUNT(2, &self->event);
	EXPECT_COUNT(1, &seen);
	EXPECT_COUNT(0, &excluded);
}

/*
 * The tracepoint at the end of an irq_work can be counted, but sampling it is EPERM: a sample's
 * wake-up is an irq_work, which would be sampled in turn.
 * Source: no written promise; TRACE_EVENT_PERF_PERM() in arch/x86/include/asm/trace/irq_vectors.h.
 */
TEST(irq_work_is_not_sampled)
{
	static const char name[] = "irq_vectors/irq_work_exit";
	struct event event;

	REQUIRE(lacks_tracepoint("sched/sched_switch"));
	REQUIRE(lacks_tracepoint(name) ? "needs x86's tracepoints of interrupt vectors" : NULL);
	ASSERT_OK(event_init_tracepoint(&event, name));
	event.attr.disabled = 1;
	EXPECT_ERROR(0, event_probe(&event, TARGET_SELF));
	event.attr.sample_period = 1;
	EXPECT_ERROR(EPERM, event_probe(&event, TARGET_SELF));
}

#define WEIGHTED	"sched/sched_stat_runtime"
#define WEIGHT_PERIOD	200000
#define WEIGHT_SAMPLES	8

/* Takes a sample. Anything else is a failure, unless @runtime was enough to reach the limit. */
static bool next_weighted_sample(struct __test_metadata *_metadata, struct ring *ring,
				 struct record *record, __u64 runtime)
{
	int got = ring_next(ring, record);
	long rate;

	ASSERT_OK(got);
	if (got && record->header.type == PERF_RECORD_THROTTLE) {
		ASSERT_OK(sysctl_get(SYSCTL_SAMPLE_RATE, &rate));
		if (runtime / WEIGHT_PERIOD >= rate / ticks_per_second())
			INCONCLUSIVE("a stall made the kernel throttle");
	}
	ASSERT_THAT(!got || record->header.type == PERF_RECORD_SAMPLE, "got %s after %llu ns",
		    record_type_name(record->header.type), runtime);
	return got;
}

/*
 * A tracepoint that counts a quantity, here nanoseconds, adds all of it at each hit, which can
 * end several periods. With PERF_SAMPLE_PERIOD, each hit is one sample whose period is that
 * quantity.
 * Source: no written promise; perf_swevent_event() in kernel/events/core.c.
 */
TEST(weighted_hits)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC, sum = 0;
	struct group group = { .size = 2 };
	struct tracepoint tracepoint;
	struct record record;
	struct ring rings[2];
	struct counts counts;
	int samples = 0;
	__u64 runtime;

	REQUIRE(lacks_tracepoint(WEIGHTED));
	ASSERT_OK(tracepoint_find(&tracepoint, WEIGHTED));
	for (int i = 0; i < 2; i++) {
		event_init(&group.member[i], PERF_TYPE_TRACEPOINT, tracepoint.id);
		group.member[i].attr.sample_period = i ? WEIGHT_PERIOD : 1;
	}
	group.member[0].attr.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
	ASSERT_OK(group_open(&group, TARGET_SELF));
	for (int i = 0; i < 2; i++)
		ASSERT_OK(ring_map(&rings[i], &group.member[i], 64 * 1024));

	runtime = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	ASSERT_OK(event_enable(&group.member[0]));
	while (READ_VALUE(&group.member[0]) < WEIGHT_SAMPLES * WEIGHT_PERIOD) {
		__u64 end = clock_ns(CLOCK_MONOTONIC) + 3 * WEIGHT_PERIOD;

		ASSERT_GT(deadline, end);
		while (clock_ns(CLOCK_MONOTONIC) < end)
			;
		/* Makes the scheduler account for the time. */
		clock_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	ASSERT_OK(event_disable(&group.member[0]));
	counts = READ_COUNTS(&group.member[0]);
	/* Both limit the overflows. The clock also has the time that the two ioctls took. */
	runtime = clock_ns(CLOCK_THREAD_CPUTIME_ID) - runtime;
	if (counts.value[1] < runtime)
		runtime = counts.value[1];

	while (next_weighted_sample(_metadata, &rings[1], &record, runtime))
		samples++;
	while (next_weighted_sample(_metadata, &rings[0], &record, runtime)) {
		EXPECT_EQ(FIELD(&tracepoint, &record.sample, "runtime"), record.sample.period);
		sum += record.sample.period;
	}
	EXPECT_EQ(sum, counts.value[0]);
	EXPECT_EQ(sum, counts.value[1]);
	EXPECT_EQ(sum / WEIGHT_PERIOD, samples);
}

static void set_terms(struct __test_metadata *_metadata, struct event *event,
		      const char *pmu_name, const char *terms)
{
	struct pmu pmu;

	ASSERT_OK(pmu_find(&pmu, pmu_name) ?: pmu_encode_terms(&pmu, terms, &event->attr));
}

FIXTURE(probe)
{
	struct event event;
};

FIXTURE_VARIANT(probe)
{
	const char *pmu;
	const struct source *source;
};

FIXTURE_VARIANT_ADD(probe, uprobe) { "uprobe", &source_calls };
FIXTURE_VARIANT_ADD(probe, kprobe) { "kprobe", &source_kernel_calls };

FIXTURE_SETUP(probe)
{
	INIT_FROM(&self->event, variant->source);
}

FIXTURE_TEARDOWN(probe)
{
}

/*
 * With the retprobe bit of config, a kprobe or uprobe fires when the function returns: after a
 * probe on its entry, and at another address.
 * Source: perf_event_open(2), config, for kprobe and uprobe.
 */
TEST_F(probe, on_return)
{
	struct event on_return;
	struct sample entered, left;
	struct ring ring;

	event_sample(&self->event, 1, PERF_SAMPLE_IP | PERF_SAMPLE_ID);
	on_return = self->event;
	set_terms(_metadata, &on_return, variant->pmu, "retprobe");
	ASSERT_OPEN_RING(&self->event, TARGET_SELF, &ring, 1);
	ASSERT_OPEN(&on_return, TARGET_SELF, NULL);
	ASSERT_OK(event_ioctl(&on_return, PERF_EVENT_IOC_SET_OUTPUT, self->event.fd));
	ASSERT_OK(event_enable(&on_return) ?: event_enable(&self->event));

	variant->source->cause(2);
	for (int i = 0; i < 2; i++) {
		entered = NEXT_SAMPLE(&ring);
		left = NEXT_SAMPLE(&ring);
		EXPECT_EQ(self->event.id, entered.id);
		EXPECT_EQ(on_return.id, left.id);
		EXPECT_NE(entered.ip, left.ip);
	}
	EXPECT_EMPTY(&ring);
}

/*
 * A kprobe_func or uprobe_path that names nothing is ENOENT, and one that is a bad pointer is
 * EFAULT.
 * Source: no written promise; perf_kprobe_init() and perf_uprobe_init() in
 * kernel/trace/trace_event_perf.c.
 */
TEST_F(probe, on_nothing)
{
	self->event.attr.config1 = (unsigned long)"no_such_thing";
	EXPECT_ERROR(ENOENT, event_probe(&self->event, TARGET_SELF));
	self->event.attr.config1 = 1;
	EXPECT_ERROR(EFAULT, event_probe(&self->event, TARGET_SELF));
}

/* It must be in the file, which a variable that starts as zero is not. */
short semaphore = 1;

/*
 * A uprobe with ref_ctr_offset increments that counter in the program, a USDT semaphore, and
 * decrements it when the event is closed.
 * Source: no written promise; enum perf_probe_config in kernel/events/core.c.
 */
TEST(uprobe_raises_a_semaphore)
{
	struct symbol symbol;
	struct event event;
	char terms[64];

	INIT_FROM(&event, &source_calls);
	ASSERT_OK(symbol_find(&symbol, "semaphore"));
	snprintf(terms, sizeof(terms), "ref_ctr_offset=%llu", symbol.file_offset);
	set_terms(_metadata, &event, "uprobe", terms);
	ASSERT_OPEN(&event, TARGET_SELF, NULL);
	EXPECT_EQ(2, __atomic_load_n(&semaphore, __ATOMIC_SEQ_CST));
	event_close(&event);
	EXPECT_EQ(1, __atomic_load_n(&semaphore, __ATOMIC_SEQ_CST));
}

/*
 * With a kprobe_func of NULL, the kprobe is placed at kprobe_addr.
 * Source: perf_event_open(2), kprobe_func.
 */
TEST(kprobe_by_address)
{
	struct event event;

	INIT_FROM(&event, &source_kernel_calls);
	REQUIRE(lacks_kernel_addresses());
	event.attr.kprobe_func = 0;
	event.attr.kprobe_addr = kernel_symbol_address(KPROBE_FUNCTION);
	REQUIRE(event.attr.kprobe_addr ? NULL : "needs CONFIG_KALLSYMS");
	ASSERT_OPEN(&event, TARGET_SELF, NULL);
	source_kernel_calls.cause(3);
	EXPECT_COUNT(3, &event);
}

SUITE_MAIN_WARM(&source_syscalls)
