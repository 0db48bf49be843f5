/* SPDX-License-Identifier: GPL-2.0 */
/* Steps as text: in words for the reader, and in short for a replay. */
#ifndef SUITE_MODEL_NOTATION_H
#define SUITE_MODEL_NOTATION_H

#include "lib/harness/expect.h"
#include "steps.h"

static inline void tell_flags(unsigned int set)
{
	for (int bit = 0; bit < ARRAY_SIZE(flags); bit++)
		if (set & 1 << bit)
			fprintf(TH_LOG_STREAM, ", %s", flags[bit].name);
}

static inline void tell_open(const struct step *step)
{
	FILE *log = TH_LOG_STREAM;

	fprintf(log, "event %u: %s", step->event, kind_names[step->kind]);
	if (step->op == GROUP) {
		fprintf(log, ", under event %u", step->other);
		tell_flags(step->flags & (DISABLED | ENABLE_ON_EXEC | REMOVE_ON_EXEC));
	} else if (is_task(step->place)) {
		fprintf(log, " of task %u", step->place);
		tell_flags(step->flags & ~WHOLE_GROUP);
		if (step->flags & ON_ONE_CPU)
			fprintf(log, " (%u)", step->cpu);
	} else {
		if (is_cgroup(step->place))
			fprintf(log, " of cgroup %u on", cgroup_of(step->place));
		else
			fputs(" of", log);
		fprintf(log, " CPU %u", cpu_of(step->place));
		tell_flags(step->flags & (DISABLED | PINNED));
	}
	if (step->amount)
		fprintf(log, ", period %u", step->amount);
}

static inline void tell_step(const struct step *step)
{
	FILE *log = TH_LOG_STREAM;

	fprintf(log, "#   %s%s ", step->flags & AT_ONCE ? "  and at once " : "",
		ops[step->op].name);
	if (step->op <= GROUP)
		tell_open(step);
	else if (acts_on_task(step->op))
		fprintf(log, "task %u", step->place);
	else
		fprintf(log, "event %u", step->event);

	switch (step->op) {
	case ENABLE:
	case DISABLE:
	case RESET:
		tell_flags(step->flags & WHOLE_GROUP);
		break;
	case FORK:
	case SWITCH:
		fprintf(log, " to task %u", step->other);
		break;
	case WORK:
		fprintf(log, ": %s", kind_names[step->kind]);
		if (step->amount)
			fprintf(log, ", amount %u", step->amount);
		break;
	case MOVE:
		fprintf(log, " to cgroup %u", step->other);
		break;
	case REDIRECT:
		if (step->other == step->event)
			fputs(" to no ring", log);
		else
			fprintf(log, " to event %u", step->other);
		break;
	case PAUSE:
		fputs(", or resume it", log);
		break;
	case PERIOD:
		fprintf(log, ": %u", step->amount);
	}
	fputc('\n', log);
}

/* Without spaces, so that it fits on a kernel's command line. */
static inline void write_sequence(const struct sequence *sequence)
{
	for (int i = 0; i < sequence->length; i++) {
		const struct step *step = &sequence->steps[i];

		fprintf(TH_LOG_STREAM, "%s%s:%u%x%u%u%u:%x", i ? "," : "", ops[step->op].name,
			step->event, step->place, step->other, step->kind, step->cpu, step->flags);
		if (step->amount)
			fprintf(TH_LOG_STREAM, ":%u", step->amount);
	}
}

/* Returns NULL, or the text from the first step on that makes no sense. */
static inline const char *read_sequence(struct sequence *sequence, const char *text)
{
	for (sequence->length = 0; *text; text += *text == ',') {
		struct step step = {};
		char name[9];
		int size;

		if (sscanf(text, "%8[a-z]:%1u%1x%1u%1u%1u:%2x%n:%1u%n", name, &step.event,
			   &step.place, &step.other, &step.kind, &step.cpu, &step.flags, &size,
			   &step.amount, &size) < 7)
			return text;
		while (step.op < OPS && strcmp(name, ops[step.op].name))
			step.op++;
		if (step.op == OPS || step.event >= EVENTS || step.place >= PLACES ||
		    step.other >= EVENTS || step.kind >= KINDS || step.cpu >= CPUS ||
		    step.amount > MAX_AMOUNT || sequence->length == MAX_STEPS)
			return text;
		sequence->steps[sequence->length++] = step;
		text += size;
	}
	return NULL;
}

#endif /* SUITE_MODEL_NOTATION_H */
