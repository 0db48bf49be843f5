/* SPDX-License-Identifier: GPL-2.0 */
/* What any race has: two CPUs, its settings, and a first failure that either side may find. */
#ifndef SUITE_RACE_SIDES_H
#define SUITE_RACE_SIDES_H

#include <stdarg.h>

#include "lib/harness/expect.h"
#include "lib/util/setting.h"
#include "lib/work/rival.h"

/* The rival's and the caller's. */
#define HOME_CPU		test_cpu(1)
#define AWAY_CPU		test_cpu(0)

#define SEED_VARIABLE		"PERF_SELFTESTS_RACE_SEED"
#define SECONDS_VARIABLE	"PERF_SELFTESTS_RACE_SECONDS"
/* So that a case ends within the time that the lab and kselftest's runner allow. */
#define MAX_SECONDS		60
#define STALLED_SECONDS		90
#define TIMEOUT			110

#define FAILURE_SIZE		256

static inline void read_settings(struct __test_metadata *_metadata, __u32 *seed, __u32 *seconds)
{
	ASSERT_THAT(setting_seed(SEED_VARIABLE, seed) >= 0,
		    SEED_VARIABLE " must be 'random' or a 32-bit number");
	ASSERT_THAT(setting_number(SECONDS_VARIABLE, seconds) >= 0 && *seconds <= MAX_SECONDS,
		    SECONDS_VARIABLE " must be a number up to %d", MAX_SECONDS);
}

static inline bool __printf(4, 5) keep_first_failure(__u32 *failed, char *failure, bool truth,
						     const char *format, ...)
{
	va_list args;

	if (truth || BUMP(*failed) > 1)
		return truth;
	va_start(args, format);
	vsnprintf(failure, FAILURE_SIZE, format, args);
	va_end(args);
	return false;
}

/* @world is what the sides share. It has the members failed and failure. */
#define holds(world, truth, ...) \
	keep_first_failure(&(world)->failed, (world)->failure, truth, __VA_ARGS__)

#define SUCCEEDS(world, call) ({						\
	long __result = (call);							\
										\
	holds(world, __result >= 0, "%s: %s", #call, errname(__result));	\
})

#define lies_between(world, what, low, seen, high) ({				\
	__u64 __low = (low), __seen = (seen), __high = (high);			\
										\
	holds(world, __low <= __seen && __seen <= __high,			\
	      "%s: expected %llu to %llu, got %llu", what, __low, __high, __seen); \
})

#endif /* SUITE_RACE_SIDES_H */
