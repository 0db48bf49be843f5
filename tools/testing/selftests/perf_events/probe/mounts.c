// SPDX-License-Identifier: GPL-2.0
/* A uprobe and the file system that its file is on. */
#include <fcntl.h>
#include <sys/mount.h>

#include "lib/util/mount.h"
#include "lib/work/worker.h"
#include "defined.h"
#include "mapped.h"

/*
 * A probe that is placed by a path on overlayfs is hit by the mappings of that path.
 * Source: Documentation/trace/uprobetracer.rst; details from trace_uprobe_enable() in
 * kernel/trace/trace_uprobe.c.
 */
TEST_F(mapped, overlay_is_seen_through)
{
	struct code_file file;
	struct event event;
	char *early;

	REQUIRE(lacks_overlayfs() ?: lacks_private_mounts());
	ASSERT_OK(mount_scratch_overlay());
	code_file_fill(_metadata, &file, open(OVERLAY_BACKING_FILE, O_RDWR));
	file.fd = open(OVERLAY_FILE, O_RDONLY);
	snprintf(file.path, sizeof(file.path), OVERLAY_FILE);
	early = map_code(_metadata, &file);
	event = open_uprobe_in(_metadata, &file, 0, 0);
	CALL(early);
	CALL(map_code(_metadata, &file));
	EXPECT_COUNT(2, &event);
}

#define UNMOUNT()	(umount("/tmp") ? -errno : 0)

/*
 * A uprobe holds its file for as long as it is open or defined, and one that is refused holds
 * nothing. Nor does a probed process that has exited, so the file system can then be unmounted.
 * Source: umount(2), EBUSY; details from free_trace_uprobe() in kernel/trace/trace_uprobe.c.
 */
TEST_F(mapped, file_is_let_go)
{
	struct code_file file;
	struct worker user;
	struct event event;
	char *code;

	REQUIRE(lacks_probe_definitions(UPROBES) ?: lacks_private_mounts());
	if (mount("tmpfs", "/tmp", "tmpfs", 0, NULL))
		SKIP_CASE("needs CONFIG_TMPFS");
	code_file_fill(_metadata, &file, open("/tmp/libcode.so.1", O_CREAT | O_RDWR, 0700));
	code = map_code(_metadata, &file);
	close(file.fd);
	ASSERT_OK(worker_fork(&user));
	ASSERT_EQ(0, munmap(code, CODE_PAGES * PAGE));
	snprintf(file.path, sizeof(file.path), "/tmp");
	event = uprobe_in(_metadata, &file, 0, 0);
	EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
	snprintf(file.path, sizeof(file.path), "/tmp/libcode.so.1");
	event = uprobe_in(_metadata, &file, 1L << 30, 0);
	EXPECT_ERROR(EINVAL, event_probe(&event, TARGET_SELF));
	/* These would push the user's own out of tracefs's error_log. */
	if (!lacks_disposable()) {
		EXPECT_ERROR(EINVAL, probe_define(UPROBES, "p:" PROBE_NAME " /tmp:0"));
		EXPECT_ERROR(EINVAL, probe_define(UPROBES, "p:" PROBE_NAME " %s:0 $x", file.path));
	}

	event = uprobe_in(_metadata, &file, 0, 0);
	ASSERT_OPEN(&event, TARGET_TASK(user.pid), NULL);
	EXPECT_EQ(42, worker_call(&user, call_increment, code));
	ASSERT_OK(worker_exit(&user));
	ASSERT_EQ(-EBUSY, UNMOUNT());
	DEFINE(UPROBES, "p:" PROBE_GROUP "/ %s:0", file.path);
	event_close(&event);
	ASSERT_EQ(-EBUSY, UNMOUNT());
	/* Its name is the file's, up to the first dot. */
	DEFINE(UPROBES, "-:" PROBE_GROUP "/p_libcode_0x0");
	/* Whoever else had a look at the process's memory lets go of it soon. */
	AWAIT(!UNMOUNT());
}
