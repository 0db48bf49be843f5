/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the cases on probed instructions. */
#ifndef SUITE_PROBE_STEPPING_H
#define SUITE_PROBE_STEPPING_H

#include "defined.h"
#include "steps.h"

#define MAX_STEPS	128

FIXTURE(stepping)
{
};

FIXTURE_SETUP(stepping)
{
	REQUIRE(lacks_steps());
}

FIXTURE_TEARDOWN(stepping)
{
}

/* One event for them all, since closing each would wait for RCU. */
static inline struct event probe_steps(struct __test_metadata *_metadata, const struct step *table)
{
	struct event event;

	for (const struct step *step = table; step->symbol; step++) {
		ASSERT_GT(MAX_STEPS, step - table);
		DEFINE(UPROBES, "p:" PROBE_NAME " " OWN_PLACE,
		       find_symbol(_metadata, step->symbol).file_offset);
	}
	ASSERT_OK(event_init_tracepoint(&event, PROBE_NAME));
	if (!event_open(&event, TARGET_SELF, NULL))
		return event;
	/* Names the instruction that has been refused. */
	for (const struct step *step = table; step->symbol; step++) {
		event = uprobe_on(_metadata, step->symbol, 0);
		ASSERT_THAT(!event_open(&event, TARGET_SELF, NULL), "%s is refused", step->symbol);
	}
	return open_defined(_metadata, TARGET_SELF);
}

static inline char *find_mapping(struct __test_metadata *_metadata, const char *name)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX + 128];

	ASSERT_TRUE(maps);
	while (fgets(line, sizeof(line), maps) && !strstr(line, name))
		;
	fclose(maps);
	ASSERT_THAT(strstr(line, name), "no mapping is named %s", name);
	return (char *)strtoul(line, NULL, 16);
}

#endif /* SUITE_PROBE_STEPPING_H */
