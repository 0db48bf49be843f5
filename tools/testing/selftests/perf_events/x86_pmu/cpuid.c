// SPDX-License-Identifier: GPL-2.0
/* CPUID is a second witness of the PMU, so a driver that loses a part of it cannot just skip. */
#include "lib/cpu/cpuid.h"
#include "cores.h"

#define LEAF_PERFMON		0xa
#define LEAF_ARCH_LBR		0x1c
#define LEAF_PERFMON_EXT	0x23
#define LEAF_AMD_PERFMON	0x80000022

/* In EDX of the leaves 7 and LEAF_PERFMON, and in EBX of LEAF_PERFMON_EXT. */
#define TSX_FORCE_ABORT		(1 << 13)
#define NO_ANY_THREAD		(1 << 15)
#define EXT_WIDE_UMASK		(1 << 0)
#define EXT_EQUAL		(1 << 1)

struct advertised {
	/* 0 if CPUID does not say. */
	int general, fixed, branches;
};

/* Of the CPU that the caller is on. */
static struct advertised ask_cpuid(void)
{
	struct cpuid intel = cpuid_leaf(LEAF_PERFMON), amd = cpuid_leaf(LEAF_AMD_PERFMON);
	bool arch_lbr = cpuid_leaf(7).edx >> 19 & 1;
	unsigned int depths = cpuid_leaf(LEAF_ARCH_LBR).eax & 0xff;

	if ((intel.eax & 0xff) >= 2)
		return (struct advertised){
			intel.eax >> 8 & 0xff, intel.edx & 0x1f,
			arch_lbr && depths ? 8 * (32 - __builtin_clz(depths)) : 0,
		};
	/* PerfMonV2, and with it LbrExtV2. */
	if (amd.eax & 1)
		return (struct advertised){ amd.ebx & 0xf, 0,
					    amd.eax & 2 ? amd.ebx >> 4 & 0x3f : 0 };
	return (struct advertised){};
}

FIXTURE(advertised)
{
	struct cores cores;
};

FIXTURE_SETUP(advertised)
{
	struct pmu core;

	REQUIRE(lacks_perf());
	if (!ask_cpuid().general)
		SKIP_CASE("needs an x86 CPU whose CPUID describes a PMU");
	REQUIRE(access(pmu_sysfs, R_OK) ? "needs sysfs at /sys" : NULL);
	ASSERT_THAT(!pmu_find_core(&core, test_cpu(0)), "CPUID has a PMU, but sysfs has none");
	ASSERT_FALSE(lacks_hardware_event(PERF_COUNT_HW_INSTRUCTIONS));
	require_cores(_metadata, &self->cores);
}

FIXTURE_TEARDOWN(advertised)
{
}

/* Adds to a group until it is refused. Returns how many opened. */
static int add_members(struct group *group, struct event member, int most)
{
	int added = 0;

	member.attr.pinned = 0;
	for (; added < most && group->size < MAX_GROUP; added++, group->size++) {
		group->member[group->size] = member;
		if (event_open(&group->member[group->size], TARGET_SELF,
			       group->size ? group->member : NULL))
			break;
		member.attr.disabled = 0;
	}
	return added;
}

/*
 * A group can have an event for each general counter that CPUID reports, and beside those the
 * events of the fixed counters.
 *
 * An erratum takes one general counter from some CPUs, and the big cores of a hybrid have more.
 * Source: perf_event_open(2), EINVAL; details from intel_pmu_init() in
 * arch/x86/events/intel/core.c.
 */
TEST_F(advertised, counters_can_all_be_used)
{
	static const enum perf_hw_id fixed_events[] = {
		PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_REF_CPU_CYCLES,
	};

	on_each_core(core, &self->cores) {
		struct advertised cpu = ask_cpuid();
		struct group group = {};
		struct event event;

		init_on_core(&event, core, PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
		EXPECT_LE(cpu.general - is_intel(core), add_members(&group, event, MAX_GROUP));
		event.attr.disabled = 0;
		for (int i = 0; i < cpu.fixed && i < ARRAY_SIZE(fixed_events); i++) {
			event.attr.config = pmu_hardware_config(core->cpu, fixed_events[i]);
			EXPECT_THAT(add_members(&group, event, 1), "no fixed counter %d", i);
		}
		group_close(&group);
	}
}

/*
 * If CPUID reports a branch buffer, caps/branches has its depth. If it reports a fourth fixed
 * counter, the PMU lists "slots".
 * Source: Documentation/ABI/testing/sysfs-bus-event_source-devices-caps;
 * tools/perf/Documentation/topdown.txt.
 */
TEST_F(advertised, features_are_in_sysfs)
{
	int features = 0;

	on_each_core(core, &self->cores) {
		struct advertised cpu = ask_cpuid();
		char terms[128];
		long depth = 0;

		pmu_cap(&core->pmu, "branches", &depth);
		if (cpu.branches && ++features)
			EXPECT_EQ(cpu.branches, depth);
		if (is_unknown_model(core))
			continue;
		/* On the small cores that have one, it counts something else. */
		if ((cpu.fixed == 4 && self->cores.size == 1) ||
		    !strcmp(core->pmu.name, "cpu_core"))
			EXPECT_ERROR(0, pmu_read(&core->pmu, "events/slots", terms, sizeof(terms)));
		features += cpu.fixed == 4;
	}
	if (!features)
		SKIP_CASE("needs a CPU whose CPUID describes a branch buffer");
}

static void expect_only_if(struct __test_metadata *_metadata, const struct core *core,
			   const char *file, bool advertised)
{
	EXPECT_THAT(advertised || !has_file(core, file), "%s has %s, but the CPU lacks it",
		    core->pmu.name, file);
}

/*
 * The PMU's folder offers no field, branch counter or switch that CPUID does not report. From
 * Intel's second version on it has freeze_on_smi.
 * Source: Documentation/ABI/testing/sysfs-bus-event_source-devices-format;
 * Documentation/ABI/testing/sysfs-bus-event_source-devices-caps;
 * tools/perf/Documentation/perf-stat.txt, --smi-cost.
 */
TEST_F(advertised, sysfs_offers_no_more)
{
	on_each_core(core, &self->cores) {
		struct cpuid perfmon = cpuid_leaf(LEAF_PERFMON);
		unsigned int fields = cpuid_leaf(LEAF_PERFMON_EXT).ebx;
		char umask[64];

		ASSERT_OK(pmu_read(&core->pmu, "format/umask", umask, sizeof(umask)));
		if (!(fields & EXT_WIDE_UMASK))
			EXPECT_STREQ("config:8-15", umask);
		expect_only_if(_metadata, core, "format/eq", fields & EXT_EQUAL);
		expect_only_if(_metadata, core, "format/metrics_clear",
			       cpuid_leaf(LEAF_PERFMON_EXT).eax);
		expect_only_if(_metadata, core, "format/any",
			       (perfmon.eax & 0xff) < 5 || !(perfmon.edx & NO_ANY_THREAD));
		expect_only_if(_metadata, core, "caps/branch_counter_nr",
			       cpuid_leaf(LEAF_ARCH_LBR).ecx >> 16 & 0xf);
		expect_only_if(_metadata, core, "allow_tsx_force_abort",
			       cpuid_leaf(7).edx & TSX_FORCE_ABORT);
		/* Only root can read it. */
		if (is_intel(core) && !lacks_root())
			EXPECT_TRUE(has_file(core, "freeze_on_smi"));
	}
}

/*
 * A generic event that CPUID reports as architectural has its architectural code, and one that it
 * reports as missing is not listed.
 * Source: Documentation/ABI/testing/sysfs-bus-event_source-devices-events; details from
 * intel_arch_events_quirk() in arch/x86/events/intel/core.c.
 */
TEST_F(advertised, generic_events_have_their_codes)
{
	/* In the order of CPUID's bits. AMD has no such bits, and no fixed code for the rest. */
	static const struct {
		const char *name;
		__u64 intel, amd;
	} codes[] = {
		{ "cpu-cycles", 0x003c, 0x76 }, { "instructions", 0x00c0, 0xc0 },
		{ "bus-cycles", 0x013c }, { "cache-references", 0x4f2e },
		{ "cache-misses", 0x412e }, { "branch-instructions", 0x00c4, 0xc2 },
		{ "branch-misses", 0x00c5, 0xc3 },
	};

	on_each_core(core, &self->cores) {
		for (int bit = 0; bit < ARRAY_SIZE(codes); bit++) {
			bool missing = cpuid_leaf(LEAF_PERFMON).ebx >> bit & 1;
			__u64 code = is_intel(core) ? codes[bit].intel : codes[bit].amd;
			struct perf_event_attr attr = {};

			/* The driver has a substitute for this one on some CPUs. */
			if (!code || (missing && code == 0xc5))
				continue;
			pmu_encode_event(&core->pmu, codes[bit].name, &attr);
			EXPECT_EQ(missing ? 0 : code, attr.config)
				TH_LOG("%s of %s", codes[bit].name, core->pmu.name);
		}
	}
}

/*
 * A CPU with PEBS offers precise samples: from Skylake on at every level, and with a fifth version
 * of the PMU with XMM registers. One with BTS has the intel_bts PMU, unless page tables are
 * isolated.
 * Source: Documentation/ABI/testing/sysfs-bus-event_source-devices-caps;
 * tools/perf/Documentation/intel-bts.txt.
 */
TEST_F(advertised, debug_store_is_used)
{
	struct pmu bts;
	long level;

	if (!has_cpu_flag("pebs") || !has_cpu_flag("dtes64"))
		SKIP_CASE("needs precise samples, as with Intel's PEBS");
	on_each_core(core, &self->cores) {
		int version = cpuid_leaf(LEAF_PERFMON).eax & 0xff;
		struct event any;

		/* The driver sets PEBS up for its first event. */
		init_on_core(&any, core, PERF_COUNT_HW_INSTRUCTIONS);
		ASSERT_OPEN(&any, TARGET_SELF, NULL);
		ASSERT_OK(pmu_cap(&core->pmu, "max_precise", &level));
		if (version >= 4 && !is_unknown_model(core))
			EXPECT_EQ(3, level);
		/* A guest can have PEBS without its adaptive records, but then has no BTS. */
		if (version >= 5 && has_cpu_flag("bts"))
			EXPECT_TRUE(has_adaptive_pebs(core));
	}
	if (has_cpu_flag("bts") && !has_cpu_flag("pti"))
		EXPECT_ERROR(0, pmu_find(&bts, "intel_bts"));
}
