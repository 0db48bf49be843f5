// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "known_branches.h"
#include "known_work.h"
#include "lib/cpu/task.h"
#include "lib/util/symbols.h"
#include "sampler.h"

/* Primes, so that the samples fall into step neither with the workload nor with each other. */
static const __u64 periods[MAX_SAMPLED] = { 100003, 130003 };

#define RING_SIZE	(256 * 1024)
#define KEPT_STACKS	(4 * WANTED_STACKS)
/* Each run is twice the last. The longest lasts a thousand periods or more. */
#define FIRST_ROUNDS	(1UL << 13)
#define LAST_ROUNDS	(1UL << 22)
/* About as long as a system call, so that both get their share of the samples. */
/* Longer runs for an event that is throttled or starved could outlast the case's timeout. */
#define HINDERED_SECONDS	2
#define MIXED_ROUNDS	8

static int init_event(struct event *event, const struct sampler *sampler, int index)
{
	__u64 filter = sampler->sampling.filter[index];
	const struct branch_unit *unit = sampler->unit;
	struct perf_event_attr *attr = &event->attr;

	event_init(event, PERF_TYPE_HARDWARE,
		   pmu_hardware_config(unit->cpu, PERF_COUNT_HW_CPU_CYCLES));
	attr->disabled = 1;
	attr->inherit = sampler->sampling.second_thread;
	attr->exclude_user = !(filter & PERF_SAMPLE_BRANCH_USER);
	attr->exclude_kernel = !(filter & PERF_SAMPLE_BRANCH_KERNEL);
	attr->exclude_hv = 1;
	attr->context_switch = !index;
	attr->precise_ip = index ? 0 : sampler->sampling.precise_ip;
	attr->sample_period = periods[index];
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_READ |
			    PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = filter;
	/* Otherwise kernel.perf_event_max_stack can cut branch stacks too. */
	attr->sample_max_stack = MAX_BRANCHES;
	if (!unit->driver->event)
		return 0;
	attr->config = 0;
	return pmu_encode_event(&unit->pmu, unit->driver->event, attr);
}

/* All events share a ring, which shows whose sample came when. */
static int open_event(struct sampler *sampler, int index)
{
	struct target target = TARGET_TASK_ON(sampler->sampling.whole_cpu ? -1 : 0,
					      sampler->unit->cpu);
	struct event *event = &sampler->sampled[index].event;
	int err = init_event(event, sampler, index) ?: event_open(event, target, NULL);

	if (err)
		return err;
	err = index ? event_ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, sampler->sampled[0].event.fd) :
		      ring_map(&sampler->ring, event, RING_SIZE);
	if (err)
		event_close(event);
	return err;
}

int sampler_open(struct sampler *sampler, const struct branch_unit *unit,
		 const struct sampling *sampling)
{
	*sampler = (struct sampler){ .sampling = *sampling, .unit = unit, .caller = gettid() };
	for (int i = 0; i < MAX_SAMPLED && sampling->filter[i]; i++) {
		struct recording *recording = &sampler->sampled[i].recording;
		int err;

		*recording = (struct recording){
			.driver = unit->driver,
			.filter = sampling->filter[i],
			.depth = unit->depth,
			.mixed = sampling->mixed,
			.describe = symbol_describe,
		};
		err = graph_load(&recording->graph) ?: open_event(sampler, i);
		if (err)
			return err;
		sampler->size++;
	}
	return 0;
}

void sampler_close(struct sampler *sampler)
{
	if (sampler->size)
		ring_unmap(&sampler->ring);
	for (int i = 0; i < sampler->size; i++) {
		event_close(&sampler->sampled[i].event);
		recording_free(&sampler->sampled[i].recording);
	}
}

static void disturb_all(struct sampler *sampler, enum disturbance disturbance)
{
	for (int i = 0; i < sampler->size; i++) {
		sampler->sampled[i].after |= disturbance;
		sampler->sampled[i].hindered |= disturbance == AFTER_THROTTLE;
	}
}

static void note_multiplexing(struct sampled *sampled, const struct counts *counts, bool inherited)
{
	__u64 time_waiting = counts->enabled - counts->running;

	if (time_waiting == sampled->time_waiting)
		return;
	sampled->time_waiting = time_waiting;
	sampled->after |= AFTER_MULTIPLEXING;
	/* A new thread has times of its own, so its first sample proves nothing. */
	if (inherited && !sampled->entered)
		return;
	sampled->hindered = true;
	sampled->missed_calls = sampled->recording.filter & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static int keep_stack(struct sampled *sampled, const struct sample *sample)
{
	struct branch_stack *stack = recording_add(&sampled->recording);

	if (!stack)
		return -ENOMEM;
	if (sample->branch_count > MAX_BRANCHES)
		return -E2BIG;
	stack->ip = sample->ip;
	stack->after = sampled->after;
	stack->size = sample->branch_count;
	for (int i = 0; i < stack->size; i++) {
		const struct perf_branch_entry *entry = &sample->branches[i];

		stack->entry[i] = (struct branch){
			entry->from, entry->to, entry->type, entry->spec,
		};
	}
	return 0;
}

/*
 * Between the first and the last sample that hit the workload, the task ran
 * nothing else. Unless the work is mixed anyway, only those are kept.
 */
static int take_sample(struct sampled *sampled, const struct sample *sample)
{
	struct recording *recording = &sampled->recording;
	bool inside = graph_holds(&recording->graph, sample->ip);
	int err = 0;

	note_multiplexing(sampled, &sample->read, sampled->event.attr.inherit);
	if (inside)
		sampled->last_inside = recording->size;
	if ((sampled->entered || recording->mixed) && !sampled->missed_calls &&
	    recording->size < KEPT_STACKS)
		err = keep_stack(sampled, sample);
	sampled->entered |= inside;
	/* A buffer for user branches does not refill while the task stays in the kernel. */
	if (!is_kernel_address(sample->ip) || !(recording->filter & PERF_SAMPLE_BRANCH_USER))
		sampled->after = 0;
	return err;
}

static int take_record(struct sampler *sampler, const struct record *record)
{
	const struct sample *sample = &record->sample;
	bool from_worker = sampler->sampling.second_thread ? sample->tid != sampler->caller :
							     sample->tid == sampler->caller;
	int err = 0;

	switch (record->header.type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		disturb_all(sampler, AFTER_SWITCH);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		disturb_all(sampler, AFTER_THROTTLE);
		break;
	case PERF_RECORD_LOST:
		disturb_all(sampler, AFTER_LOST_RECORDS);
		break;
	case PERF_RECORD_SAMPLE:
		for (int i = 0; i < sampler->size && from_worker && !err; i++) {
			struct sampled *sampled = &sampler->sampled[i];

			if (sample->read.id[0] == sampled->event.id)
				err = take_sample(sampled, sample);
			else
				sampled->after |= AFTER_OTHER_SAMPLE;
		}
	}
	return err;
}

static int collect(struct sampler *sampler)
{
	struct record record;
	int got, err = 0;

	disturb_all(sampler, AFTER_ENABLE);
	for (int i = 0; i < sampler->size; i++) {
		sampler->sampled[i].entered = false;
		sampler->sampled[i].missed_calls = false;
		sampler->sampled[i].last_inside = sampler->sampled[i].recording.size;
	}
	while (!err && (got = ring_next(&sampler->ring, &record)))
		err = got < 0 ? got : take_record(sampler, &record);
	for (int i = 0; i < sampler->size && !sampler->sampling.mixed; i++)
		sampler->sampled[i].recording.size = sampler->sampled[i].last_inside;
	return err;
}

static int control_all(const struct sampler *sampler, int (*control)(const struct event *))
{
	int err = 0;

	for (int i = 0; i < sampler->size && !err; i++)
		err = control(&sampler->sampled[i].event);
	return err;
}

static int run_once(struct sampler *sampler, unsigned long rounds)
{
	int err = control_all(sampler, event_enable);

	if (err)
		return err;
	/* If another thread samples here too, the CPU changes hands with both enabled. */
	sched_yield();
	/* Enabling an event can take time too, which is no multiplexing. */
	for (int i = 0; i < sampler->size && !sampler->sampling.second_thread; i++) {
		struct counts counts;

		err = event_read(&sampler->sampled[i].event, &counts);
		if (err)
			return err;
		sampler->sampled[i].time_waiting = counts.enabled - counts.running;
	}
	if (sampler->sampling.mixed) {
		for (unsigned long done = 0; done < rounds; done += MIXED_ROUNDS) {
			known_cause_branches(MIXED_ROUNDS);
			known_cause_syscalls(1, KNOWN_TAG);
		}
	} else if (sampler->sampling.second_thread) {
		known_cause_thread_branches(rounds);
	} else {
		known_cause_branches(rounds);
	}
	return control_all(sampler, event_disable) ?: collect(sampler);
}

static bool has_enough(const struct sampler *sampler)
{
	for (int i = 0; i < sampler->size; i++) {
		if (sampler->sampled[i].recording.size < WANTED_STACKS)
			return false;
	}
	return true;
}

/* An event that never got a counter has no sample to say so. */
static int note_starvation(struct sampler *sampler)
{
	int err = 0;

	for (int i = 0; i < sampler->size && !err; i++) {
		struct counts counts;

		err = event_read(&sampler->sampled[i].event, &counts);
		if (!err && counts.running < counts.enabled / 2)
			sampler->sampled[i].hindered = true;
	}
	return err;
}

static bool lacks_stacks_unhindered(const struct sampler *sampler)
{
	for (int i = 0; i < sampler->size; i++) {
		const struct sampled *sampled = &sampler->sampled[i];

		if (sampled->recording.size < WANTED_STACKS && !sampled->hindered)
			return true;
	}
	return false;
}

int sampler_run(struct sampler *sampler)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + HINDERED_SECONDS * NSEC_PER_SEC;
	unsigned long rounds = FIRST_ROUNDS;
	int err = 0;

	for (; !err && !has_enough(sampler) && rounds <= LAST_ROUNDS; rounds *= 2) {
		err = run_once(sampler, rounds) ?: note_starvation(sampler);
		if (clock_ns(CLOCK_MONOTONIC) > deadline && !lacks_stacks_unhindered(sampler))
			break;
	}
	return err;
}
