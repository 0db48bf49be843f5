// SPDX-License-Identifier: GPL-2.0
/*
 * Leader sampling, and the throttling of sampling groups. The harness must stay
 * in one translation unit, so the fixtures are included.
 */
#include <sched.h>

#include "lib/expect.h"
#include "lib/ring.h"
#include "lib/source.h"
#include "lib/sysctl.h"
#include "lib/task.h"
#include "lib/tick.h"
#include "lib/trace.h"

#include "throttle/leader_sampling.c"
#include "throttle/rig.c"
#include "throttle/members.c"
#include "throttle/ways_out.c"
#include "throttle/clocks.c"
#include "throttle/limit.c"
#include "throttle/cycles.c"

SUITE_MAIN
