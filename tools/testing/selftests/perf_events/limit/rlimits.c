// SPDX-License-Identifier: GPL-2.0
/* The resource limits, other than RLIMIT_MEMLOCK, that events can run into. */
#include "lib/event/trap.h"
#include "lib/util/await.h"
#include "common.h"

#define SIG_DATA	0x51660a7a

/*
 * With RLIMIT_NOFILE lowered below its descriptors, a group goes on counting. A further member is
 * EMFILE and leaves no trace in it, and can join once the limit is raised.
 * Source: perf_event_open(2), EMFILE; getrlimit(2), RLIMIT_NOFILE.
 */
TEST(descriptor_limit_changes)
{
	struct group group = { .size = 2 };
	struct event *leader = &group.member[0], third;
	struct counts counts;
	struct rlimit files;

	INIT_FROM(leader, &source_faults);
	group.member[1] = *leader;
	third = *leader;
	ASSERT_OK(group_open(&group, TARGET_SELF));
	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &files));
	ASSERT_OK(prefault() ?: set_soft_limit(RLIMIT_NOFILE, 0));

	EXPECT_ERROR(EMFILE, event_open(&third, TARGET_SELF, leader));
	ASSERT_OK(event_enable(leader));
	source_faults.cause(3);
	ASSERT_OK(event_disable(leader));

	ASSERT_OK(set_soft_limit(RLIMIT_NOFILE, files.rlim_cur));
	ASSERT_OPEN(&third, TARGET_SELF, leader);
	counts = READ_COUNTS(leader);
	ASSERT_EQ(3, counts.nr);
	EXPECT_EQ(3, counts.value[0]);
	EXPECT_EQ(3, counts.value[1]);
	EXPECT_EQ(third.id, counts.id[2]);
}

/*
 * The SIGTRAP of an event comes with its sig_data however low RLIMIT_SIGPENDING has become.
 * Source: getrlimit(2), RLIMIT_SIGPENDING; details from __send_signal_locked() in kernel/signal.c.
 */
TEST(signal_limit_spares_sigtrap)
{
	struct rlimit pending;
	struct event event;
	siginfo_t info;

	INIT_FROM(&event, &source_syscalls);
	event.attr.sample_period = 1;
	event.attr.sigtrap = 1;
	event.attr.remove_on_exec = 1;
	event.attr.sig_data = SIG_DATA;
	ASSERT_OK(block_signal(SIGTRAP));
	ASSERT_OPEN(&event, TARGET_SELF, NULL);
	ASSERT_EQ(0, getrlimit(RLIMIT_SIGPENDING, &pending));

	for (int raised = 0; raised < 2; raised++) {
		ASSERT_OK(set_soft_limit(RLIMIT_SIGPENDING, raised ? pending.rlim_cur : 0));
		source_syscalls.cause(1);
		ASSERT_OK(await_signal(SIGTRAP, &info));
		EXPECT_EQ(SIG_DATA, perf_trap_of(&info).data);
	}
}
