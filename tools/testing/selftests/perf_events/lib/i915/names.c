// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <drm/i915_drm.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

static const char * const classes[] = {
	[I915_ENGINE_CLASS_RENDER] = "rcs",
	[I915_ENGINE_CLASS_COPY] = "bcs",
	[I915_ENGINE_CLASS_VIDEO] = "vcs",
	[I915_ENGINE_CLASS_VIDEO_ENHANCE] = "vecs",
	[I915_ENGINE_CLASS_COMPUTE] = "ccs",
};

static const char * const samples[] = {
	[I915_SAMPLE_BUSY] = "-busy",
	[I915_SAMPLE_WAIT] = "-wait",
	[I915_SAMPLE_SEMA] = "-sema",
};

static const struct {
	const char *name;
	__u64 config;
	const char *unit;
} counters[] = {
	{ "actual-frequency", I915_PMU_ACTUAL_FREQUENCY, "M" },
	{ "requested-frequency", I915_PMU_REQUESTED_FREQUENCY, "M" },
	{ "interrupts", I915_PMU_INTERRUPTS, "" },
	{ "rc6-residency", I915_PMU_RC6_RESIDENCY, "ns" },
	{ "software-gt-awake-time", I915_PMU_SOFTWARE_GT_AWAKE_TIME, "ns" },
};

const char *engine_class_name(unsigned int class)
{
	return class < ARRAY_SIZE(classes) ? classes[class] : "unknown";
}

/* Takes @prefix and a number off the front of *@text. Returns the number, or -1. */
static long take_numbered(const char **text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncmp(*text, prefix, length) || !isdigit((unsigned char)(*text)[length]))
		return -1;
	return strtol(*text + length, (char **)text, 10);
}

static bool engine_meaning(const char *name, struct event_meaning *meaning)
{
	for (size_t class = 0; class < ARRAY_SIZE(classes); class++) {
		const char *rest = name;
		long instance = take_numbered(&rest, classes[class]);

		for (size_t sample = 0; instance >= 0 && sample < ARRAY_SIZE(samples); sample++) {
			if (strcmp(rest, samples[sample]))
				continue;
			*meaning = (struct event_meaning){
				.config = __I915_PMU_ENGINE(class, instance, sample), .unit = "ns",
			};
			return true;
		}
	}
	return false;
}

bool event_meaning(const char *name, struct event_meaning *meaning)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		size_t length = strlen(counters[i].name);
		const char *rest;

		if (strncmp(name, counters[i].name, length))
			continue;
		rest = name + length;
		meaning->gt = *rest ? take_numbered(&rest, "-gt") : 0;
		meaning->config = counters[i].config | (__u64)meaning->gt << __I915_PMU_GT_SHIFT;
		meaning->unit = counters[i].unit;
		return !*rest;
	}
	return engine_meaning(name, meaning);
}
