// SPDX-License-Identifier: GPL-2.0
/*
 * time_enabled, time_running, the two clock events and timestamps (perf_event_open(2)).
 * A time is at least what the case provably ran for, and at most the span from
 * before the event was enabled until after it was disabled or read.
 */
#include "lib/harness/expect.h"

#include "time/enabled.c"
#include "time/clocks.c"
#include "time/scheduling.c"
#include "time/cgroups.c"
#include "time/stamps.c"
#include "time/rate.c"
#include "time/sampling.c"

SUITE_MAIN_WARM(&source_syscalls)
