/* SPDX-License-Identifier: GPL-2.0 */
/* The cases run once on each kind of core, since a hybrid CPU has a PMU for each. */
#ifndef SUITE_X86_PMU_CORES_H
#define SUITE_X86_PMU_CORES_H

#include "lib/cpu/pmu.h"
#include "lib/harness/expect.h"
#include "lib/harness/other_users.h"
#include "lib/machine/sysctl.h"

#define MAX_CORE_KINDS	8

#define BUSY_PMU	"needs a PMU that nobody else uses, not even kernel.nmi_watchdog"

struct core {
	struct pmu pmu;
	/* One of its CPUs that the program may use. */
	int cpu;
};

struct cores {
	int size;
	struct core kind[MAX_CORE_KINDS];
};

/* Also moves the caller to each. */
#define on_each_core(at, cores)							\
	for (const struct core *at = (cores)->kind;				\
	     at < (cores)->kind + (cores)->size && move_to(_metadata, at); at++)

static inline bool move_to(struct __test_metadata *_metadata, const struct core *core)
{
	ASSERT_OK(pin_to_cpu(core->cpu));
	return true;
}

static inline void require_cores(struct __test_metadata *_metadata, struct cores *cores)
{
	struct pmu pmus[MAX_CORE_KINDS];
	struct cpumask allowed;
	int count;

#ifndef __x86_64__
	SKIP_CASE("needs x86-64");
#endif
	REQUIRE(lacks_hardware_event(PERF_COUNT_HW_INSTRUCTIONS));
	ASSERT_OK(affinity_get(0, &allowed));
	count = pmu_list(pmus, MAX_CORE_KINDS, "cpu*");
	ASSERT_OK(count);
	cores->size = 0;
	for (int i = 0; i < count; i++) {
		for_each_cpu(cpu, &allowed) {
			if (pmus[i].is_core && pmu_covers(&pmus[i], cpu)) {
				cores->kind[cores->size++] = (struct core){ pmus[i], cpu };
				break;
			}
		}
	}
	ASSERT_LT(0, cores->size);
}

/* Pinned, disabled, and for user mode. */
static inline void init_on_core(struct event *event, const struct core *core, enum perf_hw_id id)
{
	event_init_hardware(event, id);
	event->attr.config = pmu_hardware_config(core->cpu, id);
	event->attr.pinned = 1;
	event->attr.disabled = 1;
}

/* The same for an event that is given as in sysfs: "event=0xc0,umask=1". */
static inline void init_from_terms(struct __test_metadata *_metadata, struct event *event,
				   const struct core *core, const char *terms)
{
	init_on_core(event, core, 0);
	event->attr.config = 0;
	ASSERT_THAT(!pmu_encode_terms(&core->pmu, terms, &event->attr), "%s cannot encode %s",
		    core->pmu.name, terms);
}

static inline bool has_file(const struct core *core, const char *file)
{
	char text[128];

	return !pmu_read(&core->pmu, file, text, sizeof(text));
}

static inline bool has_cpu_flag(const char *flag)
{
	FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
	char line[8192], *rest = NULL, *word;

	while (cpuinfo && !rest && fgets(line, sizeof(line), cpuinfo))
		rest = strncmp(line, "flags", strlen("flags")) ? NULL : line;
	if (cpuinfo)
		fclose(cpuinfo);
	while ((word = strsep(&rest, "\n ")) && strcmp(word, flag))
		;
	return word;
}

/* The count of a pinned event, which other users of the PMU may have left without a counter. */
static inline __u64 pinned_count(struct __test_metadata *_metadata, const struct event *event)
{
	struct counts counts;
	int err = event_read(event, &counts);

	if (err == -ENODATA && pmu_may_be_in_use())
		SKIP_CASE("needs more free counters");
	ASSERT_OK(err);
	return counts.value[0];
}

/* Only Intel's driver names its PMUs. */
static inline bool is_intel(const struct core *core)
{
	return has_file(core, "caps/pmu_name");
}

/* Whether Intel's driver gives the PMU one of @names, which end in NULL. */
static inline bool has_name_among(const struct core *core, const char * const *names)
{
	char name[64];

	if (pmu_read(&core->pmu, "caps/pmu_name", name, sizeof(name)))
		return false;
	while (*names && strcmp(name, *names))
		names++;
	return *names;
}

#define IS_NAMED(core, ...)	has_name_among(core, (const char *[]){ __VA_ARGS__, NULL })

/* Whether PEBS has its records of a fixed format, with the address of the instruction. */
static inline bool has_fixed_pebs(const struct core *core)
{
	return IS_NAMED(core, "haswell", "broadwell", "skylake", "goldmont", "goldmont_plus");
}

/* Whether the CPU is newer than the kernel, which then uses only what all CPUs have. */
static inline bool is_unknown_model(const struct core *core)
{
	return IS_NAMED(core, "generic_arch_v1", "generic_arch_v2+", "generic_arch_v5+");
}

/* PERF_REG_X86_XMM0, which only adaptive PEBS can sample. KVM hides that from its guests. */
#define XMM0_MASK	(3ULL << 32)

static inline bool has_adaptive_pebs(const struct core *core)
{
	struct event event;

	init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
	event_sample(&event, INT_MAX, PERF_SAMPLE_IP);
	event.attr.precise_ip = 2;
	event.attr.sample_regs_intr = XMM0_MASK;
	return !event_probe(&event, TARGET_SELF);
}

/* Other kinds of PEBS are less exact than the cases expect, or lack the registers. */
static inline void require_pebs(struct __test_metadata *_metadata, const struct core *core)
{
	long level;

	if (pmu_cap(&core->pmu, "max_precise", &level) || level < 3 ||
	    !(has_fixed_pebs(core) || has_adaptive_pebs(core)))
		SKIP_CASE("needs precise samples with registers, as with Intel's PEBS");
}

static inline void require_pebs_for_two(struct __test_metadata *_metadata, const struct core *core)
{
	require_pebs(_metadata, core);
	/* These have one counter for PEBS, or cannot tell whose a record is. */
	if (IS_NAMED(core, "haswell", "broadwell", "goldmont"))
		SKIP_CASE("needs PEBS for two events at once, as from Skylake on");
}

/* Returns false at the end of the ring. The case ends if the kernel has held samples back. */
static inline bool next_sample(struct __test_metadata *_metadata, struct ring *ring,
			       struct record *record)
{
	int got = ring_next(ring, record);

	ASSERT_OK(got);
	if (got && record->header.type == PERF_RECORD_THROTTLE)
		INCONCLUSIVE("the event was throttled");
	ASSERT_THAT(!got || record->header.type == PERF_RECORD_SAMPLE, "expected a sample, got %s",
		    record_type_name(record->header.type));
	return got;
}

/* For a sampler whose count is to be judged. Consumes its ring. */
static inline void require_no_throttling(struct __test_metadata *_metadata, struct ring *ring)
{
	struct record record;

	while (next_sample(_metadata, ring, &record))
		;
}

#define SLED_NOPS		998
/* With the two that close the loop. */
#define SLED_INSTRUCTIONS	(SLED_NOPS + 2)

/* The quickest way to retire many instructions. Runs @instructions, rounded down to a sled. */
static noinline __maybe_unused void run_sleds(__u64 instructions)
{
#ifdef __x86_64__
	__u64 rounds = instructions / SLED_INSTRUCTIONS;

	asm volatile("1: .fill %c1, 1, 0x90; dec %0; jnz 1b"
		     : "+r"(rounds) : "i"(SLED_NOPS) : "cc");
#endif
}

/* An instructions:u sampler on the caller, not yet enabled. */
static inline void open_sampler(struct __test_metadata *_metadata, const struct core *core,
				struct event *event, struct ring *ring, __u64 period,
				int precise_ip)
{
	if (precise_ip)
		require_pebs(_metadata, core);
	init_on_core(event, core, PERF_COUNT_HW_INSTRUCTIONS);
	event_sample(event, period, PERF_SAMPLE_IP);
	event->attr.precise_ip = precise_ip;
	ASSERT_OPEN_RING(event, TARGET_SELF, ring, 64 * 1024);
}

/* Disables and closes a sampler, which must have @expected samples and the count for them. */
static inline void close_sampler(struct __test_metadata *_metadata, struct event *event,
				 struct ring *ring, int expected)
{
	struct record record;
	int samples = 0;
	__u64 count;

	ASSERT_OK(event_disable(event));
	count = pinned_count(_metadata, event);
	while (next_sample(_metadata, ring, &record))
		samples++;
	EXPECT_THAT(samples == expected && count / event->attr.sample_period == expected,
		    "expected %d periods, got %d samples and a count of %llu: %s",
		    expected, samples, count, event_describe(event));
	ring_unmap(ring);
	event_close(event);
}

/* How often a PMU has interrupted any CPU. */
static inline __u64 pmu_interrupts(struct __test_metadata *_metadata)
{
	FILE *file = fopen("/proc/interrupts", "re");
	char *line = NULL, *at = NULL, *end;
	__u64 total = 0;
	size_t size;

	while (file && !at && getline(&line, &size, file) > 0)
		at = strstr(line, "PMI:");
	if (!at)
		SKIP_CASE("needs /proc/interrupts");
	for (end = at + strlen("PMI:"); end != at;) {
		at = end;
		total += strtoull(at, &end, 10);
	}
	free(line);
	fclose(file);
	return total;
}

static inline void switch_out(void)
{
	for (long switches = switch_count(); switch_count() == switches;)
		usleep(1000);
}

#endif /* SUITE_X86_PMU_CORES_H */
