// SPDX-License-Identifier: GPL-2.0
/* What Intel's driver must know of a CPU from its model number, as CPUID does not say it. */
#include "models.h"

#define MODEL_PERIOD	1000003

FIXTURE(model)
{
	struct cores cores;
};

FIXTURE_SETUP(model)
{
	require_cores(_metadata, &self->cores);
}

FIXTURE_TEARDOWN(model)
{
}

/* With NULL for @terms, the PMU must not list @name. */
static void expect_listed(struct __test_metadata *_metadata, const struct core *core,
			  const char *name, const char *terms)
{
	struct perf_event_attr listed = {};
	int err = pmu_encode_event(&core->pmu, name, &listed);
	struct event wanted;

	EXPECT_THAT(err == (terms ? 0 : -ENOENT), "%s of %s: %s", name, core->pmu.name,
		    errname(err));
	if (err || !terms)
		return;
	init_from_terms(_metadata, &wanted, core, terms);
	EXPECT_THAT(listed.config == wanted.attr.config && listed.config1 == wanted.attr.config1,
		    "%s of %s is not %s", name, core->pmu.name, terms);
}

/*
 * caps/pmu_name names the CPU, and the PMU has the fields and top-down events of that model.
 * Source: Documentation/ABI/testing/sysfs-bus-event_source-devices-caps;
 * tools/perf/Documentation/perf-stat.txt, --topdown; tools/perf/pmu-events/arch/x86/.
 */
TEST_F(model, is_described_in_sysfs)
{
	on_each_core(core, &self->cores) {
		const struct core_model *model = require_model(_metadata, core);

		EXPECT_THAT(IS_NAMED(core, model->name), "%s is not named %s", core->pmu.name,
			    model->name);
		EXPECT_TRUE(has_file(core, "format/offcore_rsp"));
		EXPECT_TRUE(has_file(core, "format/ldlat"));
		EXPECT_EQ(model->has_frontend_register, has_file(core, "format/frontend"));
		/* A guest may lack the register for metrics, and then has no debug store either. */
		if (has_cpu_flag("bts"))
			expect_listed(_metadata, core, model->retiring, model->retiring_terms);
	}
}

/*
 * With PEBS, the PMU lists mem-loads and mem-stores, and they open as perf c2c asks for them. Where
 * it lists mem-loads-aux, the source of a load is ENODATA unless that event leads the group.
 * Source: tools/perf/Documentation/perf-c2c.txt, "EVENT TYPES"; commit 61b985e3e775
 * ("perf/x86/intel: Add perf core PMU support for Sapphire Rapids").
 */
TEST_F(model, memory_events_open)
{
	struct event loads, stores, aux;

	on_each_core(core, &self->cores) {
		const struct core_model *model = require_model(_metadata, core);

		require_pebs(_metadata, core);
		expect_listed(_metadata, core, "mem-loads", model->mem_loads);
		expect_listed(_metadata, core, "mem-stores", model->mem_stores);
		expect_listed(_metadata, core, "mem-loads-aux", model->mem_loads_aux);

		init_from_terms(_metadata, &stores, core, model->mem_stores);
		init_from_terms(_metadata, &loads, core, model->mem_loads);
		event_sample(&stores, MODEL_PERIOD, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC);
		event_sample(&loads, MODEL_PERIOD, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC);
		loads.attr.precise_ip = stores.attr.precise_ip = 2;
		loads.attr.pinned = 0;
		EXPECT_ERROR(0, event_probe(&stores, TARGET_SELF));
		EXPECT_ERROR(model->mem_loads_aux ? ENODATA : 0, event_probe(&loads, TARGET_SELF));
		if (!model->mem_loads_aux)
			continue;
		init_from_terms(_metadata, &aux, core, model->mem_loads_aux);
		ASSERT_OPEN(&aux, TARGET_SELF, NULL);
		ASSERT_OPEN(&loads, TARGET_SELF, &aux);
	}
}

/*
 * A latency threshold that does not fit its register is EINVAL.
 * Source: Documentation/ABI/testing/sysfs-bus-event_source-devices-format; details from
 * x86_pmu_extra_regs() in arch/x86/events/core.c.
 */
TEST_F(model, extra_register_is_checked)
{
	struct event loads;

	on_each_core(core, &self->cores) {
		require_pebs(_metadata, core);
		init_from_terms(_metadata, &loads, core, require_model(_metadata, core)->mem_loads);
		ASSERT_OK(pmu_encode_terms(&core->pmu, "ldlat=0xffff", &loads.attr));
		EXPECT_ERROR(0, event_probe(&loads, TARGET_SELF));
		loads.attr.config1++;
		EXPECT_ERROR(EINVAL, event_probe(&loads, TARGET_SELF));
	}
}

/*
 * From Sapphire Rapids on, precise_ip 3 needs a period of 128 or more. Other events do not.
 * Source: commit 61b985e3e775 ("perf/x86/intel: Add perf core PMU support for Sapphire Rapids");
 * details from glc_limit_period() in arch/x86/events/intel/core.c.
 */
TEST_F(model, most_precise_has_a_shortest_period)
{
	struct event event;

	on_each_core(core, &self->cores) {
		int shortest = require_model(_metadata, core)->shortest_period;

		require_pebs(_metadata, core);
		init_on_core(&event, core, PERF_COUNT_HW_INSTRUCTIONS);
		for (int level = 0; level <= 3; level++) {
			event.attr.precise_ip = level;
			event_sample(&event, shortest, PERF_SAMPLE_IP);
			EXPECT_ERROR(0, event_probe(&event, TARGET_SELF));
			if (--event.attr.sample_period)
				EXPECT_ERROR(level == 3 ? EINVAL : 0,
					     event_probe(&event, TARGET_SELF));
		}
	}
}

/*
 * A cache event that perf stat -d counts opens.
 * Source: tools/perf/Documentation/perf-stat.txt, --detailed.
 */
TEST_F(model, cache_events_open)
{
	static const int caches[] = {
		PERF_COUNT_HW_CACHE_L1D, PERF_COUNT_HW_CACHE_LL, PERF_COUNT_HW_CACHE_DTLB,
	};
	struct event event;

	on_each_core(core, &self->cores) {
		require_model(_metadata, core);
		/* A guest may lack the off-core registers, and then has no debug store either. */
		if (!has_cpu_flag("bts"))
			SKIP_CASE("needs a CPU with Intel's BTS");
		for (int i = 0; i < ARRAY_SIZE(caches); i++) {
			init_on_core(&event, core, 0);
			event.attr.type = PERF_TYPE_HW_CACHE;
			event.attr.config |= caches[i];
			ASSERT_OPEN(&event, TARGET_SELF, NULL);
		}
	}
}
