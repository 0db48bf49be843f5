/* SPDX-License-Identifier: GPL-2.0 */
/* Integers under /proc/sys. What a case sets is restored after it. */
#ifndef SUITE_SYSCTL_H
#define SUITE_SYSCTL_H

#include <stdbool.h>

#define SYSCTL_SAMPLE_RATE	"kernel/perf_event_max_sample_rate"
#define SYSCTL_CPU_PERCENT	"kernel/perf_cpu_time_max_percent"
#define SYSCTL_NMI_WATCHDOG	"kernel/nmi_watchdog"
#define SYSCTL_PARANOID		"kernel/perf_event_paranoid"
#define SYSCTL_MLOCK		"kernel/perf_event_mlock_kb"
#define SYSCTL_MAX_STACK	"kernel/perf_event_max_stack"
#define SYSCTL_MAX_CONTEXTS	"kernel/perf_event_max_contexts_per_stack"

int sysctl_get(const char *name, long *value);
/* Refuses with -EPERM a sample rate that could stop the NMI watchdog, unless disposable. */
int sysctl_set(const char *name, long value);
/*
 * The kernel lowers its limit if interrupts are slow. This has it put back after the case and, on
 * a disposable machine, turns the lowering off.
 */
int keep_sample_rate(void);

bool nmi_watchdog_is_on(void);
/* Whether anybody else may hold counters of a core PMU. If not, a lack of them is a failure. */
bool pmu_may_be_in_use(void);

const char *lacks_sysctl(const char *name);
const char *lacks_sample_rate_control(void);
/* The same, down to one sample a tick. On a disposable machine it turns the watchdog off. */
const char *lacks_lowest_sample_rate(void);
/* Nobody uses callchains, so their limits can be set. On a disposable machine nobody may. */
const char *lacks_idle_callchains(void);

#endif /* SUITE_SYSCTL_H */
