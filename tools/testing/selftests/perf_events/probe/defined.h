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

/* The first line of a file in tracefs that has @text, or "". Valid until the next call. */
static inline const char *line_with(struct __test_metadata *_metadata, const char *file,
				    const char *text)
{
	static char content[1024 * 1024];
	char *line, *rest = content;

	ASSERT_OK(tracefs_read(content, sizeof(content), file));
	while ((line = strsep(&rest, "\n")) && !strstr(line, text))
		;
	return line ?: "";
}

/* The hits, and for a kprobe the misses, of @name in a profile, which does not show its group. */
static inline const char *profile_of(struct __test_metadata *_metadata, const char *file,
				     const char *name)
{
	const char *line = line_with(_metadata, file, name);

	ASSERT_THAT(*line, "%s lacks %s", file, name);
	return strstr(line, name) + strlen(name);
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
	probe->event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_RAW;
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

/* From @padding on, the record has only the zeroes that align it. */
static inline void expect_end_at(struct __test_metadata *_metadata,
				 const struct sampled_probe *probe, const char *padding)
{
	const char *end = (char *)probe->sample.raw.at + probe->sample.raw.count;

	EXPECT_BETWEEN(0, end - padding, sizeof(__u64) - 1);
	while (padding < end && !*padding)
		padding++;
	EXPECT_THAT(padding == end, "the padding has the byte %#x", *padding);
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
