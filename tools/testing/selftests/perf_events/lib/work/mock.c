// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/machine/needs.h"
#include "lib/machine/supervisor.h"
#include "lib/util/mount.h"
#include "mock.h"

struct mock mock;

static int open_file(const char *name)
{
	char path[PATH_MAX / 2], file[PATH_MAX];
	int fd = mount_find(path, sizeof(path), "debugfs", "/sys/kernel/debug");

	if (fd)
		return fd;
	snprintf(file, sizeof(file), "%s/perf_mock/%s", path, name);
	fd = open(file, O_WRONLY);
	return fd < 0 ? -errno : fd;
}

static int find_pmus(void)
{
	return pmu_find(&mock.counter, "mock_counter") ?: pmu_find(&mock.tracer, "mock_trace");
}

const char *lacks_mock(void)
{
	return find_pmus() ? "needs CONFIG_PERF_EVENTS_MOCK" : lacks_root();
}

int mock_open(void)
{
	mock.hit = open_file("hit");
	mock.trace = open_file("trace");
	return mock.hit < 0 ? mock.hit : mock.trace < 0 ? mock.trace : find_pmus();
}

static void write_at(int fd, const void *bytes, size_t size, __u64 offset)
{
	if (pwrite64(fd, bytes, size, offset) != size)
		abort();
}

void mock_hit(__u8 code, unsigned long n)
{
	/* The driver reads no byte. */
	write_at(mock.hit, &mock, n, code);
}

void mock_trace(const void *bytes, size_t size, __u64 address)
{
	write_at(mock.trace, bytes, size, address);
}

static int init_hits(struct event *event)
{
	event_init(event, mock.counter.type, HIT_CODE);
	return 0;
}

static void cause_hits(unsigned long n)
{
	mock_hit(HIT_CODE, n);
}

const struct source source_mock_hits = { lacks_mock, init_hits, cause_hits };

static int write_digit(const char *name, const char *digit)
{
	int fd = open_file(name);
	int err = fd < 0 ? fd : write(fd, digit, 1) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

int mock_keep_registered(void)
{
	return undo_after_case(write_digit, "registered", "1");
}

int mock_unregister(void)
{
	return write_digit("registered", "0");
}

int mock_register(void)
{
	return write_digit("registered", "1") ?: find_pmus();
}

static int remove_file(const char *path, const char *unused)
{
	return unlink(path) ? -errno : 0;
}

int mock_create_file(char *path, size_t size)
{
	int fd;

	snprintf(path, size, P_tmpdir "/perf-traced-XXXXXX");
	fd = mkstemp(path);
	return fd < 0 ? -errno : undo_after_case(remove_file, path, "") ?: fd;
}

int mock_init_shared(struct event *event, const char *name, int *cpu)
{
	struct pmu pmu;
	int err = pmu_find(&pmu, name);

	if (err)
		return err;
	event_init(event, pmu.type, 0);
	for_each_cpu(first, &pmu.cpus) {
		*cpu = first;
		return pmu_encode_event(&pmu, "nanoseconds", &event->attr);
	}
	return -ENODEV;
}
