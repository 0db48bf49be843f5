// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <mntent.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "file.h"
#include "mount.h"
#include "privilege.h"
#include "seccomp.h"

static const char *lacks_mount_calls(void)
{
	return lacks_capabilities(CAPABILITY(CAP_SYS_ADMIN)) ?: lacks_syscall(SYS_unshare) ?:
	       lacks_syscall(SYS_mount);
}

/* New mounts would otherwise propagate back to the machine's namespace. */
static int unshare_mounts(void)
{
	if (lacks_mount_calls())
		return -EPERM;
	if (unshare(CLONE_NEWNS) || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL))
		return -errno;
	return 0;
}

const char *lacks_private_mounts(void)
{
	const char *remedy = lacks_mount_calls();

	if (remedy)
		return remedy;
	/* A security module may refuse, and in a chroot "/" need not be a mount. */
	return unshare_mounts() ? "needs permission to mount in a namespace of its own" : NULL;
}

int mount_private(const char *type, const char *dir)
{
	return unshare_mounts() ?: mount(type, dir, type, 0, NULL) ? -errno : 0;
}

int mount_lookup(char *path, size_t size, const char *type, const char *option)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent *entry;

	if (!mounts)
		return -errno;
	while ((entry = getmntent(mounts))) {
		if (!strcmp(entry->mnt_type, type) && (!option || hasmntopt(entry, option))) {
			snprintf(path, size, "%s", entry->mnt_dir);
			break;
		}
	}
	endmntent(mounts);
	return entry ? 0 : -ENOENT;
}

int mount_find(char *path, size_t size, const char *type, const char *dir)
{
	if (!mount_lookup(path, size, type, NULL))
		return 0;
	snprintf(path, size, "%s", dir);
	return mount_private(type, dir);
}

/* Looks first, because trying to mount would load the module. */
const char *lacks_overlayfs(void)
{
	char list[4096];

	if (file_read(list, sizeof(list), "/proc/filesystems") || !strstr(list, "\toverlay"))
		return "needs CONFIG_OVERLAY_FS, built in or loaded";
	return NULL;
}

int mount_scratch_overlay(void)
{
	int err = mount_private("tmpfs", "/tmp");

	if (err)
		return err;
	if (chdir("/tmp") || mkdir("top", 0700) || mkdir("bottom", 0700) || mkdir("merged", 0700) ||
	    mknod(OVERLAY_BACKING_FILE, S_IFREG | 0600, 0) ||
	    mount("overlay", "merged", "overlay", MS_RDONLY, "lowerdir=top:bottom"))
		return -errno;
	return 0;
}
