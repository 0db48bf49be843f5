// SPDX-License-Identifier: GPL-2.0
/* Operations on events that meet each other, and overflows that come in the middle of one. */
#include "lib/harness/expect.h"

#include "race/two_cpus.c"
#include "race/preempted.c"
#include "race/churn.c"
#include "race/stalled.c"
#include "race/uprobes.c"
#include "race/inside.c"

int main(int argc, char **argv)
{
	suite.prepare = probe_machine;
	exit(suite_main(argc, argv));
}
