/* SPDX-License-Identifier: GPL-2.0 */
/* What the cases on real branch hardware share. Each runs on every core PMU that has it. */
#ifndef SUITE_LBR_HARDWARE_H
#define SUITE_LBR_HARDWARE_H

#include <sched.h>

#include "lib/branch/driver.h"
#include "lib/branch/graph.h"
#include "lib/branch/recording.h"
#include "lib/branch/sampler.h"
#include "lib/cpu/cpuid.h"
#include "lib/cpu/task.h"
#include "lib/harness/expect.h"
#include "lib/harness/other_users.h"
#include "lib/machine/sysctl.h"
#include "saving.h"

#define LEVELS		(BRANCH(USER) | BRANCH(KERNEL))

struct hardware {
	int size;
	struct branch_unit unit[MAX_BRANCH_UNITS];
};

#define for_each_unit(at, hardware) \
	for (const struct branch_unit *at = (hardware)->unit; \
	     at < (hardware)->unit + (hardware)->size; at++)

static inline void find_hardware(struct __test_metadata *_metadata, struct hardware *hardware)
{
	struct cpumask allowed;

	ASSERT_OK(affinity_get(0, &allowed));
	hardware->size = branch_units_find(hardware->unit, &allowed);
	ASSERT_OK(hardware->size);
}

static inline void require_hardware(struct __test_metadata *_metadata, struct hardware *hardware)
{
	REQUIRE(lacks_perf());
	REQUIRE(lacks_known_branches());
	find_hardware(_metadata, hardware);
	if (!hardware->size)
		SKIP_CASE("needs a PMU that records branches, such as QEMU's POWER10");
	ASSERT_OK(keep_sample_rate());
}

static inline bool is_promised(const struct branch_driver *driver, __u64 kinds)
{
	__u64 filters = driver->filters;

	/* CPUID says whether it filters by level and by kind, and has call stacks. */
	if (!strcmp(driver->name, "intel_arch_lbr") && (cpuid_leaf(0x1c).ebx & 7) == 7)
		filters = branch_driver_find("intel_lbr_call_stack")->filters;
	/* Intel's driver also takes any mix of them, and what only changes the entries. */
	if (!strncmp(driver->name, "intel", 5) && (filters & BRANCH(CALL_STACK)))
		return !(kinds & ~(filters | BRANCH(NO_TX) | BRANCH(IN_TX) | BRANCH(NO_FLAGS) |
				   BRANCH(NO_CYCLES)));
	return __builtin_popcountll(kinds) == 1 && (kinds & filters);
}

/* A refusal is a skip only if the driver is not known to have the filter. */
static inline void judge_refusal(struct __test_metadata *_metadata, const struct sampler *sampler,
				 int err)
{
	const struct event *event = &sampler->sampled[sampler->size].event;
	const struct branch_driver *driver = sampler->unit->driver;
	__u64 kinds = event->attr.branch_sample_type & ~(LEVELS | BRANCH(TYPE_SAVE));
	bool promised = is_promised(driver, kinds);

	if (err == -EBUSY && lacks_disposable())
		INCONCLUSIVE("another user, such as Intel PT, has the branch buffer");
	if (sampler->size && (err == -EINVAL || err == -EOPNOTSUPP) &&
	    sampler->sampling.filter[0] != event->attr.branch_sample_type)
		SKIP_CASE("needs a driver that takes two branch filters at once");
	if (err == -driver->refusal && !promised)
		SKIP_CASE("needs hardware that has this branch filter");
	ASSERT_THAT(!err, "opening the sampler: %s", errname(err));
}

static inline bool has_pebs(const struct branch_unit *unit)
{
	long level;

	return !strncmp(unit->driver->name, "intel", 5) &&
	       !pmu_cap(&unit->pmu, "max_precise", &level) && level == 3;
}

/* Asks for types too, wherever the driver has them. Pins the caller to the unit. */
static inline void open_sampler(struct __test_metadata *_metadata, struct sampler *sampler,
				const struct branch_unit *unit, struct sampling sampling,
				bool typed)
{
	int err;

	if (sampling.whole_cpu)
		REQUIRE(lacks_cpu_events());
	if (sampling.filter[0] & BRANCH(KERNEL))
		REQUIRE(lacks_kernel_events());
	if (sampling.precise_ip && !has_pebs(unit))
		SKIP_CASE("needs precise samples, as with Intel's PEBS");
	if (sampling.second_thread)
		REQUIRE(lacks_inherited_sample_read());
	if (!(sampling.filter[0] & BRANCH(USER)) && (unit->driver->oddities & ALWAYS_USER))
		SKIP_CASE("needs hardware that can leave out user branches");
	for (int i = 0; i < MAX_SAMPLED && sampling.filter[i]; i++) {
		if (typed && !(unit->driver->oddities & UNTYPED))
			sampling.filter[i] |= BRANCH(TYPE_SAVE);
	}
	ASSERT_OK(pin_to_cpu(unit->cpu));
	err = sampler_open(sampler, unit, &sampling);
	if (!err)
		return;
	TH_LOG("%s (%s): %s: %s", unit->pmu.name, unit->driver->name, errname(err),
	       event_describe(&sampler->sampled[sampler->size].event));
	judge_refusal(_metadata, sampler, err);
}

/* Ends the case unless the sampler opens, and leaves it closed. For a thread, which cannot. */
static inline void try_sampler(struct __test_metadata *_metadata, struct sampler *sampler,
			       const struct branch_unit *unit, struct sampling sampling, bool typed)
{
	open_sampler(_metadata, sampler, unit, sampling, typed);
	sampler_close(sampler);
}

/* For a case that judges the samples itself. The event is disabled, and not yet open. */
static inline struct event branch_event(struct __test_metadata *_metadata,
					const struct branch_unit *unit, __u64 filter, bool typed)
{
	struct sampler sampler;
	struct event *event = &sampler.sampled[0].event;

	try_sampler(_metadata, &sampler, unit, (struct sampling){ { filter } }, typed);
	event->attr.context_switch = 0;
	event->attr.sample_type &= ~PERF_SAMPLE_READ;
	return *event;
}

#define BRANCH_RING	(256 * 1024)

/* Stops the event, and ends the case if its stacks can have gaps. */
static inline void stop_branch_event(struct __test_metadata *_metadata, const struct event *event)
{
	struct counts counts;

	ASSERT_OK(event_disable(event) ?: event_read(event, &counts));
	if (counts.running != counts.enabled)
		BLAME_OTHER_USERS("the event had to share its counter");
}

/* Returns false at the end of the ring, or where the kernel began to hold samples back. */
static inline bool next_stack(struct __test_metadata *_metadata, struct ring *ring,
			      struct sample *sample, int judged)
{
	struct record record;
	int got = ring_next(ring, &record);

	ASSERT_OK(got);
	if (got && record.header.type != PERF_RECORD_SAMPLE && !judged)
		INCONCLUSIVE("the event was throttled");
	*sample = record.sample;
	return got && record.header.type == PERF_RECORD_SAMPLE;
}

/* Some periods of a loop that has no call or return. */
static noinline __maybe_unused __attribute__((section("spinning"))) void spin(void)
{
	for (long left = 3000000; left; left--)
		asm volatile("");
}

/* The linker's. */
extern const char __start_spinning[], __stop_spinning[];

static inline bool is_spinning(const struct sample *sample)
{
	return sample->ip >= (unsigned long)__start_spinning &&
	       sample->ip < (unsigned long)__stop_spinning;
}

/* Returns whether every event had enough stacks for a verdict. */
static inline bool expect_sampled(struct __test_metadata *_metadata, const struct sampler *sampler)
{
	bool conclusive = true;

	for (int i = 0; i < sampler->size; i++) {
		const struct sampled *sampled = &sampler->sampled[i];
		const struct recording *recording = &sampled->recording;
		bool enough = recording->size >= WANTED_STACKS;
		int entries = 0;

		for (int n = 0; n < recording->size; n++)
			entries += recording->stack[n].size;
		TH_LOG("%s (%s), branch_sample_type=%#llx: %d stacks, %d entries",
		       sampler->unit->pmu.name, recording->driver->name, recording->filter,
		       recording->size, entries);
		expect_right(_metadata, recording, enough);
		EXPECT_THAT(enough || sampled->hindered, "too few samples hit the workload: %s",
			    event_describe(&sampled->event));
		conclusive &= enough;
	}
	return conclusive;
}

static inline void require_conclusive(struct __test_metadata *_metadata, bool conclusive)
{
	if (!conclusive)
		INCONCLUSIVE("throttling or other events left too few samples");
}

static inline void sample_every_unit(struct __test_metadata *_metadata,
				     const struct hardware *hardware,
				     const struct sampling *sampling, bool typed)
{
	bool conclusive = true;

	for_each_unit(unit, hardware) {
		struct sampler sampler;

		open_sampler(_metadata, &sampler, unit, *sampling, typed);
		ASSERT_OK(sampler_run(&sampler));
		conclusive &= expect_sampled(_metadata, &sampler);
		sampler_close(&sampler);
	}
	require_conclusive(_metadata, conclusive);
}

#endif /* SUITE_LBR_HARDWARE_H */
