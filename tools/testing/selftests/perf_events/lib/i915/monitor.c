// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "lib/cpu/task.h"
#include "monitor.h"

#define NAP_NS		(MSEC / 5)
#define READ_TRIES	2000
/* Rings retire their requests once a second, and a GT parks after the second round. */
#define PARK_TIMEOUT_NS	(5000 * MSEC)
/* Long enough for the sampler to add a whole unit at any frequency. */
#define PARK_PROBE_NS	(30 * MSEC)
#define SHARED		"inconclusive: another program is using the GPU"

bool monitor_ok(const struct gpu_monitor *monitor)
{
	return !monitor->error && !monitor->skip;
}

void monitor_skip(struct gpu_monitor *monitor, const char *reason)
{
	if (monitor_ok(monitor))
		monitor->skip = reason;
}

bool monitor_try(struct gpu_monitor *monitor, const char *step, int result)
{
	if (result == LOAD_STALLED)
		monitor_skip(monitor, "inconclusive: the test was held up and the load ran out");
	if (result < 0 && monitor_ok(monitor)) {
		monitor->error = result;
		monitor->step = step;
	}
	return monitor_ok(monitor);
}

void monitor_open(struct gpu_monitor *monitor, const struct pmu *pmu)
{
	memset(monitor, 0, sizeof(*monitor));
	prctl(PR_SET_TIMERSLACK, 1);
	if (monitor_try(monitor, "opening the render node", gpu_open(&monitor->gpu, pmu)) &&
	    pin_to_cpu(monitor->gpu.cpu))
		monitor_skip(monitor, "needs to run on the CPU in the PMU's cpumask");
}

void monitor_prepare_load(struct gpu_monitor *monitor)
{
	int err;

	if (!monitor_ok(monitor) ||
	    !monitor_try(monitor, "looking for other clients",
			 census_take(&monitor->census, &monitor->gpu)))
		return;
	/* Nothing could be concluded, so spare that client's screen the load. */
	if (monitor->census.unaccounted) {
		monitor_skip(monitor, SHARED);
		return;
	}
	err = load_open(&monitor->load, &monitor->gpu);
	if (err == -EOPNOTSUPP)
		monitor_skip(monitor, "needs a GPU of gen6 or later");
	monitor_try(monitor, "preparing the load", err);
}

void monitor_finish_load(struct gpu_monitor *monitor)
{
	struct census now;
	int err;

	if (!monitor->load.gpu)
		return;
	load_close(&monitor->load);
	err = census_take(&now, &monitor->gpu);
	monitor_try(monitor, "looking for other clients", err);
	/* A client can keep a GT awake without running anything. */
	monitor->shared = !err && (census_shows_use(&monitor->census, &now) ||
				   (monitor->stayed_awake && now.clients));
	if (monitor->shared) {
		monitor->error = 0;
		monitor->skip = SHARED;
	}
}

void monitor_close(struct gpu_monitor *monitor)
{
	monitor_finish_load(monitor);
	for (int i = 0; i < monitor->nr_meters; i++)
		meter_close(&monitor->meter[i]);
	gpu_close(&monitor->gpu);
}

static struct meter *meter_open(struct gpu_monitor *monitor, const struct event_names *names,
				bool grouped)
{
	struct meter *meter = &monitor->meter[monitor->nr_meters];
	int err;

	/* The last is never opened, so that there is an empty one to return. */
	if (!monitor_try(monitor, "adding events",
			 monitor->nr_meters == MAX_METERS - 1 ? -ENOSPC : 0))
		return meter;
	monitor->nr_meters++;
	meter->grouped = grouped;
	meter->names = *names;
	for (int i = 0; i < names->count; i++) {
		struct event *event = &meter->event[i];

		err = gpu_init_event(&monitor->gpu, names->name[i], event);
		if (grouped)
			event->attr.read_format |= PERF_FORMAT_GROUP;
		err = err ?: event_open(event, TARGET_CPU(monitor->gpu.cpu),
					grouped && i ? meter->event : NULL);
		if (!monitor_try(monitor, meter->names.name[i], err)) {
			meter->names.count = i;
			break;
		}
	}
	return meter;
}

struct meter *monitor_watch_engines(struct gpu_monitor *monitor, bool grouped)
{
	struct event_names names = { .count = monitor->gpu.nr_engines };

	for (int i = 0; i < names.count; i++)
		snprintf(names.name[i], MAX_EVENT_NAME, "%s-busy", monitor->gpu.engine[i].name);
	return meter_open(monitor, &names, grouped);
}

void meter_close(struct meter *meter)
{
	for (int i = meter->names.count - 1; i >= 0; i--)
		event_close(&meter->event[i]);
}

static int meter_read(const struct meter *meter, struct reading *reading)
{
	int members = meter->grouped ? meter->names.count : 1;
	struct counts counts;

	for (int first = 0; first < meter->names.count; first += members) {
		int err = event_read(&meter->event[first], &counts);

		if (err)
			return err;
		if (counts.nr != members)
			return -EBADMSG;
		for (int i = 0; i < members; i++) {
			if (counts.id[i] != meter->event[first + i].id)
				return -EBADMSG;
			reading->value[first + i] = counts.value[i];
		}
		reading->enabled = counts.enabled;
	}
	return 0;
}

static __s64 now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static void sleep_until(__s64 time)
{
	__s64 ours = time + clock_offset_ns(CLOCK_MONOTONIC);
	struct timespec until = { .tv_sec = ours / NSEC_PER_SEC, .tv_nsec = ours % NSEC_PER_SEC };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
}

static long sleep_count(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/*
 * Returns a recent time up to which this CPU has run its timers, or 0. They run
 * in order, so having been woken by ours proves that the sampler is not behind.
 * It is on this CPU too: both opening an event and waking the GPU start it here.
 */
static __s64 catch_up(void)
{
	long before = sleep_count();
	__s64 alarm = now() + NAP_NS;

	sleep_until(alarm);
	return sleep_count() > before ? alarm : 0;
}

static bool tend(struct gpu_monitor *monitor)
{
	return monitor_ok(monitor) &&
		monitor_try(monitor, "relieving the batches", load_tend(&monitor->load));
}

void monitor_glance(struct gpu_monitor *monitor, const struct meter *meter, struct reading *reading)
{
	if (tend(monitor))
		monitor_try(monitor, "reading the events", meter_read(meter, reading));
}

void monitor_read(struct gpu_monitor *monitor, const struct meter *meter, struct reading *reading)
{
	*reading = (struct reading){};
	for (int try = 0; try < READ_TRIES && tend(monitor); try++) {
		reading->when.earliest = catch_up();
		monitor_try(monitor, "reading the events", meter_read(meter, reading));
		reading->when.latest = now();
		if (reading->when.latest - reading->when.earliest <= READ_NS) {
			monitor_try(monitor, "checking the load", load_check(&monitor->load));
			return;
		}
	}
	monitor_skip(monitor, "inconclusive: every read was held up");
}

struct moment monitor_load(struct gpu_monitor *monitor, __u64 engines)
{
	struct moment edge = {};

	if (!tend(monitor) ||
	    !monitor_try(monitor, "checking the load", load_check(&monitor->load)))
		return edge;
	edge.earliest = catch_up();
	monitor_try(monitor, "changing the load", load_set(&monitor->load, engines));
	edge.latest = now();
	return edge;
}

struct moment monitor_unload(struct gpu_monitor *monitor, const struct meter *busy)
{
	struct moment edge = monitor_load(monitor, 0);
	struct reading unused;

	monitor_glance(monitor, busy, &unused);
	edge.latest = now();
	return edge;
}

void monitor_sleep(struct gpu_monitor *monitor, __s64 ns)
{
	__s64 end = now() + ns;

	while (tend(monitor) && now() < end) {
		__s64 next = now() + LOAD_TEND_NS;

		sleep_until(next < end ? next : end);
	}
}

/* Both stand still exactly while their GT is parked. */
static struct meter *watch_awake(struct gpu_monitor *monitor)
{
	return monitor_watch(monitor, "{software-gt-awake-time,requested-frequency}*", true);
}

void monitor_prepare_parking(struct gpu_monitor *monitor)
{
	monitor->awake = watch_awake(monitor);
}

/* Returns false if a GT is still awake after PARK_TIMEOUT_NS. */
static bool await_parking(struct gpu_monitor *monitor)
{
	__s64 deadline = now() + PARK_TIMEOUT_NS;
	int nr_meters = monitor->nr_meters;
	struct reading before, after;
	struct meter *meter;
	bool awake, late;

	meter = monitor->awake ?: watch_awake(monitor);
	do {
		late = now() > deadline;
		monitor_read(monitor, meter, &before);
		monitor_sleep(monitor, PARK_PROBE_NS);
		monitor_read(monitor, meter, &after);
		awake = monitor_ok(monitor) &&
			memcmp(before.value, after.value, sizeof(before.value));
	} while (awake && !late);
	if (meter != monitor->awake)
		meter_close(meter);
	monitor->nr_meters = nr_meters;
	return !awake;
}

void monitor_park(struct gpu_monitor *monitor)
{
	monitor_load(monitor, 0);
	if (await_parking(monitor))
		return;
	monitor->stayed_awake = true;
	monitor_try(monitor, "waiting for the GPU to park", -ETIME);
}

/*
 * The PMU estimates a parked GT's RC6 from the time since it parked, and then stands
 * still until the hardware's counter has caught up. After a long sleep that takes
 * hours, as the counter has wrapped or been powered off. So let every GT park anew.
 */
static void renew_rc6_estimate(struct gpu_monitor *monitor)
{
	struct load *load = &monitor->load;

	if (load->gpu) {
		monitor_load(monitor, ALL_ENGINES(&monitor->gpu));
		monitor_load(monitor, 0);
	} else {
		/* This case does not depend on the load. Those that do report its errors. */
		if (!load_open(load, &monitor->gpu))
			load_set(load, ALL_ENGINES(&monitor->gpu));
		load_close(load);
	}
	await_parking(monitor);
}

struct meter *monitor_watch(struct gpu_monitor *monitor, const char *glob, bool grouped)
{
	struct event_names names;
	bool has_rc6 = false;

	monitor_try(monitor, "listing events", gpu_list_events(&monitor->gpu, glob, &names));
	for (int i = 0; monitor_ok(monitor) && i < names.count; i++)
		has_rc6 |= !!strstr(names.name[i], "rc6-residency");
	if (has_rc6)
		renew_rc6_estimate(monitor);
	return meter_open(monitor, &names, grouped);
}
