/* SPDX-License-Identifier: GPL-2.0 */
/* Functions that run one instruction on known registers, and save what it leaves. */
#ifndef SUITE_PROBE_STEPS_H
#define SUITE_PROBE_STEPS_H

#include "arm64_steps.h"
#include "common.h"
#include "x86_steps.h"

/* Each table of these ends with a NULL symbol. */
struct step {
	/* Of the instruction to probe. */
	const char *symbol;
	/* Sets the registers, runs that instruction, and saves them in step_state. */
	void (*run)(void);
};

struct step_register {
	/* In tracefs, and in sample_regs_user. */
	const char *name;
	int bit;
};

/* Each kind of instruction. */
extern const struct step steps[];
/* Each conditional branch, with the flags set to step_flags. */
extern const struct step conditions[];
/* The first instruction of a function that does nothing. */
extern const struct step entries[];
enum { ENTRY_STEPPED, ENTRY_NOP, ENTRY_LONG_NOP };
/* Instructions that cause a signal. */
extern const struct step faults[];

#ifndef STEP_REGISTERS
#define STEP_REGISTERS		2
#define STEP_STACK_WORDS	0
#define STEP_FLAGS		0
#define CALL_PUSHES		0
#define ENTRY_STEPPED_SIZE	0
#define STEP_REGISTER_NAMES	{}
const struct step steps[1], conditions[1], entries[ENTRY_LONG_NOP + 1], faults[1];
#endif

static const struct step_register step_registers[STEP_REGISTERS] = STEP_REGISTER_NAMES;
/* The last two of them. */
#define STEP_SP		(STEP_REGISTERS - 2)
#define STEP_PSW	(STEP_REGISTERS - 1)

/* Those registers, and then the words below the stack pointer that belong to the program. */
#define STATE_WORDS	(STEP_REGISTERS + STEP_STACK_WORDS)

__u64 step_word, step_flags, step_state[STATE_WORDS];

static inline const char *lacks_steps(void)
{
	return steps[0].symbol ? source_calls.lacks() : "needs x86-64 or arm64";
}

/* More than a long NOP needs to be turned into a call of the kernel. */
#define STEP_RUNS	3

struct outcome {
	__u64 state[STATE_WORDS], word;
};

/* Two outcomes have the same stack pointer if one function has made both calls. */
static noinline __maybe_unused struct outcome run_step(const struct step *step)
{
	struct outcome outcome;

	step_word = 0x1122334455667788;
	step->run();
	memcpy(outcome.state, step_state, sizeof(step_state));
	outcome.word = step_word;
	return outcome;
}

/* Compares the memory operand, and the first @words of the state. */
static noinline __maybe_unused void
expect_outcome(struct __test_metadata *_metadata, const struct step *step,
	       const struct outcome *plain, const struct outcome *probed, int words)
{
	for (int i = 0; i < words; i++)
		EXPECT_THAT(plain->state[i] == probed->state[i], "%s leaves %#llx in %s, not %#llx",
			    step->symbol, probed->state[i],
			    i < STEP_REGISTERS ? step_registers[i].name : "the red zone",
			    plain->state[i]);
	EXPECT_THAT(plain->word == probed->word, "%s leaves %#llx in memory, not %#llx",
		    step->symbol, probed->word, plain->word);
}

#endif /* SUITE_PROBE_STEPS_H */
