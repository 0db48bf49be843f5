// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/cpu/task.h"
#include "lib/machine/needs.h"
#include "lib/machine/trace.h"
#include "lib/util/symbols.h"
#include "progs/state.h"
#include "source_code.h"
#include "stall.h"

#define FUNCTIONS	"available_filter_functions_addrs"
#define MAX_FUNCTIONS	2048
/* A file's functions end where so many in a row do not have its word in their names. */
#define MAX_GAP		16
#define NO_CPU		(~0ULL)
/* An intruder that takes no step for so long is waiting for the parked victim. */
#define PARKED_QUIET_NS	15000000
#define MAX_PARKED_NS	500000000

struct steps {
	unsigned long addresses[MAX_FUNCTIONS];
	__u64 cookies[MAX_FUNCTIONS];
	int count;
};

const char *lacks_stalls(void)
{
	const char *remedy = lacks_disposable() ?: lacks_two_cpus() ?: lacks_bpf() ?:
			     lacks_kernel_addresses() ?: source_kernel_calls.lacks();
	FILE *functions;

	if (remedy)
		return remedy;
#ifndef __x86_64__
	return "needs x86_64";
#endif
	/* Without it, most of what a stall provokes would go unseen. */
	if (!kernel_symbol_address("kasan_report"))
		return "needs CONFIG_KASAN";
	if (!kernel_symbol_address("register_fprobe_ips"))
		return "needs CONFIG_FPROBE";
	functions = tracefs_open(FUNCTIONS);
	if (!functions)
		return "needs tracefs with " FUNCTIONS;
	fclose(functions);
	return NULL;
}

static void add_step(struct steps *steps, unsigned long address, __u64 cookie)
{
	if (steps->count == MAX_FUNCTIONS)
		return;
	steps->addresses[steps->count] = address;
	steps->cookies[steps->count++] = cookie;
}

static bool is_among(const char *name, const char * const *functions)
{
	for (; *functions; functions++)
		if (!strcmp(name, *functions))
			return true;
	return false;
}

static int find_steps(struct stall *stall, const struct stalled_code *code, struct steps *steps)
{
	FILE *functions = tracefs_open(FUNCTIONS);
	struct steps outside = {};
	bool found = false;
	unsigned long address;
	char name[512];
	int gap = 0;

	if (!functions)
		return -errno;
	while (fscanf(functions, "%lx %511s%*[^\n]", &address, name) == 2) {
		if (is_among(name, code->foreign))
			add_step(&outside, address, STALL_FOREIGN);
		if (is_among(name, code->callbacks))
			add_step(&outside, address, MAX_FUNCTIONS + 1 + outside.count);
		if (found && gap == MAX_GAP)
			continue;
		found |= !strcmp(name, code->landmark);
		gap = strstr(name, code->word) ? 0 : gap + 1;
		add_step(steps, address, steps->count + 1);
		if (gap >= MAX_GAP)
			steps->count = found ? steps->count - MAX_GAP : 0;
	}
	fclose(functions);
	if (!found)
		return -ENOENT;

	stall->text_start = steps->addresses[0];
	stall->text_end = steps->addresses[steps->count - 1];
	for (int i = 0; i < outside.count; i++)
		add_step(steps, outside.addresses[i], outside.cookies[i]);
	return 0;
}

/* It is hidden from ftrace, so it is a step only with CONFIG_KPROBE_EVENTS_ON_NOTRACE. */
static int stall_in_list_check(struct stall *stall, const char *function)
{
	struct event event;
	int err = source_kernel_calls.init(&event);

	event.attr.kprobe_func = (unsigned long)function;
	event.attr.disabled = 1;
	if (err || event_open(&event, TARGET_CPU(test_cpu(0)), NULL))
		return err;
	return progs_attach_event(&stall->progs, "on_probe", &event, STALL_FOREIGN);
}

int stall_open(struct stall *stall, const struct stalled_code *code)
{
	struct steps steps = {};
	struct stall_state *state;
	int err = find_steps(stall, code, &steps) ?: progs_open(&stall->progs, "stall") ?:
		  progs_load(&stall->progs);

	if (err)
		return err;
	state = stall->progs.state;
	state->victim_cpu = NO_CPU;
	err = progs_attach_functions(&stall->progs, "on_function", steps.addresses, steps.cookies,
				     steps.count);
	for (const char * const *check = code->list_checks; *check && err >= 0; check++)
		err = stall_in_list_check(stall, *check);
	return err < 0 ? err : 0;
}

int stall_start_parking(struct stall *stall)
{
	const struct sched_param lowest = { .sched_priority = 1 };
	int err = rival_start(&stall->parker, stall->cpu[RIVAL]);

	return err ?: sched_setscheduler(stall->parker.pid, SCHED_FIFO, &lowest) ? -errno : 0;
}

static bool has_time(const struct stall *stall)
{
	return clock_ns(CLOCK_MONOTONIC) < stall->deadline;
}

/* Returns whether it took a new step. */
static bool call_victim(struct stall *stall, enum side side)
{
	struct stall_state *state = stall->progs.state;
	__u64 before = LOAD(state->stalls);

	if (stall->prepare)
		stall->prepare(stall->arg, side);
	STORE(state->stalls_left, stall->once_a_call ? 1 : UINT_MAX);
	STORE(state->victim_cpu, stall->cpu[side]);
	stall->fn[side](stall->arg, side);
	STORE(state->victim_cpu, NO_CPU);
	while (LOAD(state->answered) != LOAD(state->asked) && has_time(stall))
		;
	return LOAD(state->stalls) != before;
}

static void be_victim(struct stall *stall, enum side side)
{
	while (call_victim(stall, side) && stall->calls_again && has_time(stall))
		;
	STORE(stall->over, true);
}

/* The parker has the victim's CPU from the first place where the kernel allows preemption. */
static void park(void *arg, enum side side)
{
	struct stall *stall = arg;
	struct stall_state *state = stall->progs.state;
	__u64 start = clock_ns(CLOCK_MONOTONIC), now = start, last_step = start, steps = 0;

	while (LOAD(state->answered) != LOAD(state->asked) && now - last_step < PARKED_QUIET_NS &&
	       now - start < MAX_PARKED_NS) {
		now = clock_ns(CLOCK_MONOTONIC);
		if (LOAD(state->intruder_steps) != steps)
			last_step = now;
		steps = LOAD(state->intruder_steps);
	}
	if (LOAD(state->answered) == LOAD(state->asked))
		STORE(stall->ended_in_time, true);
}

static void be_intruder(struct stall *stall, enum side side)
{
	struct stall_state *state = stall->progs.state;

	while (!LOAD(stall->over) && has_time(stall)) {
		if (LOAD(state->answered) == LOAD(state->asked))
			continue;
		if (stall->parker.pid)
			rival_order(&stall->parker, park, stall);
		stall->fn[side](stall->arg, side);
		STORE(state->answered, LOAD(state->asked));
		if (stall->parker.pid && rival_await(&stall->parker))
			return;
	}
}

static void play_part(void *arg, enum side side)
{
	struct stall *stall = arg;

	if (side == stall->victim)
		be_victim(stall, side);
	else
		be_intruder(stall, side);
}

void stall_forget_steps(struct stall *stall)
{
	struct stall_state *state = stall->progs.state;

	*state = (struct stall_state){
		.text_start = stall->text_start, .text_end = stall->text_end,
		.victim_cpu = NO_CPU, .intruder_cpu = stall->cpu[!stall->victim],
		.by_path = stall->by_path, .repeats = !stall->victim_is_slow,
	};
}

/* Returns at how many steps the victim was stalled. */
static int play(struct stall *stall, struct rival *rival, bool calls_again)
{
	struct stall_state *state = stall->progs.state;
	int err;

	state->stalls = 0;
	state->intrusions = 0;
	stall->calls_again = calls_again;
	stall->ended_in_time = false;
	stall->over = false;
	err = rival_call_both(rival, play_part, stall);
	stall->stalls += state->stalls;
	stall->intrusions += state->intrusions ?: stall->ended_in_time;
	return err ?: has_time(stall) ? (int)state->stalls : -ETIME;
}

int stall_run(struct stall *stall, struct rival *rival)
{
	int stalls;

	stall_forget_steps(stall);
	stalls = play(stall, rival, true);
	return stalls < 0 ? stalls : 0;
}

int stall_next_step(struct stall *stall, struct rival *rival)
{
	stall->once_a_call = true;
	return play(stall, rival, false);
}
