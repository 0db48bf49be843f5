/* SPDX-License-Identifier: GPL-2.0 */
/* A PMU as the rules see it, with one event that works on it. */
#ifndef SUITE_PMU_DRIVER_H
#define SUITE_PMU_DRIVER_H

#include <glob.h>
#include <stdarg.h>

#include "known_work.h"
#include "lib/cpu/pmu.h"
#include "lib/harness/expect.h"

/* Some PMUs list thousands. Their files are all read, but only so many events are opened. */
#define MAX_OPENED_EVENTS	64
/* Long enough for any clock to move, and short enough for a machine with hundreds of PMUs. */
#define MOMENT_ROUNDS		50000

struct driver {
	struct pmu pmu;
	/* Whether the rules may open its events at all. */
	bool may_open;
	/* Whether @event opens. If not, only the rules for sysfs apply. */
	bool counts;
	/* Whether its count grows by itself, so that a rule can see it stand still. */
	bool moves;
	/* Disabled and not open. If any of the PMU's events moves by itself, this one does. */
	struct event event;
	struct target target;
	/* Why the last rule is broken. */
	char breach[256];
};

enum finding { MOOT, KEPT, BROKEN };

static inline enum finding __printf(2, 3) broken(struct driver *driver, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(driver->breach, sizeof(driver->breach), format, args);
	va_end(args);
	return BROKEN;
}

static inline bool has_failed(struct driver *driver, int result, const char *call)
{
	if (result < 0)
		broken(driver, "%s: %s", call, errname(result));
	return result < 0;
}

/* Whether @call, which returns -errno, fails. If so, that is the breach. */
#define FAILS(driver, call)	has_failed(driver, call, #call)

/* An event that is closed when it goes out of scope. */
#define SCOPED_EVENT	struct event __attribute__((cleanup(event_close)))
#define SCOPED_GROUP	struct group __attribute__((cleanup(group_close)))
#define SCOPED_FILES	glob_t __attribute__((cleanup(globfree)))

static inline glob_t files_of(const struct driver *driver, const char *folder)
{
	char pattern[PATH_MAX];
	glob_t files = {};

	snprintf(pattern, sizeof(pattern), "%s/%s/%s/*", pmu_sysfs, driver->pmu.name, folder);
	glob(pattern, 0, NULL, &files);
	return files;
}

#define for_each_file(name, files)						\
	for (char **__path = (files)->gl_pathv, *name;				\
	     __path && *__path && (name = strrchr(*__path, '/') + 1); __path++)

/* For a file in events/ that describes another: its ending, such as ".scale". Otherwise NULL. */
static inline const char *companion_ending(const char *name)
{
	static const char * const endings[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	const char *dot = strrchr(name, '.');

	for (int i = 0; dot && i < ARRAY_SIZE(endings); i++) {
		if (!strcmp(dot, endings[i]))
			return dot;
	}
	return NULL;
}

static inline int read_event_file(const struct driver *driver, const char *name, const char *ending,
				  char *text, size_t size)
{
	char file[PATH_MAX];

	snprintf(file, sizeof(file), "events/%s%s", name, ending);
	return pmu_read(&driver->pmu, file, text, size);
}

/* -EAGAIN for a file that is no event, or an event that the user has to complete. */
static inline int init_listed(const struct driver *driver, struct event *event, const char *name)
{
	char terms[4097];
	int err = read_event_file(driver, name, "", terms, sizeof(terms));

	event_init(event, driver->pmu.type, 0);
	event->attr.disabled = 1;
	if (companion_ending(name) || (!err && strchr(terms, '?')))
		return -EAGAIN;
	return err ?: pmu_encode_terms(&driver->pmu, terms, &event->attr);
}

/* Its counters belong to a package or a device, and not to whatever runs on a CPU. */
static inline bool is_shared(const struct driver *driver)
{
	return !driver->pmu.is_core && !driver->pmu.any_cpu;
}

static inline void work_a_moment(void)
{
	known_cause_rounds(MOMENT_ROUNDS);
}

/* Returns how far @event moves in a moment, or 0 with the error in *@err. */
static inline __u64 try_event(const struct driver *driver, struct event event, int *err)
{
	struct counts counts = {};

	*err = event_open(&event, driver->target, NULL) ?: event_enable(&event);
	work_a_moment();
	*err = *err ?: event_read(&event, &counts);
	event_close(&event);
	return counts.value[0];
}

/* A level, such as a temperature or a frequency, is no count. Not all have a .snapshot file. */
static inline bool is_gauge(const struct driver *driver, const char *name)
{
	char text[32];

	if (!read_event_file(driver, name, ".snapshot", text, sizeof(text)))
		return true;
	return !read_event_file(driver, name, ".unit", text, sizeof(text)) &&
	       (strstr(text, "Hz") || strstr(text, "Watts"));
}

/* Takes @event for the rules if it opens, and is the first to do so or moves by itself. */
static inline void consider_event(struct driver *driver, struct event event)
{
	int err;

	driver->moves = try_event(driver, event, &err);
	if (driver->moves || (!err && !driver->counts))
		driver->event = event;
	driver->counts |= !err;
}

/* A core has the generic events, and most devices take a config of 0. */
static inline void guess_event(struct driver *driver)
{
	struct event event;

	if (driver->pmu.is_core)
		event_init(&event, PERF_TYPE_HARDWARE,
			   pmu_hardware_config(driver->target.cpu, PERF_COUNT_HW_INSTRUCTIONS));
	else
		event_init(&event, driver->pmu.type, 0);
	event.attr.disabled = 1;
	consider_event(driver, event);
}

static inline void find_event(struct driver *driver)
{
	SCOPED_FILES files = files_of(driver, "events");
	struct event event;
	int tried = 0;

	if (!files.gl_pathc && (driver->pmu.is_core || is_shared(driver)))
		guess_event(driver);

	for_each_file(name, &files) {
		if (init_listed(driver, &event, name) || is_gauge(driver, name))
			continue;
		/* i915's is stuck for hours if it is read at the end of a long sleep. */
		if (!strncmp(name, "rc6-residency", strlen("rc6-residency")))
			continue;
		consider_event(driver, event);
		if (driver->moves || ++tried == MAX_OPENED_EVENTS / 4)
			return;
	}
}

/*
 * The rules provoke what has made drivers of devices overrun their arrays, and some of those reset
 * the counters of other users. So they need a disposable machine, or a user who has @named them.
 */
static inline void driver_init(struct driver *driver, const struct pmu *pmu, bool named)
{
	struct cpumask allowed;
	int cpu = pmu->any_cpu ? test_cpu(0) : cpumask_next(&pmu->cpus, -1);

	*driver = (struct driver){ .pmu = *pmu };
	/* A core PMU counts the caller's work, so that has to be on one of its CPUs. */
	if (pmu->is_core && !affinity_get(0, &allowed)) {
		for_each_cpu(one, &allowed) {
			if (pmu_covers(pmu, one) && !cpumask_test(&allowed, cpu))
				cpu = one;
		}
	}
	driver->target = TARGET_CPU(cpu);
	driver->may_open = cpu < MAX_CPUS && (!is_shared(driver) || named || !lacks_disposable());
	if (driver->may_open && !lacks_cpu_events())
		find_event(driver);
}

#endif /* SUITE_PMU_DRIVER_H */
