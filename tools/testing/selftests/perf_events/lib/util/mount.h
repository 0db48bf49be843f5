/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel file systems, mounted where only this process and its children see them. */
#ifndef SUITE_MOUNT_H
#define SUITE_MOUNT_H

#include <stddef.h>

const char *lacks_private_mounts(void);

/* Mounts a new @type on @dir. The caller must have no other thread yet. */
int mount_private(const char *type, const char *dir);

/* Gives the path of a mounted @type, or -ENOENT. It must have @option, unless that is NULL. */
int mount_lookup(char *path, size_t size, const char *type, const char *option);

/* Gives the path of a mounted @type. If there is none, mounts one on @dir first. */
int mount_find(char *path, size_t size, const char *type, const char *dir);

#define OVERLAY_FILE		"/tmp/merged/file"
#define OVERLAY_BACKING_FILE	"/tmp/bottom/file"

const char *lacks_overlayfs(void);
/* Hides /tmp behind a read-only overlay that has one empty file, and changes to that folder. */
int mount_scratch_overlay(void);

#endif /* SUITE_MOUNT_H */
