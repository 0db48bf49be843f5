// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware counters: each way of reading them, and multiplexing. The harness
 * must stay in one translation unit, so the fixtures are included.
 */
#include <signal.h>
#include <sys/param.h>

#include "known_work.h"
#include "lib/bpf.h"
#include "lib/harness.h"
#include "lib/ring.h"
#include "lib/symbols.h"
#include "lib/task.h"
#include "lib/tick.h"
#include "lib/user_count.h"
#include "progs/state.h"

#include "hw_counter/loop.c"
#include "hw_counter/multiplex.c"
#include "hw_counter/priority.c"

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], SPIN_OPTION))
		return spin_until_killed();
	return suite_main(argc, argv);
}
