// SPDX-License-Identifier: GPL-2.0
/* PERF_SAMPLE_CALLCHAIN, entry for entry against a known stack. */
#include "lib/harness/expect.h"

#include "callchain/user.c"
#include "callchain/kernel.c"
#include "callchain/limits.c"
#include "callchain/returns.c"
#include "callchain/deferred.c"

SUITE_MAIN_WARM(&source_faults, &source_syscalls)
