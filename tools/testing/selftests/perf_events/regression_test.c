// SPDX-License-Identifier: GPL-2.0
/*
 * Wrong results that kernels have given. Each case names the fix, if there is
 * one. The harness must stay in one translation unit, so the fixtures are included.
 */
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "known_work.h"
#include "lib/abi.h"
#include "lib/await.h"
#include "lib/cgroup.h"
#include "lib/expect.h"
#include "lib/file.h"
#include "lib/mount.h"
#include "lib/pmu.h"
#include "lib/symbols.h"
#include "lib/sysctl.h"
#include "lib/trace.h"
#include "lib/worker.h"

#include "regression/common.c"

#include "regression/bpf_records.c"
#include "regression/callchains.c"
#include "regression/exec.c"
#include "regression/exit.c"
#include "regression/groups.c"
#include "regression/overflow.c"
#include "regression/overlay.c"
#include "regression/permissions.c"
#include "regression/records.c"
#include "regression/ring.c"
#include "regression/times.c"
#include "regression/wakeups.c"

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], AFTER_EXEC))
		return after_exec();
	exit(suite_main(argc, argv));
}
