/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One GPU, its load and the events that watch it, with every step bracketed in time.
 *
 * The first error sticks and turns later calls into no-ops, so that a case reads
 * straight through and its caller can tell a disturbance from a failure.
 */
#ifndef SUITE_I915_MONITOR_H
#define SUITE_I915_MONITOR_H

#include "clients.h"
#include "load.h"
#include "verdict.h"

#define MSEC		1000000LL
/* Starting or ending a load may take this long and still count as an edge. */
#define EDGE_NS		(10 * MSEC)
#define MAX_METERS	6

/* Events that are read together. */
struct meter {
	bool grouped;
	struct event_names names;
	struct event event[MAX_EVENTS];
};

struct reading {
	/* On CLOCK_MONOTONIC. The sampler has done all the ticks that were due before it. */
	struct moment when;
	/* Perf's own timestamp. */
	__s64 enabled;
	__s64 value[MAX_EVENTS];
};

struct gpu_monitor {
	struct gpu gpu;
	struct load load;
	struct census census;
	struct meter meter[MAX_METERS];
	int nr_meters;
	/* Set by monitor_prepare_parking(). */
	struct meter *awake;

	/* At most one of these is set: a fixed reason to skip, or -errno and its step. */
	const char *skip;
	int error;
	const char *step;
	bool stayed_awake;
	/* Others have used the GPU, so whatever was measured means nothing. */
	bool shared;
};

/* Opens the GPU and moves the caller to its CPU. */
void monitor_open(struct gpu_monitor *monitor, const struct pmu *pmu);
/* Prepares the load, and notes who else has the GPU open. */
void monitor_prepare_load(struct gpu_monitor *monitor);
/* Ends the load for good, and sets @shared. */
void monitor_finish_load(struct gpu_monitor *monitor);
void monitor_close(struct gpu_monitor *monitor);

bool monitor_ok(const struct gpu_monitor *monitor);
/* Makes @result the error, if it is the first that is negative. Returns monitor_ok(). */
bool monitor_try(struct gpu_monitor *monitor, const char *step, int result);
void monitor_skip(struct gpu_monitor *monitor, const char *reason);

/* The engines' busy events, in the engines' order. */
struct meter *monitor_watch_engines(struct gpu_monitor *monitor, bool grouped);
/* The events in sysfs that match @glob. If RC6 is among them, this ends the load. */
struct meter *monitor_watch(struct gpu_monitor *monitor, const char *glob, bool grouped);
void meter_close(struct meter *meter);

/* Reads until one read is prompt: it ends within READ_NS of a timer on the sampler's CPU. */
void monitor_read(struct gpu_monitor *monitor, const struct meter *meter, struct reading *reading);
/* Reads once, however long it takes, and leaves @when alone. */
void monitor_glance(struct gpu_monitor *monitor, const struct meter *meter,
		    struct reading *reading);

/* Has exactly these engines run, and returns when they changed. */
struct moment monitor_load(struct gpu_monitor *monitor, __u64 engines);
/*
 * Ends the load, and reads @busy as part of that edge. Under GuC, time that is unread
 * when the GT parks, 34 ms later, may not show until the GT is awake again.
 */
struct moment monitor_unload(struct gpu_monitor *monitor, const struct meter *busy);
void monitor_sleep(struct gpu_monitor *monitor, __s64 ns);
/* Ends the load and waits until the driver has put every GT to sleep. */
void monitor_park(struct gpu_monitor *monitor);
/*
 * Opens the events of monitor_park() in advance. An open reschedules the PMU's other
 * events and so reads them, which would leave no time unread when the GT parks.
 */
void monitor_prepare_parking(struct gpu_monitor *monitor);

#endif /* SUITE_I915_MONITOR_H */
