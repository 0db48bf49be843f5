/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the cases on a probed file and its mappings. */
#ifndef SUITE_PROBE_MAPPED_H
#define SUITE_PROBE_MAPPED_H

#include "code_file.h"

FIXTURE(mapped)
{
	struct code_file file;
};

FIXTURE_SETUP(mapped)
{
	code_file_create(_metadata, &self->file);
}

FIXTURE_TEARDOWN(mapped)
{
}

#endif /* SUITE_PROBE_MAPPED_H */
