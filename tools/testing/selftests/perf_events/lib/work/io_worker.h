/* SPDX-License-Identifier: GPL-2.0 */
/* A thread of io_uring: it has the caller's memory and events, but never runs in user mode. */
#ifndef SUITE_IO_WORKER_H
#define SUITE_IO_WORKER_H

#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/seccomp.h"

/* How its name begins. */
#define IO_WORKER_NAME	"iou-sqp-"

/* It polls on @cpu for a tick or two, and then sleeps. Returns NULL, or a remedy. */
static inline const char *io_worker_start(int cpu)
{
	struct io_uring_params params = {
		.flags = IORING_SETUP_SQPOLL | IORING_SETUP_SQ_AFF,
		.sq_thread_cpu = cpu,
		.sq_thread_idle = 1,
	};

	if (lacks_syscall(SYS_io_uring_setup) || syscall(SYS_io_uring_setup, 1, &params) < 0)
		return "needs io_uring, with permission for IORING_SETUP_SQPOLL";
	return NULL;
}

#endif /* SUITE_IO_WORKER_H */
