/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SUITE_OTHER_USERS_H
#define SUITE_OTHER_USERS_H

#include "lib/machine/sysctl.h"
#include "harness.h"

/* Ends a case that saw what another user of the core PMU can cause. Without one, it fails. */
#define BLAME_OTHER_USERS(what) do {							\
	ASSERT_THAT(pmu_may_be_in_use(), what ", though nobody else uses the PMU");	\
	INCONCLUSIVE(what);								\
} while (0)

#endif /* SUITE_OTHER_USERS_H */
