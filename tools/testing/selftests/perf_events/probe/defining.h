/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the cases on definitions in tracefs. */
#ifndef SUITE_PROBE_DEFINING_H
#define SUITE_PROBE_DEFINING_H

#include "kinds.h"

#define ENABLE_FILE	"events/" PROBE_NAME "/enable"

FIXTURE(defining)
{
	const struct probe_kind *kind;
	const char *file;
	char places[PLACES][PLACE_SIZE];
	struct sampled_probe probe;
};

FIXTURE_VARIANT(defining)
{
	const struct probe_kind *kind;
};

FIXTURE_VARIANT_ADD(defining, uprobe) { &uprobes };
FIXTURE_VARIANT_ADD(defining, kprobe) { &kprobes };

FIXTURE_SETUP(defining)
{
	self->kind = variant->kind;
	self->file = self->kind->file;
	find_places(_metadata, self->kind, self->places);
}

FIXTURE_TEARDOWN(defining)
{
}

/* @how is "p" or "r" to add the place, and "-" to remove it. */
#define CHANGE(how, place, arguments) \
	probe_define(self->file, how ":" PROBE_NAME " %s%s", self->places[place], arguments)

/* For undo_after_case(), if the case may have removed the probe itself. */
static inline int write_if_there(const char *file, const char *line)
{
	int err = tracefs_write(file, line);

	return err == -ENOENT ? 0 : err;
}

static inline int hit_both_places(void *kind)
{
	for (int place = 0; place < PLACES; place++)
		((const struct probe_kind *)kind)->hit(place, 0);
	return 0;
}

#define HIT_BOTH()	hit_both_places((void *)self->kind)

#endif /* SUITE_PROBE_DEFINING_H */
