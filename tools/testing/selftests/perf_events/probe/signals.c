// SPDX-License-Identifier: GPL-2.0
/* The signals of a probed program: those of its own faults and traps, and those from outside. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>

#include "code_file.h"
#include "stepping.h"
#include "x86_code.h"

#if defined(__x86_64__)
#define CONTEXT_REGISTERS(context)	((context)->uc_mcontext.gregs)
/* Not the trap's number, which arch_uprobe_abort_xol() sets back to that of an earlier trap. */
#define CONTEXT_WORDS			(REG_ERR + 1)
/* A bit for each of those that a step sets. */
#define CONTEXT_KNOWN			~0ULL
#define CONTEXT_IP			REG_RIP
#define CONTEXT_FLAGS			REG_EFL
#define TRAP_FLAG			0x100
#elif defined(__aarch64__)
#define CONTEXT_REGISTERS(context)	(&(context)->uc_mcontext.regs)
/* x0 to x30, and then sp, pc and pstate. */
#define CONTEXT_WORDS			34
#define CONTEXT_KNOWN			0x1e00007ffULL
#define CONTEXT_IP			32
#define CONTEXT_FLAGS			33
#define TRAP_FLAG			0
#else
#define CONTEXT_REGISTERS(context)	(context)
#define CONTEXT_WORDS			1
#define CONTEXT_KNOWN			0ULL
#define CONTEXT_IP			0
#define CONTEXT_FLAGS			0
#define TRAP_FLAG			0
#endif

#define IS_STEPPING(registers)		((registers)[CONTEXT_FLAGS] & TRAP_FLAG)

#define MAX_SIGNALS	32

struct caught {
	int signal, code;
	void *address;
	__u64 registers[CONTEXT_WORDS];
};

static struct caught caught[MAX_SIGNALS];
static sig_atomic_t signals_caught;
static sigjmp_buf after_the_fault;

static void note_signal(int signal, siginfo_t *info, void *context)
{
	struct caught *next = &caught[signals_caught++ % MAX_SIGNALS];

	*next = (struct caught){ signal, info->si_code, info->si_addr };
	memcpy(next->registers, CONTEXT_REGISTERS((ucontext_t *)context), sizeof(next->registers));
}

static void note_and_mend(int signal, siginfo_t *info, void *context)
{
	note_signal(signal, info, context);
	mprotect(info->si_addr, 1, PROT_READ);
}

static void note_and_leave(int signal, siginfo_t *info, void *context)
{
	note_signal(signal, info, context);
	siglongjmp(after_the_fault, 1);
}

static void catch_signal(struct __test_metadata *_metadata, int signal,
			 void (*handler)(int signal, siginfo_t *info, void *context))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	ASSERT_EQ(0, sigaction(signal, &action, NULL));
}

/*
 * If a probed instruction faults, the handler sees it at its own address and without the trap
 * flag, and can have it run again. Neither step holds on to the probe.
 * Source: no written promise; arch_uprobe_abort_xol() in arch/x86/kernel/uprobes.c.
 */
TEST_F(stepping, fault_is_at_the_instruction)
{
	long *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct event event;

	REQUIRE(lacks_x86_code());
	event = open_uprobe(_metadata, "trapping_load", 0);
	ASSERT_NE(MAP_FAILED, page);
	*page = 42;
	ASSERT_EQ(0, mprotect(page, 1, PROT_NONE));
	catch_signal(_metadata, SIGSEGV, note_and_mend);
	EXPECT_EQ(42, load_from(page));
	EXPECT_EQ(1, signals_caught);
	EXPECT_EQ(page, caught->address);
	EXPECT_EQ(find_symbol(_metadata, "trapping_load").address, caught->registers[CONTEXT_IP]);
	EXPECT_FALSE(IS_STEPPING(caught->registers));
	EXPECT_COUNT(2, &event);
	expect_release(_metadata, &event);
}

static noinline struct caught run_fault(const struct step *step)
{
	signals_caught = 0;
	*caught = (struct caught){};
	if (!sigsetjmp(after_the_fault, true))
		step->run();
	return *caught;
}

/*
 * Each kind of fault gives the same signal, code, address and registers under a uprobe as without
 * one, also where the kernel has borrowed a register or has tried to emulate the instruction.
 * Source: sigaction(2), "The siginfo_t argument to a SA_SIGINFO handler"; details from
 * uprobe_get_trap_addr() in kernel/events/uprobes.c.
 */
TEST_F(stepping, faults_look_the_same)
{
	/* Some of the steps have no stack left for a handler. */
	static char stack[256 * 1024];
	struct caught plain[MAX_SIGNALS], probed;
	struct event event;
	int count;

	ASSERT_EQ(0, sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	catch_signal(_metadata, SIGSEGV, note_and_leave);
	catch_signal(_metadata, SIGILL, note_and_leave);
	catch_signal(_metadata, SIGFPE, note_and_leave);
	for (count = 0; faults[count].symbol; count++) {
		plain[count] = run_fault(&faults[count]);
		ASSERT_NE(0, plain[count].signal);
	}

	event = probe_steps(_metadata, faults);
	for (int i = 0; i < count; i++) {
		probed = run_fault(&faults[i]);
		EXPECT_THAT(plain[i].signal == probed.signal && plain[i].code == probed.code &&
			    plain[i].address == probed.address,
			    "%s gives signal %d, code %d at %p, not %d, %d at %p", faults[i].symbol,
			    probed.signal, probed.code, probed.address, plain[i].signal,
			    plain[i].code, plain[i].address);
		for (int word = 0; word < CONTEXT_WORDS; word++)
			EXPECT_THAT(!(CONTEXT_KNOWN >> word & 1) ||
				    plain[i].registers[word] == probed.registers[word],
				    "%s: word %d of the context is %#llx, not %#llx",
				    faults[i].symbol, word, probed.registers[word],
				    plain[i].registers[word]);
	}
	EXPECT_COUNT(count, &event);
}

static void expect_traps_like(struct __test_metadata *_metadata, const struct caught *plain,
			      int count)
{
	ASSERT_EQ(count, signals_caught);
	for (int i = 0; i < count; i++)
		EXPECT_EQ(plain[i].registers[CONTEXT_IP], caught[i].registers[CONTEXT_IP]);
	signals_caught = 0;
}

/*
 * A program's own breakpoint instructions give it the SIGTRAP that a debugger expects, next to a
 * probe that gives none, and after that probe has gone.
 * Source: commit "uprobes: Change handle_swbp() to send SIGTRAP with si_code=SI_KERNEL, to fix GDB
 * regression".
 */
TEST_F(stepping, own_traps_arrive)
{
	struct caught plain[2];
	struct event event;

	REQUIRE(lacks_x86_code());
	catch_signal(_metadata, SIGTRAP, note_signal);
	trap_twice();
	memcpy(plain, caught, sizeof(plain));
	signals_caught = 0;

	event = open_uprobe(_metadata, "trapping_between_traps", 0);
	trap_twice();
	EXPECT_EQ(plain->code, caught->code);
	EXPECT_FALSE(IS_STEPPING(caught[1].registers));
	expect_traps_like(_metadata, plain, 2);
	EXPECT_COUNT(1, &event);

	event_close(&event);
	trap_twice();
	expect_traps_like(_metadata, plain, 2);
}

static void trap_in_generated_code(struct __test_metadata *_metadata, int protection)
{
	char *generated = mmap(NULL, PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *code;
	struct code_file file;
	struct event event;

	REQUIRE(lacks_x86_code());
	ASSERT_NE(MAP_FAILED, generated);
	memcpy(generated, TRAP INCREMENT, 1 + INCREMENT_SIZE);
	ASSERT_EQ(0, mprotect(generated, PAGE, protection));
	catch_signal(_metadata, SIGTRAP, note_signal);
	code_file_create(_metadata, &file);
	event = open_uprobe_in(_metadata, &file, 0, 0);
	code = map_code(_metadata, &file);
	ASSERT_EQ(0, munmap(map_code(_metadata, &file), CODE_PAGES * PAGE));

	CALL(generated);
	CALL(code);
	EXPECT_EQ(1, signals_caught);
	EXPECT_EQ((unsigned long)generated + 1, caught->registers[CONTEXT_IP]);
	EXPECT_COUNT(1, &event);
}

/*
 * A breakpoint in code that a program has made itself gives it SIGTRAP. Its probes go on counting,
 * although it has just unmapped some of them.
 * Source: no written promise; find_active_uprobe_rcu() in kernel/events/uprobes.c.
 */
TEST_F(stepping, generated_traps_arrive)
{
	trap_in_generated_code(_metadata, EXECUTABLE);
}

/*
 * A program that runs with the trap flag, as under a debugger, stops after each probed instruction
 * as after any other, whether the kernel steps it or emulates it.
 * Source: no written promise; arch_uprobe_post_xol() and arch_uprobe_skip_sstep() in
 * arch/x86/kernel/uprobes.c.
 */
TEST_F(stepping, own_single_steps_arrive)
{
	static const struct step places[] = {
		{ "trapping_in_turn" }, { "trapping_push" }, { "trapping_jump" },
		{ "trapping_call" }, { "trapping_return" }, {}
	};
	struct caught plain[MAX_SIGNALS];
	struct event event;
	int count;

	REQUIRE(lacks_x86_code());
	catch_signal(_metadata, SIGTRAP, note_signal);
	step_through();
	count = signals_caught;
	ASSERT_LT(ARRAY_SIZE(places), count);
	memcpy(plain, caught, sizeof(plain));
	signals_caught = 0;

	event = probe_steps(_metadata, places);
	step_through();
	expect_traps_like(_metadata, plain, count);
	EXPECT_COUNT(ARRAY_SIZE(places) - 1, &event);
}

/*
 * A signal that comes while a probed instruction is stepped is not lost. It waits for the step,
 * so that its handler finds the program in its own code and without the trap flag.
 *
 * The probe's own event sends the signal, which is thus pending when the step begins.
 * Source: perf_event_open(2), "Overflow handling"; details from uprobe_deny_signal() in
 * kernel/events/uprobes.c.
 */
TEST_F(stepping, signal_waits_for_the_step)
{
	const struct step *step = &entries[ENTRY_STEPPED];
	struct event event = uprobe_on(_metadata, step->symbol, 0);
	__u64 start = find_symbol(_metadata, step->symbol).address;
	struct outcome plain = run_step(step), probed;
	int waited = 0;

	catch_signal(_metadata, SIGIO, note_signal);
	event.attr.sample_period = 1;
	ASSERT_OPEN(&event, TARGET_SELF, NULL);
	ASSERT_EQ(0, fcntl(event.fd, F_SETOWN, getpid()) ?: fcntl(event.fd, F_SETFL, O_ASYNC));
	for (int i = 0; i < STEP_RUNS; i++) {
		__u64 ip;

		probed = run_step(step);
		expect_outcome(_metadata, step, &plain, &probed, STEP_REGISTERS);
		AWAIT(__atomic_load_n(&signals_caught, __ATOMIC_RELAXED) == i + 1);
		ip = caught[i].registers[CONTEXT_IP];
		EXPECT_FALSE(IS_STEPPING(caught[i].registers));
		EXPECT_NE((unsigned long)find_mapping(_metadata, "[uprobes]"), ip & -PAGE);
		waited += ip == start + ENTRY_STEPPED_SIZE;
	}
	EXPECT_COUNT(STEP_RUNS, &event);
	if (!waited)
		INCONCLUSIVE("each signal came after the step");
}
