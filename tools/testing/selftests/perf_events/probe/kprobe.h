/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the cases on kprobes. */
#ifndef SUITE_PROBE_KPROBE_H
#define SUITE_PROBE_KPROBE_H

#include "kinds.h"

/* KSYM_NAME_LEN in include/linux/kallsyms.h */
#define SYMBOL_SIZE	512

FIXTURE(kprobe)
{
	/* On KPROBE_FUNCTION, and not yet open. */
	struct event event;
	struct sampled_probe probe;
};

FIXTURE_SETUP(kprobe)
{
	INIT_FROM(&self->event, &source_kernel_calls);
}

FIXTURE_TEARDOWN(kprobe)
{
}

#endif /* SUITE_PROBE_KPROBE_H */
