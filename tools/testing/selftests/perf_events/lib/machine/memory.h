/* SPDX-License-Identifier: GPL-2.0 */
/* What holds pages: the calling process, and its CPU. */
#ifndef SUITE_MEMORY_H
#define SUITE_MEMORY_H

/* VmPin, which has the pages of rings beyond the user's perf_event_mlock_kb. Or -errno. */
long pinned_kb(void);
/* A new page waits in its CPU's batch for the LRU lists, which has a reference of its own. */
int release_batched_pages(void);

#endif /* SUITE_MEMORY_H */
