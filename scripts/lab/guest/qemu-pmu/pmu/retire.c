/*
 * Emulated x86 PMU: instructions, branches and interrupts as they happen
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "exec/translation-block.h"
#include "internal.h"

bool x86_pmu_catch_up(CPUX86State *env)
{
    X86PMU *pmu = env_archcpu(env)->tcg_pmu;
    bool raised = false;

    if (!(env->hflags & HF_PMU_MASK)) {
        return false;
    }

    pmu_settle(pmu);
    if (pmu->pebs_due) {
        pmu_pebs_record(pmu);
    }
    if (pmu->freeze_due) {
        pmu_freeze(pmu);
    }
    if (pmu->pmi == PMI_SKIDDING && pmu->pmi_cycle <= pmu->settled_cycle) {
        raised = pmu_deliver_pmi(pmu);
    }
    pmu_plan(pmu);

    /* Nothing is due any more, so the next instruction is one for PEBS. */
    if (!env->pmu_budget) {
        pmu->eventing_ip = env->eip;
        env->pmu_budget = pmu->settled_budget = 1;
    }
    return raised;
}

/*
 * A counter that is stopped between its overflow and its PEBS record makes no
 * record.  A real CPU passes that point in a few cycles, but here it takes a
 * block of its own, and would draw thousands of times its share of interrupts.
 */
bool x86_pmu_holds_interrupts(CPUX86State *env)
{
    X86PMU *pmu = env_archcpu(env)->tcg_pmu;

    if (!(env->hflags & HF_PMU_MASK)) {
        return false;
    }
    for_each_counter(n, rest, pmu->on_cycles[pmu->ring]) {
        if (pmu->counters[n].pebs_armed) {
            return true;
        }
    }
    return false;
}

/* The block that is about to run is longer than the budget. */
G_NORETURN void helper_pmu_expire(CPUX86State *env)
{
    CPUState *cs = env_cpu(env);
    int32_t left = env->pmu_budget;

    cpu_restore_state(cs, GETPC());
    cs->neg.can_do_io = true;
    x86_pmu_catch_up(env);

    /* With no new budget, run a block that ends with the old one. */
    if (env->pmu_budget <= MAX(left, 1) && !cs->singlestep_enabled) {
        cs->cflags_next_tb = cs->tcg_cflags | env->pmu_budget;
    }
    cpu_loop_exit_noexc(cs);
}

/* Conditional and indirect branches are expected to go where they last went. */
static bool mispredicted(X86PMU *pmu, const PMUBranch *branch)
{
    uint64_t *last = &pmu->last_target[branch->from % PMU_PREDICTOR_SIZE];
    uint64_t expected = *last;

    switch (branch->kind) {
    case PMU_JCC_NOT_TAKEN:
    case PMU_JCC_TAKEN:
    case PMU_IND_JMP:
    case PMU_IND_CALL:
        *last = branch->to;
        return branch->to != expected;
    default:
        return false;
    }
}

static void count_branch(X86PMU *pmu, const PMUBranch *branch)
{
    for_each_counter(n, rest, pmu->on_branches[branch->from_ring]) {
        const PMUEvent *event = &pmu->counters[n].event;

        if ((event->branches & BIT(branch->kind)) &&
            (branch->mispredicted || !event->mispredicted)) {
            pmu_count(pmu, n, 1);
        }
    }
}

static void record_branch(X86PMU *pmu, const PMUBranch *branch)
{
    if (pmu_lbr_enabled(pmu)) {
        pmu_lbr_record(pmu, branch);
    }
    if (pmu_bts_enabled(pmu)) {
        pmu_bts_record(pmu, branch);
    }
}

static void after_far_branch(X86PMU *pmu)
{
    pmu_settle(pmu);
    /* This may be the return from the handler that had the interrupt masked. */
    if (pmu->pmi == PMI_MASKED) {
        pmu_offer_pmi(pmu);
    }
    pmu_plan(pmu);
}

/* A branch has retired, so the CPL is that of its target. */
void helper_pmu_branch(CPUX86State *env, uint32_t kind, target_ulong from,
                       target_ulong to, uint32_t len)
{
    X86PMU *pmu = env_archcpu(env)->tcg_pmu;
    PMUBranch branch = {
        .kind = kind,
        .from = from,
        .to = to,
        .from_ring = pmu->ring,
        .to_ring = pmu_current_ring(pmu),
        .to_next_insn = to == from + len,
    };

    branch.mispredicted = mispredicted(pmu, &branch);
    pmu->eventing_ip = from;
    count_branch(pmu, &branch);
    if (kind != PMU_JCC_NOT_TAKEN) {
        record_branch(pmu, &branch);
    }

    if (kind == PMU_FAR) {
        after_far_branch(pmu);
    } else if (pmu->pebs_due || pmu->pmi == PMI_SKIDDING) {
        pmu_settle(pmu);
        pmu_plan(pmu);
    }
}

/* Real CPUs count an interrupt or a fault as an instruction and a branch. */
static void overcount(X86PMU *pmu, PMURing ring)
{
    uint64_t running = pmu->on_cycles[ring] | pmu->on_branches[ring];

    for_each_counter(n, rest, running) {
        const PMUCounter *c = &pmu->counters[n];
        bool far = (c->event.branches & BIT(PMU_FAR)) && !c->event.mispredicted;

        if (!c->precise && (c->event.instructions || far)) {
            pmu_count(pmu, n, 1);
        }
    }
}

void x86_pmu_interrupt(CPUX86State *env, int intno, bool is_int,
                       target_ulong from)
{
    X86PMU *pmu = env_archcpu(env)->tcg_pmu;
    PMUBranch branch = { .kind = PMU_FAR, .from = from, .to = env->eip };

    if (!pmu) {
        return;
    }
    branch.from_ring = pmu->ring;
    if (intno == EXCP01_DB && !is_int) {
        pmu_settle(pmu);
        pmu_lbr_disable(pmu);
        pmu_reconfigure(pmu);
    }
    if (!(env->hflags & HF_PMU_MASK)) {
        return;
    }
    branch.to_ring = pmu_current_ring(pmu);

    if (is_int) {
        /* INT n retires here. */
        env->pmu_budget--;
        count_branch(pmu, &branch);
    } else if (env_archcpu(env)->pmu_overcount) {
        overcount(pmu, branch.from_ring);
    }

    record_branch(pmu, &branch);
    after_far_branch(pmu);
}
