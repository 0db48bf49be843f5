// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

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
