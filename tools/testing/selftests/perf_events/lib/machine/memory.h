/* SPDX-License-Identifier: GPL-2.0 */
/* What the calling process is charged for. */
#ifndef SUITE_MEMORY_H
#define SUITE_MEMORY_H

/* VmPin, which has the pages of rings beyond the user's perf_event_mlock_kb. Or -errno. */
long pinned_kb(void);

#endif /* SUITE_MEMORY_H */
