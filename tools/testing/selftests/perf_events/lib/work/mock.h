/* SPDX-License-Identifier: GPL-2.0 */
/* The mock PMUs of kernel/events/mock/, whose events happen only when a case writes them. */
#ifndef SUITE_MOCK_H
#define SUITE_MOCK_H

#include "lib/cpu/pmu.h"
#include "source.h"

/* Of mock_counter, on each CPU. */
#define MOCK_COUNTERS	3
#define HIT_CODE	1

struct mock {
	struct pmu counter, tracer;
	/* Their files in debugfs. */
	int hit, trace;
};

extern struct mock mock;
/* Hits of HIT_CODE. */
extern const struct source source_mock_hits;

const char *lacks_mock(void);
int mock_open(void);

void mock_hit(__u8 code, unsigned long n);
/* What the tracer is to see at @address. */
void mock_trace(const void *bytes, size_t size, __u64 address);

/* Has the two PMUs registered again after the case. Only a disposable machine allows the rest. */
int mock_keep_registered(void);
int mock_unregister(void);
/* They may get other types. */
int mock_register(void);

/* An empty file that a filter can name, and that goes after the case. Returns a descriptor. */
int mock_create_file(char *path, size_t size);

/* Counts nanoseconds on mock_device or mock_package, and gives the CPU for that. */
int mock_init_shared(struct event *event, const char *name, int *cpu);

#endif /* SUITE_MOCK_H */
