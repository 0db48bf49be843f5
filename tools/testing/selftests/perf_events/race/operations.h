/* SPDX-License-Identifier: GPL-2.0 */
/* The operations that meet each other. */
#ifndef SUITE_RACE_OPERATIONS_H
#define SUITE_RACE_OPERATIONS_H

#include "attach_operations.h"
#include "event_operations.h"
#include "task_operations.h"

static const char *lacks_uprobes(void)
{
	return source_calls.lacks();
}

static const char *lacks_kprobes(void)
{
	return source_kernel_calls.lacks();
}

static const char *lacks_unplugging(void)
{
	return lacks_hotplug(HOME_CPU);
}

static bool is_breakpoint(const struct scene *scene)
{
	return scene->source == &source_executes;
}

static bool is_tracepoint(const struct scene *scene)
{
	return scene->source == &source_syscalls;
}

/* Without a filter, an event of a CPU could count the system calls of others. */
static bool is_tasks_tracepoint(const struct scene *scene)
{
	return is_tracepoint(scene) && scene->watched == A_TASK;
}

/* Two samplers of one software event may get each other's layouts: see regression_test. */
static bool is_not_software(const struct scene *scene)
{
	return scene->source != &source_faults;
}

static bool is_not_inherited(const struct scene *scene)
{
	return scene->watched != A_TASK;
}

#define ON_MOCK(traits)		.lacks = lacks_mock, .mock_traits = (traits)

/* Each table ends with an empty entry. */
#define LAST_OF(operations)	((operations) + ARRAY_SIZE(operations) - 2)

static const struct operation task_operations[] = {
	{ "work", op_work, WORKS },
	{ "sleep", op_sleep, WORKS },
	{ "fork", op_fork, WORKS | FORKS | LEAVES_CHILD, COPIES | ADDRESS_SPACES,
	  GROUP | SETTINGS | RANGES | PMU },
	{ "exit", op_exit, WORKS | FORKS | NEEDS_CHILD, COPIES, GROUP | AREA | PMU },
	{ "grandchild", op_grandchild, WORKS | FORKS | NEEDS_CHILD | RISKY, 0, ORIGINALS | PMU },
	{ "switch", op_switch, WORKS | FORKS | NEEDS_CHILD },
	{ "exec", op_exec, WORKS | FORKS | NEEDS_CHILD | EXECS | RISKY },
	{ "migrate", op_migrate, WORKS | NEEDS_TWO_CPUS },
	{}
};

/* The rival can do all but those at the end. */
static const struct operation event_operations[] = {
	{ "read", op_read, READS, 0, GROUP | COPIES },
	{ "disable", op_disable, ENDS_COUNT, SETTINGS, GROUP | COPIES },
	{ "enable", op_enable, STARTS_COUNT | STARTS_DISABLED | ENABLES, 0, GROUP | COPIES },
	{ "toggle", op_toggle, PAUSES_COUNT | ENABLES },
	{ "reset", op_reset, STARTS_COUNT | RESETS, 0, COPIES },
	{ "period", op_period },
	{ "modify", op_modify, PAUSES_COUNT | ENABLES, 0, COPIES, .fits = is_breakpoint },
	{ "pause_output", op_pause_output, 0, 0, RING },
	{ "open", op_open, 0, 0, COPIES },
	{ "join", op_join, JOINS | RISKY, GROUP, COPIES },
	{ "adopt", op_adopt, RISKY, 0, COPIES },
	{ "close_leader", op_close_leader, CLOSES_LEADER | RISKY, GROUP | ORIGINALS, COPIES },
	{ "close_sibling", op_close_sibling, CLOSES_SIBLING | RISKY, GROUP | ORIGINALS,
	  COPIES | RING | STRANGER },
	{ "redirect", op_redirect, REDIRECTS | RISKY, RING },
	{ "mmap", op_mmap, MAPS | RISKY, RING },
	{ "visit_cgroup", op_visit_cgroup, RISKY, CGROUP, 0, lacks_cgroups },
	{ "visit_uprobe", op_visit_uprobe, RISKY, .lacks = lacks_uprobes },
	{ "visit_kprobe", op_visit_kprobe, RISKY, .lacks = lacks_kprobes },
	{ "attach_bpf", op_attach_bpf, ATTACHES | RISKY, PROGRAM, 0, lacks_bpf },
	{ "detach_bpf", op_detach_bpf, NEEDS_LINK | DETACHES | RISKY | NARROW, PROGRAM, 0,
	  lacks_bpf },
	{ "query_bpf", op_query_bpf, NEEDS_LINK | RISKY | NARROW, 0, PROGRAM, lacks_bpf,
	  is_tracepoint },
	{ "refresh", op_refresh, STARTS_COUNT | STARTS_DISABLED | ENABLES | RISKY | NARROW, 0,
	  GROUP | SETTINGS, .fits = is_not_inherited },
	{ "filter", op_filter, FILTERS | RISKY | NARROW, FILTER, .fits = is_tasks_tracepoint },
	{ "open_sampler", op_open_sampler, RISKY | NARROW, CALLCHAINS, .fits = is_not_software },
	{ "open_uprobe", op_open_uprobe, PROBES | RISKY | NARROW, 0, ADDRESS_SPACES,
	  lacks_uprobes },
	{ "refuse", op_refuse, RISKY | NARROW, 0, CALLCHAINS },
	{ "watch_stranger", op_watch_stranger, NEEDS_STRANGER | WATCHES_STRANGER | RISKY | NARROW,
	  STRANGER },
	{ "end_stranger", op_end_stranger, NEEDS_STRANGER | ENDS_STRANGER | RISKY | NARROW,
	  STRANGER },
	{ "toggle_tracer", op_toggle_tracer, RISKY | NARROW, 0, AREA | PMU,
	  ON_MOCK(USES_TRACER | PAUSES_TRACE) },
	{ "visit_area", op_visit_area, RISKY | NARROW, AREA, PMU, ON_MOCK(USES_TRACER) },
	/* It has no variant, as only the watched task's mappings matter. */
	{ "map_file", op_map_file, RISKY | NARROW, RANGES, PMU, ON_MOCK(MAPS_FILE) },
	{ "filter_trace", op_filter_trace, RISKY | NARROW, RANGES, AREA | PMU | COPIES,
	  ON_MOCK(USES_TRACER | FILTERS_TRACE) },
	{ "compete", op_compete, RISKY | NARROW, COUNTERS, PMU | COPIES, ON_MOCK(COMPETES) },
	{ "use_device", op_use_device, RISKY | NARROW, 0, ONLINE_CPUS, ON_MOCK(USES_DEVICE) },
	{ "unregister", op_unregister, RISKY | NARROW, PMU, 0, ON_MOCK(UNREGISTERS) },
	{ "unmap_area", op_unmap_area, CALLER_ONLY | RISKY | NARROW, AREA, PMU | COPIES,
	  ON_MOCK(UNMAPS_AREA) },
	{ "end_tracer", op_end_tracer, CALLER_ONLY | RISKY | NARROW, AREA,
	  RANGES | PMU | COPIES, ON_MOCK(ENDS_TRACER) },
	{ "move_cgroup", op_move_cgroup, MOVES_CGROUP | CALLER_ONLY, CGROUP, 0, lacks_cgroups },
	{ "consume", op_consume, CALLER_ONLY | NEEDS_TWO_CPUS },
	{ "wait", op_wait, CALLER_ONLY | NEEDS_TWO_CPUS },
	{ "munmap", op_munmap, UNMAPS | CALLER_ONLY | RISKY, RING },
	{ "unplug", op_unplug, UNPLUGS | CALLER_ONLY | NEEDS_TWO_CPUS | RISKY, ONLINE_CPUS,
	  .lacks = lacks_unplugging },
	{}
};

static const struct operation *find_operation(const struct operation *table, const char *name)
{
	while (strcmp(table->name, name))
		table++;
	return table;
}

#endif /* SUITE_RACE_OPERATIONS_H */
