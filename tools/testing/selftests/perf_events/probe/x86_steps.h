/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of x86-64, for steps.h. */
#ifndef SUITE_PROBE_X86_STEPS_H
#define SUITE_PROBE_X86_STEPS_H
#ifdef __x86_64__

#include <asm/perf_regs.h>

#define GENERAL_REGISTERS	"rax,rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15"
#define STEP_REGISTERS		17
/* The red zone, of a function that the step calls too. */
#define STEP_STACK_WORDS	17
/* Carry, parity, zero, sign and overflow. */
#define STEP_FLAGS		0x8c5
#define CALL_PUSHES		8
#define ENTRY_STEPPED_SIZE	3

#define STEP_REGISTER_NAMES {							\
	{ "ax", PERF_REG_X86_AX }, { "bx", PERF_REG_X86_BX }, { "cx", PERF_REG_X86_CX }, \
	{ "dx", PERF_REG_X86_DX }, { "si", PERF_REG_X86_SI }, { "di", PERF_REG_X86_DI }, \
	{ "bp", PERF_REG_X86_BP }, { "r8", PERF_REG_X86_R8 }, { "r9", PERF_REG_X86_R9 }, \
	{ "r10", PERF_REG_X86_R10 }, { "r11", PERF_REG_X86_R11 }, { "r12", PERF_REG_X86_R12 }, \
	{ "r13", PERF_REG_X86_R13 }, { "r14", PERF_REG_X86_R14 }, { "r15", PERF_REG_X86_R15 }, \
	{ "sp", PERF_REG_X86_SP }, { "flags", PERF_REG_X86_FLAGS } }

asm(
	".macro table name\n"
	"	.pushsection .data.rel.ro, \"aw\"; .balign 8; .quad 0; \\name: .popsection\n"
	".endm\n"
	".macro step name, probed, before, after\n"
	"	.pushsection .rodata; 9: .asciz \"probed_\\name\"; .popsection\n"
	"	.pushsection .data.rel.ro, \"aw\"; .quad 9b, step_\\name; .popsection\n"
	"	.balign 64\n"
	"step_\\name:\n"
	"	lea 9f(%rip), %rax; jmp .Lset_state; 9:\n"
	"	\\before\n"
	"	.type probed_\\name, @function\n"
	"probed_\\name:\n"
	"	\\probed\n"
	"	\\after\n"
	"	jmp .Lsave_state\n"
	".endm\n"

	".pushsection .text\n"
	/* Both are reached by a jump, as a call would write to the red zone. */
	".Lset_state:\n"
	"	mov %rax, step_state(%rip)\n"
	"	.irp reg, rbx, rbp, r12, r13, r14, r15; push %\\reg; .endr\n"
	"	.set .Lat, 0\n"
	"	.rept 17; .set .Lat, .Lat - 8; movq $.Lat, .Lat(%rsp); .endr\n"
	"	.set .Lvalue, 0\n"
	"	.irp reg, " GENERAL_REGISTERS "\n"
	"	.set .Lvalue, .Lvalue + 0x0101010101010101\n"
	"	movabs $.Lvalue, %\\reg; .endr\n"
	"	cmp %rbx, %rax\n"
	"	notrack jmp *step_state(%rip)\n"
	".Lsave_state:\n"
	"	.set .Lat, 0\n"
	"	.irp reg, " GENERAL_REGISTERS ", rsp\n"
	"	mov %\\reg, step_state + .Lat(%rip); .set .Lat, .Lat + 8; .endr\n"
	"	.set .Lat, 0\n"
	"	.rept 17; .set .Lat, .Lat + 8\n"
	"	mov -.Lat(%rsp), %rax; mov %rax, step_state + 128 + .Lat(%rip); .endr\n"
	"	pushf; pop step_state + 128(%rip)\n"
	"	.irp reg, r15, r14, r13, r12, rbp, rbx; pop %\\reg; .endr\n"
	"	cld; ret\n"

	"table steps\n"
	"step nop, \"nop\"\n"
	"step long_nop, \".byte 0x0f, 0x1f, 0x44, 0x00, 0x00\"\n"
	"step arithmetic, \"adc %rbx, %rax\"\n"
	"step pop, \"pop %rcx\", before=\"push %r9\"\n"
	"step short_jump, \"jmp 1f\", after=\"inc %rax; 1:\"\n"
	"step near_jump, \".byte 0xe9, 3, 0, 0, 0\", after=\"inc %rax\"\n"
	"step loop, \"loop 1f\", after=\"inc %rax; 1:\"\n"
	"step call, \"call 1f\", after=\"jmp 2f; 1: mov (%rsp), %rax; ret; 2:\"\n"
	"step indirect_call, \"call *%rbx\", before=\"lea 1f(%rip), %rbx\", after=\"jmp 2f; 1: mov (%rsp), %rax; ret; 2:\"\n"
	"step indirect_jump, \"jmp *%rbx\", before=\"lea 1f(%rip), %rbx\", after=\"inc %rax; 1:\"\n"
	"step return, \"ret\", before=\"call 1f; jmp 2f; 1:\", after=\"inc %rax; 2:\"\n"
	"step relative_load, \"mov step_word(%rip), %rax\"\n"
	"step relative_load_rsi, \"add step_word(%rip), %rsi\"\n"
	"step relative_load_rdi, \"add step_word(%rip), %rdi\"\n"
	"step relative_store, \"mov %r10, step_word(%rip)\"\n"
	"step relative_address, \"lea step_word(%rip), %r8\"\n"
	"step relative_immediate, \"addl $0x1234567, step_word(%rip)\"\n"
	"step relative_vector, \"movq step_word(%rip), %xmm1\", after=\"movq %xmm1, %rdx\"\n"
	"step relative_call, \"call *step_word(%rip)\", before=\"lea 1f(%rip), %rbx; mov %rbx, step_word(%rip)\", after=\"jmp 2f; 1: mov (%rsp), %rax; ret; 2:\"\n"
	"step exchange, \"xchg %rbx, step_word(%rip)\"\n"
	"step repeated, \"rep stosb\", before=\"lea step_word(%rip), %rdi; mov $5, %ecx\"\n"
	"step system_call, \"syscall\", before=\"mov $110, %eax\", after=\"xor %ecx, %ecx; xor %r11d, %r11d\"\n"
	".irp reg, " GENERAL_REGISTERS ", rsp\n"
	"step push_\\reg, \"push %\\reg\", after=\"pop %rcx\"\n"
	".endr\n"
	"step push_wide, \".byte 0x48, 0x53\", after=\"pop %rcx\"\n"
	"step push_short, \"pushw %bx\", after=\"popw %cx\"\n"
	"step push_immediate, \"push $-3\", after=\"pop %rcx\"\n"
	"step pop_flags, \"popf\", before=\"push $0xed6\"\n"
	"step set_direction, \"std\"\n"
	"step prefixed_nop, \".byte 0x66, 0x90\"\n"
	"step prefixed_long_nop, \".byte 0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00\"\n"
	"step wide_nop, \".byte 0x0f, 0x1f, 0x84, 0x00, 1, 2, 3, 4\"\n"
	"step pause, \"pause\"\n"
	"step landing_pad, \".byte 0xf3, 0x0f, 0x1e, 0xfa\"\n"
	"step many_prefixes, \".byte 0x66, 0x66, 0x66, 0x66, 0x66, 0x66, 0x01, 0xd8\"\n"
	"step longest_immediate, \"movabs $0x0123456789abcdef, %r13\"\n"
	"step thread_local, \"mov %fs:0, %rdx\"\n"
	"step backward_jump, \"jmp 1b\", before=\"jmp 2f; 1: inc %rax; jmp 3f; 2:\", after=\"3:\"\n"
	"step backward_call, \"call 1b\", before=\"jmp 2f; 1: mov (%rsp), %rax; ret; 2:\"\n"
	"step bound_jump, \".byte 0xf2, 0xeb, 3\", after=\"inc %rax\"\n"
	"step jump_on_zero, \"jrcxz 1f\", before=\"xor %ecx, %ecx\", after=\"inc %rax; 1:\"\n"
	"step stack_call, \"call *(%rsp)\", before=\"lea 1f(%rip), %rbx; push %rbx\", after=\"pop %rcx; jmp 2f; 1: mov (%rsp), %rax; ret; 2:\"\n"
	"step return_and_pop, \"ret $8\", before=\"push %rbx; call 1f; jmp 2f; 1:\", after=\"inc %rax; 2:\"\n"
	"step prefixed_return, \"rep ret\", before=\"call 1f; jmp 2f; 1:\", after=\"inc %rax; 2:\"\n"
	"step relative_jump, \"jmp *step_word(%rip)\", before=\"lea 1f(%rip), %rbx; mov %rbx, step_word(%rip)\", after=\"inc %rax; 1:\"\n"
	"step relative_push, \"push step_word(%rip)\", after=\"pop %rcx\"\n"
	"step relative_pop, \"pop step_word(%rip)\", before=\"push %r9\"\n"
	"step relative_with_rex_b, \".byte 0x49, 0x8b, 0x05; .long step_word - . - 4\"\n"
	/* These use registers that they do not name, which the kernel must not borrow. */
	"step relative_multiply, \"mulq step_word(%rip)\"\n"
	"step relative_divide, \"divq step_word(%rip)\"\n"
	"step relative_shift, \"shlq %cl, step_word(%rip)\"\n"
	"step relative_compare, \"cmpxchg %rsi, step_word(%rip)\", before=\"mov step_word(%rip), %rax\"\n"
	"step relative_compare_pair, \"cmpxchg8b step_word(%rip)\", before=\"mov $0x55667788, %eax; mov $0x11223344, %edx\"\n"

	"table conditions\n"
	".irp code, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, a, b, c, d, e, f\n"
	"step short_\\code, \".byte 0x7\\code, 4\", before=\"push step_flags(%rip); popf\", after=\"lea 1(%rax), %rax\"\n"
	"step near_\\code, \".byte 0x0f, 0x8\\code, 4, 0, 0, 0\", before=\"push step_flags(%rip); popf\", after=\"lea 1(%rax), %rax\"\n"
	".endr\n"

	/* Each long NOP is the one that some kernels turn into a call of a trampoline. */
	"table entries\n"
	"step entry_stepped, \"not %rax; not %rax\", before=\"call 1f; jmp 2f; 1:\", after=\"ret; 2:\"\n"
	"step entry_nop, \".byte 0x0f, 0x1f, 0x44, 0, 0\", before=\"call 1f; jmp 2f; 1:\", after=\"ret; 2:\"\n"
	"step entry_long_nop, \".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0\", before=\"call 1f; jmp 2f; 1:\", after=\"ret; 2:\"\n"

	"table faults\n"
	"step undefined, \"ud2\"\n"
	"step zero_divisor, \"divq step_word(%rip)\", before=\"movq $0, step_word(%rip)\"\n"
	"step read_only, \"mov %rax, .Lset_state(%rip)\"\n"
	"step not_canonical, \"mov (%rbx), %rax\"\n"
	"step push_without_stack, \"push %rbx\", before=\"mov $16, %esp\"\n"
	"step call_without_stack, \"call 1f\", before=\"mov $16, %esp\", after=\"nop; 1:\"\n"
	"step indirect_without_stack, \"call *%rbx\", before=\"lea 1f(%rip), %rbx; mov $16, %esp\", after=\"nop; 1:\"\n"
	"step return_without_stack, \"ret\", before=\"mov $16, %esp\"\n"
	"table .Lend_of_tables\n"
	".purgem step; .purgem table\n"
	".popsection");

#endif /* __x86_64__ */
#endif /* SUITE_PROBE_X86_STEPS_H */
