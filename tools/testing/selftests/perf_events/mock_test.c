// SPDX-License-Identifier: GPL-2.0
/*
 * The core's side of struct pmu, over the mock PMUs of CONFIG_PERF_EVENTS_MOCK.
 * The harness must stay in one translation unit, so the fixtures are included.
 */
#include "lib/harness/expect.h"

#include "mock/area.c"
#include "mock/companions.c"
#include "mock/filters.c"
#include "mock/mappings.c"
#include "mock/migration.c"
#include "mock/removal.c"
#include "mock/rotation.c"

SUITE_MAIN
