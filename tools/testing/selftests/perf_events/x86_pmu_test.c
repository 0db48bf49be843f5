// SPDX-License-Identifier: GPL-2.0
/*
 * What Intel's and AMD's PMU drivers promise user space, apart from branch stacks.
 * The harness must stay in one translation unit, so the fixtures are included.
 */
#include "lib/harness/expect.h"

#include "x86_pmu/assignment.c"
#include "x86_pmu/batches.c"
#include "x86_pmu/bts.c"
#include "x86_pmu/bts_aux.c"
#include "x86_pmu/buffers.c"
#include "x86_pmu/counting.c"
#include "x86_pmu/cpuid.c"
#include "x86_pmu/delivery.c"
#include "x86_pmu/encoding.c"
#include "x86_pmu/hotplug.c"
#include "x86_pmu/hybrid.c"
#include "x86_pmu/interrupts.c"
#include "x86_pmu/models.c"
#include "x86_pmu/pairs.c"
#include "x86_pmu/periods.c"
#include "x86_pmu/precise.c"
#include "x86_pmu/precise_fields.c"
#include "x86_pmu/rdpmc.c"
#include "x86_pmu/refusals.c"
#include "x86_pmu/scheduling.c"
#include "x86_pmu/shared_registers.c"
#include "x86_pmu/topdown.c"
#include "x86_pmu/user_page.c"
#include "x86_pmu/watchdog.c"

SUITE_MAIN
