// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>
#include <string.h>

#include "user_time.h"

__u64 read_cycles(void)
{
	__u64 cycles = 0;

#if defined(__x86_64__)
	__u32 low, high;

	asm volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
	cycles = (__u64)high << 32 | low;
#elif defined(__aarch64__)
	asm volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(cycles) : : "memory");
#endif
	return cycles;
}

__u64 cycles_to_ns(const struct perf_event_mmap_page *page, __u64 cycles)
{
	__u64 rest;

	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	rest = cycles & ((1ULL << page->time_shift) - 1);
	return (cycles >> page->time_shift) * page->time_mult +
	       (rest * page->time_mult >> page->time_shift);
}

const char *lacks_user_time(const struct perf_event_mmap_page *page)
{
	if (page->cap_user_time && page->cap_user_time_zero && read_cycles())
		return NULL;
	return "needs a stable cycle counter that user space can read";
}

void user_page_snapshot(struct perf_event_mmap_page *copy, const struct perf_event_mmap_page *page)
{
	__u32 sequence;

	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		memcpy(copy, page, offsetof(struct perf_event_mmap_page, __reserved));
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (__atomic_load_n(&page->lock, __ATOMIC_RELAXED) != sequence);
}
