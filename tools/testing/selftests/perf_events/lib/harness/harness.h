/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns lib/'s results into verdicts. The macros work in helpers too, given the
 * harness's _metadata, but not in threads. A case needs no teardown: what it
 * holds dies with its process, and the supervisor undoes the rest.
 */
#ifndef SUITE_HARNESS_H
#define SUITE_HARNESS_H

#include "check.h"
#include "lib/event/event.h"
#include "lib/machine/needs.h"
#include "lib/machine/supervisor.h"
#include "lib/util/errname.h"

/* Unlike SKIP(), this ends the case from a helper, and never hides a failure. */
#define SKIP_CASE(reason)	SKIP_NOW("%s", reason)

/* For a case whose every try was disturbed. @why must be a fixed text. */
#define INCONCLUSIVE(why)	SKIP_CASE("inconclusive: " why)

/* Skips with the remedy that a lacks_*() function gives. */
#define REQUIRE(lacks) do {							\
	const char *__remedy = (lacks);						\
										\
	if (__remedy)								\
		SKIP_CASE(__remedy);						\
} while (0)

/* @call returns -errno on failure. */
#define ASSERT_OK(call) do {							\
	long __result = (call);							\
										\
	ASSERT_THAT(__result >= 0, "%s: %s", #call, errname(__result));		\
} while (0)

/* @call must return -@error. */
#define EXPECT_ERROR(error, call) do {						\
	long __result = (call), __wanted = -(error);				\
										\
	EXPECT_THAT(__result == __wanted, "%s: expected %s, got %s", #call,	\
		    errname(__wanted), errname(__result));			\
} while (0)

#define ASSERT_OPEN(which, target, leader) do {					\
	struct event *__event = (which);					\
	int __result = event_open(__event, target, leader);			\
										\
	ASSERT_THAT(!__result, "perf_event_open: %s: %s", errname(__result),	\
		    event_describe(__event));					\
} while (0)

/* The count that read(2) gives; for a group, its leader's. */
#define READ_VALUE(event) ({							\
	struct counts __counts;							\
										\
	ASSERT_OK(event_read(event, &__counts));				\
	__counts.value[0];							\
})

/* As INIT_FROM(), without the proof that the source works. */
#define INIT_UNTRIED(event, from) do {						\
	const struct source *__source = (from);					\
										\
	REQUIRE(__source->lacks());						\
	ASSERT_OK(__source->init(event));					\
} while (0)

#endif /* SUITE_HARNESS_H */
