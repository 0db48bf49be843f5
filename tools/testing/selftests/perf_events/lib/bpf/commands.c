// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/compiler.h>

#include "commands.h"

#ifdef HAVE_LIBBPF
#include <bpf/bpf.h>

#define LIBBPF(call)	(call)
#else
#define LIBBPF(...)	(-ENOPKG)
#endif

int program_load(enum bpf_prog_type type, __u32 flags, const struct bpf_insn *body, int count)
{
	struct bpf_insn code[count + 2] __maybe_unused;

	for (int i = 0; i < count; i++)
		code[i] = body[i];
	code[count] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	code[count + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	return LIBBPF(({
		LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = flags);

		bpf_prog_load(type, NULL, "GPL", code, count + 2, &options);
	}));
}

int program_by_id(__u32 id)
{
	return LIBBPF(bpf_prog_get_fd_by_id(id));
}

int link_create(int program_fd, int event_fd, __u64 cookie, __u32 flags)
{
	return LIBBPF(({
		LIBBPF_OPTS(bpf_link_create_opts, options, .flags = flags,
			    .perf_event.bpf_cookie = cookie);

		bpf_link_create(program_fd, event_fd, BPF_PERF_EVENT, &options);
	}));
}

int object_info(int fd, void *info, __u32 size)
{
	return LIBBPF(bpf_obj_get_info_by_fd(fd, info, &size));
}

int task_fd_query(pid_t task, int fd, struct fd_query *query)
{
	return LIBBPF(bpf_task_fd_query(task, fd, 0, query->name, &query->length,
					&query->program_id, &query->type, &query->offset,
					&query->address));
}

int stack_map_create(__u32 key_size, __u32 value_size, __u32 entries, __u32 flags)
{
	return LIBBPF(({
		LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);

		bpf_map_create(BPF_MAP_TYPE_STACK_TRACE, NULL, key_size, value_size, entries,
			       &options);
	}));
}

int map_lookup(int map_fd, __u32 key, void *value)
{
	return LIBBPF(bpf_map_lookup_elem(map_fd, &key, value));
}

int map_lookup_and_delete(int map_fd, __u32 key, void *value)
{
	return LIBBPF(bpf_map_lookup_and_delete_elem(map_fd, &key, value));
}

int map_update(int map_fd, __u32 key, const void *value)
{
	return LIBBPF(bpf_map_update_elem(map_fd, &key, value, BPF_ANY));
}

int map_delete(int map_fd, __u32 key)
{
	return LIBBPF(bpf_map_delete_elem(map_fd, &key));
}

int map_next_key(int map_fd, const __u32 *key, __u32 *next)
{
	return LIBBPF(bpf_map_get_next_key(map_fd, key, next));
}
