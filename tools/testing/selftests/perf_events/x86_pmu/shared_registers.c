// SPDX-License-Identifier: GPL-2.0
/* Some of Intel's events need one of a few extra registers as well as a counter. */
#include "counters.h"

/* Reads that hit, writes that hit, and reads that miss. */
static const int offcore_settings[] = { 0, 1 << 8, 1 << 16 };

static void init_offcore(struct __test_metadata *_metadata, struct event *event,
			 const struct core *core, int setting)
{
	if (!has_file(core, "format/offcore_rsp") ||
	    !(has_fixed_pebs(core) || has_adaptive_pebs(core)))
		SKIP_CASE("needs an Intel CPU with two off-core registers");
	init_on_core(event, core, 0);
	event->attr.type = PERF_TYPE_HW_CACHE;
	event->attr.config |= PERF_COUNT_HW_CACHE_LL | offcore_settings[setting];
	if (event_probe(event, TARGET_SELF))
		SKIP_CASE("needs events for the last cache");
}

/*
 * Events for the last cache need one of a core's two off-core registers. A group can have two
 * settings of them, each as often as it likes, but not three.
 * Source: perf_event_open(2), config1 and EINVAL; details from
 * __intel_shared_reg_get_constraints() in arch/x86/events/intel/core.c.
 */
TEST_F(constraint, shared_registers_are_counted)
{
	struct event events[ARRAY_SIZE(offcore_settings)];
	int opened;

	on_each_core(core, &self->cores) {
		for (int settings = 1; settings <= ARRAY_SIZE(events); settings++) {
			for (int i = 0; i < ARRAY_SIZE(events); i++)
				init_offcore(_metadata, &events[i], core, i % settings);
			EXPECT_ERROR(settings > 2 ? EINVAL : 0,
				     open_together(events, ARRAY_SIZE(events), &opened));
		}
	}
}

/*
 * A disabled event leaves its off-core register to the next, so any number of settings can take
 * turns.
 * Source: perf_event_open(2), pinned; details from __intel_shared_reg_put_constraints() in
 * arch/x86/events/intel/core.c.
 */
TEST_F(constraint, shared_registers_are_given_back)
{
	struct event event;

	on_each_core(core, &self->cores) {
		for (int setting = 0; setting < ARRAY_SIZE(offcore_settings); setting++) {
			init_offcore(_metadata, &event, core, setting);
			ASSERT_OPEN(&event, TARGET_SELF, NULL);
			ASSERT_OK(event_enable(&event));
			pinned_count(_metadata, &event);
			ASSERT_OK(event_disable(&event));
		}
	}
}

/*
 * Events with two settings of the off-core registers run side by side, and so does another with
 * either setting. One with a third setting has to wait until a register is free.
 * Source: perf_event_open(2), pinned; details from __intel_shared_reg_get_constraints() in
 * arch/x86/events/intel/core.c.
 */
TEST_F(constraint, shared_registers_are_shared)
{
	struct event events[ARRAY_SIZE(offcore_settings)], *last = &events[2], twin;

	on_each_core(core, &self->cores) {
		require_idle_pmu(_metadata, core);
		for (int i = 0; i < ARRAY_SIZE(events); i++) {
			init_offcore(_metadata, &events[i], core, i);
			ASSERT_OPEN(&events[i], TARGET_SELF, NULL);
			if (i == 1) {
				twin = events[0];
				ASSERT_OPEN(&twin, TARGET_SELF, NULL);
				ASSERT_OK(event_enable(&twin));
			}
			ASSERT_OK(event_enable(&events[i]));
		}
		switch_out();
		pinned_count(_metadata, &events[0]);
		pinned_count(_metadata, &events[1]);
		pinned_count(_metadata, &twin);
		EXPECT_ERROR(ENODATA, event_read(last, &(struct counts){}));

		event_close(&events[0]);
		ASSERT_OK(event_enable(last));
		EXPECT_ERROR(ENODATA, event_read(last, &(struct counts){}));
		event_close(&events[1]);
		ASSERT_OK(event_enable(last));
		pinned_count(_metadata, last);
		event_close(last);
		event_close(&twin);
	}
}
