// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/cpu/task.h"
#include "lib/machine/needs.h"
#include "lib/util/await.h"
#include "lib/util/file.h"
#include "lib/util/privilege.h"
#include "frames.h"
#include "sleeper.h"

const char *lacks_sleeper(void)
{
	const char *remedy = lacks_known_frames() ?: lacks_kernel_events() ?: lacks_own_proc();

	return remedy ?: access("/proc/self/wchan", F_OK) ? "needs CONFIG_KALLSYMS" : NULL;
}

static int sleep_for_good(void *unused)
{
	eventfd_t never;

	return eventfd_read(eventfd(0, 0), &never);
}

/* The state alone is no proof: a task can be preempted after it has set that. */
static bool is_asleep(pid_t task)
{
	char text[1024];

	return !file_read(text, sizeof(text), "/proc/%d/stat", task) && strstr(text, ") S ") &&
	       !file_read(text, sizeof(text), "/proc/%d/wchan", task) && strcmp(text, "0");
}

static int send_to_sleep(pid_t task)
{
	__u64 deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC;

	if (kill(task, SIGCONT))
		return -errno;
	while (!is_asleep(task)) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return -ETIMEDOUT;
		usleep(100);
	}
	return 0;
}

int sleeper_start(struct sleeper *sleeper)
{
	struct record record;
	int err;

	/* On the caller's CPU, it cannot be running while the caller looks. */
	sleeper->pid = pin_to_cpu(test_cpu(0)) ?: child_start(sleep_for_good, NULL);
	if (sleeper->pid < 0)
		return sleeper->pid;
	event_init(&sleeper->switches, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	sleeper->switches.attr.sample_period = 1;
	sleeper->switches.attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	err = event_open(&sleeper->switches, TARGET_TASK(sleeper->pid), NULL) ?:
	      ring_map(&sleeper->ring, &sleeper->switches, 64 * 1024) ?:
	      send_to_sleep(sleeper->pid);
	if (err)
		return err;

	sleeper->callchain = (struct words){};
	while ((err = ring_next(&sleeper->ring, &record)) == 1)
		sleeper->callchain = record.sample.callchain;
	return err ?: sleeper->callchain.count ? 0 : -ENODATA;
}

bool sleeper_has_stirred(const struct sleeper *sleeper)
{
	return ring_head(&sleeper->ring) != sleeper->ring.page->data_tail;
}
