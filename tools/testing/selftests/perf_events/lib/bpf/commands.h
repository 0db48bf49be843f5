/* SPDX-License-Identifier: GPL-2.0 */
/* Commands of bpf(2) whose own answers are under test. Without libbpf, each is -ENOPKG. */
#ifndef SUITE_BPF_COMMANDS_H
#define SUITE_BPF_COMMANDS_H

#include <linux/bpf.h>
#include <sys/types.h>

/* Loads a program that executes @count instructions and then returns 1. */
int program_load(enum bpf_prog_type type, __u32 flags, const struct bpf_insn *body, int count);
int program_by_id(__u32 id);
int link_create(int program_fd, int event_fd, __u64 cookie, __u32 flags);
/* Of a program, a map or a link. */
int object_info(int fd, void *info, __u32 size);

struct fd_query {
	/* In: the room at @name. Out: the name's length. */
	__u32 length;
	char *name;
	__u32 program_id;
	__u32 type;
	__u64 offset;
	__u64 address;
};

int task_fd_query(pid_t task, int fd, struct fd_query *query);

int stack_map_create(__u32 key_size, __u32 value_size, __u32 entries, __u32 flags);
int map_lookup(int map_fd, __u32 key, void *value);
int map_lookup_and_delete(int map_fd, __u32 key, void *value);
int map_update(int map_fd, __u32 key, const void *value);
int map_delete(int map_fd, __u32 key);
/* With a @key of NULL, the first. */
int map_next_key(int map_fd, const __u32 *key, __u32 *next);

#endif /* SUITE_BPF_COMMANDS_H */
