// SPDX-License-Identifier: GPL-2.0
/*
 * A case has the same name on every machine, so it visits all the GPUs itself.
 * It fails if one fails, and skips if none fails and one could not be judged.
 */

/* In seconds, for a case that takes ten on each of several GPUs. */
#define LONG_CASE	110

/* It must not ASSERT or skip: that is for each_gpu() to decide, from @bench. */
typedef void (*gpu_body)(struct __test_metadata *_metadata, struct bench *bench,
			 const void *variant);

static void each_gpu(struct __test_metadata *_metadata, gpu_body body, const void *variant)
{
	static struct bench bench;
	struct pmu pmus[MAX_GPUS];
	const char *skip = NULL;
	int count;

	REQUIRE(lacks_i915());
	REQUIRE(lacks_high_res_timers());
	count = gpu_list_pmus(pmus);
	ASSERT_OK(count);

	for (int i = 0; i < count; i++) {
		int result_so_far = _metadata->exit_code;

		bench_open(&bench, &pmus[i]);
		if (bench_ok(&bench))
			body(_metadata, &bench, variant);
		bench_close(&bench);
		if (bench.shared)
			_metadata->exit_code = result_so_far;

		EXPECT_EQ(0, bench.error)
			TH_LOG("%s: %s: %s", pmus[i].name, bench.step, errname(bench.error));
		if (bench.skip) {
			TH_LOG("%s: %s", pmus[i].name, bench.skip);
			skip = bench.skip;
		}
	}
	REQUIRE(skip);
}

/* Judges how much one event of @meter grew. */
static void expect_growth(struct __test_metadata *_metadata, const struct bench *bench,
			  const struct meter *meter, int which, __s64 growth, struct range range,
			  const char *circumstance)
{
	if (!bench_ok(bench))
		return;
	EXPECT_TRUE(range_holds(range, growth))
		TH_LOG("%s/%s %s: grew by %lld, expected %lld to %lld: %s", bench->gpu.pmu.name,
		       meter->names.name[which], circumstance, growth, range.min, range.max,
		       event_describe(&meter->event[which]));
}

struct window {
	struct reading start;
	struct reading end;
};

static void measure(struct bench *bench, const struct meter *meter, __s64 ns, struct window *window)
{
	bench_read(bench, meter, &window->start);
	bench_sleep(bench, ns);
	bench_read(bench, meter, &window->end);
}

static __s64 growth(const struct window *window, int which)
{
	return window->end.value[which] - window->start.value[which];
}

static const struct range nothing;

/* What a counter of time must show if it ran for the whole window. */
static struct range all_of(const struct window *window, bool sampled)
{
	struct range time = time_between(window->start.when, window->end.when, sampled);

	return range_widen(time, window->end.when.earliest - window->start.when.latest, WINDOW_PPM);
}
