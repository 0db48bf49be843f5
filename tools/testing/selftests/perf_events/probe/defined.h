/* SPDX-License-Identifier: GPL-2.0 */
/* Probes that are defined in tracefs, and the fields of their samples. */
#ifndef SUITE_PROBE_DEFINED_H
#define SUITE_PROBE_DEFINED_H

#include "lib/machine/trace.h"
#include "common.h"

#define UPROBES		"uprobe_events"
#define KPROBES		"kprobe_events"
/* The name that most cases define. */
#define PROBE_NAME	PROBE_GROUP "/probe"

#define DEFINE(file, ...) do {							\
	REQUIRE(lacks_probe_definitions(file));					\
	ASSERT_OK(probe_define(file, __VA_ARGS__));				\
} while (0)

/* The program's own path may have a space, which no definition can. */
#define OWN_PLACE	SELF_EXE ":%#llx"

/* A counter of PROBE_NAME. */
static inline struct event open_defined(struct __test_metadata *_metadata, struct target target)
{
	struct event event;

	ASSERT_OK(event_init_tracepoint(&event, PROBE_NAME));
	ASSERT_OPEN(&event, target, NULL);
	return event;
}

/* For what tracefs's README lists, as kselftest's ftrace tests ask it. */
static inline bool tracefs_offers(const char *syntax)
{
	static char readme[64 * 1024];

	return !tracefs_read(readme, sizeof(readme), "README") && strstr(readme, syntax);
}

/* A sampler of PROBE_NAME. The macros below want one as self->probe. */
struct sampled_probe {
	struct tracepoint tracepoint;
	struct event event;
	struct ring ring;
	struct sample sample;
};

static inline void sample_defined(struct __test_metadata *_metadata, struct sampled_probe *probe,
				  const char *filter)
{
	ASSERT_OK(tracepoint_find(&probe->tracepoint, PROBE_NAME));
	event_init(&probe->event, PERF_TYPE_TRACEPOINT, probe->tracepoint.id);
	probe->event.attr.sample_period = 1;
	probe->event.attr.sample_type = PERF_SAMPLE_RAW;
	probe->event.filter = filter;
	ASSERT_OPEN_RING(&probe->event, TARGET_SELF, &probe->ring, 64 * 1024);
}

static noinline __maybe_unused __u64
number_in(struct __test_metadata *_metadata, const struct sampled_probe *probe, const char *field)
{
	__u64 value = 0;
	int err = tracepoint_field(&probe->tracepoint, &probe->sample, field, &value);

	ASSERT_THAT(!err, "field %s: %s", field, errname(err));
	return value;
}

static noinline __maybe_unused struct bytes
bytes_in(struct __test_metadata *_metadata, const struct sampled_probe *probe, const char *field)
{
	struct bytes bytes;
	int err = tracepoint_bytes(&probe->tracepoint, &probe->sample, field, &bytes);

	ASSERT_THAT(!err, "field %s: %s", field, errname(err));
	return bytes;
}

#define TAKE_SAMPLE()	(self->probe.sample = NEXT_SAMPLE(&self->probe.ring))
#define FIELD(name)	number_in(_metadata, &self->probe, name)
#define BYTES(name)	bytes_in(_metadata, &self->probe, name)

#define EXPECT_FIELD(expected, name)	EXPECT_EQ(expected, FIELD(name))

#define EXPECT_TEXT(expected, name) do {					\
	struct bytes __text = BYTES(name);					\
										\
	ASSERT_EQ(strlen(expected) + 1, __text.count);				\
	EXPECT_STREQ(expected, __text.at);					\
} while (0)

#endif /* SUITE_PROBE_DEFINED_H */
