/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Closing a probe, or the last event of a tracepoint, waits for several RCU grace
 * periods. At their normal length, that is a third of a run.
 */
#ifndef SUITE_RCU_H
#define SUITE_RCU_H

/* Until the program ends, where it is allowed. The kernel's rcu_normal overrides it. */
void expedite_grace_periods(void);
/* The same until the case ends, also on a disposable machine. */
void expedite_grace_periods_for_case(void);

#endif /* SUITE_RCU_H */
