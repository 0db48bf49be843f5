/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of rate.c and sampling.c. */
#ifndef SUITE_TIME_RATE_H
#define SUITE_TIME_RATE_H

#include "lib/harness/bracket.h"

FIXTURE(rate)
{
	struct stopwatch watch;
};

FIXTURE_SETUP(rate)
{
	REQUIRE(lacks_perf());
	ASSERT_OK(pin_to_cpu(test_cpu(0)) ?: stopwatch_open(&self->watch));
}

FIXTURE_TEARDOWN(rate)
{
}

#endif /* SUITE_TIME_RATE_H */
