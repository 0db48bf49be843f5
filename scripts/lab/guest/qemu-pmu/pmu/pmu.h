/*
 * Emulated x86 PMU: what the rest of the CPU calls
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef I386_TCG_PMU_H
#define I386_TCG_PMU_H

#include "cpu.h"

typedef enum PMUBranchKind {
    PMU_NO_BRANCH,
    PMU_JCC_NOT_TAKEN,
    PMU_JCC_TAKEN,
    PMU_REL_JMP,
    PMU_IND_JMP,
    PMU_REL_CALL,
    PMU_IND_CALL,
    PMU_RET,
    PMU_FAR,
} PMUBranchKind;

#ifndef CONFIG_USER_ONLY

bool x86_pmu_realize(X86CPU *cpu, Error **errp);
void x86_pmu_unrealize(X86CPU *cpu);
void x86_pmu_reset(X86CPU *cpu);

/* Adds the PMU to the results of the leaf that EAX and ECX select. */
void x86_pmu_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx,
                   uint32_t *ecx, uint32_t *edx);

/* These return false if ECX selects nothing of the PMU's, and may raise #GP. */
bool x86_pmu_rdmsr(CPUX86State *env, uint64_t *val, uintptr_t ra);
bool x86_pmu_wrmsr(CPUX86State *env, uint64_t val, uintptr_t ra);
bool x86_pmu_rdpmc(CPUX86State *env, uintptr_t ra);

/*
 * Writes the PEBS record and raises the interrupt that are due.  The CPU must
 * be between two instructions.  Returns whether it raised the interrupt.
 */
bool x86_pmu_catch_up(CPUX86State *env);

/* Whether maskable interrupts must wait for one more instruction. */
bool x86_pmu_holds_interrupts(CPUX86State *env);

/* The CPU has left @from for the handler of an interrupt or exception. */
void x86_pmu_interrupt(CPUX86State *env, int intno, bool is_int,
                       target_ulong from);

#else

static inline void x86_pmu_unrealize(X86CPU *cpu)
{
}

static inline void x86_pmu_reset(X86CPU *cpu)
{
}

static inline void x86_pmu_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx,
                                 uint32_t *ecx, uint32_t *edx)
{
}

static inline bool x86_pmu_rdpmc(CPUX86State *env, uintptr_t ra)
{
    return false;
}

static inline bool x86_pmu_catch_up(CPUX86State *env)
{
    return false;
}

static inline bool x86_pmu_holds_interrupts(CPUX86State *env)
{
    return false;
}

static inline void x86_pmu_interrupt(CPUX86State *env, int intno, bool is_int,
                                     target_ulong from)
{
}

#endif /* CONFIG_USER_ONLY */
#endif /* I386_TCG_PMU_H */
