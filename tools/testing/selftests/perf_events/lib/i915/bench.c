// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "../task.h"
#include "bench.h"

#define NAP_NS		(MSEC / 5)
#define READ_TRIES	2000
/* Rings retire their requests once a second, and a GT parks after the second round. */
#define PARK_TIMEOUT_NS	(5000 * MSEC)
/* Long enough for the sampler to add a whole unit at any frequency. */
#define PARK_PROBE_NS	(30 * MSEC)
#define SHARED		"inconclusive: another program is using the GPU"

bool bench_ok(const struct bench *bench)
{
	return !bench->error && !bench->skip;
}

void bench_skip(struct bench *bench, const char *reason)
{
	if (bench_ok(bench))
		bench->skip = reason;
}

bool bench_try(struct bench *bench, const char *step, int result)
{
	if (result == LOAD_STALLED)
		bench_skip(bench, "inconclusive: the test was held up and the load ran out");
	if (result < 0 && bench_ok(bench)) {
		bench->error = result;
		bench->step = step;
	}
	return bench_ok(bench);
}

void bench_open(struct bench *bench, const struct pmu *pmu)
{
	memset(bench, 0, sizeof(*bench));
	prctl(PR_SET_TIMERSLACK, 1);
	if (bench_try(bench, "opening the render node", gpu_open(&bench->gpu, pmu)) &&
	    pin_to_cpu(bench->gpu.cpu))
		bench_skip(bench, "needs to run on the CPU in the PMU's cpumask");
}

void bench_prepare_load(struct bench *bench)
{
	int err;

	if (!bench_ok(bench) ||
	    !bench_try(bench, "looking for other clients",
		       census_take(&bench->census, &bench->gpu)))
		return;
	/* Nothing could be concluded, so spare that client's screen the load. */
	if (bench->census.unaccounted) {
		bench_skip(bench, SHARED);
		return;
	}
	err = load_open(&bench->load, &bench->gpu);
	if (err == -EOPNOTSUPP)
		bench_skip(bench, "needs a GPU of gen6 or later");
	bench_try(bench, "preparing the load", err);
}

void bench_finish_load(struct bench *bench)
{
	struct census now;
	int err;

	if (!bench->load.gpu)
		return;
	load_close(&bench->load);
	err = census_take(&now, &bench->gpu);
	bench_try(bench, "looking for other clients", err);
	/* A client can keep a GT awake without running anything. */
	bench->shared = !err && (census_shows_use(&bench->census, &now) ||
				 (bench->stayed_awake && now.clients));
	if (bench->shared) {
		bench->error = 0;
		bench->skip = SHARED;
	}
}

void bench_close(struct bench *bench)
{
	bench_finish_load(bench);
	for (int i = 0; i < bench->nr_meters; i++)
		meter_close(&bench->meter[i]);
	gpu_close(&bench->gpu);
}

static struct meter *meter_open(struct bench *bench, const struct event_names *names, bool grouped)
{
	struct meter *meter = &bench->meter[bench->nr_meters];
	int err;

	/* The last is never opened, so that there is an empty one to return. */
	if (!bench_try(bench, "adding events", bench->nr_meters == MAX_METERS - 1 ? -ENOSPC : 0))
		return meter;
	bench->nr_meters++;
	meter->grouped = grouped;
	meter->names = *names;
	for (int i = 0; i < names->count; i++) {
		struct event *event = &meter->event[i];

		err = gpu_init_event(&bench->gpu, names->name[i], event);
		if (grouped)
			event->attr.read_format |= PERF_FORMAT_GROUP;
		err = err ?: event_open(event, TARGET_CPU(bench->gpu.cpu),
					grouped && i ? meter->event : NULL);
		if (!bench_try(bench, meter->names.name[i], err)) {
			meter->names.count = i;
			break;
		}
	}
	return meter;
}

struct meter *bench_watch_engines(struct bench *bench, bool grouped)
{
	struct event_names names = { .count = bench->gpu.nr_engines };

	for (int i = 0; i < names.count; i++)
		snprintf(names.name[i], MAX_EVENT_NAME, "%s-busy", bench->gpu.engine[i].name);
	return meter_open(bench, &names, grouped);
}

struct meter *bench_watch(struct bench *bench, const char *glob, bool grouped)
{
	struct event_names names;

	bench_try(bench, "listing events", gpu_list_events(&bench->gpu, glob, &names));
	return meter_open(bench, &names, grouped);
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
	struct timespec until = { .tv_sec = time / NSEC_PER_SEC, .tv_nsec = time % NSEC_PER_SEC };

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

static bool tend(struct bench *bench)
{
	return bench_ok(bench) &&
		bench_try(bench, "relieving the batches", load_tend(&bench->load));
}

void bench_glance(struct bench *bench, const struct meter *meter, struct reading *reading)
{
	if (tend(bench))
		bench_try(bench, "reading the events", meter_read(meter, reading));
}

void bench_read(struct bench *bench, const struct meter *meter, struct reading *reading)
{
	*reading = (struct reading){};
	for (int try = 0; try < READ_TRIES && tend(bench); try++) {
		reading->when.earliest = catch_up();
		bench_try(bench, "reading the events", meter_read(meter, reading));
		reading->when.latest = now();
		if (reading->when.latest - reading->when.earliest <= READ_NS) {
			bench_try(bench, "checking the load", load_check(&bench->load));
			return;
		}
	}
	bench_skip(bench, "inconclusive: every read was held up");
}

struct moment bench_load(struct bench *bench, __u64 engines)
{
	struct moment edge = {};

	if (!tend(bench) || !bench_try(bench, "checking the load", load_check(&bench->load)))
		return edge;
	edge.earliest = catch_up();
	bench_try(bench, "changing the load", load_set(&bench->load, engines));
	edge.latest = now();
	return edge;
}

void bench_sleep(struct bench *bench, __s64 ns)
{
	__s64 end = now() + ns;

	while (tend(bench) && now() < end) {
		__s64 next = now() + LOAD_TEND_NS;

		sleep_until(next < end ? next : end);
	}
}

void bench_park(struct bench *bench)
{
	struct reading before, after;
	struct meter *meter;
	__s64 deadline;

	bench_load(bench, 0);
	deadline = now() + PARK_TIMEOUT_NS;
	/* Both stand still exactly while their GT is parked. */
	meter = bench_watch(bench, "{software-gt-awake-time,requested-frequency}*", true);
	do {
		bench->stayed_awake = now() > deadline;
		bench_try(bench, "waiting for the GPU to park", bench->stayed_awake ? -ETIME : 0);
		bench_read(bench, meter, &before);
		bench_sleep(bench, PARK_PROBE_NS);
		bench_read(bench, meter, &after);
	} while (bench_ok(bench) && memcmp(before.value, after.value, sizeof(before.value)));
	meter_close(meter);
}
