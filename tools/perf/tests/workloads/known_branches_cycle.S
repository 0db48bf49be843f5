/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cycle of known_branches.h. Each architecture gives its instructions as
 * macros, and the control flow is written once, at the end.
 *
 * A nop keeps each conditional branch from fusing with its comparison, which
 * would move its recorded address. Every target is a landing pad or a nop, so
 * no two labels share an address.
 */
#include "known_branches.h"

#if HAVE_KNOWN_BRANCHES

/* Without this note, the linker turns the protections off for the whole program. */
.macro protections property, bits
	.pushsection .note.gnu.property, "a"
	.balign	8
	.long	4, 16, 5	/* the sizes of name and body; NT_GNU_PROPERTY_TYPE_0 */
	.asciz	"GNU"
	.long	\property, 4, \bits, 0
	.popsection
.endm

#if defined(__x86_64__)

	protections 0xc0000002, 3	/* IBT and shadow stack */

#define DO_CALL		call
#define DO_JUMP		jmp
#define DO_RETURN	ret
#define DO_IND_CALL	call *%rax
#define DO_IND_JUMP	jmp *%rax
#define IF_ROUNDS	jnz
#define IF_NO_ROUNDS	jz
#define TEST_ROUNDS	test %rdi, %rdi
#define COUNT_ROUND	dec %rdi
#define MULTIPLY	imul %rcx, %rcx
#define CALL_PAD	endbr64
#define JUMP_PAD	endbr64
#define TRAPS		.fill KNOWN_BRANCH_DISTANCE, 1, 0xcc
#define PROLOGUE	CALL_PAD
#define SAVE_LINK(reg)
#define RESTORE_LINK(reg)

.macro aim_at target
	lea	\target(%rip), %rax
.endm

#elif defined(__aarch64__)

	protections 0xc0000000, 5	/* BTI and guarded control stack */

#define DO_CALL		bl
#define DO_JUMP		b
#define DO_RETURN	ret
#define DO_IND_CALL	blr x1
#define DO_IND_JUMP	br x1
#define IF_ROUNDS	b.ne
#define IF_NO_ROUNDS	b.eq
#define TEST_ROUNDS	cmp x0, 0
#define COUNT_ROUND	sub x0, x0, 1
#define MULTIPLY	mul x2, x2, x2
#define CALL_PAD	hint 34		/* bti c */
#define JUMP_PAD	hint 36		/* bti j */
#define TRAPS		.rept KNOWN_BRANCH_DISTANCE / 4; brk 0; .endr
#define PROLOGUE	CALL_PAD
#define SAVE_LINK(reg)		mov x##reg, x30
#define RESTORE_LINK(reg)	mov x30, x##reg

.macro aim_at target
	adr	x1, \target
.endm

#else /* ppc64, ELFv2 */

	.abiversion 2

#define DO_CALL		bl
#define DO_JUMP		b
#define DO_RETURN	blr
#define DO_IND_CALL	bctrl
#define DO_IND_JUMP	bctr
#define IF_ROUNDS	bne
#define IF_NO_ROUNDS	beq
#define TEST_ROUNDS	cmpdi %r3, 0
#define COUNT_ROUND	addi %r3, %r3, -1
#define MULTIPLY	mulld %r4, %r4, %r4
#define CALL_PAD	nop
#define JUMP_PAD	nop
#define TRAPS		.rept KNOWN_BRANCH_DISTANCE / 4; trap; .endr
#define PROLOGUE	find_toc
#define SAVE_LINK(reg)		mflr reg
#define RESTORE_LINK(reg)	mtlr reg

.macro find_toc
	addis	%r2, %r12, .TOC.-known_cause_branches@ha
	addi	%r2, %r2, .TOC.-known_cause_branches@l
	.localentry known_cause_branches, .-known_cause_branches
.endm

.macro aim_at target
	addis	%r12, %r2, \target@toc@ha
	addi	%r12, %r12, \target@toc@l
	mtctr	%r12
.endm

#endif

.macro direct_call name
known_\name:
	DO_CALL	known_\name\()_to
.endm

.macro indirect_call name
	aim_at	known_\name\()_to
known_\name:
	DO_IND_CALL
.endm

/* The function that the call @name reaches. */
.macro callee name
known_\name\()_to:
	CALL_PAD
.endm

.macro return name
known_\name:
	DO_RETURN
	TRAPS
.endm

/* Where the branch @name arrives, if it needs no landing pad. */
.macro arrival name
known_\name\()_to:
	nop
.endm

.macro direct_jump name
known_\name:
	DO_JUMP	known_\name\()_to
	TRAPS
	arrival	\name
.endm

.macro indirect_jump name
	aim_at	known_\name\()_to
known_\name:
	DO_IND_JUMP
	TRAPS
known_\name\()_to:
	JUMP_PAD
.endm

.macro if_rounds_left name
	TEST_ROUNDS
	nop
known_\name:
	IF_ROUNDS known_\name\()_to
.endm

.macro conditional name
	if_rounds_left \name
	TRAPS
	arrival	\name
.endm

/*
 * A call stack shows a call only to a sample inside the callee. One chain of
 * dependent multiplications makes the three leaves take most of the time.
 */
.macro leaf call, ret
	callee	\call
	.rept	6
	MULTIPLY
	.endr
	return	\ret
.endm

	.text
	.balign	64
	.globl	known_cause_branches
	.type	known_cause_branches, %function
known_cause_branches:
	PROLOGUE
	SAVE_LINK(9)
	/* perf names an address by a label only if no function covers it. */
	.size	known_cause_branches, .-known_cause_branches
	arrival	cond_3
	TEST_ROUNDS
	nop
known_never:
	IF_NO_ROUNDS .Ldone
	direct_call call_1
	arrival	ret_3
	direct_jump jump_1
	indirect_call ind_call_2
	arrival	ret_5
	conditional cond_2
	indirect_call ind_call_3
	arrival	ret_6
	indirect_jump ind_jump_3
	COUNT_ROUND
	if_rounds_left cond_3
.Ldone:
	RESTORE_LINK(9)
	return	exit

	callee	call_1
	SAVE_LINK(10)
	conditional cond_1
	indirect_call ind_call_1
	arrival	ret_2
	RESTORE_LINK(10)
	return	ret_3

	callee	ind_call_1
	SAVE_LINK(11)
	direct_call call_2
	arrival	ret_1
	indirect_jump ind_jump_1
	RESTORE_LINK(11)
	return	ret_2

	callee	ind_call_2
	SAVE_LINK(10)
	indirect_jump ind_jump_2
	direct_call call_3
	arrival	ret_4
	RESTORE_LINK(10)
	return	ret_5

	leaf	call_2, ret_1
	leaf	call_3, ret_4
	leaf	ind_call_3, ret_6
known_end:
	TRAPS

#endif /* HAVE_KNOWN_BRANCHES */

	.section .note.GNU-stack, "", %progbits
