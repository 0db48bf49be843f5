/* SPDX-License-Identifier: GPL-2.0 */
/* Loading one program of an object, and attaching it. */
#ifndef SUITE_BPF_PROGRAM_COMMON_H
#define SUITE_BPF_PROGRAM_COMMON_H

#include <sys/prctl.h>

#include "lib/bpf/bpf.h"
#include "lib/bpf/commands.h"
#include "lib/harness/expect.h"
#include "progs/state.h"

#define HITS		12
#define COOKIE		0x123456789abcdef0ULL
#define KEEP_ALL	(~0ULL)

struct program {
	struct progs progs;
	const char *name;
	int fd;
	union {
		struct watch *watch;
		struct gate_state *gate;
		struct helper_state *helper;
	};
};

static inline enum bpf_prog_type type_of_program(const char *name)
{
	if (strstr(name, "probe"))
		return BPF_PROG_TYPE_KPROBE;
	return strstr(name, "tracepoint") ? BPF_PROG_TYPE_TRACEPOINT : BPF_PROG_TYPE_PERF_EVENT;
}

/* A program that does nothing, and keeps every hit. */
static inline int load_idle(struct __test_metadata *_metadata, enum bpf_prog_type type, __u32 flags)
{
	int fd;

	REQUIRE(lacks_bpf());
	fd = program_load(type, flags, NULL, 0);
	if (fd == -EINVAL && flags == BPF_F_SLEEPABLE)
		SKIP_CASE("needs a kernel on which programs of this type may sleep");
	ASSERT_OK(fd);
	return fd;
}

static inline void program_open(struct __test_metadata *_metadata, struct program *program,
				const char *object, const char *name, bool sleepable)
{
	REQUIRE(lacks_bpf());
	program->name = name;
	ASSERT_OK(progs_open(&program->progs, object) ?: progs_keep_only(&program->progs, name));
	if (sleepable) {
		close(load_idle(_metadata, type_of_program(name), BPF_F_SLEEPABLE));
		ASSERT_OK(progs_make_sleepable(&program->progs, name));
	}
}

/* Also gives the caller, and so its later children, the name that the program watches for. */
static inline void program_finish(struct __test_metadata *_metadata, struct program *program)
{
	char name[16];

	ASSERT_OK(progs_load(&program->progs));
	program->fd = progs_fd(&program->progs, program->name);
	program->watch = program->progs.state;
	snprintf(name, sizeof(name), "bp%06x", getpid());
	ASSERT_EQ(0, prctl(PR_SET_NAME, name));
	memcpy(&program->watch->name, name, sizeof(program->watch->name));
}

static inline struct program load_program(struct __test_metadata *_metadata, const char *object,
					  const char *name, bool sleepable)
{
	struct program program;

	program_open(_metadata, &program, object, name, sleepable);
	program_finish(_metadata, &program);
	return program;
}

static inline int set_bpf(const struct event *event, int program_fd)
{
	return event_ioctl(event, PERF_EVENT_IOC_SET_BPF, program_fd);
}

static inline __u32 id_of_program(struct __test_metadata *_metadata, int fd)
{
	struct bpf_prog_info info = {};

	ASSERT_OK(object_info(fd, &info, sizeof(info)));
	return info.id;
}

#endif /* SUITE_BPF_PROGRAM_COMMON_H */
