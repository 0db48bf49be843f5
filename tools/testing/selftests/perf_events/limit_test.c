// SPDX-License-Identifier: GPL-2.0
/* Sysctls and resource limits that are lowered and raised while events are in use. */
#include "lib/harness/expect.h"

#include "limit/paranoid.c"
#include "limit/locked_memory.c"
#include "limit/sample_rate.c"
#include "limit/rlimits.c"

SUITE_MAIN_WARM(&source_syscalls)
