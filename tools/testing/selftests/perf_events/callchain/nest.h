/* SPDX-License-Identifier: GPL-2.0 */
/* A stack of real calls, on which return probes can be pending. Two functions take turns. */
#ifndef SUITE_CALLCHAIN_NEST_H
#define SUITE_CALLCHAIN_NEST_H

#include "lib/cpu/pmu.h"
#include "lib/harness/chain.h"
#include "lib/util/symbols.h"

#define NEST_LEVELS	6

/* Level 1 is the innermost. Entry 0 is where the work is done. */
static __u64 nest_addresses[1 + NEST_LEVELS];

typedef void nest_fn(int level, const struct stack_source *source);
nest_fn nest_odd, nest_even;

/* Hidden from the compiler, so that it can neither inline the call nor jump. */
#define NEST_CALL(function, level, source) do {			\
	nest_fn *__callee = function;				\
								\
	asm volatile("" : "+r"(__callee));			\
	__callee(level, source);				\
	asm volatile("" : : : "memory");			\
} while (0)

/* Level 1 is called from a place of its own, so that the order of the probed frames shows. */
#define NEST_FUNCTION(name, other)						\
	void name(int level, const struct stack_source *source)			\
	{									\
		struct frame *own = __builtin_frame_address(0);			\
		const struct frame *caller = own->caller;			\
										\
		nest_addresses[level] = (unsigned long)__builtin_return_address(0);	\
		if (level == NEST_LEVELS)					\
			WRITE_CALLER(own, NULL);				\
		if (level == 1) {						\
			source->cause(own);					\
		} else if (level == 2) {					\
			NEST_CALL(other, 1, source);				\
			asm volatile("nop");					\
		} else {							\
			NEST_CALL(other, level - 1, source);			\
		}								\
		WRITE_CALLER(own, caller);					\
	}

/* The outermost frame ends the chain, as the harness need have no frame pointers. */
#define WRITE_CALLER(frame, to)	__atomic_store_n(&(frame)->caller, to, __ATOMIC_SEQ_CST)

NEST_FUNCTION(nest_odd, nest_even)
NEST_FUNCTION(nest_even, nest_odd)

/* One hit of @source under all the levels. */
static noinline __maybe_unused void nest_run(const struct stack_source *source)
{
	NEST_CALL(nest_even, NEST_LEVELS, source);
}

/* The same before there is a probe. Returns the stack, as the functions themselves saw it. */
static inline struct words nest_real_stack(const struct stack_source *source)
{
	nest_run(source);
	nest_addresses[0] = (unsigned long)source->address;
	return words_keep((struct words){ 1 + NEST_LEVELS, nest_addresses });
}

/* A counter, not yet open. */
static inline struct event nest_return_probe(struct __test_metadata *_metadata, const char *name)
{
	struct symbol function;
	struct pmu uprobes;
	struct event probe;

	INIT_FROM(&probe, &source_calls);
	ASSERT_OK(symbol_find(&function, name) ?: pmu_find(&uprobes, "uprobe") ?:
		  pmu_encode_terms(&uprobes, "retprobe", &probe.attr));
	probe.attr.probe_offset = function.file_offset;
	return probe;
}

#endif /* SUITE_CALLCHAIN_NEST_H */
