// SPDX-License-Identifier: GPL-2.0
/* Compares what a formula yields with what the metric's unit and name promise. */
#include <math.h>
#include <string.h>

#include "checks.h"

#define ANY	DECADE_UNKNOWN
/* "25 *" may be 100 over four slots, but "/ 2" holds no power of ten. */
#define SMALLEST_HIDING_FACTOR	10

/* All of these have degree 0: none depends on how long the run was. */
struct promise {
	const char *what;
	int time;		/* the power of seconds, or ANY */
	int decade;		/* of the value shown, or ANY */
};

static const struct promise percentage = { "a percentage", 0, 2 };
static const struct promise per_thousand = { "a count per 1000 instructions", 0, 3 };
static const struct promise ratio = { "a ratio", 0, ANY };
static const struct promise rate = { "a rate per second", -1, ANY };
static const struct promise mega_rate = { "millions per second", -1, -6 };
static const struct promise giga_rate = { "billions per second", -1, -9 };
static const struct promise latency = { "a latency", ANY, ANY };

static bool is_per_second(const char *unit)
{
	return ends_with(unit, "/s") || ends_with(unit, "/sec") || strstr(unit, "per sec") ||
	       strstr(unit, "per_sec") || strstr(unit, "/second") || strstr(unit, "Hz") ||
	       is_one_of(unit, "W Watt Watts");
}

static const struct promise *promise_of_unit(const char *unit)
{
	if (is_percentage(unit))
		return &percentage;
	if (is_one_of(unit, "PKI MPKI per_1k_instr"))
		return &per_thousand;
	if (is_one_of(unit, "MHz MB/s MB/sec M/sec"))
		return &mega_rate;
	if (is_one_of(unit, "GHz GB/s GB/sec G/sec"))
		return &giga_rate;
	if (is_per_second(unit))
		return &rate;
	return has_word(unit, "per fraction") ? &ratio : NULL;
}

static const struct promise *promise_of_name(const struct metric *metric)
{
	const char *name = metric->name;

	if (has_word(name, "latency"))
		return *metric->unit && !is_one_of(metric->unit, "ns us ms") ? NULL : &latency;
	/* A unit says more exactly what is shown: bandwidth in MB is a volume. */
	if (*metric->unit)
		return NULL;
	if (has_word(name, "percent percentage pct %"))
		return &percentage;
	if (has_word(name, "pki hpki pti") || strcasestr(name, "mpki"))
		return &per_thousand;
	if (has_word(name, "ratio cpi ipc"))
		return &ratio;
	return has_word(name, "bw frequency") ? &rate : NULL;
}

static const char *growth(const struct dimension *dimension)
{
	return degree_of(dimension) > 0 ? "grows" : "shrinks";
}

/* These return false after a finding. */
static bool check_decade(struct table *table, const struct metric *metric,
			 const struct promise *promise, const char *claim)
{
	const struct dimension *dimension = &metric->dimension;
	int scale = exact_decade(metric->scale), shown = dimension->decade + scale;

	if (promise->decade == ANY || scale == DECADE_UNKNOWN || shown == promise->decade ||
	    dimension->decade == DECADE_UNKNOWN || dimension->time != promise->time)
		return true;
	if (scale && dimension->decade == scale)
		flag_formula(table, &metric->formula, CHECK_SCALE, "",
			     "is scaled twice: the formula has a factor of %g, and so has ScaleUnit '%s'",
			     metric->scale, metric->entry.value[FIELD_SCALE_UNIT]);
	else if (dimension->constant < SMALLEST_HIDING_FACTOR || promise->time)
		flag_formula(table, &metric->formula, CHECK_SCALE, "",
			     "%s, which needs a factor of %g, but the formula and ScaleUnit give %g",
			     claim, pow(10, promise->decade), pow(10, shown));
	else
		return true;
	return false;
}

static bool check_promise(struct table *table, const struct metric *metric,
			  const struct promise *promise, const char *claim)
{
	const struct dimension *dimension = &metric->dimension;
	const char *actual = describe_dimension(&table->pool, dimension);

	if (degree_of(dimension)) {
		flag_formula(table, &metric->formula, CHECK_UNIT, "",
			     "%s, but the formula gives %s, which %s with the length of the run",
			     claim, actual, growth(dimension));
		return false;
	}
	if (promise->time != ANY && dimension->time != promise->time && !dimension->constant) {
		flag_formula(table, &metric->formula, CHECK_UNIT, "",
			     "%s, but the formula gives %s",
			     claim, actual);
		return false;
	}
	return check_decade(table, metric, promise, claim);
}

static bool check_unpromised(struct table *table, const struct metric *metric)
{
	const struct dimension *dimension = &metric->dimension;
	int degree = degree_of(dimension);

	if (degree < 0 || degree > 1) {
		flag_formula(table, &metric->formula, CHECK_DIMENSION, "",
			     "is %s, so it %s the length of the run",
			     describe_dimension(&table->pool, dimension),
			     degree < 0 ? "shrinks with" : "grows faster than");
		return false;
	}
	if (*metric->unit && !degree && dimension->time == -1 && !dimension->constant &&
	    !dimension->decade)
		flag_formula(table, &metric->formula, CHECK_UNIT, "",
			     "the formula gives a rate per second, but the unit is just '%s'",
			     metric->unit);
	return true;
}

void check_unit(struct table *table, struct metric *metric)
{
	const struct promise *by_unit = promise_of_unit(metric->unit);
	const struct promise *promise = by_unit ?: promise_of_name(metric);
	const char *source = "the name";

	if (metric->dimension.kind != DIMENSION_MEASURED)
		return;
	if (by_unit)
		source = pool_printf(&table->pool, "the unit '%s'", metric->unit);
	if (promise)
		metric->misfit = !check_promise(table, metric, promise,
						pool_printf(&table->pool, "%s promises %s", source,
							    promise->what));
	else
		metric->misfit = !check_unpromised(table, metric);
}
