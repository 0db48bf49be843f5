// SPDX-License-Identifier: GPL-2.0
/* Counting: what an event counts, when, and what read(2) makes of it. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "known_work.h"
#include "lib/expect.h"
#include "lib/source_code.h"
#include "lib/subject.h"

#include "count/control.c"
#include "count/read.c"
#include "count/software.c"

SUITE_MAIN_WARM(&source_faults, &source_syscalls)
