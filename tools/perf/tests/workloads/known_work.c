// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "known_work.h"

#define DEFAULT_COUNT	1000

/* Some CPUs watch no less than a doubleword, and report hits nearby. */
_Alignas(64) unsigned long known_words[KNOWN_WORDS];

/* One a thread: another thread could map a shared page first. */
static __thread char *fault_page;

void *known_fault_page(void)
{
	void *page;

	if (fault_page)
		return fault_page;
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return NULL;
	/* Keeps it out of a neighbour's huge page. Fails if the kernel has none. */
	madvise(page, 1, MADV_NOHUGEPAGE);
	fault_page = page;
	return page;
}

void known_cause_faults(unsigned long n)
{
	char *page = known_fault_page();

	while (n--) {
		if (!page || madvise(page, 1, MADV_DONTNEED)) {
			perror("known_cause_faults");
			abort();
		}
		__atomic_store_n(page, 1, __ATOMIC_RELAXED);
	}
}

void known_cause_syscalls(unsigned long n, int tag)
{
	while (n--)
		syscall(SYS_getpgid, (long)tag);
}

void known_cause_writes(unsigned long n, unsigned int word)
{
	while (n--) {
		__atomic_store_n(&known_words[word], n, __ATOMIC_RELAXED);
		asm volatile("" : : : "memory");
	}
}

void known_callee(void)
{
	asm volatile("");
}

void known_cause_calls(unsigned long n)
{
	void (*callee)(void) = known_callee;

	/* Hidden from the compiler, so that it cannot inline or drop the calls. */
	asm volatile("" : "+r"(callee));
	while (n--)
		callee();
}

void known_cause_rounds(unsigned long n)
{
#if defined(__x86_64__) || defined(__i386__)
	asm volatile("1: dec %0; jnz 1b" : "+r"(n) : : "cc");
#elif defined(__aarch64__) || defined(__arm__)
	asm volatile("1: subs %0, %0, #1; bne 1b" : "+r"(n) : : "cc");
#elif defined(__powerpc__)
	asm volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(n) : : "cr0", "xer");
#elif defined(__riscv)
	asm volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(n));
#else
	while (n--)
		asm volatile("");
#endif
}

int known_run(void (*cause)(unsigned long n), int argc, const char **argv)
{
	unsigned long count = DEFAULT_COUNT;
	char *end;

	if (argc > 0) {
		errno = 0;
		count = strtoul(argv[0], &end, 10);
		if (!isdigit((unsigned char)*argv[0]) || *end || errno) {
			fprintf(stderr, "not a count: %s\n", argv[0]);
			return EXIT_FAILURE;
		}
	}
	if (count)
		cause(count);
	return EXIT_SUCCESS;
}
