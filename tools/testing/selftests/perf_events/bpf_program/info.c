// SPDX-License-Identifier: GPL-2.0
/* What the kernel reports about a program's attachment: bpftool link and bpftool perf. */
#include "lib/util/file.h"
#include "lib/util/privilege.h"
#include "lib/util/symbols.h"
#include "hooks.h"

#define NAME_ROOM	256

/* It must be in the file, which a variable that starts as zero is not. */
short link_semaphore = 1;

/* What all three reports should say. */
struct attachment {
	const char *name;
	__u64 offset;
	/* A kprobe's address, or the offset of a uprobe's semaphore. */
	__u64 address;
};

FIXTURE(report)
{
	struct event event;
	struct attachment expected;
	__u32 program_id;
	int link;
	/* Begins and ends with a newline. Empty without a /proc of our own. */
	char fdinfo[1024];
};

FIXTURE_VARIANT(report)
{
	const struct hook *hook;
	enum bpf_task_fd_type fd_type;
	/* The probe is defined there, and opened as a tracepoint. */
	const char *file;
};

FIXTURE_VARIANT_ADD(report, tracepoint) { &hook_tracepoint, BPF_FD_TYPE_TRACEPOINT };
FIXTURE_VARIANT_ADD(report, syscall) { &hook_syscall, BPF_FD_TYPE_TRACEPOINT };
FIXTURE_VARIANT_ADD(report, uprobe) { &hook_uprobe, BPF_FD_TYPE_UPROBE };
FIXTURE_VARIANT_ADD(report, uretprobe) { &hook_uretprobe, BPF_FD_TYPE_URETPROBE };
FIXTURE_VARIANT_ADD(report, defined_uprobe) { &hook_uprobe, BPF_FD_TYPE_UPROBE, "uprobe_events" };
FIXTURE_VARIANT_ADD(report, kprobe) { &hook_kprobe, BPF_FD_TYPE_KPROBE };
FIXTURE_VARIANT_ADD(report, kretprobe) { &hook_kretprobe, BPF_FD_TYPE_KRETPROBE };
FIXTURE_VARIANT_ADD(report, defined_kprobe) { &hook_kprobe, BPF_FD_TYPE_KPROBE, "kprobe_events" };

/* What a link calls each type of descriptor. */
static const struct {
	enum bpf_perf_event_type type;
	const char *name;
} link_kinds[] = {
	[BPF_FD_TYPE_TRACEPOINT] = { BPF_PERF_EVENT_TRACEPOINT, "tracepoint" },
	[BPF_FD_TYPE_UPROBE] = { BPF_PERF_EVENT_UPROBE, "uprobe" },
	[BPF_FD_TYPE_URETPROBE] = { BPF_PERF_EVENT_URETPROBE, "uretprobe" },
	[BPF_FD_TYPE_KPROBE] = { BPF_PERF_EVENT_KPROBE, "kprobe" },
	[BPF_FD_TYPE_KRETPROBE] = { BPF_PERF_EVENT_KRETPROBE, "kretprobe" },
};

static void describe_uprobe(struct __test_metadata *_metadata, FIXTURE_DATA(report) * self,
			    const char *file)
{
	struct symbol semaphore;
	struct pmu uprobes;
	char terms[64];

	ASSERT_OK(symbol_find(&semaphore, "link_semaphore") ?: pmu_find(&uprobes, "uprobe"));
	snprintf(terms, sizeof(terms), "ref_ctr_offset=%llu", semaphore.file_offset);
	ASSERT_OK(pmu_encode_terms(&uprobes, terms, &self->event.attr));
	self->expected = (struct attachment){
		SELF_EXE, self->event.attr.probe_offset, semaphore.file_offset
	};
	if (file)
		ASSERT_OK(probe_define(file, "p:" PROBE_GROUP "/linked " SELF_EXE ":%#llx(%#llx)",
				       self->expected.offset, self->expected.address));
}

static void describe_kprobe(struct __test_metadata *_metadata, FIXTURE_DATA(report) * self,
			    const char *file)
{
	REQUIRE(lacks_kernel_addresses());
	self->expected = (struct attachment){
		KPROBE_FUNCTION, 0, kernel_symbol_address(KPROBE_FUNCTION)
	};
	if (file)
		ASSERT_OK(probe_define(file, "p:" PROBE_GROUP "/linked " KPROBE_FUNCTION));
}

static void read_fdinfo(FIXTURE_DATA(report) * self)
{
	sprintf(self->fdinfo, "\n");
	if (file_read(self->fdinfo + 1, sizeof(self->fdinfo) - 2, "/proc/self/fdinfo/%d",
		      self->link))
		self->fdinfo[0] = 0;
	else
		strcat(self->fdinfo, "\n");
}

FIXTURE_SETUP(report)
{
	const struct hook *hook = variant->hook;
	int program;

	self->event = event_of_hook(_metadata, hook);
	REQUIRE(variant->file ? lacks_probe_definitions(variant->file) : NULL);
	if (hook->source == &source_calls)
		describe_uprobe(_metadata, self, variant->file);
	else if (hook->source == &source_kernel_calls)
		describe_kprobe(_metadata, self, variant->file);
	else
		self->expected.name = strchr(hook->tracepoint ?: SYSCALL_TRACEPOINT, '/') + 1;
	if (variant->file)
		ASSERT_OK(event_init_tracepoint(&self->event, PROBE_GROUP "/linked"));

	program = load_idle(_metadata, type_of_program(hook->program), 0);
	self->program_id = id_of_program(_metadata, program);
	ASSERT_OPEN(&self->event, TARGET_SELF, NULL);
	self->link = link_create(program, self->event.fd, COOKIE, 0);
	ASSERT_OK(self->link);
	read_fdinfo(self);
}

FIXTURE_TEARDOWN(report)
{
}

static void expect_address(struct __test_metadata *_metadata, const struct hook *hook,
			   __u64 expected, __u64 seen)
{
	EXPECT_BETWEEN(expected, seen,
		       expected + (hook->source == &source_kernel_calls ? ENTRY_BYTES : 0));
}

#define EXPECT_LINE(fdinfo, format, ...) do {					\
	char __line[NAME_ROOM];							\
										\
	snprintf(__line, sizeof(__line), "\n" format "\n", __VA_ARGS__);	\
	EXPECT_THAT(strstr(fdinfo, __line), "fdinfo lacks '" format "'", __VA_ARGS__);	\
} while (0)

/*
 * The fields came one by one, and the lines in fdinfo last. A kernel with these has every field. On
 * any other, a field may be 0.
 */
static bool has_every_field(const char *fdinfo)
{
	return strstr(fdinfo, "\nevent_type:");
}

/* The name and its length are in the same place for each kind of link that has them. */
static int link_info(int link, struct bpf_link_info *info, char *name, __u32 room)
{
	memset(info, 0, sizeof(*info));
	info->perf_event.kprobe.func_name = (unsigned long)name;
	info->perf_event.kprobe.name_len = room;
	return object_info(link, info, sizeof(*info));
}

static void require_link_info(struct __test_metadata *_metadata, const struct bpf_link_info *info,
			      const char *fdinfo)
{
	if (!info->perf_event.type && !has_every_field(fdinfo))
		SKIP_CASE("needs a kernel that describes the links of perf events");
}

static void expect_fields(struct __test_metadata *_metadata, FIXTURE_DATA(report) * self,
			  const struct hook *hook, const struct bpf_link_info *info)
{
	__u64 cookie = info->perf_event.tracepoint.cookie, semaphore;
	bool complete = has_every_field(self->fdinfo);

	if (hook->source == &source_calls) {
		/* ref_ctr_offset, which older headers lack, lies where a kprobe has this. */
		semaphore = info->perf_event.kprobe.missed;
		if (semaphore || complete)
			EXPECT_EQ(self->expected.address, semaphore);
		EXPECT_EQ(self->expected.offset, info->perf_event.uprobe.offset);
		cookie = info->perf_event.uprobe.cookie;
	} else if (hook->source == &source_kernel_calls) {
		expect_address(_metadata, hook, self->expected.address,
			       info->perf_event.kprobe.addr);
		EXPECT_EQ(0, info->perf_event.kprobe.offset);
		EXPECT_EQ(0, info->perf_event.kprobe.missed);
		cookie = info->perf_event.kprobe.cookie;
	}
	if (cookie || complete)
		EXPECT_EQ(COOKIE, cookie);
}

static void expect_fdinfo(struct __test_metadata *_metadata, FIXTURE_DATA(report) * self,
			  const FIXTURE_VARIANT(report) * variant)
{
	EXPECT_LINE(self->fdinfo, "event_type:\t%s", link_kinds[variant->fd_type].name);
	EXPECT_LINE(self->fdinfo, "cookie:\t%llu", COOKIE);
	EXPECT_LINE(self->fdinfo, "%sname:\t%s",
		    variant->fd_type == BPF_FD_TYPE_TRACEPOINT ? "tp_" : "", self->expected.name);
	if (variant->hook->source == &source_calls) {
		EXPECT_LINE(self->fdinfo, "offset:\t%#llx", self->expected.offset);
		EXPECT_LINE(self->fdinfo, "ref_ctr_offset:\t%#llx", self->expected.address);
	}
}

/*
 * The information on a link, and its fdinfo, give the kind of its event, the name of the
 * tracepoint, function or file, the offsets and the cookie. name_len comes back as the room that
 * the name needs, also if no buffer was given. A name that does not fit is cut, with ENOSPC, and a
 * buffer without a length is EINVAL.
 * Source: include/uapi/linux/bpf.h, struct bpf_link_info; details from
 * bpf_perf_link_fill_link_info() in kernel/bpf/syscall.c.
 */
TEST_F(report, of_the_link)
{
	const size_t length = strlen(self->expected.name);
	struct bpf_link_info info;
	char name[NAME_ROOM];

	ASSERT_OK(link_info(self->link, &info, NULL, 0));
	EXPECT_EQ(BPF_LINK_TYPE_PERF_EVENT, info.type);
	EXPECT_EQ(self->program_id, info.prog_id);
	require_link_info(_metadata, &info, self->fdinfo);
	for (int room = 0; room <= NAME_ROOM; room += NAME_ROOM) {
		ASSERT_OK(link_info(self->link, &info, room ? name : NULL, room));
		EXPECT_EQ(link_kinds[variant->fd_type].type, info.perf_event.type);
		EXPECT_EQ(length + 1, info.perf_event.kprobe.name_len);
		expect_fields(_metadata, self, variant->hook, &info);
	}
	EXPECT_STREQ(self->expected.name, name);
	if (has_every_field(self->fdinfo))
		expect_fdinfo(_metadata, self, variant);

	EXPECT_ERROR(0, link_info(self->link, &info, name, length + 1));
	memset(name, 'x', sizeof(name));
	EXPECT_ERROR(ENOSPC, link_info(self->link, &info, name, length));
	EXPECT_EQ(0, memcmp(self->expected.name, name, length - 1));
	EXPECT_EQ(0, memcmp("\0x", name + length - 1, 2));
	EXPECT_ERROR(EINVAL, link_info(self->link, &info, name, 0));
	EXPECT_ERROR(EINVAL, link_info(self->link, &info, NULL, 1));
}

/*
 * BPF_TASK_FD_QUERY on an event gives its program, its kind, and the name and offset of its place.
 * buf_len comes back as the name's length. A name that does not fit is cut, with ENOSPC. Without a
 * program it is ENOENT.
 * Source: include/uapi/linux/bpf.h, BPF_TASK_FD_QUERY; details from bpf_get_perf_event_info() in
 * kernel/trace/bpf_trace.c.
 */
TEST_F(report, of_the_descriptor)
{
	const size_t length = strlen(self->expected.name);
	char name[NAME_ROOM];
	struct fd_query query = { length + 1, name };

	REQUIRE(lacks_sys_admin());
	ASSERT_OK(task_fd_query(getpid(), self->event.fd, &query));
	EXPECT_EQ(self->program_id, query.program_id);
	EXPECT_EQ(variant->fd_type, query.type);
	EXPECT_EQ(length, query.length);
	EXPECT_STREQ(self->expected.name, name);
	EXPECT_EQ(self->expected.offset, query.offset);
	/* Older kernels give an address only for a kprobe that has no name. */
	if (query.address || has_every_field(self->fdinfo))
		expect_address(_metadata, variant->hook, self->expected.address, query.address);

	memset(name, 'x', sizeof(name));
	EXPECT_ERROR(ENOSPC, task_fd_query(getpid(), self->event.fd, &query));
	EXPECT_EQ(0, memcmp("\0x", name + length - 1, 2));
	query = (struct fd_query){};
	ASSERT_OK(task_fd_query(getpid(), self->event.fd, &query));
	EXPECT_EQ(length, query.length);

	close(self->link);
	EXPECT_ERROR(ENOENT, task_fd_query(getpid(), self->event.fd, &query));
}

/*
 * The link of a program on an event's overflows reports the event's type and config, and the
 * cookie. BPF_TASK_FD_QUERY does not describe such an event, and is EOPNOTSUPP.
 * Source: include/uapi/linux/bpf.h, struct bpf_link_info; details from bpf_get_perf_event_info() in
 * kernel/trace/bpf_trace.c.
 */
TEST(report_of_an_overflow_link)
{
	FIXTURE_DATA(report) report = { .event = event_of_hook(_metadata, &hook_faults) };
	struct fd_query query = {};
	struct bpf_link_info info;

	ASSERT_OPEN(&report.event, TARGET_SELF, NULL);
	report.link = link_create(load_idle(_metadata, BPF_PROG_TYPE_PERF_EVENT, 0),
				  report.event.fd, COOKIE, 0);
	ASSERT_OK(report.link);
	read_fdinfo(&report);
	if (!lacks_sys_admin())
		EXPECT_ERROR(EOPNOTSUPP, task_fd_query(getpid(), report.event.fd, &query));

	ASSERT_OK(link_info(report.link, &info, NULL, 0));
	require_link_info(_metadata, &info, report.fdinfo);
	EXPECT_EQ(BPF_PERF_EVENT_EVENT, info.perf_event.type);
	EXPECT_EQ(PERF_TYPE_SOFTWARE, info.perf_event.event.type);
	EXPECT_EQ(PERF_COUNT_SW_PAGE_FAULTS, info.perf_event.event.config);
	if (!has_every_field(report.fdinfo))
		return;
	EXPECT_EQ(COOKIE, info.perf_event.event.cookie);
	EXPECT_LINE(report.fdinfo, "type:\t%d", PERF_TYPE_SOFTWARE);
	EXPECT_LINE(report.fdinfo, "config:\t%d", PERF_COUNT_SW_PAGE_FAULTS);
	EXPECT_LINE(report.fdinfo, "cookie:\t%llu", COOKIE);
}
