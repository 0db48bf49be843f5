// SPDX-License-Identifier: GPL-2.0
/* "perf test -w NAME [COUNT]" for the known work, whose bodies the selftests share. */
#include "../tests.h"
#include "known_branches.h"
#include "known_work.h"

static void cause_syscalls(unsigned long n)
{
	known_cause_syscalls(n, KNOWN_TAG);
}

static void cause_writes(unsigned long n)
{
	known_cause_writes(n, 0);
}

static int known_faults(int argc, const char **argv)
{
	return known_run(known_cause_faults, argc, argv);
}

static int known_syscalls(int argc, const char **argv)
{
	return known_run(cause_syscalls, argc, argv);
}

static int known_writes(int argc, const char **argv)
{
	return known_run(cause_writes, argc, argv);
}

static int known_calls(int argc, const char **argv)
{
	return known_run(known_cause_calls, argc, argv);
}

static int known_rounds(int argc, const char **argv)
{
	return known_run(known_cause_rounds, argc, argv);
}

static int known_branches(int argc, const char **argv)
{
	return known_run(known_cause_branches, argc, argv);
}

static int known_thread_branches(int argc, const char **argv)
{
	return known_run(known_cause_thread_branches, argc, argv);
}

DEFINE_WORKLOAD(known_faults);
DEFINE_WORKLOAD(known_syscalls);
DEFINE_WORKLOAD(known_writes);
DEFINE_WORKLOAD(known_calls);
DEFINE_WORKLOAD(known_rounds);
DEFINE_WORKLOAD(known_branches);
DEFINE_WORKLOAD(known_thread_branches);
