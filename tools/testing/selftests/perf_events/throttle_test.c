// SPDX-License-Identifier: GPL-2.0
/*
 * Leader sampling, and the throttling of sampling groups. The harness must stay
 * in one translation unit, so the fixtures are included.
 */
#include "lib/harness.h"
#include "lib/ring.h"
#include "lib/source.h"
#include "lib/sysctl.h"
#include "lib/task.h"
#include "lib/trace.h"

#include "throttle/leader_sampling.c"

SUITE_MAIN
