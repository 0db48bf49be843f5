// SPDX-License-Identifier: GPL-2.0
/* What several topics share. */

#define HITS		10
#define MAX_TRIES	1000
#define NSEC_PER_MSEC	1000000
/* Only a defective kernel makes a case wait this long. */
#define PATIENCE_SEC	5

/* Repeats the statement that follows until @condition holds. */
#define REPEAT_UNTIL(condition)								\
	for (__u64 __end = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SEC * NSEC_PER_SEC;	\
	     !(condition); give_up_at(_metadata, __end, #condition))

static void give_up_at(struct __test_metadata *_metadata, __u64 end, const char *condition)
{
	ASSERT_GT(end, clock_ns(CLOCK_MONOTONIC))
		TH_LOG("waited in vain for %s", condition);
}

static void spin_for(__u64 ns)
{
	__u64 end = clock_ns(CLOCK_MONOTONIC) + ns;

	while (clock_ns(CLOCK_MONOTONIC) < end)
		known_cause_rounds(1000);
}

/* A software event that needs no privilege on the caller's own tasks. */
static void init_software(struct __test_metadata *_metadata, struct event *event,
			  enum perf_sw_ids id)
{
	REQUIRE(lacks_perf());
	event_init(event, PERF_TYPE_SOFTWARE, id);
	event->attr.exclude_kernel = 1;
}

/*
 * The kernel may swap the events of a parent with their copies in a child
 * instead of switching them. An event that is not inherited rules that out.
 */
static void keep_own_events(struct __test_metadata *_metadata)
{
	struct event dummy;

	init_software(_metadata, &dummy, PERF_COUNT_SW_DUMMY);
	ASSERT_OPEN(&dummy, TARGET_SELF, NULL);
}

static pid_t start_child(struct __test_metadata *_metadata, int (*body)(void *unused))
{
	pid_t child = child_start(body, NULL);

	ASSERT_OK(child);
	return child;
}

static int make_syscalls(void *unused)
{
	source_syscalls.cause(HITS);
	return 0;
}

/* Takes the next record, which must be of @type. */
static void next_record(struct __test_metadata *_metadata, struct ring *ring,
			struct record *record, __u32 type)
{
	int got = ring_next(ring, record);

	ASSERT_EQ(1, got)
		TH_LOG("wanted a record of type %u: %s", type, got ? errname(got) : "none came");
	ASSERT_EQ(type, record->header.type);
}

static bool callchain_has(const struct sample *sample, __u64 entry)
{
	for (__u64 i = 0; i < sample->callchain.count; i++) {
		if (sample->callchain.at[i] == entry)
			return true;
	}
	return false;
}
