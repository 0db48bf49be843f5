// SPDX-License-Identifier: GPL-2.0
/* Where a kprobe can be, and whom it counts. */
#include <sys/prctl.h>

#include "lib/work/worker.h"
#include "kprobe.h"

/*
 * Several kprobes and kretprobes can be on one function. Each counts for its own task while it is
 * enabled, and goes on when the others are closed.
 * Source: perf_event_open(2), "kprobe and uprobe"; Documentation/trace/kprobes.rst, "Kprobes
 * Features and Limitations".
 */
TEST_F(kprobe, is_shared)
{
	struct event first = self->event, others = first, returns[2] = { first, first };
	struct worker other;

	ASSERT_OK(worker_fork(&other));
	ASSERT_OPEN(&first, TARGET_SELF, NULL);
	ASSERT_OPEN(&others, TARGET_TASK(other.pid), NULL);
	for (int i = 0; i < ARRAY_SIZE(returns); i++) {
		returns[i].attr.config = ON_RETURN;
		ASSERT_OPEN(&returns[i], TARGET_SELF, NULL);
	}
	source_kernel_calls.cause(1);
	ASSERT_OK(worker_cause(&other, &source_kernel_calls, 2));
	EXPECT_COUNT(1, &first);
	EXPECT_COUNT(1, &returns[0]);
	event_close(&first);
	event_close(&returns[0]);
	source_kernel_calls.cause(4);
	EXPECT_COUNT(1 + 4, &returns[1]);
	event_close(&returns[1]);
	ASSERT_OK(worker_cause(&other, &source_kernel_calls, 8));
	EXPECT_COUNT(2 + 8, &others);
}

/*
 * An event of the kprobe PMU takes a filter on the fields that every tracepoint has.
 * Source: perf_event_open(2), PERF_EVENT_IOC_SET_FILTER; details from perf_event_is_tracing() in
 * kernel/events/core.c.
 */
TEST_F(kprobe, takes_a_filter)
{
	self->event.filter = "comm == \"wanted\"";
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	source_kernel_calls.cause(1);
	ASSERT_EQ(0, prctl(PR_SET_NAME, "wanted"));
	source_kernel_calls.cause(2);
	EXPECT_COUNT(2, &self->event);
}

/* A name that /proc/kallsyms has for two functions of the kernel itself, or NULL. */
static const char *ambiguous_function(void)
{
	static const char * const names[] = { "type_show", "name_show", "probes_open" };
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[SYMBOL_SIZE + 128], name[SYMBOL_SIZE];
	int seen[ARRAY_SIZE(names)] = {};

	while (symbols && fgets(line, sizeof(line), symbols) && !strchr(line, '[')) {
		if (sscanf(line, "%*s t %511s", name) != 1)
			continue;
		for (int i = 0; i < ARRAY_SIZE(names); i++) {
			if (!strcmp(name, names[i]) && seen[i]++)
				return names[i];
		}
	}
	return NULL;
}

/*
 * A name that several functions have is refused, by the kprobe PMU and by tracefs, as the probe
 * would be on only one of them.
 * Source: commit "tracing/kprobes: Return EADDRNOTAVAIL when func matches several symbols".
 */
TEST_F(kprobe, name_must_be_unique)
{
	const char *name = ambiguous_function();

	REQUIRE(name ? NULL : "needs a kernel in which two functions have one name");
	self->event.attr.kprobe_func = (unsigned long)name;
	EXPECT_ERROR(EADDRNOTAVAIL, event_probe(&self->event, TARGET_SELF));
	/* The refusal would push one of the user's own out of tracefs's error_log. */
	if (!lacks_disposable() && !lacks_probe_definitions(KPROBES))
		EXPECT_NE(0, probe_define(KPROBES, "p:" PROBE_NAME " %s", name));
}

/*
 * The kprobe PMU refuses a name that is too long, no place at all, an address outside the kernel's
 * code, the code of kprobes itself, and a return probe inside a function.
 * Source: perf_event_open(2), "kprobe_func, uprobe_path, kprobe_addr, and probe_offset";
 * Documentation/trace/kprobes.rst, "Blacklist".
 */
TEST_F(kprobe, must_be_placed_well)
{
	static char too_long[SYMBOL_SIZE + 1];
	struct event event = self->event;

	/* The kernel logs some of these refusals, and one that it fails to make can crash it. */
	REQUIRE(lacks_disposable());
	event.attr.kprobe_func = (unsigned long)memset(too_long, 'x', SYMBOL_SIZE);
	EXPECT_ERROR(E2BIG, event_probe(&event, TARGET_SELF));
	event.attr.kprobe_func = (unsigned long)"";
	EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
	event.attr.kprobe_func = (unsigned long)"get_kprobe";
	EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
	event.attr.kprobe_func = (unsigned long)"no_such_module:function";
	EXPECT_ERROR(ENOENT, event_probe(&event, TARGET_SELF));
	event.attr.kprobe_func = 0;
	event.attr.kprobe_addr = (unsigned long)ambiguous_function;
	EXPECT_NE(0, event_probe(&event, TARGET_SELF));

	event = self->event;
	event.attr.config = ON_RETURN;
	event.attr.probe_offset = 20;
	EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
}

/*
 * tracefs refuses a kprobe with a bad symbol, offset or number of instances, and with an argument
 * that its place cannot have. It takes one for a module that has yet to be loaded.
 * Source: Documentation/trace/kprobetrace.rst, "Synopsis of kprobe_events".
 */
TEST_F(kprobe, must_be_defined_well)
{
	static const char * const lines[][2] = {
		{ "p", "no_such_function" }, { "p", KPROBE_FUNCTION "+x" },
		{ "p", KPROBE_FUNCTION "-4" }, { "p", KPROBE_FUNCTION "%retur" },
		{ "p", "get_kprobe" }, { "p", SELF_EXE ":0" }, { "r", KPROBE_FUNCTION "+20" },
		{ "p1", KPROBE_FUNCTION }, { "r4097", KPROBE_FUNCTION }, { "r1x", KPROBE_FUNCTION },
		{ "p", KPROBE_FUNCTION " @+0" }, { "p", KPROBE_FUNCTION " @no_such_symbol" },
		{ "p", KPROBE_FUNCTION "+20 $arg1" }, { "p", KPROBE_FUNCTION " $stack100000" },
	};
	struct event event;
	int err;

	/* The refusals would push the user's own out of tracefs's error_log. */
	REQUIRE(lacks_disposable() ?: lacks_probe_definitions(KPROBES));
	for (int i = 0; i < ARRAY_SIZE(lines); i++) {
		err = probe_define(KPROBES, "%s:" PROBE_GROUP "/bad%d %s", lines[i][0], i,
				   lines[i][1]);
		EXPECT_THAT(err == -EINVAL || err == -ENOENT, "'%s %s' gives %s", lines[i][0],
			    lines[i][1], errname(err));
	}
	/* Without CONFIG_PROBE_EVENTS_BTF_ARGS, no name of an argument is supported. */
	err = probe_define(KPROBES, "p:" PROBE_NAME " " KPROBE_FUNCTION " no_such_name");
	EXPECT_THAT(err == -EINVAL || err == -ENOENT || err == -EOPNOTSUPP,
		    "an unknown name gives %s", errname(err));
	EXPECT_ERROR(EINVAL, probe_define(KPROBES, "p:" PROBE_NAME " vfs_read $arg0"));
	if (access("/proc/modules", F_OK))
		return;
	EXPECT_ERROR(0, probe_define(KPROBES, "r:" PROBE_NAME " no_such_module:function"));
	EXPECT_ERROR(0, probe_define(KPROBES, "r:" PROBE_NAME " " KPROBE_FUNCTION));
	event = open_defined(_metadata, TARGET_SELF);
	source_kernel_calls.cause(1);
	EXPECT_COUNT(1, &event);
}
