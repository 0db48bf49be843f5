// SPDX-License-Identifier: GPL-2.0
/*
 * Loads that start or end between two reads. Each edge is bracketed by the clock,
 * and a window with an edge that took longer than EDGE_NS is not judged.
 */
#include "lib/harness/harness.h"
#include "lib/i915/load.h"
#include "lib/i915/monitor.h"
#include "lib/i915/verdict.h"
#include "each_gpu.h"

#define EDGE_TRIES	60

/* A window is idle, busy and idle again. Without an idle part, the load runs past that read. */
struct shape {
	__s64 idle_before;
	__s64 busy;
	__s64 idle_after;
	int windows;
	/* Instead: it is busy, parked and busy again, and nothing is read in between. */
	bool parks;
};

FIXTURE(busy_edges)
{
};

FIXTURE_VARIANT(busy_edges)
{
	struct shape shape;
};

FIXTURE_VARIANT_ADD(busy_edges, load_starts) { {
	.idle_before = 50 * MSEC, .busy = 150 * MSEC, .windows = 1,
} };

FIXTURE_VARIANT_ADD(busy_edges, load_ends) { {
	.busy = 150 * MSEC, .idle_after = 50 * MSEC, .windows = 1,
} };

FIXTURE_VARIANT_ADD(busy_edges, half_duty) { {
	.idle_before = 50 * MSEC, .busy = 100 * MSEC, .idle_after = 50 * MSEC, .windows = 5,
} };

FIXTURE_VARIANT_ADD(busy_edges, gt_parks) { {
	.busy = 100 * MSEC, .parks = true, .windows = 1,
} };

FIXTURE_SETUP(busy_edges)
{
}

FIXTURE_TEARDOWN(busy_edges)
{
}

static bool is_sharp(struct moment edge)
{
	return edge.latest - edge.earliest <= EDGE_NS;
}

/* Leaves the GPU idle, with no earlier work that the counters have yet to show. */
static bool settle(struct gpu_monitor *monitor, const struct meter *busy)
{
	monitor_load(monitor, ALL_ENGINES(&monitor->gpu));
	return is_sharp(monitor_unload(monitor, busy));
}

/* Returns false if the window was disturbed. */
static bool measure_parking(struct gpu_monitor *monitor, const struct meter *busy,
			    const struct shape *shape, struct window *window,
			    struct range *expected)
{
	__u64 all = ALL_ENGINES(&monitor->gpu);
	struct moment pause, resume;
	struct range first, second;

	monitor_load(monitor, all);
	monitor_read(monitor, busy, &window->start);
	monitor_sleep(monitor, shape->busy);
	pause = monitor_load(monitor, 0);
	if (!is_sharp(pause))
		return false;

	monitor_park(monitor);
	resume = monitor_load(monitor, all);
	monitor_sleep(monitor, shape->busy);
	monitor_read(monitor, busy, &window->end);

	first = time_between(window->start.when, pause, monitor->gpu.sampled);
	second = time_between(resume, window->end.when, monitor->gpu.sampled);
	*expected = range_widen((struct range){ first.min + second.min, first.max + second.max },
				first.max + second.max, WINDOW_PPM);
	return is_sharp(resume) && monitor_ok(monitor);
}

/* The same. If the window starts idle, the GPU must have settled. */
static bool measure_edges(struct gpu_monitor *monitor, const struct meter *busy,
			  const struct shape *shape, struct window *window,
			  struct range *expected)
{
	__u64 all = ALL_ENGINES(&monitor->gpu);
	struct moment start, end = {};

	if (!shape->idle_before)
		monitor_load(monitor, all);
	monitor_read(monitor, busy, &window->start);
	monitor_sleep(monitor, shape->idle_before);
	start = shape->idle_before ? monitor_load(monitor, all) : window->start.when;
	if (!is_sharp(start))
		return false;

	monitor_sleep(monitor, shape->busy);
	if (shape->idle_after)
		end = monitor_unload(monitor, busy);
	monitor_sleep(monitor, shape->idle_after);
	monitor_read(monitor, busy, &window->end);
	if (!shape->idle_after)
		end = window->end.when;

	*expected = range_widen(time_between(start, end, monitor->gpu.sampled),
				window->end.enabled - window->start.enabled, WINDOW_PPM);
	return is_sharp(end) && monitor_ok(monitor);
}

static void inside_a_window(struct __test_metadata *_metadata, struct gpu_monitor *monitor,
			    const void *variant)
{
	const struct shape *shape = variant;
	struct range expected;
	struct window window;
	bool settled = false;
	struct meter *busy;
	int judged = 0;

	monitor_prepare_load(monitor);
	if (shape->parks)
		monitor_prepare_parking(monitor);
	busy = monitor_watch_engines(monitor, true);
	for (int try = 0; try < EDGE_TRIES && judged < shape->windows && monitor_ok(monitor);
	     try++) {
		if (shape->idle_before && !settled && !settle(monitor, busy))
			continue;
		settled = false;
		if (!(shape->parks ? measure_parking : measure_edges)(monitor, busy, shape, &window,
								      &expected))
			continue;
		settled = shape->idle_after;
		judged++;
		for (int i = 0; i < busy->names.count; i++)
			expect_growth(_metadata, monitor, busy, i, growth(&window, i), expected,
				      "with an edge in the window");
	}
	if (judged < shape->windows)
		monitor_skip(monitor,
			     "inconclusive: the load was slow to start or end in every try");
}

/*
 * When a load starts or ends between two reads, busy time grows by just the part for which the
 * engine had work, even if the GT parks in between.
 * Source: no written promise; intel_engine_get_busy_time() in
 * drivers/gpu/drm/i915/gt/intel_engine_cs.c.
 */
TEST_F_TIMEOUT(busy_edges, inside_a_window, LONG_CASE)
{
	each_gpu(_metadata, inside_a_window, &variant->shape);
}
