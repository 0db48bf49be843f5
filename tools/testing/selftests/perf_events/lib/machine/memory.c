// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/util/file.h"
#include "memory.h"

#define FIELD	"VmPin:"

long pinned_kb(void)
{
	char status[8192], *line;
	int err = file_read(status, sizeof(status), "/proc/self/status");

	if (err)
		return err;
	line = strstr(status, FIELD);
	return line ? atol(line + strlen(FIELD)) : -ENOENT;
}

int release_batched_pages(void)
{
	void *range = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int err = madvise(range, 1, MADV_COLD) ? -errno : 0;

	munmap(range, 1);
	return err;
}
