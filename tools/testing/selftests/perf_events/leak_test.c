// SPDX-License-Identifier: GPL-2.0
/* When a process ends, the kernel frees all that it allocated for the process's events. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "lib/cpu/pmu.h"
#include "lib/event/abi.h"
#include "lib/harness/expect.h"
#include "lib/machine/fail_nth.h"
#include "lib/util/await.h"
#include "lib/util/symbols.h"
#include "lib/work/mock.h"
#include "lib/work/source_code.h"
#include "lib/work/worker.h"
#include "leak/probed_file.h"
#include "leak/slab_tracker.h"

#include "leak/lifetimes.c"
#include "leak/references.c"

static struct event dummy(void)
{
	struct event event;

	event_init_software(&event, PERF_COUNT_SW_DUMMY);
	return event;
}

/* The second event of each kind finds a context, which the first has to make. */
static int use_groups(void *unused)
{
	struct group groups[2] = { { .size = 3 }, { .size = 3 } };
	struct counts counts;
	int err = 0;

	for (int i = 0; i < 2 && !err; i++) {
		groups[i].member[0] = dummy();
		groups[i].member[1] = dummy();
		event_init_software(&groups[i].member[2], PERF_COUNT_SW_TASK_CLOCK);
		err = group_open(&groups[i], i ? TARGET_CPU(test_cpu(0)) : TARGET_SELF) ?:
		      event_enable(&groups[i].member[0]) ?:
		      event_read(&groups[i].member[0], &counts);
		event_close(&groups[i].member[0]);
	}
	return err;
}

static int open_on_self(void *unused)
{
	struct event event = dummy();

	return event_open(&event, TARGET_SELF, NULL);
}

/* Each of these ends a clone's likeness to its parent in another way. */
static int use_children(void *unused)
{
	struct event plain = dummy(), late = dummy(), removed = dummy();
	struct worker exits, execs, opens, outlives;
	int err;

	plain.attr.inherit = 1;
	late.attr.inherit = 1;
	late.attr.disabled = 1;
	late.attr.enable_on_exec = 1;
	removed.attr.inherit = 1;
	removed.attr.remove_on_exec = 1;
	err = event_open(&plain, TARGET_SELF, NULL) ?: event_open(&late, TARGET_SELF, NULL) ?:
	      worker_fork(&exits) ?: worker_fork(&execs) ?: worker_fork(&opens) ?:
	      worker_exit(&exits) ?: worker_exec(&execs) ?: worker_exit(&execs) ?:
	      worker_call(&opens, open_on_self, NULL) ?: worker_exit(&opens);
	event_close(&late);
	err = err ?: event_open(&removed, TARGET_SELF, NULL) ?: worker_fork(&outlives) ?:
	      worker_fork(&execs) ?: worker_exec(&execs) ?: worker_exit(&execs) ?:
	      worker_exec(&outlives);
	event_close(&plain);
	return err ?: worker_exit(&outlives);
}

static int use_rings(void *unused)
{
	struct event owner = dummy(), guest = dummy();
	int program = open("/proc/self/exe", O_RDONLY), err;
	struct ring first, second;

	owner.attr.mmap = 1;
	err = event_open(&owner, TARGET_SELF, NULL) ?: event_open(&guest, TARGET_SELF, NULL) ?:
	      ring_map(&first, &owner, 1) ?: ring_map(&second, &owner, 1) ?:
	      event_ioctl(&guest, PERF_EVENT_IOC_SET_OUTPUT, owner.fd);
	/* Its record needs a buffer for the path. */
	return err ?: mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, program, 0) == MAP_FAILED ? -errno : 0;
}

/* A pending signal holds a reference to its event. */
static int use_sigtrap(void *unused)
{
	struct event event;
	int err = source_syscalls.init(&event) ?: block_signal(SIGTRAP);

	event.attr.sample_period = 1;
	event.attr.sigtrap = 1;
	event.attr.remove_on_exec = 1;
	err = err ?: event_open(&event, TARGET_SELF, NULL);
	source_syscalls.cause(2);
	return err;
}

/* The opens fail at different points, with more or less to undo. */
static int be_refused(void *unused)
{
	struct event leader = dummy(), bad[4] = { leader, leader, leader, leader };
	int err = event_open(&leader, TARGET_SELF, NULL);
	pid_t zombie = fork();
	siginfo_t info;

	if (!zombie)
		_exit(0);
	waitid(P_PID, zombie, &info, WEXITED | WNOWAIT);
	if (!event_open(&bad[0], TARGET_TASK(zombie), NULL))
		return -EEXIST;

	bad[0].attr.config = PERF_COUNT_SW_MAX + 100;
	bad[1].attr.use_clockid = 1;
	bad[1].attr.clockid = -1;
	bad[2].attr.pinned = 1;
	bad[3].attr.aux_sample_size = 8;
	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		err = err ?: event_open(&bad[i], TARGET_SELF, &leader) ? 0 : -EEXIST;
	return err ?: child_reap(zombie);
}

static void open_and_map(struct event *event)
{
	struct ring ring;

	if (!event_open(event, TARGET_SELF, NULL) && !ring_map(&ring, event, 1))
		ring_unmap(&ring);
	event_close(event);
}

/* Each allocation fails in turn, first while the task has no context yet. */
static int meet_failures(void *unused)
{
	struct event event = dummy();
	int fail_nth = fail_nth_open(), injected = 1, nth = 0;

	event_sample(&event, 1, PERF_SAMPLE_CALLCHAIN);
	while (injected > 0) {
		injected = fail_nth_arm(fail_nth, ++nth);
		open_and_map(&event);
		injected = injected ?: fail_nth_disarm(fail_nth);
	}
	/* An open allocates at least its event. */
	return injected ?: nth > 1 ? 0 : -ENODATA;
}

/* Maps an area of a page behind a ring of one. */
static int give_area(const struct event *tracer, int protection)
{
	struct ring ring;
	int err = ring_map(&ring, tracer, 1);

	if (err)
		return err;
	return ring_map_aux(&ring, tracer, getpagesize(), protection) == MAP_FAILED ? -errno : 0;
}

/* The driver tries each event, and each group, on a model of the PMU. Some it refuses. */
static int use_hardware(void *unused)
{
	struct event leader, member, calls, trace;
	struct pmu bts;
	int err;

	event_init_hardware(&leader, PERF_COUNT_HW_CPU_CYCLES);
	member = calls = leader;
	err = event_open(&leader, TARGET_SELF, NULL);
	for (int i = 0; i < MAX_GROUP && !event_open(&member, TARGET_SELF, &leader); i++)
		;
	event_sample(&calls, INT_MAX, PERF_SAMPLE_BRANCH_STACK);
	calls.attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
	event_probe(&calls, TARGET_SELF);
	if (err || pmu_find(&bts, "intel_bts"))
		return err;

	event_init(&trace, bts.type, 0);
	return event_open(&trace, TARGET_SELF, NULL) ?: give_area(&trace, PROT_READ);
}

/* Its companions sample, pause and write to it. One goes before the tracer, and the rest after. */
static int use_tracer(void *unused)
{
	struct event tracer, companions[MOCK_COUNTERS];
	struct ring ring;
	int err;

	event_init(&tracer, mock.tracer.type, 0);
	tracer.attr.disabled = 1;
	err = event_open(&tracer, TARGET_SELF, NULL) ?: give_area(&tracer, PROT_READ);
	for (int i = 0; i < MOCK_COUNTERS; i++) {
		source_mock_hits.init(&companions[i]);
		companions[i].attr.sample_period = 1;
	}
	companions[0].attr.sample_type = PERF_SAMPLE_AUX;
	companions[0].attr.aux_sample_size = 8;
	attr_set_bit(&companions[1].attr, ATTR_AUX_ACTION_AT, ATTR_AUX_RESUME);
	companions[2].attr.aux_output = 1;
	for (int i = 0; i < MOCK_COUNTERS; i++)
		err = err ?: event_open(&companions[i], TARGET_SELF, &tracer);
	for (int i = 0; i < 2; i++)
		err = err ?: event_ioctl(&tracer, PERF_EVENT_IOC_SET_FILTER,
					 (unsigned long)"filter 0/1");
	err = err ?: ring_map(&ring, &companions[0], 1) ?: event_enable(&tracer);
	mock_trace("trace", 5, 0);
	source_mock_hits.cause(1);
	event_close(&companions[2]);
	return err;
}

/* A tracer finds no area or a full one, and a counter takes a software group to its own PMU. */
static int use_drivers(void *unused)
{
	static const char too_much[64 * 1024];
	struct group group = { 3, { dummy(), dummy() } };
	struct event tracer;
	struct ring ring;
	int err;

	source_mock_hits.init(&group.member[2]);
	event_init(&tracer, mock.tracer.type, 0);
	err = group_open(&group, TARGET_SELF) ?: event_open(&tracer, TARGET_SELF, NULL) ?:
	      ring_map(&ring, &tracer, 1) ?: event_disable(&tracer) ?: event_enable(&tracer) ?:
	      give_area(&tracer, PROT_READ | PROT_WRITE) ?: event_disable(&tracer) ?:
	      event_enable(&tracer);
	mock_trace(too_much, getpagesize(), 0);
	return err ?: event_disable(&tracer) ?: event_enable(&tracer);
}

/* The PMUs come, get events, and go before those are closed. */
static int remove_drivers(void *unused)
{
	struct event counter, tracer;
	int err = mock_unregister() ?: mock_register();

	source_mock_hits.init(&counter);
	event_init(&tracer, mock.tracer.type, 0);
	return err ?: event_open(&counter, TARGET_CPU(test_cpu(0)), NULL) ?:
	       event_open(&tracer, TARGET_SELF, NULL) ?: give_area(&tracer, PROT_READ) ?:
	       mock_unregister();
}

/* By its PMU, and in tracefs: without a name, with a second place, and with a bad argument. */
static int use_probes(const struct source *source, const char *file, const char *place)
{
	struct event event, refused;
	int err = source->init(&event) ?: event_open(&event, TARGET_SELF, NULL);

	source->cause(1);
	refused = event;
	refused.attr.config1 = (unsigned long)"nothing";
	event_probe(&refused, TARGET_SELF);
	probe_define(file, "p:" PROBE_GROUP "/bad %s $comm $nosuch", place);
	err = err ?: probe_define(file, "r:" PROBE_GROUP "/ %s", place);
	for (int i = 0; i < 2; i++)
		err = err ?: probe_define(file, "p:" PROBE_GROUP "/two %s $comm \\%d", place, i);
	err = err ?: event_init_tracepoint(&event, PROBE_GROUP "/two") ?:
	      event_open(&event, TARGET_SELF, NULL);
	source->cause(1);
	event_close(&event);
	return err ?: probe_define(file, "-:" PROBE_GROUP "/");
}

static int use_uprobes(void *unused)
{
	struct event event;
	char place[64];
	int err = source_calls.init(&event);

	snprintf(place, sizeof(place), SELF_EXE ":%#llx", event.attr.probe_offset);
	return err ?: use_probes(&source_calls, "uprobe_events", place);
}

static int use_kprobes(void *unused)
{
	return use_probes(&source_kernel_calls, "kprobe_events", KPROBE_FUNCTION);
}

FIXTURE(process)
{
	struct slab_tracker tracker;
};

FIXTURE_VARIANT(process)
{
	int (*life)(void *unused);
};

FIXTURE_VARIANT_ADD(process, groups) { use_groups };
FIXTURE_VARIANT_ADD(process, children) { use_children };
FIXTURE_VARIANT_ADD(process, rings) { use_rings };
FIXTURE_VARIANT_ADD(process, sigtrap) { use_sigtrap };
FIXTURE_VARIANT_ADD(process, refusals) { be_refused };
FIXTURE_VARIANT_ADD(process, failures) { meet_failures };
FIXTURE_VARIANT_ADD(process, hardware) { use_hardware };
FIXTURE_VARIANT_ADD(process, tracer) { use_tracer };
FIXTURE_VARIANT_ADD(process, drivers) { use_drivers };
FIXTURE_VARIANT_ADD(process, removal) { remove_drivers };
FIXTURE_VARIANT_ADD(process, uprobes) { use_uprobes };
FIXTURE_VARIANT_ADD(process, probed_file) { use_probed_file };
FIXTURE_VARIANT_ADD(process, refused_uprobes) { misuse_probed_file };
FIXTURE_VARIANT_ADD(process, own_trap) { trap_in_probed_file };
FIXTURE_VARIANT_ADD(process, kprobes) { use_kprobes };

FIXTURE_SETUP(process)
{
	struct event holder = dummy();

	REQUIRE(lacks_slab_tracker() ?: source_syscalls.lacks());
	if (variant->life == meet_failures)
		REQUIRE(lacks_fault_injection());
	if (variant->life == use_hardware)
		REQUIRE(lacks_hardware_event(PERF_COUNT_HW_CPU_CYCLES));
	if (variant->life == use_tracer || variant->life == use_drivers ||
	    variant->life == remove_drivers) {
		REQUIRE(lacks_mock());
		ASSERT_OK(mock_open() ?: mock_keep_registered());
	}
	if (variant->life == use_uprobes)
		REQUIRE(source_calls.lacks() ?: lacks_probe_definitions("uprobe_events"));
	if (variant->life == use_probed_file || variant->life == misuse_probed_file ||
	    variant->life == trap_in_probed_file)
		REQUIRE(lacks_code_files());
	if (variant->life == use_kprobes)
		REQUIRE(source_kernel_calls.lacks() ?: lacks_probe_definitions("kprobe_events"));
	REQUIRE(slab_tracker_make_room());
	/* Keeps the tables of software events, which are freed in bulk and so not traced. */
	ASSERT_OPEN(&holder, TARGET_SELF, NULL);
	/* Or a probe could read a page of this program into the page cache, where it stays. */
	ASSERT_OK(pin_to_cpu(test_cpu(0)) ?: prefault());
	self->tracker.follows_pages = variant->life != meet_failures;
	ASSERT_OK(slab_tracker_open(&self->tracker));
}

FIXTURE_TEARDOWN(process)
{
}

/*
 * When a process exits, the kernel frees every object and page that it allocated for the process's
 * events, for its opens that failed, and for the probes that it has defined and removed. It also
 * lets go of the memory that it has probed.
 * Source: close(2), DESCRIPTION; details from perf_event_release_kernel() in
 * kernel/events/core.c.
 */
TEST_F(process, leaves_nothing_behind)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC;
	struct slab_tracker *tracker = &self->tracker;
	struct worker worker;

	ASSERT_OK(worker_fork(&worker));
	tracker->file_owner = worker.pid;
	ASSERT_OK(worker_call(&worker, variant->life, NULL));
	ASSERT_OK(worker_exit(&worker));
	do {
		usleep(1000);
		ASSERT_OK(slab_tracker_update(tracker));
	} while (tracker->live && clock_ns(CLOCK_MONOTONIC) < deadline);

	/* At least an event and its context. */
	ASSERT_LE(2, tracker->allocated);
	for (int i = 0; i < tracker->live; i++)
		fail_at(EXPECTED_HERE, "an object of %s() is left", tracker->objects[i].allocator);
	if (variant->life == use_probed_file && !tracker->live && !tracker->allocated_pages)
		SKIP_CASE("needs a kernel whose call chains lead from a page to its user");
}

int main(int argc, char **argv)
{
	if ((argc != 2 || strcmp(argv[1], "--list")) && !lacks_disposable())
		find_allocators();
	exit(suite_main(argc, argv));
}
