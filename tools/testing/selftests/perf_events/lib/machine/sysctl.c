// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/cpu/tick.h"
#include "lib/util/await.h"
#include "lib/util/file.h"
#include "needs.h"
#include "supervisor.h"
#include "sysctl.h"

int sysctl_get(const char *name, long *value)
{
	return file_read_long(value, "/proc/sys/%s", name);
}

static int restore(const char *name, const char *value)
{
	char now[32];

	/* A write that the kernel refused changed nothing, and would be refused again. */
	if (!file_read(now, sizeof(now), "/proc/sys/%s", name) && !strcmp(now, value))
		return 0;
	return file_write(value, "/proc/sys/%s", name);
}

static int save_once(const char *name)
{
	static char last_saved[128];
	char value[32];
	int err;

	/* A case may set one value many times, and the journal is finite. */
	if (!strcmp(name, last_saved))
		return 0;
	err = file_read(value, sizeof(value), "/proc/sys/%s", name);
	if (!err)
		err = undo_after_case(restore, name, value);
	if (!err)
		snprintf(last_saved, sizeof(last_saved), "%s", name);
	return err;
}

bool nmi_watchdog_is_on(void)
{
	long on;

	return !sysctl_get(SYSCTL_NMI_WATCHDOG, &on) && on;
}

bool pmu_may_be_in_use(void)
{
	return lacks_disposable() || nmi_watchdog_is_on();
}

/*
 * The watchdog evades throttling by zeroing its count of samples. At a limit of
 * one that comes too late, and then keeps the tick from restarting it.
 */
static bool could_stop_watchdog(const char *name, long value)
{
	return !strcmp(name, SYSCTL_SAMPLE_RATE) && value <= ticks_per_second() &&
	       nmi_watchdog_is_on();
}

int sysctl_set(const char *name, long value)
{
	char text[32];
	int err;

	if (could_stop_watchdog(name, value) && lacks_disposable())
		return -EPERM;
	err = save_once(name);
	if (err)
		return err;
	snprintf(text, sizeof(text), "%ld", value);
	return file_write(text, "/proc/sys/%s", name);
}

int keep_sample_rate(void)
{
	if (lacks_sample_rate_control())
		return 0;
	return save_once(SYSCTL_SAMPLE_RATE) ?:
	       lacks_disposable() ? 0 : sysctl_set(SYSCTL_CPU_PERCENT, 0);
}

const char *lacks_sysctl(const char *name)
{
	const char *remedy = lacks_perfmon();
	char path[PATH_MAX];

	if (remedy)
		return remedy;
	snprintf(path, sizeof(path), "/proc/sys/%s", name);
	if (geteuid())
		return "needs root";
	return access(path, W_OK) ? "needs a writable /proc/sys" : NULL;
}

const char *lacks_sample_rate_control(void)
{
	const char *remedy = lacks_sysctl(SYSCTL_SAMPLE_RATE);
	long percent;

	if (remedy)
		return remedy;
	if (!sysctl_get(SYSCTL_CPU_PERCENT, &percent) && (percent == 0 || percent == 100))
		return "needs kernel.perf_cpu_time_max_percent between 1 and 99";
	return NULL;
}

const char *lacks_lowest_sample_rate(void)
{
	const char *remedy = lacks_sample_rate_control();

	if (remedy || !nmi_watchdog_is_on())
		return remedy;
	if (lacks_disposable() || sysctl_set(SYSCTL_NMI_WATCHDOG, 0))
		return "needs kernel.nmi_watchdog=0, as one sample a tick can stop the watchdog";
	return NULL;
}

const char *lacks_idle_callchains(void)
{
	const char *remedy = lacks_sysctl(SYSCTL_MAX_STACK);
	/* The BPF programs and maps of an earlier case are freed after a grace period. */
	int ms_left = lacks_disposable() ? 100 : PATIENCE_SECONDS * 1000;
	long limit;

	if (remedy || sysctl_get(SYSCTL_MAX_STACK, &limit))
		return remedy;
	while (sysctl_set(SYSCTL_MAX_STACK, limit) == -EBUSY) {
		if (!ms_left--)
			return lacks_disposable() ? "needs callchains to be unused" : NULL;
		usleep(1000);
	}
	return NULL;
}
