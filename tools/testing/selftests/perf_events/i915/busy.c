// SPDX-License-Identifier: GPL-2.0
/* ENGINE-busy is the time for which that engine has had work (I915_SAMPLE_BUSY). */

#define FULL_LOAD_WINDOWS	20
#define FULL_LOAD_WINDOW_NS	(500 * MSEC)
#define SHORT_WINDOW_NS		(100 * MSEC)

FIXTURE(busy)
{
};

FIXTURE_SETUP(busy)
{
}

FIXTURE_TEARDOWN(busy)
{
}

/* The cumulative bound assumes that the driver's clock keeps within SLEW_PPM of perf's. */
static bool clocks_agree(const struct reading *first, const struct reading *last)
{
	struct range time = time_between(first->when, last->when, false);

	return range_holds(range_widen(time, time.max, SLEW_PPM), last->enabled - first->enabled);
}

static void full_load(struct __test_metadata *_metadata, struct bench *bench, const void *variant)
{
	struct busy_run run = { .sampled = bench->gpu.sampled, .count = FULL_LOAD_WINDOWS };
	struct reading readings[FULL_LOAD_WINDOWS + 1], total;
	struct meter *busy;
	FILE *saved;

	bench_prepare_load(bench);
	busy = bench_watch_engines(bench, true);
	bench_load(bench, ALL_ENGINES(&bench->gpu));
	for (int i = 0; i <= FULL_LOAD_WINDOWS; i++) {
		bench_sleep(bench, i ? FULL_LOAD_WINDOW_NS : SHORT_WINDOW_NS);
		bench_read(bench, busy, &readings[i]);
	}
	bench_load(bench, 0);
	bench_read(bench, busy, &total);
	bench_finish_load(bench);
	if (!clocks_agree(&readings[0], &readings[FULL_LOAD_WINDOWS]))
		bench_skip(bench, "inconclusive: CLOCK_MONOTONIC and perf's clock ran apart");

	saved = start_saving(bench);
	for (int engine = 0; engine < bench->gpu.nr_engines && bench_ok(bench); engine++) {
		snprintf(run.engine, sizeof(run.engine), "%.40s/%s", bench->gpu.pmu.name,
			 bench->gpu.engine[engine].name);
		for (int i = 0; i < FULL_LOAD_WINDOWS; i++) {
			run.window[i].time = readings[i + 1].enabled - readings[i].enabled;
			run.window[i].busy = readings[i + 1].value[engine] -
				readings[i].value[engine];
		}
		EXPECT_TRUE(busy_report(stderr, &run))
			TH_LOG("%s: %s", run.engine, event_describe(&busy->event[engine]));
		/* Any other client that watched the whole load has counted the same. */
		fprintf(stderr, "# %s: %lld ns over the whole load\n", run.engine,
			total.value[engine]);
		if (saved)
			bench_try(bench, "saving the readings", saved_write(saved, &run));
	}
	if (saved)
		fclose(saved);
}

/* With every engine at 100%, busy time keeps up with perf's timestamp: see lib/i915/verdict.h. */
TEST_F_TIMEOUT(busy, full_load, LONG_CASE)
{
	each_gpu(_metadata, full_load, NULL);
}

static void expect_all_busy(struct __test_metadata *_metadata, struct bench *bench,
			    const struct meter *busy, const char *circumstance)
{
	struct window window;

	measure(bench, busy, SHORT_WINDOW_NS, &window);
	for (int i = 0; i < busy->names.count; i++)
		expect_growth(_metadata, bench, busy, i, growth(&window, i),
			      all_of(&window, bench->gpu.sampled), circumstance);
}

static void two_clients(struct __test_metadata *_metadata, struct bench *bench, const void *variant)
{
	struct meter *first, *second;
	struct window opening;

	bench_prepare_load(bench);
	first = bench_watch_engines(bench, true);
	bench_load(bench, ALL_ENGINES(&bench->gpu));
	expect_all_busy(_metadata, bench, first, "for the only client");

	bench_read(bench, first, &opening.start);
	second = bench_watch_engines(bench, true);
	bench_read(bench, second, &opening.end);
	for (int i = 0; i < second->names.count; i++)
		expect_growth(_metadata, bench, second, i, opening.end.value[i],
			      (struct range){ 0, all_of(&opening, bench->gpu.sampled).max },
			      "since the second client opened it");

	expect_all_busy(_metadata, bench, first, "for the first of two clients");
	expect_all_busy(_metadata, bench, second, "for the second of two clients");
	meter_close(first);
	expect_all_busy(_metadata, bench, second, "after the first client left");
}

/* A client counts from its own start, and neither its coming nor its going affects another. */
TEST_F(busy, two_clients)
{
	each_gpu(_metadata, two_clients, NULL);
}

static void group_reads(struct __test_metadata *_metadata, struct bench *bench, const void *variant)
{
	struct window outer = {}, inner = {}, together = {};
	struct meter *group, *singles;

	bench_prepare_load(bench);
	group = bench_watch_engines(bench, true);
	singles = bench_watch_engines(bench, false);
	bench_glance(bench, singles, &outer.start);
	bench_glance(bench, group, &together.start);
	bench_glance(bench, singles, &inner.start);
	/* Each engine gets a different amount, so that no two values can be mixed up. */
	for (int i = 0; i < bench->gpu.nr_engines; i++) {
		bench_load(bench, ENGINE(i + 1) - 1);
		bench_sleep(bench, 4 * TICK_NS);
	}
	/* By the end of this read, the sampler has seen the last engine. */
	bench_read(bench, group, &together.end);
	bench_glance(bench, singles, &inner.end);
	bench_glance(bench, group, &together.end);
	bench_glance(bench, singles, &outer.end);

	for (int i = 0; i < group->names.count; i++)
		expect_growth(_metadata, bench, group, i, growth(&together, i),
			      (struct range){ growth(&inner, i) ?: 1, growth(&outer, i) },
			      "in a group, between single reads");
}

/* A group's values lie exactly between those of single events that are read around it. */
TEST_F(busy, group_reads)
{
	each_gpu(_metadata, group_reads, NULL);
}

#define TOGGLES			10
#define SWEEPS_PER_TOGGLE	10

static void sweep(struct __test_metadata *_metadata, struct bench *bench, const struct meter *all,
		  struct window *window)
{
	for (int n = 0; n < SWEEPS_PER_TOGGLE; n++) {
		window->start = window->end;
		bench_glance(bench, all, &window->end);
		for (int i = 0; i < all->names.count; i++)
			expect_growth(_metadata, bench, all, i, growth(window, i),
				      (struct range){ 0, LLONG_MAX }, "from one read to the next");
	}
	bench_sleep(bench, TICK_NS);
}

static void never_backwards(struct __test_metadata *_metadata, struct bench *bench,
			    const void *variant)
{
	struct window window = {};
	struct meter *all;

	bench_prepare_load(bench);
	all = bench_watch(bench, "*", false);
	for (int toggle = 1; toggle <= TOGGLES; toggle++) {
		bench_load(bench, toggle % 2 ? ALL_ENGINES(&bench->gpu) : 0);
		sweep(_metadata, bench, all, &window);
		/* RC6 is estimated while the GPU is parked, and read again when it wakes. */
		if (toggle == TOGGLES / 2 + 1) {
			bench_park(bench);
			sweep(_metadata, bench, all, &window);
		}
	}
	for (int i = 0; i < all->names.count; i++) {
		if (strstr(all->names.name[i], "-busy"))
			expect_growth(_metadata, bench, all, i, window.end.value[i],
				      (struct range){ 1, LLONG_MAX }, "under load");
	}
}

/* No event at all, however fast it is read, while the load comes and goes. */
TEST_F(busy, no_counter_goes_backwards)
{
	each_gpu(_metadata, never_backwards, NULL);
}

/* Engines only join, because one that stops may still run the driver's own requests. */
static void add_engines_in_turn(struct __test_metadata *_metadata, struct bench *bench,
				const struct meter *busy, bool from_last)
{
	int count = bench->gpu.nr_engines;
	struct window window;
	__u64 engines = 0;

	bench_park(bench);
	for (int step = 0; step < count; step++) {
		measure(bench, busy, SHORT_WINDOW_NS, &window);
		for (int i = 0; i < count; i++) {
			bool idle = !(engines & ENGINE(i));

			expect_growth(_metadata, bench, busy, i, growth(&window, i),
				      idle ? nothing : all_of(&window, bench->gpu.sampled),
				      !idle ? "beside an idle engine" :
				      engines ? "idle, beside a busy engine" : "on an idle GPU");
		}
		engines |= ENGINE(from_last ? count - 1 - step : step);
		bench_load(bench, engines);
	}
}

static void idle_engines(struct __test_metadata *_metadata, struct bench *bench,
			 const void *variant)
{
	struct meter *busy;

	bench_prepare_load(bench);
	busy = bench_watch_engines(bench, true);
	add_engines_in_turn(_metadata, bench, busy, false);
	add_engines_in_turn(_metadata, bench, busy, true);
}

/* Exactly zero. Between the two orders, each engine is seen idle while each other is busy. */
TEST_F_TIMEOUT(busy, idle_engines_stay_at_zero, LONG_CASE)
{
	each_gpu(_metadata, idle_engines, NULL);
}
