// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>
#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 35
#include <sys/rseq.h>
#endif

#include "lib/util/file.h"
#include "lib/util/mount.h"
#include "fail_nth.h"
#include "needs.h"
#include "supervisor.h"

#define FAIL_NTH	"/proc/thread-self/fail-nth"

static char debugfs[PATH_MAX / 2];

static int find_debugfs(void)
{
	return mount_find(debugfs, sizeof(debugfs), "debugfs", "/sys/kernel/debug");
}

const char *lacks_fault_injection(void)
{
	const char *remedy = lacks_disposable() ?: lacks_root();
	char value[16];

	if (remedy)
		return remedy;
	if (access(FAIL_NTH, W_OK) || find_debugfs() ||
	    file_read(value, sizeof(value), "%s/failslab/verbose", debugfs))
		return "needs CONFIG_FAILSLAB and CONFIG_FAULT_INJECTION_DEBUG_FS";
	if (file_read(value, sizeof(value), "%s/fail_usercopy/verbose", debugfs))
		return "needs CONFIG_FAULT_INJECTION_USERCOPY";
	return NULL;
}

static int write_knob(const char *name, const char *value)
{
	return find_debugfs() ?: file_write(value, "%s/%s", debugfs, name);
}

/* The kernel kills a task whose rseq area it fails to write, as it can on the way out of a call. */
static int leave_rseq(void)
{
#if defined(RSEQ_SIG) && (!defined(__powerpc__) || defined(__powerpc64__))
#ifdef __powerpc64__
	char *thread_pointer;

	asm("mr %0, 13" : "=r"(thread_pointer));
#else
	char *thread_pointer = __builtin_thread_pointer();
#endif

	if (__rseq_size && syscall(SYS_rseq, thread_pointer + __rseq_offset, MAX(__rseq_size, 32),
				   RSEQ_FLAG_UNREGISTER, RSEQ_SIG))
		return -errno;
#endif
	return 0;
}

int fail_nth_open(void)
{
	/* By default an allocation that may sleep never fails, and each failure dumps a stack. */
	static const char * const knobs[] = {
		"failslab/ignore-gfp-wait", "failslab/verbose",
		"fail_page_alloc/ignore-gfp-wait", "fail_page_alloc/ignore-gfp-highmem",
		"fail_page_alloc/min-order", "fail_page_alloc/verbose", "fail_usercopy/verbose",
		NULL
	};
	int fd, err = find_debugfs() ?: leave_rseq();
	char value[16];

	for (const char * const *knob = knobs; *knob && !err; knob++) {
		if (!file_read(value, sizeof(value), "%s/%s", debugfs, *knob))
			err = undo_after_case(write_knob, *knob, value) ?: write_knob(*knob, "0");
	}
	if (err)
		return err;
	fd = open(FAIL_NTH, O_RDWR | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int fail_nth_arm(int fd, int nth)
{
	char text[16];

	return write(fd, text, snprintf(text, sizeof(text), "%d", nth)) < 0 ? -errno : 0;
}

int fail_nth_disarm(int fd)
{
	char text[16] = "";

	/* The read's own copy can be what fails, and then the task had not got that far. */
	if (pread(fd, text, sizeof(text) - 1, 0) < 0)
		return errno == EFAULT ? 0 : -errno;
	if (!strcmp(text, "0\n"))
		return 1;
	/* Likewise the write, which then has used up the failure. */
	return fail_nth_arm(fd, 0) && errno != EFAULT ? -errno : 0;
}
