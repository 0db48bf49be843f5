/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loop in which each step adds one to another register, so that a sample's registers tell
 * after which instruction they were taken.
 */
#ifndef SUITE_X86_PMU_STEPS_H
#define SUITE_X86_PMU_STEPS_H

#include <linux/compiler.h>
#include <linux/types.h>

#define STEPS		13
/* All the steps, and two instructions to close the loop. */
#define STEP_LOOP	(STEPS + 2)
/* The length of "inc %r64". */
#define STEP_BYTES	3
#define STEP_PERIOD	2000003
#define STEP_SAMPLES	30
#define STEP_RING	(64 * 1024)

/* PERF_REG_X86_* of each step's register. They are spelled out for other architectures' sake. */
#define STEP_REGISTERS	"rax,rbx,rdx,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15"
#define STEP_NUMBERS	{ 0, 1, 3, 4, 5, 16, 17, 18, 19, 20, 21, 22, 23 }
#define REGISTER_CX	2
#define REGISTER_BP	6
#define REGISTER_SP	7
#define REGISTER_FLAGS	9
#define REGISTER_SS	11

/* What stays the same throughout the loop. */
static struct {
	__u64 bp, sp;
} step_frame __maybe_unused;

/* Step n's register starts at n << 32, and %rcx counts up to 0. Returns step 0's address. */
static noinline __maybe_unused __u64 run_steps(long rounds)
{
	__u64 address = -rounds;

#ifdef __x86_64__
	asm volatile(".set .Lstep, 0\n"
		     ".irp reg, " STEP_REGISTERS "\n"
		     "	movabs $(.Lstep << 32), %%\\reg\n"
		     "	.set .Lstep, .Lstep + 1\n"
		     ".endr\n"
		     "	mov %%rbp, %1\n"
		     "	mov %%rsp, %2\n"
		     "1:\n"
		     ".irp reg, " STEP_REGISTERS "\n"
		     "	inc %%\\reg\n"
		     ".endr\n"
		     "	inc %0\n"
		     "	jnz 1b\n"
		     "	lea 1b(%%rip), %0\n"
		     : "+c"(address), "=m"(step_frame.bp), "=m"(step_frame.sp) :
		     : "rax", "rbx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13",
		       "r14", "r15", "cc");
#endif
	return address;
}

#endif /* SUITE_X86_PMU_STEPS_H */
