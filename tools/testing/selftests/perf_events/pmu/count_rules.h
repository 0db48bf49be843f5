/* SPDX-License-Identifier: GPL-2.0 */
/* Rules for a PMU's counts, which hold whatever it is that they count. */
#ifndef SUITE_PMU_COUNT_RULES_H
#define SUITE_PMU_COUNT_RULES_H

#include "lib/cpu/hotplug.h"
#include "driver.h"
#include "request_rules.h"

#define READS_IN_A_ROW	8

static enum finding disabled_event_stands_still(struct driver *driver)
{
	SCOPED_EVENT event = driver->event;
	struct counts first, second;

	if (FAILS(driver, event_open(&event, driver->target, NULL)))
		return BROKEN;
	work_a_moment();
	if (FAILS(driver, event_read(&event, &first)))
		return BROKEN;
	if (first.value[0])
		return broken(driver, "it counts %llu before it is enabled", first.value[0]);
	if (FAILS(driver, count_a_moment(&event, &first)))
		return BROKEN;
	work_a_moment();
	if (FAILS(driver, event_read(&event, &second)))
		return BROKEN;
	if (first.value[0] != second.value[0])
		return broken(driver, "it goes from %llu to %llu while disabled", first.value[0],
			      second.value[0]);
	return first.value[0] ? KEPT : MOOT;
}

static enum finding count_never_falls(struct driver *driver)
{
	SCOPED_EVENT event = driver->event;
	struct counts last = {}, now;

	if (FAILS(driver, event_open(&event, driver->target, NULL)))
		return BROKEN;
	for (int i = 0; i < READS_IN_A_ROW; i++) {
		if (i % 2 == 0 && FAILS(driver, (i % 4 ? event_disable : event_enable)(&event)))
			return BROKEN;
		work_a_moment();
		if (FAILS(driver, event_read(&event, &now)))
			return BROKEN;
		/* A negative difference that was added shows as a huge count. */
		if (now.value[0] < last.value[0] || now.value[0] >> 63)
			return broken(driver, "it goes from %llu to %llu", last.value[0],
				      now.value[0]);
		last = now;
	}
	return last.value[0] ? KEPT : MOOT;
}

/* Two events of a kind, each of which has a counter whenever it is enabled. */
struct twins {
	struct event outer, inner;
};

static void close_twins(struct twins *twins)
{
	event_close(&twins->inner);
	event_close(&twins->outer);
}

/* Only the outer is enabled. Returns KEPT if the rule can go on. */
static enum finding open_twins(struct driver *driver, struct twins *twins)
{
	if (FAILS(driver,
		  event_open(&twins->outer, driver->target, NULL) ?: event_enable(&twins->outer)))
		return BROKEN;
	/* The PMU may have one counter. */
	return event_open(&twins->inner, driver->target, NULL) ? MOOT : KEPT;
}

static enum finding compare_twins(struct driver *driver, struct twins *twins, __u64 bound,
				  const char *what)
{
	struct counts outer, inner;

	if (FAILS(driver, event_read(&twins->inner, &inner) ?: event_read(&twins->outer, &outer)))
		return BROKEN;
	if (!inner.value[0] || outer.running != outer.enabled || inner.running != inner.enabled)
		return MOOT;
	if (inner.value[0] > bound)
		return broken(driver, "%s counts %llu, and another all around it only %llu", what,
			      inner.value[0], bound);
	return KEPT;
}

/* The inner event runs twice, with a longer pause between, and is read often. */
static enum finding counts_only_while_enabled(struct driver *driver)
{
	struct twins __attribute__((cleanup(close_twins))) twins = { driver->event, driver->event };
	enum finding finding = open_twins(driver, &twins);
	struct counts before, after, unused;
	__u64 bound = 0;

	if (finding != KEPT)
		return finding;
	for (int run = 0; run < 2; run++) {
		for (int i = 0; i < READS_IN_A_ROW; i++)
			work_a_moment();
		if (FAILS(driver, event_read(&twins.outer, &before) ?: event_enable(&twins.inner)))
			return BROKEN;
		work_a_moment();
		for (int i = 0; i < READS_IN_A_ROW; i++)
			if (FAILS(driver, event_read(&twins.inner, &unused)))
				return BROKEN;
		if (FAILS(driver, event_disable(&twins.inner) ?: event_read(&twins.outer, &after)))
			return BROKEN;
		bound += after.value[0] - before.value[0];
	}
	return compare_twins(driver, &twins, bound, "an event");
}

/* Only the inner event is read while it runs, and only late. */
static enum finding reads_add_nothing(struct driver *driver)
{
	struct twins __attribute__((cleanup(close_twins))) twins = { driver->event, driver->event };
	enum finding finding = open_twins(driver, &twins);
	struct counts outer, unused;

	if (finding != KEPT)
		return finding;
	if (FAILS(driver, event_enable(&twins.inner)))
		return BROKEN;
	work_a_moment();
	for (int i = 0; i < READS_IN_A_ROW; i++)
		if (FAILS(driver, event_read(&twins.inner, &unused)))
			return BROKEN;
	if (FAILS(driver, event_disable(&twins.inner) ?: event_disable(&twins.outer) ?:
		     event_read(&twins.outer, &outer)))
		return BROKEN;
	return compare_twins(driver, &twins, outer.value[0], "an event that is read often");
}

/* The outer event is read while it runs, and again once it has stopped. */
static enum finding reads_are_fresh(struct driver *driver)
{
	struct twins __attribute__((cleanup(close_twins))) twins = { driver->event, driver->event };
	enum finding finding = open_twins(driver, &twins);
	struct counts unused, outer;

	if (finding != KEPT)
		return finding;
	if (FAILS(driver, event_enable(&twins.inner)))
		return BROKEN;
	work_a_moment();
	if (FAILS(driver, event_read(&twins.inner, &unused) ?: event_disable(&twins.inner)))
		return BROKEN;
	if (FAILS(driver, event_read(&twins.outer, &outer)))
		return BROKEN;
	if (FAILS(driver, event_disable(&twins.outer)))
		return BROKEN;
	finding = compare_twins(driver, &twins, outer.value[0], "a shorter event");
	if (finding == BROKEN)
		return finding;

	if (FAILS(driver, event_ioctl(&twins.outer, PERF_EVENT_IOC_RESET, 0) ?:
		     event_ioctl(&twins.inner, PERF_EVENT_IOC_RESET, 0)))
		return BROKEN;
	if (FAILS(driver, event_enable(&twins.outer) ?: event_enable(&twins.inner)))
		return BROKEN;
	work_a_moment();
	if (FAILS(driver, event_read(&twins.inner, &unused) ?: event_disable(&twins.inner)))
		return BROKEN;
	if (FAILS(driver, event_disable(&twins.outer) ?: event_read(&twins.outer, &outer)))
		return BROKEN;
	return compare_twins(driver, &twins, outer.value[0], "a shorter event");
}

static enum finding counters_are_given_back(struct driver *driver)
{
	struct counts counts;

	for (int i = 0; i < 2 * MAX_GROUP; i++) {
		SCOPED_EVENT event = driver->event;

		if (FAILS(driver, event_open(&event, driver->target, NULL) ?: event_enable(&event)))
			return BROKEN;
		if (FAILS(driver, event_read(&event, &counts)))
			return BROKEN;
		if (!counts.running && (!i || may_be_in_use(driver)))
			return MOOT;
		if (!counts.running)
			return broken(driver, "after %d events in turn, the next does not run", i);
	}
	return KEPT;
}

static enum finding event_has_moved(struct driver *driver, const struct event *event,
				    const struct counts *before)
{
	struct counts first, second;
	struct pmu now;

	if (FAILS(driver, pmu_find(&now, driver->pmu.name)))
		return BROKEN;
	if (cpumask_test(&now.cpus, driver->target.cpu))
		return broken(driver, "its cpumask keeps a CPU that is offline");
	/* It was the last CPU that can reach the device. */
	if (cpumask_weight(&now.cpus) < cpumask_weight(&driver->pmu.cpus))
		return MOOT;
	if (FAILS(driver, event_read(event, &first)))
		return BROKEN;
	work_a_moment();
	if (FAILS(driver, event_read(event, &second)))
		return BROKEN;
	/* What a device counts may pause by itself, so only the time has to go on. */
	if (first.value[0] < before->value[0] || second.running == first.running)
		return broken(driver, "an event stops when its CPU goes offline");
	return KEPT;
}

static enum finding events_outlast_their_cpu(struct driver *driver)
{
	SCOPED_EVENT event = driver->event;
	int cpu = driver->target.cpu;
	enum finding finding;
	struct counts before;

	if (!is_shared(driver) || lacks_two_cpus() || lacks_hotplug(cpu))
		return MOOT;
	if (FAILS(driver, event_open(&event, driver->target, NULL) ?: event_enable(&event)))
		return BROKEN;
	work_a_moment();
	if (FAILS(driver, event_read(&event, &before)))
		return BROKEN;
	if (cpu_set_online(cpu, false))
		return MOOT;
	finding = event_has_moved(driver, &event, &before);
	if (FAILS(driver, cpu_set_online(cpu, true)))
		return BROKEN;
	return finding;
}

#endif /* SUITE_PMU_COUNT_RULES_H */
