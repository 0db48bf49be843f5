/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the cases on return probes. */
#ifndef SUITE_PROBE_RETURNS_H
#define SUITE_PROBE_RETURNS_H

#include "common.h"

/* MAX_URETPROBE_DEPTH in include/linux/uprobes.h */
#define MOST_PENDING	64

static PROBED long returning(long (*inside)(long), long argument)
{
	long result = inside(argument);

	/* Not a tail call. */
	asm volatile("" : "+r"(result));
	return result + 1;
}

static inline long identity(long argument)
{
	return argument;
}

FIXTURE(returns)
{
	struct event entries, exits;
};

FIXTURE_SETUP(returns)
{
	self->entries = uprobe_on(_metadata, "returning", 0);
	self->exits = uprobe_on(_metadata, "returning", ON_RETURN);
	/* An inherited event would be a new probe, which has not seen the pending calls begin. */
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OPEN(&self->entries, TARGET_CPU(test_cpu(0)), NULL);
	ASSERT_OPEN(&self->exits, TARGET_CPU(test_cpu(0)), NULL);
}

FIXTURE_TEARDOWN(returns)
{
}

#define EXPECT_CALLS(entered, returned) do {					\
	EXPECT_COUNT(entered, &self->entries);					\
	EXPECT_COUNT(returned, &self->exits);					\
} while (0)

#define EXPECT_RELEASE() do {							\
	event_close(&self->entries);						\
	expect_release(_metadata, &self->exits);				\
} while (0)

#endif /* SUITE_PROBE_RETURNS_H */
