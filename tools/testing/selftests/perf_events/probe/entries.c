// SPDX-License-Identifier: GPL-2.0
/*
 * A probe on a function's first instruction, for each way into the kernel. On x86-64 the first hit
 * may turn a long NOP, as USDT has them, into a call of a trampoline that makes a system call.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/work/worker.h"
#include "defined.h"
#include "steps.h"
#include "x86_code.h"

/* On x86-64. Older headers lack them. */
#define SYSCALL_URETPROBE	335
#define SYSCALL_UPROBE		336

/* Where a long NOP has been a call, its later bytes may stay as they are. */
#define RESTORED_BYTES		5

FIXTURE(entry)
{
	const struct step *step;
	struct symbol symbol;
	/* Not yet open. */
	struct event event;
	char first_bytes[RESTORED_BYTES];
	struct sampled_probe probe;
};

FIXTURE_VARIANT(entry)
{
	int step;
};

FIXTURE_VARIANT_ADD(entry, stepped) { ENTRY_STEPPED };
FIXTURE_VARIANT_ADD(entry, nop) { ENTRY_NOP };
FIXTURE_VARIANT_ADD(entry, long_nop) { ENTRY_LONG_NOP };

static PROBED void make_syscall(long number)
{
	_exit(syscall(number) < 0 ? errno : 0);
}

/* Returns a child's wait status. A seccomp filter may kill for the attempt. */
static int status_after_syscall(long number)
{
	int status = -1;
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		make_syscall(number);
	}
	waitpid(child, &status, 0);
	return status;
}

/* Other kernels refuse its prefix. USDT's users tell them apart in the same way. */
static const char *lacks_long_nop_probes(void)
{
	if (!lacks_x86_code() && status_after_syscall(SYSCALL_UPROBE) == W_EXITCODE(EPROTO, 0))
		return NULL;
	return "needs an x86-64 kernel that optimizes uprobes on 10-byte NOPs";
}

FIXTURE_SETUP(entry)
{
	REQUIRE(lacks_steps());
	if (variant->step == ENTRY_LONG_NOP)
		REQUIRE(lacks_long_nop_probes());
	self->step = &entries[variant->step];
	self->symbol = find_symbol(_metadata, self->step->symbol);
	self->event = uprobe_on(_metadata, self->step->symbol, 0);
	memcpy(self->first_bytes, (void *)(long)self->symbol.address, RESTORED_BYTES);
}

FIXTURE_TEARDOWN(entry)
{
}

static __u64 sampled_register(const struct sampled_probe *probe, int bit)
{
	__u64 earlier = probe->event.attr.sample_regs_user & ((1ULL << bit) - 1);

	return probe->sample.regs_user.values.at[__builtin_popcountll(earlier)];
}

/* Defines a probe of @type that fetches each register, and samples them too. */
static void sample_registers(struct __test_metadata *_metadata, FIXTURE_DATA(entry) * self,
			     char type)
{
	struct sampled_probe *probe = &self->probe;
	char arguments[512], *end = arguments;
	__u64 mask = 0;

	for (int i = 0; i < STEP_REGISTERS; i++) {
		end += sprintf(end, " %s=%%%s", step_registers[i].name, step_registers[i].name);
		mask |= step_registers[i].bit < 0 ? 0 : 1ULL << step_registers[i].bit;
	}
	DEFINE(UPROBES, "%c:" PROBE_NAME " " OWN_PLACE "%s", type, self->symbol.file_offset,
	       arguments);
	ASSERT_OK(tracepoint_find(&probe->tracepoint, PROBE_NAME));
	event_init(&probe->event, PERF_TYPE_TRACEPOINT, probe->tracepoint.id);
	probe->event.attr.sample_period = 1;
	probe->event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
	probe->event.attr.sample_regs_user = mask;
	ASSERT_OPEN_RING(&probe->event, TARGET_SELF, &probe->ring, 16 * 1024);
}

static void expect_registers(struct __test_metadata *_metadata, FIXTURE_DATA(entry) * self,
			     const __u64 *state)
{
	for (int i = 0; i < STEP_REGISTERS; i++) {
		const struct step_register *reg = &step_registers[i];
		__u64 compared = i == STEP_PSW ? STEP_FLAGS : ~0ULL, fetched = FIELD(reg->name);
		__u64 sampled = reg->bit < 0 ? fetched : sampled_register(&self->probe, reg->bit);

		EXPECT_THAT(!((fetched ^ state[i]) & compared) && sampled == fetched,
			    "%s holds %#llx, but is fetched as %#llx and sampled as %#llx",
			    reg->name, state[i], fetched, sampled);
	}
}

/*
 * At each hit, a uprobe's sample and its arguments have the registers of the program at that
 * instruction. The program keeps them, and its red zone.
 * Source: perf_event_open(2), PERF_SAMPLE_REGS_USER; Documentation/trace/uprobetracer.rst, %REG.
 */
TEST_F(entry, has_the_registers)
{
	struct outcome plain = run_step(self->step), probed;

	sample_registers(_metadata, self, 'p');
	for (int run = 0; run < STEP_RUNS; run++) {
		probed = run_step(self->step);
		expect_outcome(_metadata, self->step, &plain, &probed, STATE_WORDS);
		probed.state[STEP_SP] -= CALL_PUSHES;
		TAKE_SAMPLE();
		EXPECT_EQ(self->symbol.address, self->probe.sample.ip);
		EXPECT_FIELD(self->symbol.address, "__probe_ip");
		expect_registers(_metadata, self, probed.state);
	}
	EXPECT_EMPTY(&self->probe.ring);
}

/*
 * A return probe leaves every register and the flags as the function returned them, and its sample
 * has them, with the place to which the function returns.
 * Source: perf_event_open(2), PERF_SAMPLE_REGS_USER; details from sys_uretprobe() in
 * arch/x86/kernel/uprobes.c.
 */
TEST_F(entry, return_has_the_registers)
{
	struct outcome plain = run_step(self->step), probed;
	/* The call is followed by one short jump, and then by the function. */
	__u64 return_address = self->symbol.address - (CALL_PUSHES ? 2 : 4);

	sample_registers(_metadata, self, 'r');
	for (int run = 0; run < STEP_RUNS; run++) {
		probed = run_step(self->step);
		/* The register that held the return address keeps the trampoline's. */
		if (!CALL_PUSHES)
			plain.state[STEP_SP - 1] = probed.state[STEP_SP - 1];
		expect_outcome(_metadata, self->step, &plain, &probed, STEP_REGISTERS);
		TAKE_SAMPLE();
		EXPECT_EQ(return_address, self->probe.sample.ip);
		EXPECT_FIELD(return_address, "__probe_ret_ip");
		EXPECT_FIELD(self->symbol.address, "__probe_func");
		expect_registers(_metadata, self, probed.state);
	}
	EXPECT_EMPTY(&self->probe.ring);
}

static int run_entry(void *fixture)
{
	FIXTURE_DATA(entry) * self = fixture;

	for (int run = 0; run < STEP_RUNS; run++)
		self->step->run();
	return 0;
}

static int entry_is_patched(void *fixture)
{
	FIXTURE_DATA(entry) * self = fixture;

	return !!memcmp(self->first_bytes, (void *)(long)self->symbol.address, RESTORED_BYTES);
}

/*
 * A probe that only another process has hit is taken out of that process.
 * Source: commit "uprobes/x86: Use proper mm_struct in __in_uprobe_trampoline".
 */
TEST_F(entry, leaves_another_process)
{
	struct worker other;

	ASSERT_OK(worker_fork(&other));
	ASSERT_OPEN(&self->event, TARGET_TASK(other.pid), NULL);
	ASSERT_OK(worker_call(&other, run_entry, self));
	EXPECT_COUNT(STEP_RUNS, &self->event);
	event_close(&self->event);
	EXPECT_EQ(false, worker_call(&other, entry_is_patched, self));
	ASSERT_OK(worker_call(&other, run_entry, self));
}

/*
 * A probe that has been hit goes on in a forked child, and can be joined by another event. When
 * the last is closed, each process has its code and its semaphore back, and can be probed anew.
 * Source: Documentation/trace/uprobetracer.rst; details from set_swbp() and set_orig_insn() in
 * arch/x86/kernel/uprobes.c.
 */
TEST_F(entry, comes_and_goes)
{
	struct event first, second;
	struct worker child;

	self->event.attr.config = semaphore_config(_metadata, 0);
	first = second = self->event;
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OPEN(&first, TARGET_CPU(test_cpu(0)), NULL);
	run_entry(self);
	ASSERT_OK(worker_fork(&child));
	ASSERT_OK(worker_call(&child, run_entry, self));
	ASSERT_OPEN(&second, TARGET_TASK(child.pid), NULL);
	ASSERT_OK(worker_call(&child, run_entry, self));
	EXPECT_COUNT(3 * STEP_RUNS, &first);
	EXPECT_EQ(1, read_semaphore(NULL));
	EXPECT_EQ(1, worker_call(&child, read_semaphore, NULL));

	ASSERT_OK(worker_call(&child, close_event, &first));
	event_close(&first);
	EXPECT_FALSE(entry_is_patched(self));
	EXPECT_EQ(0, read_semaphore(NULL));
	ASSERT_OK(worker_call(&child, run_entry, self));
	EXPECT_COUNT(2 * STEP_RUNS, &second);
	event_close(&second);
	EXPECT_EQ(false, worker_call(&child, entry_is_patched, self));
	EXPECT_EQ(0, worker_call(&child, read_semaphore, NULL));
	ASSERT_OK(worker_call(&child, run_entry, self));

	run_entry(self);
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	run_entry(self);
	EXPECT_COUNT(STEP_RUNS, &self->event);
	/* No event watches this child, so its first hit takes the probe out. */
	ASSERT_OK(worker_fork(&child));
	ASSERT_OK(worker_call(&child, run_entry, self));
	EXPECT_EQ(false, worker_call(&child, entry_is_patched, self));
	EXPECT_EQ(0, worker_call(&child, read_semaphore, NULL));
	EXPECT_EQ(1, read_semaphore(NULL));
}

/* As a container's filter does with the calls that are newer than it. */
static int refuse_new_calls(void *unused)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYSCALL_URETPROBE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_DUMPABLE, 0) ?: prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ?:
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ ARRAY_SIZE(code), code });
}

/*
 * Probes and return probes work in a task whose seccomp filter does not know the system calls that
 * their trampolines make.
 * Source: commit "seccomp: passthrough uretprobe systemcall without filtering"; commit "seccomp:
 * passthrough uprobe systemcall without filtering".
 */
TEST_F(entry, passes_a_seccomp_filter)
{
	struct event returns = self->event;
	struct worker confined;

	REQUIRE(lacks_x86_code());
	ASSERT_OK(worker_fork(&confined));
	returns.attr.config = ON_RETURN;
	ASSERT_OPEN(&self->event, TARGET_TASK(confined.pid), NULL);
	ASSERT_OPEN(&returns, TARGET_TASK(confined.pid), NULL);
	if (worker_call(&confined, refuse_new_calls, NULL))
		SKIP_CASE("needs CONFIG_SECCOMP_FILTER");
	ASSERT_OK(worker_call(&confined, run_entry, self));
	EXPECT_COUNT(STEP_RUNS, &self->event);
	EXPECT_COUNT(STEP_RUNS, &returns);
}

/*
 * The system calls of the two trampolines do nothing for any other caller, also while a return is
 * pending: uretprobe() gives SIGILL, and uprobe() an error.
 * Source: uretprobe(2), ERRORS; details from sys_uprobe() in arch/x86/kernel/uprobes.c.
 */
TEST(trampoline_syscalls_refuse_others)
{
	struct event event;
	int status;

	REQUIRE(lacks_x86_code());
	event = uprobe_on(_metadata, "make_syscall", ON_RETURN);
	status = status_after_syscall(SYSCALL_URETPROBE);
	/* An older kernel, or a seccomp filter, refuses the call. */
	if (WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status) == SIGSYS)
		SKIP_CASE("needs a kernel with the uretprobe system call");
	EXPECT_EQ(W_EXITCODE(0, SIGILL), status);

	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	ASSERT_OPEN(&event, TARGET_CPU(test_cpu(0)), NULL);
	EXPECT_EQ(W_EXITCODE(0, SIGILL), status_after_syscall(SYSCALL_URETPROBE));
	status = status_after_syscall(SYSCALL_UPROBE);
	EXPECT_THAT(WIFEXITED(status) && WEXITSTATUS(status), "the wait status is %#x", status);
	EXPECT_COUNT(0, &event);
}
