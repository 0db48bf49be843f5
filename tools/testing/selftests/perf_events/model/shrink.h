/* SPDX-License-Identifier: GPL-2.0 */
/* Reduces a sequence that fails to the steps that matter. */
#ifndef SUITE_MODEL_SHRINK_H
#define SUITE_MODEL_SHRINK_H

#include "compare.h"
#include "sequence.h"

/* After this, a failure is reported as far as it has been reduced. */
#define SHRINK_NS	(60 * NSEC_PER_SEC)
/* How often a sequence runs before it counts as passing, if its result depends on timing. */
#define TIMED_RUNS	3
#define RACING_RUNS	20

struct trial {
	struct stage stage;
	struct threads threads;
	/* The last sequence that has failed, and how. */
	struct sequence failed;
	struct finding finding;
	__u64 deadline;
};

/* Returns the findings of the first run that fails, or else of the last. */
static inline struct findings try_sequence(struct __test_metadata *_metadata, struct trial *trial,
					   const struct sequence *sequence, int runs)
{
	struct findings findings;

	do {
		findings = run_sequence(_metadata, &trial->stage, &trial->threads, sequence);
	} while (is_explained(&findings) && --runs > 0);
	if (!is_explained(&findings)) {
		trial->finding = findings.first[UNEXPLAINED];
		trial->failed = *sequence;
		trial->failed.length = findings.steps;
	}
	return findings;
}

static inline int runs_for(const struct sequence *sequence, unsigned int features)
{
	for (int i = 0; i < sequence->length; i++)
		if (sequence->steps[i].flags & AT_ONCE)
			return RACING_RUNS;
	return features & WITH_TIMES ? TIMED_RUNS : 1;
}

static inline void try_simpler(struct __test_metadata *_metadata, struct trial *trial,
			       struct sequence simpler)
{
	simpler = possible_steps(&simpler, trial->stage.features);
	if (clock_ns(CLOCK_MONOTONIC) < trial->deadline)
		try_sequence(_metadata, trial, &simpler, runs_for(&simpler, trial->stage.features));
}

static inline void drop_steps(struct __test_metadata *_metadata, struct trial *trial, int run)
{
	const struct sequence *failed = &trial->failed;

	for (int end = failed->length; end >= run; end -= run) {
		struct sequence simpler = *failed;

		if (end > failed->length || run == failed->length)
			continue;
		simpler.length -= run;
		memmove(&simpler.steps[end - run], &simpler.steps[end],
			(failed->length - end) * sizeof(struct step));
		try_simpler(_metadata, trial, simpler);
	}
}

static inline void drop_flag(struct __test_metadata *_metadata, struct trial *trial, int i,
			     enum flag flag)
{
	struct sequence simpler = trial->failed;
	struct step *step = &simpler.steps[i];

	if (i < simpler.length && step->flags & flag && (step->op <= RESET || flag == AT_ONCE)) {
		step->flags &= ~flag;
		try_simpler(_metadata, trial, simpler);
	}
}

/* Drops ever shorter runs of steps, and then the flags that do not matter. */
static inline void shrink(struct __test_metadata *_metadata, struct trial *trial)
{
	trial->deadline = clock_ns(CLOCK_MONOTONIC) + SHRINK_NS;
	for (int run = trial->failed.length / 2; run;) {
		int before = trial->failed.length;

		drop_steps(_metadata, trial, run);
		if (run > 1 || trial->failed.length == before)
			run /= 2;
	}
	for (int i = 0; i < trial->failed.length; i++)
		for (unsigned int flag = 1; flag <= AT_ONCE; flag <<= 1)
			drop_flag(_metadata, trial, i, flag);
}

#endif /* SUITE_MODEL_SHRINK_H */
