/* SPDX-License-Identifier: GPL-2.0 */
/* A 32-bit program on a 64-bit kernel. */
#ifndef SUITE_COMPAT_H
#define SUITE_COMPAT_H

#include <stdbool.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/utsname.h>

#define QUERY_PERSONALITY	0xffffffff

static inline bool is_compat_task(void)
{
	struct utsname system;

	/* Under linux32(1), the kernel names a 32-bit machine. */
	return sizeof(long) == 4 && ((personality(QUERY_PERSONALITY) & PER_MASK) == PER_LINUX32 ||
				     (!uname(&system) && strstr(system.machine, "64")));
}

static inline size_t kernel_long_size(void)
{
	return is_compat_task() ? 8 : sizeof(long);
}

#endif /* SUITE_COMPAT_H */
