// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <sys/prctl.h>

#include "lib/cpu/task.h"
#include "stopwatch.h"

int stopwatch_open_on(struct stopwatch *watch, pid_t pid)
{
	struct event *event = &watch->event;

	watch->last = (struct instant){};
	event_init(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	event->attr.exclude_kernel = 1;
	event->attr.comm = 1;
	event->attr.context_switch = 1;
	event->attr.sample_id_all = 1;
	event->attr.sample_type = PERF_SAMPLE_TIME;
	return event_open(event, TARGET_TASK(pid), NULL) ?: ring_map(&watch->ring, event, 1);
}

int stopwatch_open(struct stopwatch *watch)
{
	return stopwatch_open_on(watch, 0);
}

void stopwatch_close(struct stopwatch *watch)
{
	ring_unmap(&watch->ring);
	event_close(&watch->event);
}

/*
 * The kernel logs a switch after it has started the task's events and before it
 * stops them. So they ran from each record to the next, unless that is a switch in.
 */
static bool ran_until(const struct perf_event_header *header)
{
	if (header->type == PERF_RECORD_SWITCH)
		return header->misc & PERF_RECORD_MISC_SWITCH_OUT;
	return header->type != PERF_RECORD_LOST;
}

/* Returns the type of the record, or 0 if there is none. */
static __u32 take_record(struct stopwatch *watch)
{
	struct instant *last = &watch->last;
	struct record record;

	if (ring_next(&watch->ring, &record) != 1)
		return 0;
	/* A PERF_RECORD_LOST has a later time than the record that follows it. */
	if (last->time && ran_until(&record.header) && record.sample.time > last->time)
		last->ran += record.sample.time - last->time;
	last->time = record.sample.time;
	return record.header.type;
}

__u64 stopwatch_ran(struct stopwatch *watch)
{
	while (take_record(watch))
		;
	return watch->last.ran;
}

void stopwatch_mark(void)
{
	prctl(PR_SET_NAME, "stopwatch");
}

struct instant stopwatch_take_mark(struct stopwatch *watch)
{
	__u32 type;

	do {
		type = take_record(watch);
	} while (type && type != PERF_RECORD_COMM);
	return type ? watch->last : (struct instant){};
}

__u64 stopwatch_now(struct stopwatch *watch)
{
	stopwatch_ran(watch);
	stopwatch_mark();
	return stopwatch_take_mark(watch).time;
}

/* A task's CPU time comes from the same clock, and leaves out at most interrupts and steal time. */
int timed_spin_job(void *ns)
{
	long switches = switch_count();
	__u64 start = clock_ns(CLOCK_THREAD_CPUTIME_ID), spun;

	do {
		spun = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (spun < (unsigned long)ns);
	/* At a switch, that and perf's time stop and start at different moments. */
	return switch_count() == switches && spun < INT_MAX ? spun : 0;
}
