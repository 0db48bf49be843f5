// SPDX-License-Identifier: GPL-2.0
/* Which mappings of a file get its probes, and what is left of a probe when it has gone. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/machine/memory.h"
#include "lib/util/file.h"
#include "lib/util/mount.h"
#include "lib/work/worker.h"
#include "defined.h"
#include "mapped.h"

/* A line of /proc/self/smaps, for the mapping that begins at @start. */
static long kb_of_mapping(struct __test_metadata *_metadata, const char *start, const char *line)
{
	static char smaps[256 * 1024];
	char heading[32], *at;

	if (file_read(smaps + 1, sizeof(smaps) - 1, "/proc/self/smaps") == -ENOENT)
		SKIP_CASE("needs CONFIG_PROC_PAGE_MONITOR");
	smaps[0] = '\n';
	snprintf(heading, sizeof(heading), "\n%08lx-", (unsigned long)start);
	at = strstr(strstr(smaps, heading) ?: "", line);
	ASSERT_THAT(at, "smaps has no %s for %p", line, start);
	return atol(at + strlen(line));
}

/*
 * The kernel keeps a probed page that is in a CPU's batch for the LRU lists. A new page is, and so
 * is one that its second use makes active. This brings the first page of @file past both, for a
 * caller that has stayed on one CPU.
 */
static void settle_page(struct __test_metadata *_metadata, const struct code_file *file)
{
	struct event event = open_uprobe_in(_metadata, file, PAGE - INCREMENT_SIZE, 0);

	event_close(&event);
	ASSERT_OK(release_batched_pages());
}

#define FILES	3

/*
 * A mapping of any part of a file gets just the probes of that part and that file, from the one on
 * its first instruction to the one on its last.
 * Source: Documentation/trace/uprobetracer.rst; details from build_probe_list() in
 * kernel/events/uprobes.c.
 */
TEST_F(mapped, part_gets_its_own_probes)
{
	/* The last has no probe. */
	struct code_file files[FILES + 1];
	struct event event;
	int hits = 0;

	for (int i = 0; i <= FILES; i++)
		code_file_create(_metadata, &files[i]);
	for (int i = 0; i < FILES * CODE_PAGES; i++) {
		const char *path = files[i % FILES].path;
		long start = i / FILES * PAGE;

		DEFINE(UPROBES, "p:" PROBE_NAME " %s:%ld", path, start);
		DEFINE(UPROBES, "p:" PROBE_NAME " %s:%ld", path, start + PAGE - RETURN_SIZE);
	}
	event = open_defined(_metadata, TARGET_SELF);

	for (int i = 0; i < (FILES + 1) * CODE_PAGES * CODE_PAGES; i++) {
		int first = i % CODE_PAGES, pages = i / CODE_PAGES % CODE_PAGES + 1;
		int which = i / CODE_PAGES / CODE_PAGES;
		char *around, *part;

		if (first + pages > CODE_PAGES)
			continue;
		/* A probe that is put just outside the part lands in the file without probes. */
		around = map_pages(_metadata, &files[FILES], 0, pages + 2, EXECUTABLE, MAP_PRIVATE);
		part = mmap(around + PAGE, pages * PAGE, EXECUTABLE, MAP_PRIVATE | MAP_FIXED,
			    files[which].fd, first * PAGE);
		ASSERT_EQ(around + PAGE, part);
		for (char *page = part; page < part + pages * PAGE; page += PAGE) {
			CALL(page);
			CALL(page + PAGE - INCREMENT_SIZE);
			hits += which < FILES ? 2 : 0;
		}
		EXPECT_COUNT(hits, &event);
		EXPECT_UNPATCHED(part - INCREMENT_SIZE);
		if (pages + 1 < CODE_PAGES)
			EXPECT_UNPATCHED(part + pages * PAGE);
		ASSERT_EQ(0, munmap(around, (pages + 2) * PAGE));
	}
}

/*
 * A probe changes neither its file, nor a mapping that is shared or writable.
 * Source: mmap(2), MAP_SHARED; details from valid_vma() in kernel/events/uprobes.c.
 */
TEST_F(mapped, file_and_data_are_spared)
{
	char *code = map_code(_metadata, &self->file), *others[4], bytes[INCREMENT_SIZE + 1];
	struct event event = {};

	for (int i = 0; i < ARRAY_SIZE(others); i++) {
		if (i == ARRAY_SIZE(others) / 2)
			event = open_uprobe_in(_metadata, &self->file, 0, 0);
		others[i] = map_pages(_metadata, &self->file, 0, 1, i % 2 ? EXECUTABLE : WRITABLE,
				      i % 2 ? MAP_SHARED : MAP_PRIVATE);
	}
	CALL(code);
	EXPECT_COUNT(1, &event);
	for (int i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_UNPATCHED(others[i]);
	ASSERT_EQ(sizeof(bytes), pread(self->file.fd, bytes, sizeof(bytes), 0));
	EXPECT_UNPATCHED(bytes);
}

/*
 * A probe is in a mapping that is made executable only later, and stays while the mapping is split
 * and joined. It is taken out of one that has become writable or inaccessible.
 * Source: Documentation/trace/uprobetracer.rst; details from valid_vma() in
 * kernel/events/uprobes.c.
 */
TEST_F(mapped, probe_outlasts_mprotect)
{
	struct event event = open_uprobe_in(_metadata, &self->file, PAGE, 0);
	char *code = map_pages(_metadata, &self->file, 0, CODE_PAGES, PROT_NONE, MAP_PRIVATE);
	char *hidden = map_code(_metadata, &self->file);

	ASSERT_EQ(0, mprotect(code + PAGE, PAGE, EXECUTABLE));
	CALL(code + PAGE);
	ASSERT_EQ(0, mprotect(code, CODE_PAGES * PAGE, EXECUTABLE));
	CALL(code + PAGE);
	EXPECT_COUNT(2, &event);

	ASSERT_EQ(0, mprotect(code, CODE_PAGES * PAGE, WRITABLE));
	ASSERT_EQ(0, mprotect(hidden, CODE_PAGES * PAGE, PROT_NONE));
	event_close(&event);
	ASSERT_EQ(0, mprotect(hidden, CODE_PAGES * PAGE, EXECUTABLE));
	EXPECT_UNPATCHED(code + PAGE);
	EXPECT_UNPATCHED(hidden + PAGE);
}

struct moves {
	char *code, *elsewhere;
};

/* Makes three calls. Away and back: only a page of the same mapping can join it. */
static int move_and_grow(void *argument)
{
	struct moves *moves = argument;
	char *code = moves->code, *moved = moves->elsewhere;

	if (munmap(code + 2 * PAGE, PAGE) ||
	    mremap(code, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, moved) != moved)
		return -errno;
	call_increment(moved);
	if (mremap(moved, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) != code)
		return -errno;
	call_increment(code);
	if (mremap(code, 2 * PAGE, 3 * PAGE, 0) != code)
		return -errno;
	return call_increment(code + 2 * PAGE);
}

/*
 * mremap() moves a probed page and makes no second copy of it, also where the page joins the
 * mapping next to it. A mapping that grows gets the probes of its new part.
 *
 * A kernel that loses a page reports a BUG when it frees the address space. With a child on this
 * CPU, that happens before the case ends.
 * Source: commit "mm: fix uprobe pte be overwritten when expanding vma".
 */
TEST_F(mapped, probe_moves_and_grows)
{
	struct moves moves = {
		map_code(_metadata, &self->file),
		map_pages(_metadata, &self->file, 0, 1, EXECUTABLE, MAP_PRIVATE),
	};
	struct worker mover;
	struct event event;

	REQUIRE(lacks_disposable());
	DEFINE(UPROBES, "p:" PROBE_NAME " %s:0", self->file.path);
	DEFINE(UPROBES, "p:" PROBE_NAME " %s:%ld", self->file.path, 2 * PAGE);
	ASSERT_OK(pin_to_cpu(test_cpu(0)) ?: worker_fork(&mover));
	event = open_defined(_metadata, TARGET_TASK(mover.pid));

	EXPECT_EQ(42, worker_call(&mover, move_and_grow, &moves));
	EXPECT_COUNT(3, &event);
	event_close(&event);
	EXPECT_EQ(false, worker_call(&mover, differs_from_increment, moves.code));
	EXPECT_EQ(false, worker_call(&mover, differs_from_increment, moves.code + 2 * PAGE));
	ASSERT_OK(worker_exit(&mover));
}

/*
 * When the last probe of a page goes, the process shares the file's page again, unless it has
 * changed that page itself. Another probe in the page stays.
 * Source: no written promise; __uprobe_write() in kernel/events/uprobes.c.
 */
TEST_F(mapped, page_is_given_back)
{
	char *clean = map_code(_metadata, &self->file), *changed;
	struct event event;

	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	changed = map_pages(_metadata, &self->file, 0, 1, WRITABLE, MAP_PRIVATE);
	changed[PAGE / 2] = 7;
	ASSERT_EQ(0, mprotect(changed, PAGE, EXECUTABLE));
	event = open_uprobe_in(_metadata, &self->file, 0, 0);
	settle_page(_metadata, &self->file);
	EXPECT_EQ(PAGE / 1024, kb_of_mapping(_metadata, clean, "Anonymous:"));
	CALL(clean);
	EXPECT_COUNT(1, &event);

	event_close(&event);
	EXPECT_EQ(0, kb_of_mapping(_metadata, clean, "Anonymous:"));
	EXPECT_UNPATCHED(clean);
	EXPECT_UNPATCHED(changed);
	EXPECT_EQ(7, changed[PAGE / 2]);
}

/*
 * After a fork, parent and child share the page with the probe. Taking the probe out of one leaves
 * it in the other.
 * Source: fork(2); details from __uprobe_write() in kernel/events/uprobes.c.
 */
TEST_F(mapped, child_keeps_its_probe)
{
	char *code = map_code(_metadata, &self->file);
	struct event own, of_child;
	struct worker child;

	DEFINE(UPROBES, "p:" PROBE_NAME " %s:0", self->file.path);
	of_child = own = open_defined(_metadata, TARGET_SELF);
	/* Otherwise the open would write the trap again, and so give the child its own page. */
	of_child.attr.enable_on_exec = 1;
	ASSERT_OK(worker_fork(&child));
	ASSERT_OPEN(&of_child, TARGET_TASK(child.pid), NULL);
	ASSERT_OK(worker_call(&child, close_event, &own));
	event_close(&own);
	EXPECT_UNPATCHED(code);
	EXPECT_EQ(42, worker_call(&child, call_increment, code));
	EXPECT_COUNT(1, &of_child);
}

struct copies {
	char *whole, *before, *from;
};

/* Returns a bit for each place that is not as it should be after the first hit. */
static int hit_one_copy(void *argument)
{
	struct copies *copies = argument;

	call_increment(copies->whole + PAGE);
	return differs_from_increment(copies->whole + PAGE) |
	       differs_from_increment(copies->from) << 1 |
	       !!memcmp(copies->before + PAGE, TRAP, sizeof(TRAP) - 1) << 2;
}

/*
 * The first hit in a child that no event watches takes the probe out of each of its mappings of
 * that place. A trap in another file, at the same offset and next to the probed file, stays.
 * Source: include/linux/uprobes.h, UPROBE_HANDLER_REMOVE; details from unapply_uprobe() in
 * kernel/events/uprobes.c.
 */
TEST_F(mapped, unwatched_child_loses_each_copy)
{
	struct copies copies = {
		.whole = map_code(_metadata, &self->file),
		.from = map_pages(_metadata, &self->file, 1, 1, EXECUTABLE, MAP_PRIVATE),
	};
	struct code_file other;
	struct worker child;
	struct event event;

	code_file_create(_metadata, &other);
	copies.before = map_pages(_metadata, &other, 0, 2, WRITABLE, MAP_PRIVATE);
	memcpy(copies.before + PAGE, TRAP, sizeof(TRAP) - 1);
	ASSERT_EQ(copies.before, mmap(copies.before, PAGE, EXECUTABLE, MAP_PRIVATE | MAP_FIXED,
				      self->file.fd, 0));
	event = open_uprobe_in(_metadata, &self->file, PAGE, 0);
	ASSERT_OK(worker_fork(&child));
	EXPECT_EQ(0, worker_call(&child, hit_one_copy, &copies));
	CALL(copies.from);
	EXPECT_COUNT(1, &event);
}

/*
 * If a program has discarded the page with a probe, closing the event leaves its code as in the
 * file, and makes no private copy of it.
 * Source: madvise(2), MADV_DONTNEED; details from verify_opcode() in kernel/events/uprobes.c.
 */
TEST_F(mapped, page_may_be_discarded)
{
	char *code = map_code(_metadata, &self->file);
	struct event event = open_uprobe_in(_metadata, &self->file, 0, 0);

	CALL(code);
	EXPECT_COUNT(1, &event);
	ASSERT_EQ(0, madvise(code, PAGE, MADV_DONTNEED));
	/* As a linker writes a new version into the same file. */
	put_code(_metadata, &self->file, 0, "\0\0\0\0", 4);
	event_close(&event);
	EXPECT_EQ(0, memcmp(code, "\0\0\0\0", 4));
	EXPECT_EQ(0, kb_of_mapping(_metadata, code, "Anonymous:"));
}

#define HUGE_SIZE	"/sys/kernel/mm/transparent_hugepage/hpage_pmd_size"

/*
 * A probe works in code that is mapped by a huge page, and when it has gone the code can be mapped
 * so again. A probe for another process does not split the page.
 * Source: commit "uprobe: only do FOLL_SPLIT_PMD for uprobe register"; details from uprobe_write()
 * in kernel/events/uprobes.c.
 */
TEST_F(mapped, huge_page_is_split_and_mended)
{
	struct code_file file;
	struct worker other;
	struct event event;
	char *code;
	long size;

	REQUIRE(lacks_private_mounts());
	if (file_read_long(&size, HUGE_SIZE) || mount("tmpfs", "/tmp", "tmpfs", 0, "huge=always"))
		SKIP_CASE("needs CONFIG_TRANSPARENT_HUGEPAGE");
	code_file_fill(_metadata, &file, open("/tmp", O_TMPFILE | O_RDWR, 0700));
	ASSERT_EQ(0, ftruncate(file.fd, size));
	code = map_pages(_metadata, &file, 0, size / PAGE, EXECUTABLE, MAP_PRIVATE);
	CALL(code);
	if (!kb_of_mapping(_metadata, code, "ShmemPmdMapped:"))
		INCONCLUSIVE("the kernel had no huge page for the file");

	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	event = open_uprobe_in(_metadata, &file, 0, 0);
	settle_page(_metadata, &file);
	for (int page = 0; page < CODE_PAGES; page++)
		CALL(code + page * PAGE);
	EXPECT_COUNT(1, &event);
	event_close(&event);
	CALL(code);
	EXPECT_UNPATCHED(code);
	ASSERT_EQ(size / 1024, kb_of_mapping(_metadata, code, "ShmemPmdMapped:"));

	ASSERT_OK(worker_fork(&other));
	EXPECT_ERROR(0, event_probe(&event, TARGET_TASK(other.pid)));
	EXPECT_EQ(size / 1024, kb_of_mapping(_metadata, code, "ShmemPmdMapped:"));
}
