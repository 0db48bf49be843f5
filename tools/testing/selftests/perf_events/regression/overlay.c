// SPDX-License-Identifier: GPL-2.0
/*
 * A mapping of a file on overlayfs is backed by another file, but its record
 * must name the one that the program opened: that is where perf finds symbols.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/harness/expect.h"
#include "lib/util/mount.h"
#include "common.h"

struct mmap2_body {
	__u32 pid, tid;
	__u64 addr, len, pgoff;
	__u32 major, minor;
	__u64 inode, inode_generation;
	__u32 prot, flags;
	char filename[];
};

FIXTURE(overlay)
{
	struct stat file;
	const struct mmap2_body *mapping;
};

FIXTURE_SETUP(overlay)
{
	struct record record;
	struct event event;
	struct ring ring;
	void *address;
	int fd;

	REQUIRE(lacks_perf() ?: lacks_overlayfs() ?: lacks_private_mounts());
	ASSERT_OK(mount_scratch_overlay());
	fd = open(OVERLAY_FILE, O_RDONLY);
	ASSERT_EQ(0, fstat(fd, &self->file));
	init_software(_metadata, &event, PERF_COUNT_SW_DUMMY);
	event.attr.mmap_data = 1;
	event.attr.mmap2 = 1;
	event.attr.disabled = 1;
	ASSERT_OPEN(&event, TARGET_SELF, NULL);
	ASSERT_OK(ring_map(&ring, &event, 1));

	ASSERT_OK(event_enable(&event));
	address = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	record = NEXT_RECORD(&ring, PERF_RECORD_MMAP2);
	self->mapping = record.body.at;
	ASSERT_EQ((unsigned long)address, self->mapping->addr);
}

FIXTURE_TEARDOWN(overlay)
{
}

/*
 * The PERF_RECORD_MMAP2 for a file on overlayfs has the path that the program opened, not that
 * of the backing file.
 * Source: commit "perf/core: Fix MMAP event path names with backing files".
 */
TEST_F(overlay, mapping_has_its_path)
{
	ASSERT_STREQ(OVERLAY_FILE, self->mapping->filename);
}

/*
 * The PERF_RECORD_MMAP2 for a file on overlayfs has the device and inode that fstat(2) gives,
 * not those of the backing file.
 * Source: commit "perf/core: Fix MMAP2 event device with backing files".
 */
TEST_F(overlay, mapping_has_its_device)
{
	EXPECT_EQ(self->file.st_dev, makedev(self->mapping->major, self->mapping->minor));
	EXPECT_EQ(self->file.st_ino, self->mapping->inode);
}
