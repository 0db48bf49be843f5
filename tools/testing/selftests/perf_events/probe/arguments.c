// SPDX-License-Identifier: GPL-2.0
/* Probes that are defined in tracefs, and the arguments that they fetch into a raw sample. */
#include <sched.h>
#include <sys/prctl.h>

#include "lib/util/privilege.h"
#include "kinds.h"

#define NUMBER	0x8877665544332281ULL
#define TEXT	"a known text"

/* The offsets in the definitions below are those of these fields. */
struct parcel {
	__u64 word;
	const char *text;
	const struct parcel *next;
	__u16 halves[4];
	const char *texts[2];
};

static const struct parcel inner_parcel = { 77 };
static const struct parcel parcel = {
	NUMBER, TEXT, &inner_parcel, { 1, 2, 3, 4 }, { "one", "two" }
};
__u64 word_in_the_file __attribute__((used)) = 0xfeedface;

PROBED long take_arguments(__u64 number, const struct parcel *parcel, const char *text)
{
	asm volatile("" : : "r"(number), "r"(parcel), "r"(text) : "memory");
	return -(long)number;
}

PROBED long call_take_arguments(__u64 number)
{
	/* Not a tail call. */
	return take_arguments(number, &parcel, TEXT) + 1;
}

PROBED long take_others(__u64 number)
{
	asm volatile("" : : "r"(number) : "memory");
	return number;
}

FIXTURE(defined)
{
	struct sampled_probe probe;
	/* "FILE:OFFSET" of take_arguments(). */
	char place[64];
};

FIXTURE_SETUP(defined)
{
	REQUIRE(lacks_argument_registers() ?: lacks_symbols());
	snprintf(self->place, sizeof(self->place), OWN_PLACE,
		 find_symbol(_metadata, "take_arguments").file_offset);
}

FIXTURE_TEARDOWN(defined)
{
}

#define UPROBE_WITH(arguments) do {						\
	DEFINE(UPROBES, "p:" PROBE_NAME " %s %s", self->place, arguments); \
	sample_defined(_metadata, &self->probe, NULL);				\
	take_arguments(NUMBER, &parcel, TEXT);					\
	TAKE_SAMPLE();								\
} while (0)

/*
 * A uprobe's sample has its address, and registers, constants and bit fields in the size that their
 * types give.
 * Source: Documentation/trace/uprobetracer.rst, "Synopsis of uprobe_tracer" and "Types".
 */
TEST_F(defined, uprobe_fetches_numbers)
{
	UPROBE_WITH("byte=" FIRST ":u8 half=" FIRST ":s16 word=" FIRST ":x32 whole=" FIRST
		    " bits=" FIRST ":b12@4/32 constant=\\1234:u16 " SECOND);
	EXPECT_FIELD((unsigned long)take_arguments, "__probe_ip");
	if (!lacks_first_pid_namespace())
		EXPECT_FIELD(getpid(), "common_pid");
	EXPECT_FIELD((__u8)NUMBER, "byte");
	EXPECT_FIELD((__u16)NUMBER, "half");
	EXPECT_FIELD((__u32)NUMBER, "word");
	EXPECT_FIELD(NUMBER, "whole");
	EXPECT_FIELD(NUMBER >> 4 & 0xfff, "bits");
	EXPECT_FIELD(1234, "constant");
	EXPECT_FIELD((unsigned long)&parcel, "arg7");
	EXPECT_EMPTY(&self->probe.ring);
}

/* What "@+" wants. The kernel takes the whole file to be mapped as the probed page is. */
static __u64 offset_of_the_word(struct __test_metadata *_metadata)
{
	struct symbol function = find_symbol(_metadata, "take_arguments");

	return (uintptr_t)&word_in_the_file + function.file_offset - function.address;
}

/*
 * A uprobe follows pointers, and fetches arrays and words by their address or by their offset in
 * its file.
 * Source: Documentation/trace/uprobetracer.rst, "Synopsis of uprobe_tracer";
 * Documentation/trace/kprobetrace.rst, "Types".
 */
TEST_F(defined, uprobe_fetches_memory)
{
	char arguments[512];

	snprintf(arguments, sizeof(arguments), "%s global=@+%#llx:u64 absolute=@%p:u32",
		 "word=+0(" SECOND "):u64 inner=+0(+16(" SECOND ")):u64 halves=+24(" SECOND
		 "):u16[4] late=+2(" THIRD "):u8",
		 offset_of_the_word(_metadata), &word_in_the_file);
	UPROBE_WITH(arguments);
	EXPECT_FIELD(NUMBER, "word");
	EXPECT_FIELD(inner_parcel.word, "inner");
	EXPECT_FIELD(TEXT[2], "late");
	EXPECT_FIELD(word_in_the_file, "global");
	EXPECT_FIELD(word_in_the_file, "absolute");
	ASSERT_EQ(sizeof(parcel.halves), BYTES("halves").count);
	EXPECT_EQ(0, memcmp(parcel.halves, BYTES("halves").at,
			    sizeof(parcel.halves)));
}

/*
 * A uprobe fetches each of several strings whole, with its final zero. One that cannot be read is
 * empty, and takes nothing from the next.
 * Source: Documentation/trace/kprobetrace.rst, "Types"; Documentation/trace/uprobetracer.rst.
 */
TEST_F(defined, uprobe_fetches_strings)
{
	char name[16] = "";

	ASSERT_EQ(0, prctl(PR_GET_NAME, name));
	UPROBE_WITH("direct=+0(" THIRD "):string bad=+0(" FIRST "):string pointed=+0(+8(" SECOND
		    ")):ustring name=$comm last=+0(+40(" SECOND ")):string");
	EXPECT_TEXT(TEXT, "direct");
	EXPECT_EQ(0, BYTES("bad").count);
	EXPECT_TEXT(TEXT, "pointed");
	EXPECT_TEXT("two", "last");
	EXPECT_STREQ(name, BYTES("name").at);
}

/*
 * A return probe's sample has the function, the place to which it returns, its result,
 * and words of the file.
 * Source: Documentation/trace/uprobetracer.rst, $retval.
 */
TEST_F(defined, uretprobe_fetches_the_result)
{
	struct symbol caller = find_symbol(_metadata, "call_take_arguments");

	DEFINE(UPROBES, "r:" PROBE_NAME " %s result=$retval:s64 global=@+%#llx:u64", self->place,
	       offset_of_the_word(_metadata));
	sample_defined(_metadata, &self->probe, NULL);
	call_take_arguments(5);
	TAKE_SAMPLE();
	EXPECT_FIELD(-5, "result");
	EXPECT_FIELD(word_in_the_file, "global");
	EXPECT_FIELD((unsigned long)take_arguments, "__probe_func");
	EXPECT_BETWEEN(caller.address + 1, FIELD("__probe_ret_ip"),
		       caller.address + caller.size - 1);
}

/*
 * Several places can be defined under one name, and an event's filter sees their arguments. The
 * name cannot be removed while an event has it open.
 * Source: Documentation/trace/uprobetracer.rst; commit 41af3cf587f4 ("tracing/uprobe: Add
 * multi-probe per uprobe event support").
 */
TEST_F(defined, name_has_several_places)
{
	DEFINE(UPROBES, "p:" PROBE_NAME " %s number=%s:u32", self->place, FIRST);
	DEFINE(UPROBES, "p:" PROBE_NAME " " OWN_PLACE " number=%s:u32",
	       find_symbol(_metadata, "take_others").file_offset, FIRST);
	sample_defined(_metadata, &self->probe, "number > 1");
	for (int number = 1; number <= 2; number++) {
		take_arguments(number, &parcel, TEXT);
		take_others(10 * number);
	}
	EXPECT_COUNT(3, &self->probe.event);
	TAKE_SAMPLE();
	EXPECT_FIELD((unsigned long)take_others, "__probe_ip");
	EXPECT_FIELD(10, "number");
	TAKE_SAMPLE();
	EXPECT_FIELD((unsigned long)take_arguments, "__probe_ip");
	EXPECT_FIELD(2, "number");

	EXPECT_ERROR(EBUSY, probe_define(UPROBES, "-:" PROBE_NAME));
	ring_unmap(&self->probe.ring);
	event_close(&self->probe.event);
	EXPECT_ERROR(0, probe_define(UPROBES, "-:" PROBE_NAME));
	EXPECT_ERROR(ENOENT, tracepoint_find(&self->probe.tracepoint, PROBE_NAME));
}

/*
 * A definition that only a kprobe could have is refused for a uprobe, as is one with a bad file,
 * offset or semaphore.
 * Source: Documentation/trace/uprobetracer.rst, "Synopsis of uprobe_tracer".
 */
TEST_F(defined, nonsense_is_refused)
{
	static const char * const endings[] = {
		" @symbol", " $arg1", " $current", " this_cpu_ptr(" FIRST ")", " @+x", "x",
		"%retur", "(", "(2", "(2)x", "(x)",
	};

	/* The refusals would push the user's own out of tracefs's error_log. */
	REQUIRE(lacks_disposable() ?: lacks_probe_definitions(UPROBES));
	for (int i = 0; i < ARRAY_SIZE(endings); i++) {
		int err = probe_define(UPROBES, "p:" PROBE_NAME " %s%s", self->place, endings[i]);

		EXPECT_THAT(err == -EINVAL, "'%s' gives %s", endings[i], errname(err));
	}
	EXPECT_ERROR(ENOENT, probe_define(UPROBES, "p:" PROBE_NAME " /no/such/file:0"));
	EXPECT_ERROR(EINVAL, probe_define(UPROBES, "p:" PROBE_NAME " /:0"));
	EXPECT_ERROR(EINVAL, probe_define(UPROBES, "p:" PROBE_NAME " /dev/zero:0"));
	EXPECT_ERROR(EINVAL, probe_define(UPROBES, "p:" PROBE_NAME " " SELF_EXE));
	EXPECT_ERROR(EINVAL, probe_define(UPROBES, "p:" PROBE_NAME " " KPROBE_FUNCTION));
	EXPECT_ERROR(ENOENT, tracepoint_find(&self->probe.tracepoint, PROBE_NAME));
	NAMED_CHECK(no_kernel_symbols,
		    EXPECT_ERROR(EINVAL, probe_define(UPROBES, "p:" PROBE_NAME " %s %s:symstr",
						      self->place, FIRST)));
}

/*
 * A kprobe's sample has what it fetches from the kernel's memory, and its filter sees that.
 * Source: Documentation/trace/kprobetrace.rst, "Synopsis of kprobe_events".
 */
TEST_F(defined, kprobe_fetches_arguments)
{
	char name[16] = "";

	ASSERT_EQ(0, prctl(PR_GET_NAME, name));
	DEFINE(KPROBES, "p:" PROBE_NAME " " KPROBE_FUNCTION " %s",
	       "value=" SYSCALL_ARGUMENT ":u64 text=+0(" SYSCALL_ARGUMENT
	       "):ustring name=$comm letter=+u2(" SYSCALL_ARGUMENT
	       "):u8 fixed=\\\"constant\":string");
	sample_defined(_metadata, &self->probe, "value != 0");
	ASSERT_OK(prefault());
	syscall(SYS_sched_get_priority_min, 0L);
	syscall(SYS_sched_get_priority_min, TEXT);
	TAKE_SAMPLE();
	EXPECT_TEXT(TEXT, "text");
	EXPECT_FIELD(TEXT[2], "letter");
	EXPECT_TEXT("constant", "fixed");
	EXPECT_STREQ(name, BYTES("name").at);
	EXPECT_COUNT(1, &self->probe.event);
}

/*
 * A kretprobe's sample has the function's result.
 * Source: Documentation/trace/kprobetrace.rst, $retval.
 */
TEST_F(defined, kretprobe_fetches_the_result)
{
	static const int policies[] = { SCHED_FIFO, -1, SCHED_OTHER };

	DEFINE(KPROBES, "r:" PROBE_NAME " " KPROBE_FUNCTION " result=$retval:s32");
	sample_defined(_metadata, &self->probe, NULL);
	for (int i = 0; i < ARRAY_SIZE(policies); i++) {
		int result = syscall(SYS_sched_get_priority_min, policies[i]) < 0 ? -errno :
			     policies[i] == SCHED_FIFO;

		TAKE_SAMPLE();
		EXPECT_FIELD((__u32)result, "result");
	}
	EXPECT_EMPTY(&self->probe.ring);
}
