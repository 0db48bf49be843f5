// SPDX-License-Identifier: GPL-2.0
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include "lib/util/embed.h"
#include "lib/util/symbols.h"
#include "kernel_report.h"

#define CUT_HERE	"------------[ cut here ]------------"
#define END_OF_TRACE	"---[ end trace"
/* How /dev/kmsg writes a newline within a message. */
#define NEWLINE		"\\x0a"

/* As dump_stack_print_info() and sched_show_task() name a task. */
#define TASK_LINE	"^(CPU: [0-9]+ .*PID: [0-9]+ Comm: |task:)"
/* A frame or a file of perf, or of what it drives. A frame with a "?" is stale. */
#define PERF_LINE	"^[^?]*((perf_|pmu|hw_breakpoint|[ku]probe|bpf_)[a-z0-9_.]*\\+0x|" \
			"/(events|perf)/[a-z0-9_/-]*\\.[ch])"

EMBED(patterns, "kernel_reports");

static regex_t report_start, task_line, perf_line;

static void compile(regex_t *regex, const char *pattern)
{
	if (regcomp(regex, pattern, REG_EXTENDED)) {
		fprintf(stderr, "# bad pattern: %s\n", pattern);
		exit(EXIT_FAILURE);
	}
}

/* Not before the first message: most runs see none. */
static void compile_patterns(void)
{
	static bool compiled;
	char *file, *rest, *all = NULL;
	const char *before = "^(";
	FILE *joined;
	size_t size;

	if (compiled)
		return;
	compiled = true;
	file = strndup(patterns_start, patterns_end - patterns_start);
	joined = open_memstream(&all, &size);
	if (!file || !joined) {
		perror("# reading kernel_reports");
		exit(EXIT_FAILURE);
	}
	for (char *line = strtok_r(file, "\r\n", &rest); line;
	     line = strtok_r(NULL, "\r\n", &rest)) {
		if (*line == '#')
			continue;
		fprintf(joined, "%s%s", before, line);
		before = "|";
	}
	fputc(')', joined);
	fclose(joined);

	compile(&report_start, all);
	compile(&task_line, TASK_LINE);
	compile(&perf_line, PERF_LINE);
	free(all);
	free(file);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

bool begins_kernel_report(const char *message)
{
	compile_patterns();
	return !regexec(&report_start, message, 0, NULL, 0);
}

static bool names_task(const char *text, const char *comm)
{
	return starts_with(text, comm) && text[strlen(comm)] == ' ';
}

/*
 * Events fire in any task, and are freed by kernel threads. So a report is
 * another's only if it names a task, not one of ours, and shows nothing of perf.
 */
static bool is_unrelated(const struct report_reader *reader)
{
	return reader->own_comm && reader->task == OTHER_TASK && !reader->involves_perf;
}

void report_reader_finish(struct report_reader *reader)
{
	char *rest, *line = strtok_r(reader->text, "\n", &rest);

	if (reader->state == IN_REPORT && is_unrelated(reader)) {
		fprintf(reader->output, "# note: not counted, as it is another task's: %s\n", line);
	} else if (reader->state == IN_REPORT) {
		reader->blamed++;
		for (; line; line = strtok_r(NULL, "\n", &rest))
			fprintf(reader->output, "# kernel: %s\n", line);
	}
	reader->state = NO_REPORT;
	reader->task = NO_TASK;
	reader->involves_perf = false;
	reader->length = 0;
	reader->text[0] = '\0';
}

static void add_line(struct report_reader *reader, const char *line)
{
	size_t room = sizeof(reader->text) - reader->length;
	regmatch_t label;

	if (room > 1)
		reader->length += snprintf(reader->text + reader->length, room, "%.*s\n",
					   (int)room - 2, line);
	if (!regexec(&perf_line, line, 0, NULL, 0))
		reader->involves_perf = true;
	if (reader->task != OWN_TASK && !regexec(&task_line, line, 1, &label, 0)) {
		const char *comm = line + label.rm_eo;
		bool own = !reader->own_comm || names_task(comm, reader->own_comm) ||
			   names_task(comm, SELF_EXE_COMM);

		reader->task = own ? OWN_TASK : OTHER_TASK;
	}
}

static void take_line(struct report_reader *reader, const char *line)
{
	bool begins = begins_kernel_report(line);

	/* What WARN() was given to print may come between this and its own first line. */
	if (starts_with(line, CUT_HERE)) {
		report_reader_finish(reader);
		reader->state = AFTER_CUT_HERE;
		return;
	}
	/* One report can have several such lines, but they come before it names its task. */
	if (begins && reader->task != NO_TASK)
		report_reader_finish(reader);
	if (begins)
		reader->state = IN_REPORT;
	if (reader->state != NO_REPORT)
		add_line(reader, line);
	/* An oops on x86 goes on after this, with nothing new. */
	if (starts_with(line, END_OF_TRACE))
		report_reader_finish(reader);
}

void report_reader_feed(struct report_reader *reader, char *record)
{
	char *line = strchr(record, ';'), *end;

	/* The kernel gives its own facility to nothing that user space writes. */
	if (!line++ || (atoi(record) & LOG_FACMASK) != LOG_KERN)
		return;
	line[strcspn(line, "\n")] = '\0';
	for (; line; line = end ? end + strlen(NEWLINE) : NULL) {
		end = strstr(line, NEWLINE);
		if (end)
			*end = '\0';
		if (*line)
			take_line(reader, line);
	}
}
