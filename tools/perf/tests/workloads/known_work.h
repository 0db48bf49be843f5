/* SPDX-License-Identifier: GPL-2.0 */
/* Workloads that do exactly as much as they are told to. They need only libc. */
#ifndef KNOWN_WORK_H
#define KNOWN_WORK_H

/* Maps the calling thread's page, unless it has one. Returns it, or NULL. */
void *known_fault_page(void);

/* @n minor faults in user mode, each at the start of known_fault_page(). */
void known_cause_faults(unsigned long n);

/*
 * @n calls of getpgid(@tag). No process has such an id, so the calls do nothing
 * and a tracepoint filter can tell them from everybody else's.
 */
#define KNOWN_TAG	0x7e570000
void known_cause_syscalls(unsigned long n, int tag);

/* @n stores to known_words[@word], each of the whole word. */
#define KNOWN_WORDS	4
extern unsigned long known_words[KNOWN_WORDS];
void known_cause_writes(unsigned long n, unsigned int word);

/* @n calls of known_callee(). */
void known_callee(void);
void known_cause_calls(unsigned long n);

/*
 * @n rounds, at least one, of a loop of KNOWN_LOOP_INSTRUCTIONS instructions.
 * Where that is 0, nobody has written the loop in assembly.
 */
#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || defined(__arm__) || \
	defined(__powerpc__) || defined(__riscv)
#define KNOWN_LOOP_INSTRUCTIONS	2
#else
#define KNOWN_LOOP_INSTRUCTIONS	0
#endif
void known_cause_rounds(unsigned long n);

/* Runs @cause for the count in argv[0], as "perf test -w". Returns an exit status. */
int known_run(void (*cause)(unsigned long n), int argc, const char **argv);

#endif /* KNOWN_WORK_H */
