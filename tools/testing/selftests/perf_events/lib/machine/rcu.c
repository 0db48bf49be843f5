// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <unistd.h>

#include "lib/util/file.h"
#include "needs.h"
#include "rcu.h"
#include "supervisor.h"

#define RCU_EXPEDITED	"/sys/kernel/rcu_expedited"

static int restore(const char *path, const char *value)
{
	long expedited;

	/* A write that the kernel refused changed nothing, and would be refused again. */
	if (!file_read_long(&expedited, "%s", path) && !expedited)
		return 0;
	return file_write(value, "%s", path);
}

static bool can_expedite(void)
{
	long expedited;

	return !access(RCU_EXPEDITED, W_OK) && !file_read_long(&expedited, RCU_EXPEDITED) &&
	       !expedited;
}

void expedite_grace_periods(void)
{
	/* A disposable machine also runs the races, whose windows must stay wide. */
	if (lacks_disposable() && can_expedite() &&
	    !undo_after_program(restore, RCU_EXPEDITED, "0"))
		file_write("1", RCU_EXPEDITED);
}

void expedite_grace_periods_for_case(void)
{
	if (can_expedite() && !undo_after_case(restore, RCU_EXPEDITED, "0"))
		file_write("1", RCU_EXPEDITED);
}
