// SPDX-License-Identifier: GPL-2.0
/* branch-stacks.rst describes the format. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>

#include "recording.h"

#define MAGIC		"perf-branch-recording"
#define VERSION		1
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define SPACES		" \t\r\n"
#define NAME_LETTERS	"abcdefghijklmnopqrstuvwxyz0123456789_"
#define MAX_LINE	1024
#define MAX_LINES	(2 * MAX_STACKS * MAX_BRANCHES)
/* The widths of the fields in struct perf_branch_entry. */
#define MAX_TYPE	15
#define MAX_SPEC	3

struct branch_stack *recording_add(struct recording *recording)
{
	struct branch_stack *stack;

	/* Only the pages that are used get memory. */
	if (!recording->stack)
		recording->stack = calloc(MAX_STACKS, sizeof(*recording->stack));
	if (!recording->stack || recording->size == MAX_STACKS)
		return NULL;
	stack = &recording->stack[recording->size++];
	stack->ip = 0;
	stack->after = 0;
	stack->size = 0;
	return stack;
}

void recording_free(struct recording *recording)
{
	free(recording->stack);
	recording->stack = NULL;
	recording->size = 0;
}

int recording_write(const struct recording *recording, FILE *file)
{
	const struct graph *graph = &recording->graph;

	fprintf(file, MAGIC " %d\ndriver %s\nfilter 0x%llx\ndepth %d\nmixed %d\n", VERSION,
		recording->driver->name, recording->filter, recording->depth, recording->mixed);
	fprintf(file, "workload 0x%llx 0x%llx 0x%llx\n", graph->start, graph->end, graph->exit);
	for (const struct edge *edge = graph->edge; edge < graph->edge + graph->size; edge++)
		fprintf(file, "edge %s 0x%llx 0x%llx %u\n",
			edge->name, edge->from, edge->to, edge->type);
	for (int i = 0; i < recording->size; i++) {
		const struct branch_stack *stack = &recording->stack[i];

		fprintf(file, "stack 0x%llx 0x%x\n", stack->ip, stack->after);
		for (const struct branch *at = stack->entry; at < stack->entry + stack->size; at++)
			fprintf(file, "branch 0x%llx 0x%llx %u %u\n",
				at->from, at->to, at->type, at->spec);
	}
	fputs("end\n", file);
	return fflush(file) || ferror(file) ? -errno : 0;
}

/* After an error it yields nothing and keeps the first message, so callers check once. */
struct reader {
	FILE *file;
	int number;
	char line[MAX_LINE];
	/* The line's first word, NULL at the end of the file, and what is left of it. */
	const char *keyword;
	char *rest;
	bool failed;
	char *error;
	size_t error_size;
};

static void __printf(2, 3)
reject(struct reader *reader, const char *format, ...)
{
	char why[256];
	va_list args;

	if (reader->failed)
		return;
	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	/* It may quote the file, and goes to a terminal. */
	for (char *at = why; *at; at++)
		*at = isprint((unsigned char)*at) ? *at : '?';
	snprintf(reader->error, reader->error_size, "line %d: %s", reader->number, why);
	reader->failed = true;
}

static const char *take_word(struct reader *reader)
{
	return reader->keyword && !reader->failed ? strtok_r(NULL, SPACES, &reader->rest) : NULL;
}

/* Moves to the next line that is neither blank nor a comment. */
static void next_line(struct reader *reader)
{
	const char *extra = take_word(reader);

	if (extra)
		reject(reader, "unexpected \"%.40s\"", extra);
	reader->keyword = NULL;
	while (!reader->keyword && !reader->failed) {
		char *line = reader->line;

		reader->number++;
		/* fgets() overwrites this only when it fills the buffer. */
		line[MAX_LINE - 1] = '\n';
		if (!fgets(line, MAX_LINE, reader->file)) {
			if (ferror(reader->file))
				reject(reader, "%s", strerror(errno));
			return;
		}
		if (!line[MAX_LINE - 1])
			reject(reader, "longer than %d bytes", MAX_LINE - 2);
		if (reader->number > MAX_LINES)
			reject(reader, "more than %d lines", MAX_LINES);
		if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
			line += strlen(BYTE_ORDER_MARK);
		line[strcspn(line, "#")] = '\0';
		reader->keyword = strtok_r(line, SPACES, &reader->rest);
	}
}

static bool at_line(const struct reader *reader, const char *keyword)
{
	return !reader->failed && reader->keyword && !strcmp(reader->keyword, keyword);
}

static void require_line(struct reader *reader, const char *keyword)
{
	if (!reader->keyword)
		reject(reader, "the file is cut short: expected \"%s\"", keyword);
	else if (!at_line(reader, keyword))
		reject(reader, "expected \"%s\", not \"%.40s\"", keyword, reader->keyword);
}

static __u64 take_number(struct reader *reader, const char *what, __u64 max)
{
	const char *word = take_word(reader) ?: "";
	__u64 value;
	char *end;

	errno = 0;
	value = strtoull(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*word) || *end || errno)
		reject(reader, "expected a number for the %s, not \"%.40s\"", what, word);
	else if (value > max)
		reject(reader, "the %s is %llu, above the limit of %llu", what, value, max);
	return reader->failed ? 0 : value;
}

static __u64 take_address(struct reader *reader)
{
	return take_number(reader, "address", ~0ULL);
}

static __u64 read_setting(struct reader *reader, const char *keyword, __u64 max)
{
	next_line(reader);
	require_line(reader, keyword);
	return take_number(reader, keyword, max);
}

static void read_header(struct reader *reader, struct recording *recording)
{
	const char *name;
	__u64 version;

	next_line(reader);
	if (!at_line(reader, MAGIC))
		reject(reader, "not a recording, which is UTF-8 and starts with \"" MAGIC "\"");
	version = take_number(reader, "version", ~0ULL);
	if (version != VERSION)
		reject(reader, "version %llu is unknown: this program reads version %d",
		       version, VERSION);

	next_line(reader);
	require_line(reader, "driver");
	name = take_word(reader) ?: "";
	recording->driver = branch_driver_find(name);
	if (!recording->driver)
		reject(reader, "driver \"%.40s\" is unknown to this program", name);

	recording->filter = read_setting(reader, "filter", ~0ULL);
	if (!(recording->filter & (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)))
		reject(reader, "the filter asks for neither user nor kernel branches");
	recording->depth = read_setting(reader, "depth", MAX_BRANCHES);
	recording->mixed = read_setting(reader, "mixed", 1);
}

static void read_edge(struct reader *reader, struct graph *graph)
{
	struct edge *edge = &graph->edge[graph->size];
	const char *name = take_word(reader) ?: "";

	if (graph->size == MAX_EDGES) {
		reject(reader, "more than %d edges", MAX_EDGES);
		return;
	}
	if (strlen(name) >= sizeof(edge->name) || name[strspn(name, NAME_LETTERS)])
		reject(reader, "\"%.40s\" is not a name of up to %d characters from [a-z0-9_]",
		       name, MAX_EDGE_NAME - 1);
	snprintf(edge->name, sizeof(edge->name), "%s", name);
	edge->from = take_address(reader);
	edge->to = take_address(reader);
	edge->type = take_number(reader, "type", MAX_TYPE);
	if (!edge_type_name(edge->type))
		reject(reader, "an edge cannot be of type %u", edge->type);
	if (!graph_holds(graph, edge->from) || !graph_holds(graph, edge->to))
		reject(reader, "the edge is outside the workload");
	graph->size++;
}

static void read_graph(struct reader *reader, struct graph *graph)
{
	graph->start = read_setting(reader, "workload", ~0ULL);
	graph->end = take_address(reader);
	graph->exit = take_address(reader);
	next_line(reader);
	require_line(reader, "edge");
	for (; at_line(reader, "edge"); next_line(reader))
		read_edge(reader, graph);
}

static void read_stack(struct reader *reader, struct branch_stack *stack)
{
	stack->ip = take_address(reader);
	stack->after = take_number(reader, "mask of disturbances", AFTER_ANYTHING);
	for (next_line(reader); at_line(reader, "branch"); next_line(reader)) {
		struct branch *branch = &stack->entry[stack->size];

		if (stack->size == MAX_BRANCHES) {
			reject(reader, "more than %d branches in a stack", MAX_BRANCHES);
			return;
		}
		branch->from = take_address(reader);
		branch->to = take_address(reader);
		branch->type = take_number(reader, "type", MAX_TYPE);
		branch->spec = take_number(reader, "speculation", MAX_SPEC);
		stack->size++;
	}
}

int recording_read(struct recording *recording, FILE *file, char *error, size_t size)
{
	struct reader reader = { .file = file, .error = error, .error_size = size };

	memset(recording, 0, sizeof(*recording));
	read_header(&reader, recording);
	read_graph(&reader, &recording->graph);
	while (at_line(&reader, "stack")) {
		struct branch_stack *stack = recording_add(recording);

		if (stack)
			read_stack(&reader, stack);
		else if (recording->size)
			reject(&reader, "more than %d stacks", MAX_STACKS);
		else
			reject(&reader, "%s", strerror(ENOMEM));
	}
	require_line(&reader, "end");
	next_line(&reader);
	if (reader.keyword)
		reject(&reader, "text after \"end\": a file holds one recording");
	if (reader.failed)
		recording_free(recording);
	return reader.failed ? -EBADMSG : 0;
}
