// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "verdict.h"

#define MILLION	1000000

static __s64 ppm_of(__s64 time, int ppm)
{
	return time * ppm / MILLION;
}

static double in_ppm(__s64 part, __s64 time)
{
	return (double)part * MILLION / time;
}

static __s64 quantum(bool sampled)
{
	return sampled ? TICK_NS : 0;
}

struct range time_between(struct moment from, struct moment to, bool sampled)
{
	return (struct range){
		.min = to.earliest - from.latest - quantum(sampled),
		.max = to.latest - from.earliest + quantum(sampled),
	};
}

struct range range_widen(struct range range, __s64 time, int ppm)
{
	__s64 margin = ppm_of(time, ppm);

	return (struct range){
		.min = range.min > margin ? range.min - margin : 0,
		.max = range.max + margin,
	};
}

bool range_holds(struct range range, __s64 value)
{
	return range.min <= value && value <= range.max;
}

static __s64 window_bound(const struct busy_run *run, const struct busy_window *window)
{
	return ppm_of(window->time, WINDOW_PPM) + quantum(run->sampled);
}

static bool window_is_bad(const struct busy_run *run, const struct busy_window *window)
{
	return llabs(window->busy - window->time) > window_bound(run, window);
}

struct busy_verdict busy_judge(const struct busy_run *run)
{
	struct busy_verdict verdict = {};
	__s64 time = 0, error = 0, bound;

	for (int i = 0; i < run->count; i++) {
		const struct busy_window *window = &run->window[i];
		double ppm = in_ppm(window->busy - window->time, window->time);

		if (!i || ppm < verdict.min)
			verdict.min = ppm;
		if (!i || ppm > verdict.max)
			verdict.max = ppm;
		verdict.mean += ppm / run->count;
		verdict.bad_windows += window_is_bad(run, window);
		time += window->time;
		error += window->busy - window->time;
	}

	/* The errors of all reads but the first and the last cancel. */
	bound = quantum(run->sampled) + READ_NS + ppm_of(time, SLEW_PPM);
	verdict.drifts = llabs(error) > bound;
	verdict.cumulative = in_ppm(error, time);
	verdict.cumulative_bound = in_ppm(bound, time);
	return verdict;
}

bool busy_report(FILE *out, const struct busy_run *run)
{
	struct busy_verdict verdict = busy_judge(run);

	for (int i = 0; i < run->count; i++) {
		const struct busy_window *window = &run->window[i];

		fprintf(out, "# %s %2d: time %lld busy %lld %+6.0f ppm", run->engine, i + 1,
			window->time, window->busy,
			in_ppm(window->busy - window->time, window->time));
		if (window_is_bad(run, window))
			fprintf(out, ", beyond %.0f",
				in_ppm(window_bound(run, window), window->time));
		fputc('\n', out);
	}
	fprintf(out, "# %s (%s): min %+.0f max %+.0f mean %+.0f cumulative %+.0f ppm, %s %.0f\n",
		run->engine, run->sampled ? "sampled" : "unsampled", verdict.min, verdict.max,
		verdict.mean, verdict.cumulative, verdict.drifts ? "beyond" : "within",
		verdict.cumulative_bound);
	return !verdict.bad_windows && !verdict.drifts;
}
