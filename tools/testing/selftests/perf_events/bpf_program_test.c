// SPDX-License-Identifier: GPL-2.0
/* BPF programs on events: what they see, what they decide, and what the kernel says about them. */
#include "lib/harness/expect.h"

#include "bpf_program/attach.c"
#include "bpf_program/lifetime.c"
#include "bpf_program/effects.c"
#include "bpf_program/sharing.c"
#include "bpf_program/info.c"
#include "bpf_program/context.c"
#include "bpf_program/branches.c"
#include "bpf_program/output.c"
#include "bpf_program/stacks.c"
#include "bpf_program/task_stacks.c"
#include "bpf_program/stack_maps.c"
#include "bpf_program/build_ids.c"

static void warm_up(void)
{
	struct progs progs;

	keep_warm((const struct source *[]){ &source_faults, &source_syscalls, NULL });
	/* libbpf probes the kernel once in each process, unless that was forked afterwards. */
	if (!lacks_bpf() && !progs_open(&progs, "keep"))
		progs_load(&progs);
}

int main(int argc, char **argv)
{
	suite.prepare = warm_up;
	exit(suite_main(argc, argv));
}
