/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of arm64, for steps.h. */
#ifndef SUITE_PROBE_ARM64_STEPS_H
#define SUITE_PROBE_ARM64_STEPS_H
#ifdef __aarch64__

#include <asm/perf_regs.h>

#define GENERAL_REGISTERS	"x0,x1,x2,x3,x4,x5,x6,x7,x8,x15,x17,x29"
#define STEP_REGISTERS		15
#define STEP_STACK_WORDS	0
/* N, Z, C and V. */
#define STEP_FLAGS		0xf0000000
#define CALL_PUSHES		0
#define ENTRY_STEPPED_SIZE	4

#define STEP_X(n)	{ "x" #n, PERF_REG_ARM64_X0 + (n) }
/* No sample has the flags. */
#define STEP_REGISTER_NAMES {							\
	STEP_X(0), STEP_X(1), STEP_X(2), STEP_X(3), STEP_X(4), STEP_X(5), STEP_X(6),	\
	STEP_X(7), STEP_X(8), STEP_X(15), STEP_X(17), STEP_X(29), STEP_X(30),	\
	{ "sp", PERF_REG_ARM64_SP }, { "pstate", -1 } }

asm(
	/* The compiler finds a table in the GOT, which takes no local symbol. */
	".macro table name\n"
	"	.globl \\name\n"
	"	.pushsection .data.rel.ro, \"aw\"; .balign 8; .quad 0; \\name: .popsection\n"
	".endm\n"
	".macro step name, probed, before, after\n"
	"	.pushsection .rodata; 9: .asciz \"probed_\\name\"; .popsection\n"
	"	.pushsection .data.rel.ro, \"aw\"; .quad 9b, step_\\name; .popsection\n"
	"step_\\name:\n"
	/* BTI C, for the call through the table. */
	"	hint 34\n"
	"	stp x29, x30, [sp, -16]!\n"
	"	bl .Lset_state\n"
	"	\\before\n"
	"	.type probed_\\name, %function\n"
	"probed_\\name:\n"
	"	\\probed\n"
	"	\\after\n"
	"	b .Lsave_state\n"
	".endm\n"

	".pushsection .text; .balign 4\n"
	".Lset_state:\n"
	"	.set .Lvalue, 0\n"
	"	.irp reg, " GENERAL_REGISTERS "\n"
	"	.set .Lvalue, .Lvalue + 0x0101\n"
	"	mov \\reg, .Lvalue; movk \\reg, .Lvalue, lsl 48; .endr\n"
	"	adrp x9, step_word; add x9, x9, :lo12:step_word\n"
	"	adrp x10, step_flags; ldr x10, [x10, :lo12:step_flags]\n"
	"	cmp x0, x1\n"
	"	ret\n"
	".Lsave_state:\n"
	"	adrp x9, step_state; add x9, x9, :lo12:step_state\n"
	"	mov x10, sp; mrs x11, nzcv\n"
	"	.irp reg, " GENERAL_REGISTERS ", x30, x10, x11; str \\reg, [x9], 8; .endr\n"
	"	ldp x29, x30, [sp], 16\n"
	"	ret\n"

	"table steps\n"
	"step nop, \"nop\"\n"
	"step arithmetic, \"adcs x0, x0, x1\"\n"
	"step load, \"ldr x2, [x9]\"\n"
	"step store, \"str x3, [x9]\"\n"
	"step push, \"stp x4, x5, [sp, -16]!\", after=\"ldp x6, x7, [sp], 16\"\n"
	"step address, \"adr x2, .Lset_state\"\n"
	"step page, \"adrp x29, step_word\"\n"
	"step earlier_page, \"adrp x3, __ehdr_start\"\n"
	"step jump, \"b 1f\", after=\"add x0, x0, 1; 1:\"\n"
	"step backward_jump, \"b 1b\", before=\"b 2f; 1: add x0, x0, 1; b 3f; 2:\", after=\"3:\"\n"
	"step call, \"bl 1f\", after=\"add x0, x0, 1; 1:\"\n"
	"step indirect_jump, \"br x2\", before=\"adr x2, 1f\", after=\"add x0, x0, 1; 1: hint 36\"\n"
	"step indirect_call, \"blr x2\", before=\"adr x2, 1f\", after=\"add x0, x0, 1; 1: hint 34\"\n"
	"step call_by_link, \"blr x30\", before=\"adr x30, 1f\", after=\"add x0, x0, 1; 1: hint 34\"\n"
	"step return, \"ret\", before=\"bl 1f; b 2f; 1:\", after=\"add x0, x0, 1; 2:\"\n"
	".irp branch, cbz, cbnz\n"
	"step whole_\\branch, \"\\branch x2, 1f\", before=\"lsl x2, x2, 32\", after=\"add x0, x0, 1; 1:\"\n"
	"step half_\\branch, \"\\branch w2, 1f\", before=\"lsl x2, x2, 32\", after=\"add x0, x0, 1; 1:\"\n"
	".endr\n"
	".irp branch, tbz, tbnz\n"
	"step high_\\branch, \"\\branch x0, 56, 1f\", after=\"add x1, x1, 1; 1:\"\n"
	"step low_\\branch, \"\\branch x0, 24, 1f\", after=\"add x1, x1, 1; 1:\"\n"
	".endr\n"

	"table conditions\n"
	".irp code, eq, ne, cs, cc, mi, pl, vs, vc, hi, ls, ge, lt, gt, le, al\n"
	"step if_\\code, \"b.\\code 1f\", before=\"msr nzcv, x10\", after=\"add x0, x0, 1; 1:\"\n"
	".endr\n"

	"table entries\n"
	"step entry_stepped, \"mov x0, x0; nop\", before=\"bl 1f; b 2f; 1:\", after=\"ret; 2:\"\n"
	"step entry_nop, \"nop; nop\", before=\"bl 1f; b 2f; 1:\", after=\"ret; 2:\"\n"

	"table faults\n"
	"step read_only, \"str x0, [x2]\", before=\"adr x2, .Lset_state\"\n"
	"step push_without_stack, \"stp x4, x5, [sp, -16]!\", before=\"mov x2, 32; mov sp, x2\"\n"
	"table end_of_steps\n"
	".purgem step; .purgem table\n"
	".popsection");

#endif /* __aarch64__ */
#endif /* SUITE_PROBE_ARM64_STEPS_H */
