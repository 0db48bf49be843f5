// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel emulates a probed instruction, or steps a copy of it somewhere else. The program must
 * not be able to tell.
 */
#include <fcntl.h>
#include <pthread.h>

#include "code_file.h"
#include "stepping.h"
#include "x86_code.h"

/*
 * Under a uprobe, each kind of instruction leaves the registers, the flags, the red zone and the
 * memory as it does without one, and counts once each time that it runs.
 * Source: Documentation/trace/uprobetracer.rst; details from arch_uprobe_analyze_insn() in
 * arch/x86/kernel/uprobes.c.
 */
TEST_F(stepping, leaves_no_trace)
{
	struct outcome plain[MAX_STEPS], probed;
	struct event event;

	for (int i = 0; i < MAX_STEPS && steps[i].symbol; i++)
		plain[i] = run_step(&steps[i]);
	event = probe_steps(_metadata, steps);
	for (int run = 0; run < STEP_RUNS; run++) {
		for (int i = 0; steps[i].symbol; i++) {
			__u64 hits = READ_VALUE(&event);

			probed = run_step(&steps[i]);
			expect_outcome(_metadata, &steps[i], &plain[i], &probed, STATE_WORDS);
			hits = READ_VALUE(&event) - hits;
			/* A step ends after one repetition, and so the probe is hit for each. */
			if (hits && !strcmp(steps[i].symbol, "probed_repeated"))
				continue;
			EXPECT_THAT(hits == 1, "%s counts %llu", steps[i].symbol, hits);
		}
	}
}

/* Goes through every subset of STEP_FLAGS, and is false after the last. */
static bool next_flags(void)
{
	step_flags = (step_flags - STEP_FLAGS) & STEP_FLAGS;
	return step_flags;
}

/*
 * Under a uprobe, each conditional branch goes the way that it goes without one, for every
 * combination of the flags.
 * Source: Documentation/trace/uprobetracer.rst; details from check_jmp_cond() in
 * arch/x86/kernel/uprobes.c.
 */
TEST_F(stepping, branches_follow_the_flags)
{
	struct outcome *plain = calloc(MAX_STEPS << __builtin_popcount(STEP_FLAGS), sizeof(*plain));
	struct outcome probed;
	struct event event;
	int runs = 0;

	ASSERT_TRUE(plain);
	do {
		for (int i = 0; i < MAX_STEPS && conditions[i].symbol; i++)
			plain[runs++] = run_step(&conditions[i]);
	} while (next_flags());

	event = probe_steps(_metadata, conditions);
	do {
		for (const struct step *step = conditions; step->symbol; step++) {
			probed = run_step(step);
			expect_outcome(_metadata, step, plain++, &probed, STEP_REGISTERS);
		}
		ASSERT_THAT(_metadata->exit_code != KSFT_FAIL, "the flags were %#llx", step_flags);
	} while (next_flags());
	EXPECT_COUNT(runs, &event);
}

#define CODE(name, bytes)	{ name, bytes, sizeof(bytes) - 1 }

static const struct {
	const char *name, *bytes;
	size_t size;
} unsteppable[] = {
	CODE("a trap", TRAP),
#if defined(__aarch64__)
	CODE("svc", "\x01\x00\x00\xd4"),
	CODE("ldxr", "\x20\x7c\x5f\xc8"),
	CODE("eret", "\xe0\x03\x9f\xd6"),
#else
	CODE("int1", "\xf1"),
	CODE("hlt", "\xf4"),
	CODE("mov to ss", "\x8e\xd0"),
	CODE("a jump with a 16-bit operand", "\x66\xeb\x01"),
	CODE("a call with a 16-bit operand", "\x66\xe8\x00\x00\x00\x00"),
	CODE("lock, after other prefixes", "\x66\x66\x66\x66\x66\xf0\xff\x07"),
	CODE("too many prefixes",
	     "\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66"),
#endif
};

/*
 * A uprobe is refused on a trap, and on an instruction that the kernel can neither emulate nor
 * step. The code and the semaphore stay as they were.
 * Source: no written promise; prepare_uprobe() in kernel/events/uprobes.c, and each
 * architecture's arch_uprobe_analyze_insn().
 */
TEST_F(stepping, some_instructions_are_refused)
{
	struct code_file file;
	struct event event;
	char *code, *data;

	code_file_create(_metadata, &file);
	code = map_code(_metadata, &file);
	data = map_pages(_metadata, &file, CODE_PAGES, 1, WRITABLE, MAP_PRIVATE);
	for (int i = 0; i < ARRAY_SIZE(unsteppable); i++) {
		long offset = (i + 1) * 32;

		put_code(_metadata, &file, offset, unsteppable[i].bytes, unsteppable[i].size);
		event = uprobe_in(_metadata, &file, offset, (__u64)DATA_OFFSET << SEMAPHORE_SHIFT);
		EXPECT_THAT(event_probe(&event, TARGET_SELF), "%s is accepted",
			    unsteppable[i].name);
		EXPECT_EQ(0, memcmp(code + offset, unsteppable[i].bytes, unsteppable[i].size));
		EXPECT_EQ(0, *data);
	}
	if (RETURN_SIZE > 1) {
		event = uprobe_in(_metadata, &file, PAGE - 2, 0);
		EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
	}
}

/*
 * A probed instruction may lie across two pages, and may be the last of its file.
 * Source: Documentation/trace/uprobetracer.rst; details from copy_insn() in
 * kernel/events/uprobes.c.
 */
TEST_F(stepping, instruction_is_at_an_edge)
{
	/* Where all instructions have one size, none can lie across. */
	long across = RETURN_SIZE > 1 ? PAGE : PAGE - 2, nop = 2 * PAGE - 2;
	struct code_file file;
	struct event event;
	char *code;

	code_file_create(_metadata, &file);
	ASSERT_EQ(0, ftruncate(file.fd, DATA_OFFSET));
	put_code(_metadata, &file, across, INCREMENT, INCREMENT_SIZE);
	if (RETURN_SIZE == 1)
		put_code(_metadata, &file, nop, "\x0f\x1f\x44\x00\x00" INCREMENT,
			 5 + INCREMENT_SIZE);
	else
		nop = 2 * PAGE;
	code = map_code(_metadata, &file);
	DEFINE(UPROBES, "p:" PROBE_NAME " %s:%ld", file.path, across);
	DEFINE(UPROBES, "p:" PROBE_NAME " %s:%ld", file.path, nop);
	DEFINE(UPROBES, "p:" PROBE_NAME " %s:%ld", file.path, DATA_OFFSET - RETURN_SIZE);
	event = open_defined(_metadata, TARGET_SELF);
	for (int run = 0; run < STEP_RUNS; run++) {
		CALL(code + across);
		CALL(code + nop);
		CALL(code + DATA_OFFSET - INCREMENT_SIZE);
	}
	EXPECT_COUNT(3 * STEP_RUNS, &event);
}

/* More than the 32 slots of the page in which x86 steps instructions. */
#define SLEEPERS	40

static void *sleep_in_a_step(void *fd)
{
	char byte;

	return (void *)read_by_probed_call((long)fd, &byte, 1);
}

static struct event probe_the_read(struct __test_metadata *_metadata, int pipe_fds[2])
{
	struct event event;

	REQUIRE(lacks_x86_code());
	event = uprobe_on(_metadata, "probed_read", 0);
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OPEN(&event, TARGET_CPU(test_cpu(0)), NULL);
	ASSERT_EQ(0, pipe(pipe_fds));
	return event;
}

/*
 * Any number of threads can be at a probed instruction at once, although the kernel has room to
 * step only some of them.
 * Source: no written promise; xol_get_insn_slot() in kernel/events/uprobes.c.
 */
TEST_F(stepping, threads_wait_for_a_slot)
{
	pthread_t threads[SLEEPERS];
	char bytes[SLEEPERS] = "";
	struct event event;
	void *result;
	int fds[2];

	event = probe_the_read(_metadata, fds);
	for (int i = 0; i < SLEEPERS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, sleep_in_a_step,
					    (void *)(long)fds[0]));
	AWAIT(READ_VALUE(&event) == SLEEPERS);
	ASSERT_EQ(SLEEPERS, write(fds[1], bytes, SLEEPERS));
	for (int i = 0; i < SLEEPERS; i++) {
		AWAIT(!pthread_tryjoin_np(threads[i], &result));
		EXPECT_EQ(1, (long)result);
	}
	EXPECT_COUNT(SLEEPERS, &event);
}

/*
 * SIGKILL ends a task that sleeps in a probed instruction.
 * Source: signal(7); details from uprobe_deny_signal() in kernel/events/uprobes.c.
 */
TEST_F(stepping, task_can_be_killed)
{
	struct event event;
	int fds[2], status;
	pid_t child;

	/* A kernel that gets this wrong has a task that nothing can end. */
	REQUIRE(lacks_disposable());
	event = probe_the_read(_metadata, fds);
	child = fork();
	if (!child)
		_exit((long)sleep_in_a_step((void *)(long)fds[0]));
	AWAIT(READ_VALUE(&event) == 1);
	ASSERT_EQ(0, kill(child, SIGKILL));
	AWAIT(waitpid(child, &status, WNOHANG) == child);
	EXPECT_EQ(W_EXITCODE(0, SIGKILL), status);
}

/* Frees pages with a pattern. A pipe's are of the kind that the kernel takes for itself. */
static void litter_free_pages(struct __test_metadata *_metadata)
{
	char *pattern = memset(malloc(PAGE), 0xa5, PAGE);
	int fds[2];

	ASSERT_EQ(0, pipe2(fds, O_NONBLOCK));
	while (write(fds[1], pattern, PAGE) > 0)
		;
	close(fds[0]);
	close(fds[1]);
}

/*
 * The page in which a process steps its instructions has nothing in it of its earlier use.
 * Source: commit "uprobes: fix kernel info leak via "[uprobes]" vma".
 */
TEST_F(stepping, slots_start_empty)
{
	struct event event = open_uprobe(_metadata, entries[ENTRY_STEPPED].symbol, 0);
	char *copy = malloc(PAGE);
	int fds[2], used = 0;

	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_EQ(0, pipe(fds));
	litter_free_pages(_metadata);
	run_step(&entries[ENTRY_STEPPED]);
	EXPECT_COUNT(1, &event);

	/* One step has used only the slots at the start. */
	if (write(fds[1], find_mapping(_metadata, "[uprobes]") + PAGE / 2, PAGE / 2) < 0)
		SKIP_CASE("needs a CPU on which code can always be read");
	ASSERT_EQ(PAGE / 2, read(fds[0], copy, PAGE));
	for (int i = 0; i < PAGE / 2; i++)
		used += !!copy[i];
	EXPECT_THAT(!used, "%d bytes that no step has used are not zero", used);
}

/*
 * A program that moves all its mappings cannot take away the page in which it steps.
 * Source: commit c16e2fdd746c ("uprobes: deny mremap(xol_vma)").
 */
TEST_F(stepping, slots_stay_in_place)
{
	struct event event = open_uprobe(_metadata, entries[ENTRY_STEPPED].symbol, 0);
	void *elsewhere = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	run_step(&entries[ENTRY_STEPPED]);
	elsewhere = mremap(find_mapping(_metadata, "[uprobes]"), PAGE, PAGE,
			   MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere);
	NAMED_CHECK(slots_cannot_move, ASSERT_THAT(elsewhere == MAP_FAILED, "the page has moved"));
	run_step(&entries[ENTRY_STEPPED]);
	EXPECT_COUNT(2, &event);
}
