// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "batch.h"

#define BUFFER_SIZE	4096
/* Discrete cards want buffers in page tables of their own. */
#define BUFFER_SPACING	(2ULL << 20)

/* What I915_PARAM_HAS_ALIASING_PPGTT gives on gen6 and gen7. Later GPUs give more. */
#define PPGTT_ALIASING	1

/* A command's low bits hold its length in words, less two. */
#define MI(opcode)		((opcode) << 23)
#define MI_ARB_CHECK		MI(0x05)
#define MI_BATCH_END		MI(0x0a)
#define MI_STORE_WORD		(MI(0x20) | 2)
#define MI_JUMP(wide)		(MI(0x31) | 1 << 8 | (wide))
#define MI_END_UNLESS_ABOVE	(MI(0x36) | 1 << 21 | 2)

/* Places in the code, in words. The no-ops between head and tail keep gen6 from starving. */
enum { STORE = 0, HEAD = 16, TAIL = 992 };
/* Places in the status page. The flag is read as half of an aligned 64-bit word. */
enum { STARTED = 0, KEEP_GOING = 16 };

static int create_context(const struct gpu *gpu, bool persistent)
{
	I915_DEFINE_CONTEXT_PARAM_ENGINES(map, MAX_ENGINES) = {};
	struct drm_i915_gem_context_create_ext_setparam mortal = {
		.base.name = I915_CONTEXT_CREATE_EXT_SETPARAM,
		.param = { .param = I915_CONTEXT_PARAM_PERSISTENCE, .value = 0 },
	};
	struct drm_i915_gem_context_create_ext_setparam engines = {
		.base.name = I915_CONTEXT_CREATE_EXT_SETPARAM,
		.base.next_extension = persistent ? 0 : (uintptr_t)&mortal,
		.param.param = I915_CONTEXT_PARAM_ENGINES,
		.param.size = sizeof(map.extensions) + gpu->nr_engines * sizeof(map.engines[0]),
		.param.value = (uintptr_t)&map,
	};
	struct drm_i915_gem_context_create_ext create = {
		.flags = I915_CONTEXT_CREATE_FLAGS_USE_EXTENSIONS,
		.extensions = (uintptr_t)&engines,
	};

	for (int i = 0; i < gpu->nr_engines; i++)
		map.engines[i] = gpu->engine[i].id;
	return gpu_ioctl(gpu, DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT, &create) ?: (int)create.ctx_id;
}

/*
 * One context, because some GPUs do not run render and compute together from
 * different address spaces. Where it can be, it is cancelled when the node is closed.
 */
int batch_context(const struct gpu *gpu)
{
	int context = create_context(gpu, false);

	return context == -ENODEV ? create_context(gpu, true) : context;
}

static int buffer_create(struct buffer *buffer, const struct gpu *gpu, int place)
{
	struct drm_i915_gem_mmap_offset map = { .flags = I915_MMAP_OFFSET_WC };
	struct drm_i915_gem_create create = { .size = BUFFER_SIZE };
	int err = gpu_ioctl(gpu, DRM_IOCTL_I915_GEM_CREATE, &create);
	void *words;

	if (err)
		return err;
	map.handle = create.handle;
	err = gpu_ioctl(gpu, DRM_IOCTL_I915_GEM_MMAP_OFFSET, &map);
	if (err == -ENODEV) {
		/* A discrete card chooses the caching itself. */
		map.flags = I915_MMAP_OFFSET_FIXED;
		err = gpu_ioctl(gpu, DRM_IOCTL_I915_GEM_MMAP_OFFSET, &map);
	}
	if (err)
		return err;
	words = mmap64(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, gpu->fd, map.offset);
	if (words == MAP_FAILED)
		return -errno;
	*buffer = (struct buffer){
		.handle = create.handle, .words = words, .address = (place + 1) * BUFFER_SPACING,
	};
	return 0;
}

int batch_create(struct batch *batch, const struct gpu *gpu, int engine, int slot)
{
	int ppgtt = gpu_param(gpu, I915_PARAM_HAS_ALIASING_PPGTT);

	if (ppgtt < PPGTT_ALIASING)
		return ppgtt ?: -EOPNOTSUPP;
	*batch = (struct batch){ .wide = ppgtt > PPGTT_ALIASING, .engine = engine };
	batch->marks_start = batch->wide ||
			     gpu->engine[engine].id.engine_class != I915_ENGINE_CLASS_VIDEO;
	return buffer_create(&batch->code, gpu, 2 * slot) ?:
	       buffer_create(&batch->status, gpu, 2 * slot + 1);
}

void batch_unmap(struct batch *batch)
{
	if (batch->code.words)
		munmap(batch->code.words, BUFFER_SIZE);
	if (batch->status.words)
		munmap(batch->status.words, BUFFER_SIZE);
	*batch = (struct batch){};
}

/* All addresses lie below 4 GiB, so their upper words stay zero. */
static void write_wide_code(const struct batch *batch)
{
	__u32 *code = batch->code.words;

	code[STORE] = MI_STORE_WORD;
	code[STORE + 1] = batch->status.address + STARTED * sizeof(__u32);
	code[STORE + 3] = 1;
	code[TAIL] = MI_END_UNLESS_ABOVE;
	code[TAIL + 2] = batch->status.address + KEEP_GOING * sizeof(__u32);
	code[TAIL + 4] = MI_JUMP(true);
	code[TAIL + 5] = batch->code.address + HEAD * sizeof(__u32);
}

/* Has the kernel write the address of a word of @target into the code, at @place. */
static struct drm_i915_gem_relocation_entry relocation(int place, const struct buffer *target,
						       int word, __u32 domain)
{
	return (struct drm_i915_gem_relocation_entry){
		.offset = place * sizeof(__u32),
		.target_handle = target->handle,
		.delta = word * sizeof(__u32),
		.presumed_offset = -1,
		.read_domains = domain,
		/* On gen6, a store reaches only a buffer that is written in this domain. */
		.write_domain = domain & I915_GEM_DOMAIN_INSTRUCTION,
	};
}

/* Returns the number of relocations. */
static int write_narrow_code(const struct batch *batch,
			     struct drm_i915_gem_relocation_entry relocations[2])
{
	__u32 *code = batch->code.words;

	code[TAIL] = MI_JUMP(false);
	relocations[0] = relocation(TAIL + 1, &batch->code, HEAD, I915_GEM_DOMAIN_COMMAND);
	if (!batch->marks_start)
		return 1;
	code[STORE] = MI_STORE_WORD;
	code[STORE + 3] = 1;
	relocations[1] = relocation(STORE + 2, &batch->status, STARTED,
				    I915_GEM_DOMAIN_INSTRUCTION);
	return 2;
}

int batch_submit(struct batch *batch, const struct gpu *gpu, int context)
{
	struct drm_i915_gem_relocation_entry relocations[2];
	struct drm_i915_gem_exec_object2 buffers[2] = {
		{ .handle = batch->status.handle }, { .handle = batch->code.handle },
	};
	/* A length of 0 means the whole buffer, and keeps gen7's command parser out of it. */
	struct drm_i915_gem_execbuffer2 request = {
		.buffers_ptr = (uintptr_t)buffers, .buffer_count = 2,
		.flags = batch->engine, .rsvd1 = context,
	};

	if (batch->wide) {
		write_wide_code(batch);
		buffers[0].flags = EXEC_OBJECT_PINNED;
		buffers[0].offset = batch->status.address;
		buffers[1].flags = EXEC_OBJECT_PINNED;
		buffers[1].offset = batch->code.address;
	} else {
		buffers[1].relocation_count = write_narrow_code(batch, relocations);
		buffers[1].relocs_ptr = (uintptr_t)relocations;
	}
	batch->code.words[HEAD] = MI_ARB_CHECK;
	batch->status.words[STARTED] = 0;
	memset(&batch->status.words[KEEP_GOING], 0xff, sizeof(__u64));
	/* The mappings are write-combined. */
	__sync_synchronize();
	return gpu_ioctl(gpu, DRM_IOCTL_I915_GEM_EXECBUFFER2, &request);
}

/* Without the mark the engine is a ring, which has its work when the submission returns. */
bool batch_has_started(const struct batch *batch)
{
	return !batch->marks_start ||
		__atomic_load_n(&batch->status.words[STARTED], __ATOMIC_ACQUIRE);
}

/* Gen6 and gen7 cannot test a flag, and gen9's blitter runs a copy of the code. */
void batch_end(const struct batch *batch)
{
	memset(&batch->status.words[KEEP_GOING], 0, sizeof(__u64));
	__atomic_store_n(&batch->code.words[HEAD], MI_BATCH_END, __ATOMIC_RELAXED);
	__sync_synchronize();
}

int batch_wait(const struct batch *batch, const struct gpu *gpu, __s64 timeout_ns)
{
	struct drm_i915_gem_wait wait = {
		.bo_handle = batch->code.handle,
		.timeout_ns = timeout_ns,
	};

	return gpu_ioctl(gpu, DRM_IOCTL_I915_GEM_WAIT, &wait);
}

int batch_is_busy(const struct batch *batch, const struct gpu *gpu)
{
	struct drm_i915_gem_busy busy = { .handle = batch->code.handle };

	return gpu_ioctl(gpu, DRM_IOCTL_I915_GEM_BUSY, &busy) ?: !!busy.busy;
}
