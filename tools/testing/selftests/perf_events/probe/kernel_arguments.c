// SPDX-License-Identifier: GPL-2.0
/*
 * The arguments that only a kprobe can fetch.
 * Source: Documentation/trace/kprobetrace.rst, "Synopsis of kprobe_events" and "Types".
 */
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "kinds.h"

/* vfs_read(file, buf, count, pos) gets these from pread(). */
#define READ_FILE	"probed"
#define READ_SIZE	7
#define READ_POSITION	0x0403020100L

FIXTURE(kernel_fetching)
{
	struct sampled_probe probe;
	char buffer[READ_SIZE];
	int fd;
};

FIXTURE_SETUP(kernel_fetching)
{
	REQUIRE(lacks_argument_registers() ?: lacks_probe_definitions(KPROBES));
	self->fd = memfd_create(READ_FILE, MFD_CLOEXEC);
	ASSERT_EQ(0, ftruncate64(self->fd, READ_POSITION + READ_SIZE - 2));
}

FIXTURE_TEARDOWN(kernel_fetching)
{
}

static void probe_a_read(struct __test_metadata *_metadata, FIXTURE_DATA(kernel_fetching) * self,
			 const char *type, const char *arguments)
{
	DEFINE(KPROBES, "%s:" PROBE_NAME " vfs_read %s", type, arguments);
	sample_defined(_metadata, &self->probe, NULL);
	ASSERT_EQ(READ_SIZE - 2, pread64(self->fd, self->buffer, READ_SIZE, READ_POSITION));
	TAKE_SAMPLE();
}

#define PROBE_A_READ(type, arguments)	probe_a_read(_metadata, self, type, arguments)

/* $argN is each of a function's arguments in registers. */
TEST_F(kernel_fetching, numbered_arguments)
{
	static const long passed[] = { 1L << 30, 2, PROT_WRITE | PROT_READ, MAP_SHARED, 1000, 5 };
	char name[8];

	DEFINE(KPROBES, "p:" PROBE_NAME " ksys_mmap_pgoff %s",
	       "a1=$arg1 a2=$arg2 a3=$arg3 a4=$arg4 a5=$arg5 a6=$arg6");
	sample_defined(_metadata, &self->probe, "a5 == 1000");
	mmap((void *)passed[0], passed[1], passed[2], passed[3], passed[4],
	     passed[5] * getpagesize());
	TAKE_SAMPLE();
	for (int i = 0; i < ARRAY_SIZE(passed); i++) {
		sprintf(name, "a%d", i + 1);
		EXPECT_FIELD(passed[i], name);
	}
}

/* A kprobe fetches numbers, arrays and strings from the kernel's memory. */
TEST_F(kernel_fetching, kernel_memory)
{
	PROBE_A_READ("p",
		     "position=+0($arg4):s64 bytes=+1($arg4):u8[4] text=+1($arg4):string bad=+0($arg3):string");
	EXPECT_FIELD(READ_POSITION, "position");
	ASSERT_EQ(4, BYTES("bytes").count);
	EXPECT_EQ(0, memcmp("\1\2\3\4", BYTES("bytes").at, 4));
	EXPECT_TEXT("\1\2\3\4", "text");
	EXPECT_EQ(0, BYTES("bad").count);
}

/*
 * In a kretprobe, $argN is what the function was called with, and the memory behind it is as the
 * function has left it.
 * Source: Documentation/trace/kprobetrace.rst, "Function arguments at kretprobe".
 */
TEST_F(kernel_fetching, arguments_at_the_return)
{
	if (!tracefs_offers("kernel return probes support"))
		SKIP_CASE("needs a kernel whose kretprobes fetch $argN");
	/* Other programs that sleep in a read meanwhile each take an instance. */
	PROBE_A_READ("r4096",
		     "count=$arg3 position=+0($arg4):s64 result=$retval buffer=$arg2 again=$arg3");
	EXPECT_FIELD(READ_SIZE, "count");
	EXPECT_FIELD(READ_POSITION + READ_SIZE - 2, "position");
	EXPECT_FIELD(READ_SIZE - 2, "result");
	EXPECT_FIELD((unsigned long)self->buffer, "buffer");
	EXPECT_FIELD(READ_SIZE, "again");
}

/*
 * With BTF, an argument can be given by its name, all of them by "$arg*", and a member by "->".
 * Source: Documentation/trace/fprobetrace.rst, "BTF arguments".
 */
TEST_F(kernel_fetching, named_arguments)
{
	REQUIRE(lacks_kernel_btf());
	if (!tracefs_offers("<argname>[->field"))
		SKIP_CASE("needs CONFIG_PROBE_EVENTS_BTF_ARGS");
	PROBE_A_READ("p",
		     "$arg* size=file->f_inode->i_size name=file->f_path.dentry->d_name.name:string");
	EXPECT_FIELD((unsigned long)self->buffer, "buf");
	EXPECT_FIELD(READ_SIZE, "count");
	EXPECT_FIELD(READ_POSITION + READ_SIZE - 2, "size");
	EXPECT_TEXT("memfd:" READ_FILE, "name");
}

/* The type %pD gives the name of a file. */
TEST_F(kernel_fetching, file_name)
{
	if (!tracefs_offers("%pd/%pD"))
		SKIP_CASE("needs a kernel whose kprobes have the type %pD");
	PROBE_A_READ("p", "name=$arg1:%pD count=$arg3");
	EXPECT_TEXT("memfd:" READ_FILE, "name");
	EXPECT_FIELD(READ_SIZE, "count");
}

/*
 * $current is the task that has hit the probe. With BTF its members can be bit fields or arrays of
 * characters, and can lie in anonymous structures.
 */
TEST_F(kernel_fetching, current_task)
{
	REQUIRE(lacks_kernel_btf());
	if (!tracefs_offers("$current") || !tracefs_offers("(structname"))
		SKIP_CASE("needs a kernel whose kprobes fetch $current with BTF");
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK,
					&(struct sched_param){}));
	ASSERT_EQ(0, prctl(PR_SET_NAME, "current"));
	PROBE_A_READ("p",
		     "direct=$current->pid cast=(task_struct)($current)->tgid name=$current->comm:string set=$current->sched_reset_on_fork clear=$current->in_execve argv=$current->mm->arg_start");
	EXPECT_FIELD(FIELD("common_pid"), "direct");
	EXPECT_FIELD(FIELD("common_pid"), "cast");
	EXPECT_TEXT("current", "name");
	EXPECT_FIELD(1, "set");
	EXPECT_FIELD(0, "clear");
	EXPECT_FIELD((unsigned long)program_invocation_name, "argv");
}

#if defined(__x86_64__)
#define PROGRAM_COUNTER	"%ip"
#else
#define PROGRAM_COUNTER	"%pc"
#endif

/* The type symbol keeps an address, and symstr gives its name, by which it can be filtered. */
TEST_F(kernel_fetching, symbol_names)
{
	if (!tracefs_offers("symstr"))
		SKIP_CASE("needs a kernel whose kprobes have the type symstr");
	DEFINE(KPROBES, "p:" PROBE_NAME " " KPROBE_FUNCTION " %s",
	       "plain=" PROGRAM_COUNTER " kept=" PROGRAM_COUNTER ":symbol name=" PROGRAM_COUNTER
	       ":symstr last=\\\"end\"");
	sample_defined(_metadata, &self->probe, "name ~ \"" KPROBE_FUNCTION "+0x*/0x*\"");
	source_kernel_calls.cause(1);
	TAKE_SAMPLE();
	EXPECT_FIELD(FIELD("plain"), "kept");
	EXPECT_EQ(strlen(BYTES("name").at) + 1, BYTES("name").count);
	EXPECT_TEXT("end", "last");
}

/*
 * @SYMBOL, with an offset of either sign, fetches the same memory as @ADDRESS does.
 *
 * Without CONFIG_KALLSYMS_ALL only code has symbols.
 */
TEST_F(kernel_fetching, symbols_and_addresses)
{
	char arguments[256];
	__u64 words[5];

	REQUIRE(lacks_kernel_addresses());
	snprintf(arguments, sizeof(arguments), "words=@%#llx:x64[5] %s",
		 kernel_symbol_address("do_exit") - 2 * sizeof(__u64),
		 "before=@do_exit-16:x64 at=@do_exit:x64 after=@do_exit+16:x64");
	PROBE_A_READ("p", arguments);
	memcpy(words, BYTES("words").at, sizeof(words));
	EXPECT_NE(words[2], words[4]);
	EXPECT_FIELD(words[0], "before");
	EXPECT_FIELD(words[2], "at");
	EXPECT_FIELD(words[4], "after");
}
