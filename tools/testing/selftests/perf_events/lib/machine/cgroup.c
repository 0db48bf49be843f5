// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/cpu/cpumask.h"
#include "lib/util/file.h"
#include "lib/util/mount.h"
#include "lib/util/privilege.h"
#include "cgroup.h"
#include "needs.h"
#include "supervisor.h"

static char root[PATH_MAX / 2];

/* A row of /proc/cgroups. */
struct controller {
	/* 0 is cgroup v2. */
	int hierarchy;
	int enabled;
};

/* Without CONFIG_CGROUP_PERF there is no row. */
static int read_controller(struct controller *controller)
{
	char table[4096], *row;

	if (file_read(table, sizeof(table), "/proc/cgroups"))
		return -ENOENT;
	row = strstr(table, "\nperf_event\t");
	if (!row || sscanf(row, "%*s %d %*d %d", &controller->hierarchy, &controller->enabled) != 2)
		return -ENOENT;
	return 0;
}

const char *lacks_cgroup_v2(void)
{
	struct controller controller;

	if (!read_controller(&controller) && controller.hierarchy)
		return "needs the perf_event controller on cgroup v2, not v1";
	return NULL;
}

static int find_root(void)
{
	if (lacks_cgroup_v2())
		return mount_lookup(root, sizeof(root), "cgroup", "perf_event");
	return mount_find(root, sizeof(root), "cgroup2", "/sys/fs/cgroup");
}

/* The root of a cgroup namespace is an ordinary cgroup, and only those of v2 have a type. */
static int read_root_type(char *type, size_t size)
{
	return file_read(type, size, "%s/cgroup.type", root);
}

/* With nsdelegate, no task can be moved to a cgroup that is outside the mover's namespace. */
static bool root_is_out_of_reach(void)
{
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	char line[PATH_MAX], from[PATH_MAX], dir[PATH_MAX];
	bool out_of_reach = false;

	if (!mounts)
		return false;
	/* The last mount on a directory hides the others. */
	while (fgets(line, sizeof(line), mounts)) {
		if (sscanf(line, "%*d %*d %*s %s %s", from, dir) == 2 && !strcmp(dir, root))
			out_of_reach = !strncmp(from, "/..", 3) && strstr(line, "nsdelegate");
	}
	fclose(mounts);
	return out_of_reach;
}

static const char *lacks_usable_root(void)
{
	char text[4096];

	if (root_is_out_of_reach())
		return "needs cgroup2 mounted for its own cgroup namespace";
	/* A new cpuset of v1 has no CPU, and so takes no task. */
	if (!mount_lookup(text, sizeof(text), "cgroup", "cpuset") && !strcmp(text, root))
		return "needs perf_event and cpuset on different cgroup v1 hierarchies";
	if (read_root_type(text, sizeof(text)))
		return NULL;
	if (strcmp(text, "domain"))
		return "needs a cgroup namespace whose root is not threaded";
	/* wake_implicit_controllers() cannot help from inside a namespace. */
	if (!file_read(text, sizeof(text), "%s/cgroup.stat", root) &&
	    strstr(text, "nr_subsys_perf_event 0\n"))
		return "needs some controller enabled in the machine's root cgroup";
	return NULL;
}

const char *lacks_cgroups(void)
{
	const char *remedy = lacks_cpu_events();
	struct controller controller;

	if (remedy)
		return remedy;
	if (read_controller(&controller))
		return "needs CONFIG_CGROUP_PERF";
	if (!controller.enabled)
		return "needs a boot without cgroup_disable=perf_event";
	if (find_root())
		return "needs a mount of the cgroup hierarchy that has perf_event";
	if (!access(root, W_OK))
		return lacks_usable_root();
	if (errno == EROFS)
		return "needs a writable cgroup mount";
	/* Not even its owner may write to the machine's root cgroup. */
	return lacks_capabilities(CAPABILITY(CAP_DAC_OVERRIDE)) ?:
	       "needs root, or permission to create cgroups";
}

static int remove_cgroup(const char *path, const char *unused)
{
	char dir[PATH_MAX];
	int err = find_root();

	if (err)
		return err;
	snprintf(dir, sizeof(dir), "%s/%s", root, path);
	return rmdir(dir) && errno != ENOENT ? -errno : 0;
}

static int control(const char *unused, const char *change)
{
	return find_root() ?: file_write(change, "%s/cgroup.subtree_control", root);
}

/*
 * New cgroups get the implicit perf_event controller only once the root's
 * subtree_control has been written, which no init has done on a bare initramfs.
 * Only the machine's root needs that. In a namespace's root, which has processes,
 * the write would fail or leave its children unable to take any.
 */
static int wake_implicit_controllers(void)
{
	char list[256], change[32];
	int err;

	if (lacks_cgroup_v2() || !read_root_type(list, sizeof(list)))
		return 0;
	err = file_read(list, sizeof(list), "%s/cgroup.subtree_control", root);
	if (err || *list)
		return err;
	err = file_read(list, sizeof(list), "%s/cgroup.controllers", root);
	if (err || !*list)
		return err;

	snprintf(change, sizeof(change), "-%.*s", (int)strcspn(list, " "), list);
	err = undo_after_case(control, "cgroup.subtree_control", change);
	change[0] = '+';
	return err ?: control(NULL, change);
}

int cgroup_recreate(struct cgroup *cgroup)
{
	char dir[PATH_MAX];
	struct stat status;

	snprintf(dir, sizeof(dir), "%s%s", root, cgroup->path);
	if (mkdir(dir, 0755))
		return -errno;
	cgroup->fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (cgroup->fd < 0 || fstat(cgroup->fd, &status))
		return -errno;
	cgroup->id = status.st_ino;
	return 0;
}

int cgroup_create(struct cgroup *cgroup, const struct cgroup *parent)
{
	static int created;
	int err;

	err = find_root() ?: wake_implicit_controllers();
	if (err)
		return err;
	if (snprintf(cgroup->path, sizeof(cgroup->path), "%s/perf-selftests-%d-%d",
		     parent ? parent->path : "", getpid(), created++) >= (int)sizeof(cgroup->path))
		return -ENAMETOOLONG;
	return undo_after_case(remove_cgroup, cgroup->path, "") ?: cgroup_recreate(cgroup);
}

int cgroup_remove(struct cgroup *cgroup)
{
	close(cgroup->fd);
	cgroup->fd = -1;
	return remove_cgroup(cgroup->path, "");
}

int cgroup_move(const struct cgroup *cgroup, pid_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	return file_write(text, "%s%s/cgroup.procs", root, cgroup->path);
}

int cgroup_enter(const struct cgroup *cgroup, pid_t pid)
{
	struct cpumask affinity;

	/* Before Linux 6.2, a cpuset takes away the affinity of a task that joins it. */
	return affinity_get(pid, &affinity) ?: cgroup_move(cgroup, pid) ?:
	       affinity_set(pid, &affinity);
}
