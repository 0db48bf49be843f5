/* SPDX-License-Identifier: GPL-2.0 */
/* Who else uses a GPU, by evidence that does not come from its PMU: drm-usage-stats.rst. */
#ifndef SUITE_I915_CLIENTS_H
#define SUITE_I915_CLIENTS_H

#include "gpu.h"

struct census {
	/* Descriptors of the GPU in other processes. */
	int clients;
	/* Those whose engine time the driver does not show, as before gen8. */
	int unaccounted;
	__u64 engine_ns;
	/* DRM numbers its clients in order, so a gap shows one that came and went. */
	__u64 next_id;
};

/* Adds the client that a file of /proc/PID/fdinfo describes. */
void census_add(struct census *census, const char *fdinfo);
/* Counts all processes but the caller. */
int census_take(struct census *census, const struct gpu *gpu);
/* Whether another client may have used the GPU between the two. */
bool census_shows_use(const struct census *before, const struct census *after);

#endif /* SUITE_I915_CLIENTS_H */
