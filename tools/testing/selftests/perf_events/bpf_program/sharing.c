// SPDX-License-Identifier: GPL-2.0
/*
 * The programs of all events on one tracepoint form one list.
 * Source: perf_event_open(2), PERF_EVENT_IOC_QUERY_BPF; details from perf_event_attach_bpf_prog()
 * and perf_event_query_prog_array() in kernel/trace/bpf_trace.c.
 */
#include "lib/util/privilege.h"
#include "hooks.h"

/* BPF_TRACE_MAX_PROGS */
#define MAX_PROGRAMS	64
#define SHARERS		3

struct query {
	__u32 room, count, ids[MAX_PROGRAMS + 1];
};

static int query_bpf(const struct event *event, struct query *query, __u32 room)
{
	memset(query, 0xa5, sizeof(*query));
	query->room = room;
	return event_ioctl(event, PERF_EVENT_IOC_QUERY_BPF, (unsigned long)query);
}

FIXTURE(shared)
{
	/* Open, and without programs. The last stays so. */
	struct event events[SHARERS + 1];
	struct query query;
};

FIXTURE_SETUP(shared)
{
	for (int i = 0; i <= SHARERS; i++) {
		self->events[i] = event_of_hook(_metadata, &hook_syscall);
		ASSERT_OPEN(&self->events[i], TARGET_SELF, NULL);
	}
	ASSERT_OK(query_bpf(&self->events[0], &self->query, MAX_PROGRAMS));
	if (self->query.count && lacks_disposable())
		INCONCLUSIVE("another BPF program is on the tracepoint");
	ASSERT_EQ(0, self->query.count);
}

FIXTURE_TEARDOWN(shared)
{
}

/*
 * Every program on a tracepoint runs at each hit, with its own cookie, whatever the others return.
 * A hit counts, for any event, only if all keep it. Closing an event detaches its own program and
 * no other.
 */
TEST_F(shared, all_programs_run)
{
	static const __u64 keep[SHARERS] = { ~1ULL, ~6ULL, ~8ULL };
	struct event bystander = self->events[SHARERS];
	struct program programs[SHARERS];
	int links[SHARERS];

	for (int i = 0; i < SHARERS; i++) {
		programs[i] = load_gate(_metadata, &hook_syscall, keep[i]);
		links[i] = link_create(programs[i].fd, self->events[i].fd, 1 + i, 0);
		ASSERT_OK(links[i]);
	}
	source_syscalls.cause(HITS);
	for (int i = 0; i <= SHARERS; i++)
		EXPECT_COUNT(HITS - 4, &self->events[i]);

	ASSERT_OPEN(&bystander, TARGET_SELF, NULL);
	event_close(&bystander);
	event_close(&self->events[1]);
	close(links[1]);
	source_syscalls.cause(HITS);
	for (int i = 0; i < SHARERS; i++) {
		__u64 runs = i == 1 ? HITS : 2 * HITS;

		EXPECT_EQ(runs, programs[i].watch->runs);
		EXPECT_EQ(runs * (1 + i), programs[i].gate->cookies);
	}
}

/*
 * A program that is on a tracepoint already is EEXIST through any other event, whose close then
 * leaves it attached.
 */
TEST_F(shared, program_attaches_once)
{
	struct program program = load_gate(_metadata, &hook_syscall, KEEP_ALL);

	ASSERT_OK(set_bpf(&self->events[0], program.fd));
	EXPECT_ERROR(EEXIST, set_bpf(&self->events[1], program.fd));
	event_close(&self->events[1]);
	source_syscalls.cause(1);
	EXPECT_EQ(1, program.watch->runs);
}

/*
 * PERF_EVENT_IOC_QUERY_BPF on any event of a tracepoint lists its programs in the order of their
 * attachment. With too little room it fills that, gives the full number and fails with ENOSPC. With
 * none it only gives the number.
 */
TEST_F(shared, query_lists_the_programs)
{
	const struct event *asked = &self->events[SHARERS];
	__u32 ids[SHARERS];

	for (int i = 0; i < SHARERS; i++) {
		int program = load_idle(_metadata, BPF_PROG_TYPE_TRACEPOINT, 0);

		ids[i] = id_of_program(_metadata, program);
		ASSERT_OK(set_bpf(&self->events[i], program));
	}
	for (int room = 0; room <= SHARERS + 1; room++) {
		EXPECT_ERROR(room && room < SHARERS ? ENOSPC : 0,
			     query_bpf(asked, &self->query, room));
		EXPECT_EQ(SHARERS, self->query.count);
		for (int i = 0; i < room && i < SHARERS; i++)
			EXPECT_EQ(ids[i], self->query.ids[i]);
		EXPECT_EQ(0xa5a5a5a5, self->query.ids[room]);
	}

	event_close(&self->events[1]);
	ASSERT_OK(query_bpf(asked, &self->query, SHARERS));
	EXPECT_EQ(2, self->query.count);
	EXPECT_EQ(ids[0], self->query.ids[0]);
	EXPECT_EQ(ids[2], self->query.ids[1]);
}

/*
 * PERF_EVENT_IOC_QUERY_BPF is EINVAL on an event that is no tracepoint, EFAULT for a bad pointer,
 * E2BIG for more room than a tracepoint can have programs, and EPERM without CAP_PERFMON.
 */
TEST_F(shared, query_is_refused)
{
	struct event software = event_of_hook(_metadata, &hook_faults);

	ASSERT_OPEN(&software, TARGET_SELF, NULL);
	EXPECT_ERROR(EINVAL, query_bpf(&software, &self->query, 1));
	EXPECT_ERROR(EFAULT, event_ioctl(&self->events[0], PERF_EVENT_IOC_QUERY_BPF, 0));
	EXPECT_ERROR(E2BIG, query_bpf(&self->events[0], &self->query, MAX_PROGRAMS + 1));
	REQUIRE(lacks_user_switch(0));
	ASSERT_OK(become_user(0));
	EXPECT_ERROR(EPERM, query_bpf(&self->events[0], &self->query, 1));
}

/* A tracepoint takes 64 programs, and runs the last too. One more is E2BIG. */
TEST_F(shared, list_has_a_limit)
{
	struct program last = load_gate(_metadata, &hook_syscall, KEEP_ALL);
	struct event event = self->events[0];

	/* Each detachment waits for a grace period. */
	REQUIRE(lacks_disposable());
	for (int i = 0; i <= MAX_PROGRAMS; i++) {
		int program = i == MAX_PROGRAMS - 1 ? last.fd :
			      load_idle(_metadata, BPF_PROG_TYPE_TRACEPOINT, 0);

		ASSERT_OPEN(&event, TARGET_SELF, NULL);
		EXPECT_ERROR(i < MAX_PROGRAMS ? 0 : E2BIG, set_bpf(&event, program));
	}
	source_syscalls.cause(1);
	EXPECT_EQ(1, last.watch->runs);
}
