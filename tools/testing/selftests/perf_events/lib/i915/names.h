/* SPDX-License-Identifier: GPL-2.0 */
/* What the name of an i915 event says about it, by the UAPI header's encoding. Pure. */
#ifndef SUITE_I915_NAMES_H
#define SUITE_I915_NAMES_H

#include <linux/types.h>
#include <stdbool.h>

struct event_meaning {
	__u64 config;
	/* Empty for a plain number. */
	const char *unit;
	int gt;
};

/* Such as "vcs" for I915_ENGINE_CLASS_VIDEO. */
const char *engine_class_name(unsigned int class);
/* False for a name that is not known here. */
bool event_meaning(const char *name, struct event_meaning *meaning);

#endif /* SUITE_I915_NAMES_H */
