/* SPDX-License-Identifier: GPL-2.0 */
/* Cgroups that last for one case, on whichever hierarchy has the perf_event controller. */
#ifndef SUITE_CGROUP_H
#define SUITE_CGROUP_H

#include <linux/types.h>
#include <sys/types.h>

struct cgroup {
	/* Relative to the mount. */
	char path[128];
	int fd;
	__u64 id;
};

const char *lacks_cgroups(void);
/* For what only cgroup v2 has, such as CLONE_INTO_CGROUP and BPF's cgroup ids. */
const char *lacks_cgroup_v2(void);

/* @parent may be NULL. */
int cgroup_create(struct cgroup *cgroup, const struct cgroup *parent);
/* For a case that needs many fresh cgroups: a new one can take the path of one that is removed. */
int cgroup_remove(struct cgroup *cgroup);
int cgroup_recreate(struct cgroup *cgroup);
/* Moves a process, 0 being the caller. */
int cgroup_enter(const struct cgroup *cgroup, pid_t pid);
/* The same for a process that may change its own affinity meanwhile. */
int cgroup_move(const struct cgroup *cgroup, pid_t pid);

#endif /* SUITE_CGROUP_H */
