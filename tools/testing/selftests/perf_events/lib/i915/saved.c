// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <linux/compiler.h>

#include "saved.h"

#define MAGIC		"i915-busy-readings"
#define VERSION		"1"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define BLANKS		" \t\r\n"
#define MAX_FIELDS	4
/* Ten minutes, so that no sum or product can overflow. */
#define MAX_NS		600000000000LL

struct line {
	char text[SAVED_MAX_LINE + 2];
	char *field[MAX_FIELDS + 1];
	int fields;
};

void saved_write_header(FILE *file)
{
	struct utsname system;

	uname(&system);
	fprintf(file, MAGIC " " VERSION "\n# Linux %s %s\n", system.release, system.machine);
}

int saved_write(FILE *file, const struct busy_run *run)
{
	fprintf(file, "\nengine %s %s %d\n# time\tbusy\n", run->engine,
		run->sampled ? "sampled" : "unsampled", run->count);
	for (int i = 0; i < run->count; i++)
		fprintf(file, "%lld\t%lld\n", run->window[i].time, run->window[i].busy);
	return fflush(file) ? -errno : 0;
}

static int __printf(2, 3)
refuse(struct saved_reader *reader, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(reader->error, sizeof(reader->error), format, args);
	va_end(args);
	return -EINVAL;
}

/* Splits the next line that says something. Returns 1, 0 at the end, or -EINVAL. */
static int next_line(struct saved_reader *reader, struct line *line)
{
	line->fields = 0;
	while (!line->fields) {
		char *rest = line->text;

		if (!fgets(rest, sizeof(line->text), reader->file))
			return ferror(reader->file) ? refuse(reader, "%m") : 0;
		if (++reader->line > SAVED_MAX_LINES)
			return refuse(reader, "more than %d lines", SAVED_MAX_LINES);
		if (!strchr(rest, '\n') && !feof(reader->file))
			return refuse(reader, "not a line of UTF-8 text, or longer than %d bytes",
				      SAVED_MAX_LINE);
		if (reader->line == 1 && !strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
			rest += strlen(BYTE_ORDER_MARK);
		rest[strcspn(rest, "#")] = '\0';
		while (line->fields <= MAX_FIELDS &&
		       (line->field[line->fields] = strtok_r(NULL, BLANKS, &rest)))
			line->fields++;
	}
	return 1;
}

static bool parse_number(const char *text, __s64 min, __s64 max, __s64 *value)
{
	char *end;

	*value = strtoll(text, &end, 10);
	return !*end && min <= *value && *value <= max;
}

static int read_header(struct saved_reader *reader)
{
	struct line line;
	int found = next_line(reader, &line);

	if (found < 0)
		return found;
	if (line.fields != 2 || strcmp(line.field[0], MAGIC))
		return refuse(reader,
			      "not saved readings, which begin with '" MAGIC " " VERSION "'");
	if (strcmp(line.field[1], VERSION))
		return refuse(reader,
			      "the format's version is %.20s, but this program reads " VERSION,
			      line.field[1]);
	return 0;
}

static int read_windows(struct saved_reader *reader, struct busy_run *run)
{
	struct line line;

	for (int i = 0; i < run->count; i++) {
		struct busy_window *window = &run->window[i];
		int found = next_line(reader, &line);

		if (found < 0)
			return found;
		if (!found || !strcmp(line.field[0], "engine"))
			return refuse(reader, "%s has only %d of its %d windows", run->engine, i,
				      run->count);
		if (line.fields != 2 || !parse_number(line.field[0], 1, MAX_NS, &window->time) ||
		    !parse_number(line.field[1], -MAX_NS, MAX_NS, &window->busy))
			return refuse(reader,
				      "expected 'TIME BUSY' in whole nanoseconds, up to %lld",
				      MAX_NS);
	}
	return 1;
}

int saved_next(struct saved_reader *reader, struct busy_run *run)
{
	struct line line;
	__s64 count;
	int found;

	if (!reader->line && read_header(reader))
		return -EINVAL;
	found = next_line(reader, &line);
	if (!found && !reader->runs)
		return refuse(reader, "no engine's readings");
	if (found <= 0)
		return found;

	if (line.fields != 4 || strcmp(line.field[0], "engine") ||
	    (strcmp(line.field[2], "sampled") && strcmp(line.field[2], "unsampled")))
		return refuse(reader, "expected 'engine NAME sampled|unsampled WINDOWS'");
	if (snprintf(run->engine, sizeof(run->engine), "%s", line.field[1]) >= sizeof(run->engine))
		return refuse(reader, "an engine's name has at most %zu bytes",
			      sizeof(run->engine) - 1);
	if (!parse_number(line.field[3], 1, MAX_WINDOWS, &count))
		return refuse(reader, "an engine has 1 to %d windows", MAX_WINDOWS);
	run->sampled = !strcmp(line.field[2], "sampled");
	run->count = count;
	reader->runs++;
	return read_windows(reader, run);
}
