/* SPDX-License-Identifier: GPL-2.0 */
/* Functions with an instruction to probe, for the cases that only x86-64 has. */
#ifndef SUITE_PROBE_X86_CODE_H
#define SUITE_PROBE_X86_CODE_H

#include <stddef.h>

#ifdef __x86_64__

static inline const char *lacks_x86_code(void) { return NULL; }

long load_from(const long *address);
void trap_twice(void);
void step_through(void);
asm(
	".pushsection .text\n"
	".irp name, load, between_traps, in_turn, push, jump, call, return\n"
	".type trapping_\\name, @function; .endr\n"
	"load_from: trapping_load: mov (%rdi), %rax; ret\n"
	"trap_twice: int3; trapping_between_traps: add $0, %rax; int3; ret\n"
	"step_through: pushf; orl $0x100, (%rsp); popf; nop\n"
	"trapping_in_turn: add $0, %rax\n"
	"trapping_push: push %rbx; pop %rbx\n"
	"trapping_jump: jmp 1f; trapping_return: ret\n"
	"1: trapping_call: call trapping_return\n"
	"pushf; andl $~0x100, (%rsp); popf; ret\n"
	".popsection");

long read_by_probed_call(int fd, char *buffer, size_t size);
asm(
	".pushsection .text; .type probed_read, @function\n"
	"read_by_probed_call: xor %eax, %eax; probed_read: syscall; nop; ret\n"
	".popsection");

/* Enters probed_leaf() with @stack, which holds the address of left_the_leaf. */
long call_on_stack(void *stack);
extern char left_the_leaf[];
asm(
	".pushsection .text; .type probed_leaf, @function\n"
	"call_on_stack: mov %rsp, %rsi; mov %rdi, %rsp\n"
	"probed_leaf: mov $42, %eax; ret\n"
	"left_the_leaf: mov %rsi, %rsp; ret\n"
	".popsection");

#else

static inline const char *lacks_x86_code(void) { return "needs x86-64"; }
static inline long load_from(const long *address) { return *address; }
static inline void trap_twice(void) {}
static inline void step_through(void) {}
static inline long read_by_probed_call(int fd, char *buffer, size_t size) { return 0; }
static inline long call_on_stack(void *stack) { return 0; }
#define left_the_leaf	NULL

#endif /* __x86_64__ */
#endif /* SUITE_PROBE_X86_CODE_H */
