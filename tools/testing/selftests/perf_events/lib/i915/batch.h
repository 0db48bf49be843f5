/* SPDX-License-Identifier: GPL-2.0 */
/* A batch that spins on one engine until the CPU ends it. */
#ifndef SUITE_I915_BATCH_H
#define SUITE_I915_BATCH_H

#include "gpu.h"

struct buffer {
	__u32 handle;
	__u32 *words;
	/* The address that it is pinned at, from gen8 on. */
	__u64 address;
};

struct batch {
	/* Gen8 and later: 48-bit addresses, in a space of the context's own. */
	bool wide;
	/* Its place in the context's map of engines. */
	int engine;
	/* Gen6's video engine cannot store the mark that says it has started. */
	bool marks_start;
	struct buffer code;
	struct buffer status;
};

/* Returns a context whose map holds all the engines, in order. */
int batch_context(const struct gpu *gpu);

/* Batches of one context need distinct values of @slot. */
int batch_create(struct batch *batch, const struct gpu *gpu, int engine, int slot);
void batch_unmap(struct batch *batch);

/* The batch must not be running. */
int batch_submit(struct batch *batch, const struct gpu *gpu, int context);
bool batch_has_started(const struct batch *batch);
/* Only writes to memory, so any process that shares the mappings can do it. */
void batch_end(const struct batch *batch);
/* Returns 0 once it has ended, or -ETIME. */
int batch_wait(const struct batch *batch, const struct gpu *gpu, __s64 timeout_ns);
/* Returns 1 while it is queued or running. */
int batch_is_busy(const struct batch *batch, const struct gpu *gpu);

#endif /* SUITE_I915_BATCH_H */
