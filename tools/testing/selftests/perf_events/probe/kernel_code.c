// SPDX-License-Identifier: GPL-2.0
/* The kernel's code must run under a kprobe, and return under a kretprobe, as it does without. */
#include <sched.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "kprobe.h"

/* It calls the scheduler's class through a pointer. */
#define CALLING_FUNCTION	SYSCALL_PREFIX "sched_rr_get_interval"
/* Checkers can make a function much longer. */
#define MOST_BYTES		320
#define POLICIES		12

/* Each kind of result, and so each way through the function's switch. */
static void ask_each_policy(long *results)
{
	for (int i = 0; i < POLICIES; i++)
		results[i] = syscall(SYS_sched_get_priority_min, i - 2);
}

static __u64 function_size(struct __test_metadata *_metadata, const char *function)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[SYMBOL_SIZE + 128], ending[SYMBOL_SIZE];
	__u64 start = 0, next = 0;

	ASSERT_TRUE(symbols);
	snprintf(ending, sizeof(ending), " %s\n", function);
	while (next <= start && fgets(line, sizeof(line), symbols)) {
		if (start)
			next = strtoull(line, NULL, 16);
		else if (strstr(line, ending))
			start = strtoull(line, NULL, 16);
	}
	fclose(symbols);
	return next - start;
}

/* Tries each offset, since the kernel refuses those that are inside an instruction. */
static void probe_each_instruction(struct __test_metadata *_metadata, struct sampled_probe *probe,
				   const char *function)
{
	int size, places = 0;

	/* A kernel that gets this wrong runs its own code wrongly. */
	REQUIRE(lacks_disposable() ?: lacks_argument_registers() ?:
		lacks_probe_definitions(KPROBES) ?: lacks_kernel_addresses());
	size = MIN(function_size(_metadata, function), MOST_BYTES);
	for (int offset = 0; offset < size; offset++)
		places += !probe_define(KPROBES, "p:" PROBE_NAME " %s+%d at=\\%d", function, offset,
					offset);
	EXPECT_BETWEEN(2, places, size - 1);
	sample_defined(_metadata, probe, NULL);
}

/*
 * With a kprobe on each of its instructions, a function gives the results that it gives without.
 * Each sample has the place of its own probe, and the kprobe PMU finds that place by its offset.
 * Source: Documentation/trace/kprobes.rst, "How Does a Kprobe Work?"; perf_event_open(2),
 * probe_offset.
 */
TEST_F(kprobe, on_every_instruction)
{
	long plain[POLICIES], probed[POLICIES];
	__u64 start = 0, last = 0, at_last = 0;
	struct record record;

	ask_each_policy(plain);
	probe_each_instruction(_metadata, &self->probe, KPROBE_FUNCTION);
	ask_each_policy(probed);
	for (int i = 0; i < POLICIES; i++)
		EXPECT_EQ(plain[i], probed[i]);
	while (ring_next(&self->probe.ring, &record) == 1) {
		self->probe.sample = record.sample;
		/* A probe on a function's landing pad is moved to the next instruction. */
		if (!FIELD("at"))
			continue;
		start = start ?: FIELD("__probe_ip") - FIELD("at");
		EXPECT_FIELD(start + FIELD("at"), "__probe_ip");
		at_last = FIELD("at") > last ? 0 : at_last;
		last = MAX(last, FIELD("at"));
		at_last += FIELD("at") == last;
	}
	ASSERT_NE(0, at_last);

	self->event.attr.probe_offset = last;
	event_sample(&self->event, 1, PERF_SAMPLE_IP);
	ASSERT_OPEN_RING(&self->event, TARGET_SELF, &self->probe.ring, 1);
	ASSERT_OK(event_enable(&self->event));
	ask_each_policy(probed);
	EXPECT_COUNT(at_last, &self->event);
	/* On x86 the sample's address is that after the trap. */
	EXPECT_BETWEEN(start + last, NEXT_SAMPLE(&self->probe.ring).ip, start + last + 1);
}

/* With indirect branch tracking, a kprobe at offset 0 is moved here. */
#define LANDING_PAD	4

/* Defines PROBE_NAME on the first instruction past @offset, and returns its offset. */
static int define_after(struct __test_metadata *_metadata, int offset)
{
	while (probe_define(KPROBES, "p:" PROBE_NAME " " KPROBE_FUNCTION "+%d", ++offset))
		ASSERT_GT(MOST_BYTES, offset);
	return offset;
}

#define AT_OFFSET	":" PROBE_NAME " " KPROBE_FUNCTION "+%d"

/*
 * Two offsets in one function are two places: each is listed with its offset, and is removed by
 * it alone. A kprobe without a name has the offset in the one that it gets.
 * Source: Documentation/trace/kprobetrace.rst, "Synopsis of kprobe_events".
 */
TEST_F(kprobe, offset_is_part_of_the_place)
{
	int first, second;
	char text[128];

	/* The refusals would push the user's own out of tracefs's error_log. */
	REQUIRE(lacks_disposable() ?: lacks_argument_registers() ?:
		lacks_probe_definitions(KPROBES));
	first = define_after(_metadata, LANDING_PAD);
	second = define_after(_metadata, first);
	EXPECT_ERROR(ENOENT, probe_define(KPROBES, "-:" PROBE_NAME " " KPROBE_FUNCTION));
	EXPECT_ERROR(ENOENT, probe_define(KPROBES, "-:" PROBE_NAME " " OTHER_KPROBE_FUNCTION "+%d",
					  second));
	EXPECT_ERROR(0, probe_define(KPROBES, "-" AT_OFFSET, first));
	EXPECT_ERROR(ENOENT, probe_define(KPROBES, "-" AT_OFFSET, first));
	sprintf(text, "p" AT_OFFSET, second);
	EXPECT_STREQ(text, line_with(_metadata, KPROBES, PROBE_NAME));

	DEFINE(KPROBES, "p:" PROBE_GROUP "/ " KPROBE_FUNCTION "+%d", first);
	sprintf(text, PROBE_GROUP "/p_" KPROBE_FUNCTION "_%d", first);
	EXPECT_ERROR(0, event_init_tracepoint(&self->event, text));
}

/*
 * tracefs takes a kprobe and a kretprobe by address, and removes one by the place that it lists.
 * Source: Documentation/trace/kprobetrace.rst, MEMADDR.
 */
TEST_F(kprobe, is_defined_by_address)
{
	REQUIRE(lacks_probe_definitions(KPROBES) ?: lacks_kernel_addresses());
	for (const char *type = "pr"; *type; type++) {
		struct event event;
		const char *listed;

		DEFINE(KPROBES, "%c:" PROBE_NAME " %#llx", *type,
		       kernel_symbol_address(KPROBE_FUNCTION));
		event = open_defined(_metadata, TARGET_SELF);
		source_kernel_calls.cause(3);
		EXPECT_COUNT(3, &event);
		event_close(&event);

		listed = strstr(line_with(_metadata, KPROBES, PROBE_NAME), ":" PROBE_NAME " 0x");
		ASSERT_TRUE(listed);
		EXPECT_ERROR(ENOENT, probe_define(KPROBES, "-:" PROBE_NAME " 0x1"));
		ASSERT_OK(probe_define(KPROBES, "-%s", listed));
	}
}

/*
 * With a kprobe on each of its instructions, a function still makes its calls, also through a
 * pointer, and is returned to.
 * Source: Documentation/trace/kprobes.rst, "How Does a Kprobe Work?".
 */
TEST_F(kprobe, on_every_call)
{
	struct timespec plain, probed = { -1 };

	REQUIRE(lacks_disposable());
	/* This policy's interval is a constant. */
	if (sched_setscheduler(0, SCHED_RR, &(struct sched_param){ 1 }))
		SKIP_CASE("needs permission to use SCHED_RR");
	ASSERT_EQ(0, sched_rr_get_interval(0, &plain));
	probe_each_instruction(_metadata, &self->probe, CALLING_FUNCTION);
	EXPECT_EQ(0, sched_rr_get_interval(0, &probed));
	EXPECT_EQ(0, memcmp(&plain, &probed, sizeof(plain)));
	EXPECT_LT(1, READ_VALUE(&self->probe.event));
	EXPECT_ERROR(EINVAL, sched_rr_get_interval(-1, &probed) ? -errno : 0);
}

/* Few programs call it. */
#define SLEEPING_FUNCTION	SYSCALL_PREFIX "readv"

static int read_a_byte(void *fds)
{
	char byte;

	return readv(*(int *)fds, &(struct iovec){ &byte, 1 }, 1) != 1;
}

/* Returns how many returns @exits counts of @calls calls that sleep at once. */
static __u64 returns_of_sleepers(struct __test_metadata *_metadata, struct event entries,
				 struct event exits, int calls)
{
	pid_t children[calls];
	__u64 count;
	int fds[2];

	ASSERT_EQ(0, pipe(fds));
	ASSERT_OPEN(&exits, TARGET_CPU(test_cpu(0)), NULL);
	ASSERT_OPEN(&entries, TARGET_CPU(test_cpu(0)), NULL);
	for (int i = 0; i < calls; i++) {
		children[i] = fork();
		if (!children[i])
			_exit(read_a_byte(fds));
	}
	AWAIT(READ_VALUE(&entries) == calls);
	EXPECT_COUNT(0, &exits);
	ASSERT_EQ(calls, write(fds[1], children, calls));
	for (int i = 0; i < calls; i++)
		ASSERT_OK(child_reap(children[i]));
	count = READ_VALUE(&exits);
	event_close(&entries);
	event_close(&exits);
	return count;
}

/* What a kretprobe has at least, unless its definition says otherwise. */
#define DEFAULT_INSTANCES	10

/*
 * A kretprobe with MAXACTIVE instances counts the returns of that many calls that sleep at once,
 * and misses the others, which return rightly and are in its profile. It is listed with that
 * number. One of the kprobe PMU has at least 10.
 * Source: Documentation/trace/kprobetrace.rst, MAXACTIVE; Documentation/trace/kprobes.rst, "Return
 * Probes".
 */
TEST_F(kprobe, returns_need_an_instance)
{
	struct event exits;
	char *misses;

	/* Other programs' calls would take the instances. */
	REQUIRE(lacks_disposable() ?: lacks_argument_registers());
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	self->event.attr.kprobe_func = (unsigned long)SLEEPING_FUNCTION;
	exits = self->event;
	exits.attr.config = ON_RETURN;
	EXPECT_EQ(DEFAULT_INSTANCES,
		  returns_of_sleepers(_metadata, self->event, exits, DEFAULT_INSTANCES));

	DEFINE(KPROBES, "r2:" PROBE_NAME " " SLEEPING_FUNCTION);
	ASSERT_OK(event_init_tracepoint(&exits, PROBE_NAME));
	EXPECT_EQ(2, returns_of_sleepers(_metadata, self->event, exits, 3));
	EXPECT_STREQ("r2:" PROBE_NAME " " SLEEPING_FUNCTION,
		     line_with(_metadata, KPROBES, PROBE_NAME));
	EXPECT_EQ(2, strtol(profile_of(_metadata, "kprobe_profile", " probe "), &misses, 10));
	EXPECT_EQ(1, atol(misses));
}

/*
 * A call that sleeps returns rightly although its kretprobe has been removed meanwhile.
 * Source: Documentation/trace/kprobes.rst, "unregister_*probe".
 */
TEST_F(kprobe, return_after_the_probe_has_gone)
{
	struct event entries = self->event, exits;
	int fds[2];
	pid_t child;

	/* A kernel that gets this wrong uses a probe that it has freed. */
	REQUIRE(lacks_disposable() ?: lacks_argument_registers());
	ASSERT_EQ(0, pipe(fds));
	child = child_start(read_a_byte, fds);
	entries.attr.kprobe_func = (unsigned long)SLEEPING_FUNCTION;
	exits = entries;
	exits.attr.config = ON_RETURN;
	ASSERT_OPEN(&exits, TARGET_TASK(child), NULL);
	ASSERT_OPEN(&entries, TARGET_TASK(child), NULL);
	ASSERT_EQ(0, kill(child, SIGCONT));
	AWAIT(READ_VALUE(&entries) == 1);
	EXPECT_COUNT(0, &exits);
	event_close(&exits);
	ASSERT_EQ(1, write(fds[1], "", 1));
	EXPECT_ERROR(0, child_reap(child));
}
