// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "pmu.h"
#include "sysctl.h"
#include "task.h"
#include "user_count.h"

#if defined(__x86_64__) || defined(__i386__)

const char *user_count_request(struct event *event)
{
	struct pmu core;
	char mode[16];

	if (!pmu_find_core(&core, test_cpu(0)) && !pmu_read(&core, "rdpmc", mode, sizeof(mode)) &&
	    mode[0] == '0')
		return "needs the PMU's rdpmc file set to 1";
	return NULL;
}

static __u64 read_counter(__u32 counter)
{
	__u32 low, high;

	asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter));
	return (__u64)high << 32 | low;
}

#elif defined(__aarch64__)

#define SYSCTL_USER_ACCESS	"kernel/perf_user_access"
/* Documentation/arch/arm64/perf.rst */
#define CONFIG1_RDPMC		(1 << 1)
#define CYCLE_COUNTER		31
#define INSTRUCTION_COUNTER	32

const char *user_count_request(struct event *event)
{
	long allowed;

	event->attr.config1 |= CONFIG1_RDPMC;
	if (!sysctl_get(SYSCTL_USER_ACCESS, &allowed) && allowed)
		return NULL;
	return lacks_sysctl(SYSCTL_USER_ACCESS) ?:
	       sysctl_set(SYSCTL_USER_ACCESS, 1) ? "needs kernel.perf_user_access=1" : NULL;
}

#define READ_REGISTER(name) ({				\
	__u64 __value;					\
							\
	asm volatile("mrs %0, " name : "=r"(__value));	\
	__value;					\
})
#define COUNTER(n)	counter == (n) ? READ_REGISTER("pmevcntr" #n "_el0") :
#define TEN_COUNTERS(t)								\
	COUNTER(t##0) COUNTER(t##1) COUNTER(t##2) COUNTER(t##3) COUNTER(t##4)	\
	COUNTER(t##5) COUNTER(t##6) COUNTER(t##7) COUNTER(t##8) COUNTER(t##9)

/* Each counter is a register of its own, and so an instruction of its own. */
static __u64 read_counter(__u32 counter)
{
	asm volatile("isb");
	if (counter == CYCLE_COUNTER)
		return READ_REGISTER("pmccntr_el0");
	if (counter == INSTRUCTION_COUNTER)
		return READ_REGISTER("s3_3_c9_c4_0");
	return TEN_COUNTERS() TEN_COUNTERS(1) TEN_COUNTERS(2) COUNTER(30) 0;
}

#else

const char *user_count_request(struct event *event)
{
	return "needs x86 or arm64";
}

static __u64 read_counter(__u32 counter)
{
	return 0;
}

#endif

int user_count_read(const struct perf_event_mmap_page *page, __u64 *count)
{
	__u32 sequence;
	int err;

	do {
		__u32 index, unused_bits;

		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		index = page->index;
		err = !page->cap_user_rdpmc ? -EOPNOTSUPP : !index ? -EAGAIN : 0;
		if (!err) {
			/* The counter is signed, and narrower than 64 bits. */
			unused_bits = 64 - page->pmc_width;
			*count = page->offset +
				 ((__s64)(read_counter(index - 1) << unused_bits) >> unused_bits);
		}
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	} while (__atomic_load_n(&page->lock, __ATOMIC_RELAXED) != sequence);
	return err;
}
