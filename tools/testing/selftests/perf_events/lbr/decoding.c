// SPDX-License-Identifier: GPL-2.0
/* Most x86 hardware gives only a branch's addresses, so the driver decodes the instruction. */
#include <sys/syscall.h>

#include "hardware.h"
#include "x86_forms.h"

/* Over ten sampling periods, even at one cycle for each branch. */
#define FORM_ROUNDS	60000
#define MAX_FORMS	32

FIXTURE(forms)
{
	struct hardware hardware;
};

FIXTURE_VARIANT(forms)
{
	__u64 filter;
	int precise_ip;
};

FIXTURE_VARIANT_ADD(forms, any) { BRANCH(ANY) };
FIXTURE_VARIANT_ADD(forms, cond_and_ind_jmp) { BRANCH(COND) | BRANCH(IND_JUMP) };
FIXTURE_VARIANT_ADD(forms, call_and_any_ret) { BRANCH(CALL) | BRANCH(ANY_RETURN) };
FIXTURE_VARIANT_ADD(forms, outside_transactions) { BRANCH(ANY) | BRANCH(NO_TX) };
FIXTURE_VARIANT_ADD(forms, inside_transactions) { BRANCH(ANY) | BRANCH(IN_TX) };
/* With adaptive PEBS, the CPU collects many stacks before the kernel sees one. */
FIXTURE_VARIANT_ADD(forms, any_precise) { BRANCH(ANY), 2 };

FIXTURE_SETUP(forms)
{
#ifndef __x86_64__
	SKIP_CASE("needs x86-64");
#endif
	require_hardware(_metadata, &self->hardware);
}

FIXTURE_TEARDOWN(forms)
{
}

/*
 * Each encoding of a branch has its type, and passes the filters for that type and no others.
 * Source: perf_event_open(2), branch_sample_type; include/uapi/linux/perf_event.h, PERF_BR_*.
 */
TEST_F(forms, have_their_types)
{
	for_each_unit(unit, &self->hardware) {
		struct event event = branch_event(_metadata, unit, BRANCH(USER) | variant->filter,
						  true);
		bool seen[MAX_FORMS] = {};
		struct sample sample;
		struct ring ring;
		int stacks = 0;

		if (unit->driver->oddities & (UNTYPED | SOFTWARE_TYPE_FILTER))
			SKIP_CASE("needs hardware that filters branches, and gives their types");
		if (variant->precise_ip && !has_pebs(unit))
			SKIP_CASE("needs precise samples, as with Intel's PEBS");
		event.attr.precise_ip = variant->precise_ip;
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, BRANCH_RING);
		ASSERT_OK(event_enable(&event));
		run_forms(4 * FORM_ROUNDS);
		stop_branch_event(_metadata, &event);

		for (; next_stack(_metadata, &ring, &sample, stacks >= 10); stacks++) {
			for (int i = 0; i < sample.branch_count; i++) {
				const struct perf_branch_entry *entry = &sample.branches[i];
				const struct form *form = plain_forms;

				while (form->from &&
				       (form->from != entry->from || form->to != entry->to))
					form++;
				if (!form->from || entry->spec == PERF_BR_SPEC_WRONG_PATH)
					continue;
				seen[form - plain_forms] = true;
				/* Of two types that are both true, an entry can have only one. */
				if ((variant->filter & BRANCH(NO_TX)) &&
				    entry->type == PERF_BR_NO_TX)
					continue;
				ASSERT_EQ(form->type, entry->type)
					TH_LOG("form %td", form - plain_forms);
			}
		}
		EXPECT_LT(0, stacks);
		for (int i = 0; plain_forms[i].from; i++)
			EXPECT_THAT(seen[i] ==
					    (filter_admits(variant->filter, plain_forms[i].type) &&
					     !(variant->filter & BRANCH(IN_TX))),
				    "form %d, a %s, is in %s stack", i,
				    edge_type_name(plain_forms[i].type), seen[i] ? "a" : "no");
		ring_unmap(&ring);
		event_close(&event);
	}
}

FIXTURE(crossing)
{
	struct hardware hardware;
};

FIXTURE_SETUP(crossing)
{
#ifndef __x86_64__
	SKIP_CASE("needs x86-64");
#endif
	require_hardware(_metadata, &self->hardware);
}

FIXTURE_TEARDOWN(crossing)
{
}

static bool freezes(const struct branch_unit *unit)
{
	if (!strcmp(unit->driver->name, "amd_lbr_v2"))
		return cpuid_leaf(0x80000022).eax >> 2 & 1;
	return !(unit->driver->oddities & UNFROZEN);
}

/*
 * A system call is a call of the type PERF_BR_SYSCALL, and its end a return of the type
 * PERF_BR_SYSRET or PERF_BR_ERET. Any other way into the kernel from a plain loop is PERF_BR_IRQ.
 * Source: perf_event_open(2), PERF_SAMPLE_BRANCH_ANY_CALL; include/uapi/linux/perf_event.h,
 * PERF_BR_*.
 */
TEST_F(crossing, system_calls_have_their_types)
{
	__u64 start = (unsigned long)syscall_form, end = (unsigned long)syscall_form_end;

	for_each_unit(unit, &self->hardware) {
		struct event event = branch_event(_metadata, unit, LEVELS | BRANCH(ANY_CALL) |
						  BRANCH(ANY_RETURN), true);
		int stacks = 0, calls = 0, returns = 0, in_kernel[PERF_BR_MAX] = {};
		struct sample sample;
		struct ring ring;

		if (unit->driver->oddities & (UNTYPED | SOFTWARE_TYPE_FILTER))
			SKIP_CASE("needs hardware that filters branches, and gives their types");
		ASSERT_OPEN_RING(&event, TARGET_SELF, &ring, BRANCH_RING);
		ASSERT_OK(event_enable(&event));
		run_syscall_form(FORM_ROUNDS, SYS_getppid);
		stop_branch_event(_metadata, &event);

		for (; next_stack(_metadata, &ring, &sample, stacks >= 10); stacks++) {
			for (int i = 0; i < sample.branch_count; i++) {
				const struct perf_branch_entry *entry = &sample.branches[i];

				if (entry->spec == PERF_BR_SPEC_WRONG_PATH)
					continue;
				if (is_kernel_address(entry->from & entry->to))
					in_kernel[entry->type]++;
				if (entry->from == start && ++calls)
					ASSERT_EQ(PERF_BR_SYSCALL, entry->type);
				if (entry->from == end)
					ASSERT_EQ(PERF_BR_IRQ, entry->type);
				if (entry->to == end && ++returns)
					ASSERT_THAT(entry->type == PERF_BR_SYSRET ||
						    entry->type == PERF_BR_ERET,
						    "a return from the kernel has type %d",
						    entry->type);
			}
		}
		if (!calls && !freezes(unit))
			SKIP_CASE("needs hardware that freezes its branch buffer at an overflow");
		EXPECT_LT(0, calls);
		EXPECT_LT(0, returns);
		EXPECT_LT(0, in_kernel[PERF_BR_CALL]);
		EXPECT_EQ(0, in_kernel[PERF_BR_COND] + in_kernel[PERF_BR_UNCOND]);
		ring_unmap(&ring);
		event_close(&event);
	}
}
