// SPDX-License-Identifier: GPL-2.0
/* PERF_RECORD_SAMPLE: when one is taken, and the value of each field. */
#include <asm/perf_regs.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "known_work.h"
#include "lib/abi.h"
#include "lib/await.h"
#include "lib/expect.h"
#include "lib/file.h"
#include "lib/privilege.h"
#include "lib/source_code.h"
#include "lib/subject.h"
#include "lib/sysctl.h"
#include "lib/tick.h"
#include "lib/trace.h"

#include "sample/fields.c"
#include "sample/period.c"
#include "sample/stacks.c"

SUITE_MAIN_WARM(&source_faults, &source_syscalls)
