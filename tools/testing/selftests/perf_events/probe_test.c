// SPDX-License-Identifier: GPL-2.0
/*
 * Uprobes and kprobes: what they count and fetch, and what the probed program observes.
 * The harness must stay in one translation unit, so the fixtures are included.
 */
#include "lib/harness/expect.h"

#include "probe/arguments.c"
#include "probe/definitions.c"
#include "probe/entries.c"
#include "probe/functions.c"
#include "probe/inherited.c"
#include "probe/instructions.c"
#include "probe/kernel_arguments.c"
#include "probe/kernel_code.c"
#include "probe/kprobes.c"
#include "probe/mappings.c"
#include "probe/mounts.c"
#include "probe/pending.c"
#include "probe/places.c"
#include "probe/records.c"
#include "probe/refusals.c"
#include "probe/returns.c"
#include "probe/semaphores.c"
#include "probe/signals.c"
#include "probe/types.c"

SUITE_MAIN
