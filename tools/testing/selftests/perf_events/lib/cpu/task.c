// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/compiler.h>

#include "lib/util/file.h"
#include "pmu.h"
#include "task.h"

#define PREFAULTED_STACK	(64 * 1024)

static int test_cpus[2];
static __s64 monotonic_offset, boottime_offset;

/* Before main(), as later the affinity shows only what a case has pinned. */
static void __attribute__((constructor)) choose_test_cpus(void)
{
	struct cpumask allowed;
	struct pmu core = { .any_cpu = true };
	int found = 0;

	if (affinity_get(0, &allowed))
		return;
	for_each_cpu(cpu, &allowed) {
		if (!pmu_covers(&core, cpu))
			continue;
		test_cpus[1] = cpu;
		if (found++)
			break;
		test_cpus[0] = cpu;
		pmu_find_core(&core, cpu);
	}
}

int test_cpu(int which)
{
	return test_cpus[which];
}

int pin_task(pid_t pid, int cpu)
{
	struct cpumask one = {};

	cpumask_set(&one, cpu);
	return affinity_set(pid, &one);
}

int pin_to_cpu(int cpu)
{
	return pin_task(0, cpu);
}

int avoid_preemption(pid_t pid)
{
	/* Just above the threads in which PREEMPT_RT runs timers and RCU after each tick. */
	const struct sched_param low = { .sched_priority = 2 };
	struct rlimit allowed;

	/* Desktop sessions hand this limit down, and it kills a real-time task that spins. */
	getrlimit(RLIMIT_RTTIME, &allowed);
	if (allowed.rlim_cur != RLIM_INFINITY)
		return -EPERM;
	return sched_setscheduler(pid, SCHED_RR, &low) ? -errno : 0;
}

static noinline void grow_stack(void)
{
	char room[PREFAULTED_STACK];

	explicit_bzero(room, sizeof(room));
}

int prefault(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX + 128], mode[5];
	unsigned long start, end;

	if (!maps)
		return -errno;
	grow_stack();
	/* The vDSO's data cannot be populated, only used. */
	clock_ns(CLOCK_MONOTONIC);

	while (fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "%lx-%lx %4s", &start, &end, mode) != 3 || mode[0] != 'r')
			continue;
		/* Special mappings refuse, and a case that needs one touches it itself. */
		if (madvise((void *)start, end - start,
			    mode[1] == 'w' ? MADV_POPULATE_WRITE : MADV_POPULATE_READ))
			continue;
		/* Some CPUs fault once more to mark a page that fork() copied as accessed. */
		for (; start < end; start += getpagesize())
			asm volatile("" : : "r"(*(char *)start));
	}
	fclose(maps);
	return 0;
}

long switch_count(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Before main(), so that reading a clock makes no system call that a case would count. */
static void __attribute__((constructor)) read_clock_offsets(void)
{
	long long seconds[2], ns[2];
	char text[128];

	if (file_read(text, sizeof(text), "/proc/self/timens_offsets") ||
	    sscanf(text, "%*s %lld %lld %*s %lld %lld", seconds, ns, seconds + 1, ns + 1) != 4)
		return;
	monotonic_offset = seconds[0] * NSEC_PER_SEC + ns[0];
	boottime_offset = seconds[1] * NSEC_PER_SEC + ns[1];
}

__s64 clock_offset_ns(clockid_t clock)
{
	switch (clock) {
	case CLOCK_MONOTONIC:
	case CLOCK_MONOTONIC_RAW:
	case CLOCK_MONOTONIC_COARSE:
		return monotonic_offset;
	case CLOCK_BOOTTIME:
		return boottime_offset;
	default:
		return 0;
	}
}

__u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec - clock_offset_ns(clock);
}

__u64 tick_ns(void)
{
	struct timespec resolution;

	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

pid_t child_start(int (*body)(void *arg), void *arg)
{
	pid_t child = fork();
	int status;

	if (child < 0)
		return -errno;
	if (!child) {
		raise(SIGSTOP);
		_exit(!!body(arg));
	}
	if (waitpid(child, &status, WUNTRACED) < 0)
		return -errno;
	return WIFSTOPPED(status) ? child : -ECANCELED;
}

int child_reap(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) < 0)
		return -errno;
	return status ? -ECANCELED : 0;
}

int child_stop(pid_t child)
{
	return kill(child, SIGSTOP) ||
	       waitid(P_PID, child, &(siginfo_t){}, WSTOPPED | WEXITED | WNOWAIT) ? -errno : 0;
}

int child_finish(pid_t child)
{
	/* It may be child_start()'s error, which kill() would take for a process group. */
	if (child < 0)
		return child;
	return kill(child, SIGCONT) ? -errno : child_reap(child);
}
