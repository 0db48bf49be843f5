/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the kernel's functions allocate for perf. */
#ifndef SUITE_LEAK_ALLOCATORS_H
#define SUITE_LEAK_ALLOCATORS_H

#include "lib/harness/expect.h"

#define MAX_ALLOCATORS	2048

/* The functions whose objects count. Events hold references to tasks, so those do too. */
static const char *const allocator_prefixes[] = {
	"perf_", "__perf_", "_perf_", "__do_sys_perf_", "__se_sys_perf_", "alloc_perf_",
	"find_get_context", "find_get_pmu_", "inherit_", "rb_alloc", "dup_task_struct",
	"copy_process", "x86_pmu_", "allocate_fake_cpuc", "allocate_shared_regs", "intel_cpuc_",
	"reserve_lbr_buffers", "bts_buffer_", "pmu_dev_alloc",
	/* Of probes. Not uprobe_notify_resume(): pending returns are freed in bulk, untraced. */
	"alloc_trace_", "create_local_trace_", "__trace_uprobe_create", "trace_kprobe_create",
	"trace_probe_", "traceprobe_", "strndup_user", "uprobe_register", "alloc_uprobe",
	"build_map_info", "register_for_each_vma", "update_ref_ctr", "alloc_utask",
	"__create_xol_area", "uprobe_write", "__update_ref_ctr",
};

enum owner { OF_OTHERS, OF_PERF, OF_SHMEM, OF_PAGE_ALLOCATOR };

static struct allocator {
	__u64 start, end;
	enum owner owner;
	char name[48];
} allocators[MAX_ALLOCATORS];
static int allocator_count;

static inline enum owner owner_of(const char *name)
{
	/* Every file that has tracepoints has these. */
	if (strstr(name, "perf_trace_"))
		return OF_OTHERS;
	for (int i = 0; i < ARRAY_SIZE(allocator_prefixes); i++)
		if (!strncmp(name, allocator_prefixes[i], strlen(allocator_prefixes[i])))
			return OF_PERF;
	if (strstr(name, "alloc_pages") || strstr(name, "alloc_frozen_pages"))
		return OF_PAGE_ALLOCATOR;
	return strstr(name, "shmem_") == name ? OF_SHMEM : OF_OTHERS;
}

static inline void find_allocators(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	struct allocator symbol = { .start = ~0ULL }, next = {};

	while (symbols && allocator_count < MAX_ALLOCATORS && strcmp(symbol.name, "_etext") &&
	       fscanf(symbols, "%llx %*c %47s%*[^\n]", &next.start, next.name) == 2) {
		symbol.end = next.start;
		/* Under -Os each file has its own kzalloc(), which only its neighbour places. */
		symbol.owner = owner_of(strstr(symbol.name, "kzalloc_noprof") ? next.name :
										symbol.name);
		if (symbol.start < symbol.end && symbol.owner)
			allocators[allocator_count++] = symbol;
		symbol = next;
	}
	if (symbols)
		fclose(symbols);
}

static inline const struct allocator *allocator_at(__u64 address)
{
	static const struct allocator other = { .owner = OF_OTHERS };

	for (int i = 0; i < allocator_count; i++)
		if (allocators[i].start <= address && address < allocators[i].end)
			return &allocators[i];
	return &other;
}

/*
 * Who has asked for a page, or NULL. What perf asks for itself counts, and user memory that is
 * faulted in for it. Page tables and slabs, which others go on using, are neither.
 */
static inline const struct allocator *allocator_of_page(const struct words *callchain,
							bool is_user_memory, bool shmem_counts)
{
	for (__u64 i = 0; i < callchain->count; i++) {
		const struct allocator *frame = allocator_at(callchain->at[i]);

		if (frame->owner == OF_PERF || (frame->owner == OF_SHMEM && shmem_counts))
			return frame;
		if (!is_user_memory && frame->owner != OF_PAGE_ALLOCATOR &&
		    callchain->at[i] < PERF_CONTEXT_MAX)
			break;
	}
	return NULL;
}

#endif /* SUITE_LEAK_ALLOCATORS_H */
