/* SPDX-License-Identifier: GPL-2.0 */
/* Telling the time from the user page, as struct perf_event_mmap_page documents it. */
#ifndef SUITE_USER_TIME_H
#define SUITE_USER_TIME_H

#include <linux/perf_event.h>

const char *lacks_user_time(const struct perf_event_mmap_page *page);

/* Copies the fields that the page's seqlock protects. */
void user_page_snapshot(struct perf_event_mmap_page *copy, const struct perf_event_mmap_page *page);

/* The CPU's cycle counter, or 0 where this file does not know how to read it. */
__u64 read_cycles(void);
/* Add time_zero for a timestamp, or time_offset for the time since the page's update. */
__u64 cycles_to_ns(const struct perf_event_mmap_page *page, __u64 cycles);

#endif /* SUITE_USER_TIME_H */
