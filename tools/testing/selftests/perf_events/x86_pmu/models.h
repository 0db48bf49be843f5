/* SPDX-License-Identifier: GPL-2.0 */
/* What Intel's event lists say of some cores, as in tools/perf/pmu-events/arch/x86/. */
#ifndef SUITE_X86_PMU_MODELS_H
#define SUITE_X86_PMU_MODELS_H

#include "lib/cpu/cpuid.h"
#include "cores.h"

struct restricted_event {
	const char *terms;
	/* A bit for each general counter that can count it. */
	unsigned int counters;
	/* The restriction holds for precise samples. */
	bool precise;
};

#define MAX_RESTRICTED	4

struct core_model {
	/* Of family 6. */
	unsigned char numbers[8];
	const char *pmu, *name;
	const char *mem_loads, *mem_stores;
	/* mem-loads works only beside this one. */
	const char *mem_loads_aux;
	/* One of its top-down events that counts retired slots, and that event's terms. */
	const char *retiring, *retiring_terms;
	bool has_frontend_register;
	/* For precise_ip 3. */
	int shortest_period;
	/* The counters of each include those of the one before. */
	struct restricted_event restricted[MAX_RESTRICTED];
};

#define ALDER_LAKE	.numbers = { 0x97, 0x9a, 0xb7, 0xba, 0xbf }, .name = "alderlake_hybrid"

#define GOLDEN_COVE								\
	.mem_loads = "event=0xcd,umask=0x1,ldlat=3",				\
	.mem_stores = "event=0xcd,umask=0x2",					\
	.mem_loads_aux = "event=0x03,umask=0x82",				\
	.retiring = "topdown-retiring", .retiring_terms = "umask=0x80",		\
	.has_frontend_register = true, .shortest_period = 128,			\
	.restricted = {								\
		{ "event=0xa4,umask=0x4", 0x1 },				\
		{ "event=0xcd,umask=0x2", 0x1, .precise = true },		\
		{ "event=0x48,umask=0x1", 0xf },				\
		{ "event=0xd0,umask=0x81", 0xf, .precise = true },		\
	}

static const struct core_model core_models[] = {
	{
		.numbers = { 0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 },
		.pmu = "cpu", .name = "skylake",
		.mem_loads = "event=0xcd,umask=0x1,ldlat=3",
		.mem_stores = "event=0xd0,umask=0x82",
		.retiring = "topdown-slots-retired", .retiring_terms = "event=0xc2,umask=0x2",
		.has_frontend_register = true, .shortest_period = 1,
		.restricted = {
			{ "event=0xc0,umask=0x1", 0x2 },
			{ "event=0xc0,umask=0x1", 0x2, .precise = true },
			{ "event=0xd0,umask=0x81", 0xf },
			{ "event=0xc4,umask=0x4", 0xf, .precise = true },
		},
	},
	{ .numbers = { 0x8f, 0xcf }, .pmu = "cpu", .name = "sapphire_rapids", GOLDEN_COVE },
	{ ALDER_LAKE, .pmu = "cpu_core", GOLDEN_COVE },
	{
		ALDER_LAKE, .pmu = "cpu_atom",
		.mem_loads = "event=0xd0,umask=0x5,ldlat=3",
		.mem_stores = "event=0xd0,umask=0x6",
		.retiring = "topdown-retiring", .retiring_terms = "event=0xc2",
		.shortest_period = 128,
		.restricted = { { "event=0xd0,umask=0x5", 0x3, .precise = true } },
	},
};

/* NULL unless both the table and the kernel know the core. */
static inline const struct core_model *find_model(const struct core *core)
{
	unsigned int version = cpuid_leaf(1).eax;
	int number = (version >> 4 & 0xf) | (version >> 12 & 0xf0);

	if (!is_intel(core) || is_unknown_model(core) || (version >> 8 & 0xf) != 6)
		return NULL;
	for (int i = 0; i < ARRAY_SIZE(core_models); i++) {
		if (!strcmp(core->pmu.name, core_models[i].pmu) &&
		    strchr((const char *)core_models[i].numbers, number))
			return &core_models[i];
	}
	return NULL;
}

static inline const struct core_model *require_model(struct __test_metadata *_metadata,
						     const struct core *core)
{
	const struct core_model *model = find_model(core);

	if (!model)
		SKIP_CASE("needs Skylake, Sapphire Rapids or Alder Lake");
	return model;
}

#endif /* SUITE_X86_PMU_MODELS_H */
