// SPDX-License-Identifier: GPL-2.0
/*
 * Where features meet: each target, kind of inheritance and kind of group, in every
 * read_format and through every observer. combination/scene.h has the method.
 */
#include "lib/harness/expect.h"

#include "combination/read.c"
#include "combination/records.c"
#include "combination/user_page.c"
#include "combination/bpf.c"
#include "combination/inherit_stat.c"

SUITE_MAIN_WARM(&source_syscalls)
