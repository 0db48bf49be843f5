// SPDX-License-Identifier: GPL-2.0
/* What is wrong with a metric whatever its formula says. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "document.h"

static void check_name(struct table *table, const struct metric *metric)
{
	const char *separator = strpbrk(metric->name, ";,");

	if (separator)
		flag(table, &metric->entry, FIELD_NAME, CHECK_NAME, "",
		     "the name has a '%c', which separates names for perf stat -M", *separator);
	else if (strpbrk(metric->name, " \t\r\n"))
		flag(table, &metric->entry, FIELD_NAME, CHECK_NAME, "",
		     "the name has white space in it");
}

static void check_groups(struct table *table, const struct metric *metric)
{
	char *groups, *group;

	if (!metric->entry.value[FIELD_GROUP] ||
	    !strpbrk(metric->entry.value[FIELD_GROUP], ", "))
		return;
	groups = pool_strdup(&table->pool, metric->entry.value[FIELD_GROUP]);
	while ((group = strsep(&groups, ";"))) {
		if (strchr(group, ','))
			flag(table, &metric->entry, FIELD_GROUP, CHECK_NAME, group,
			     "the group '%s' has a ','; groups are separated by ';'", group);
		else if (*group == ' ' || ends_with(group, " "))
			flag(table, &metric->entry, FIELD_GROUP, CHECK_NAME, group,
			     "the group '%s' starts or ends with a space, which perf keeps", group);
	}
}

static void check_choice(struct table *table, const struct metric *metric, enum field field,
			 const char *choices)
{
	const char *value = metric->entry.value[field];

	if (value && *value && !(is_one_of(value, choices) && strstr(choices, value)))
		flag(table, &metric->entry, field, CHECK_FIELD, field_keys[field],
		     "%s is '%s', which is none of: %s", field_keys[field], value, choices);
}

static void read_scale_unit(struct table *table, struct metric *metric)
{
	const char *text = metric->entry.value[FIELD_SCALE_UNIT];
	char *unit;

	metric->scale = 1;
	metric->unit = "";
	if (!text || !*text)
		return;
	metric->scale = strtod(text, &unit);
	metric->unit = unit + strspn(unit, " ");
	if (isfinite(metric->scale) && metric->scale != 0)
		return;
	flag(table, &metric->entry, FIELD_SCALE_UNIT, CHECK_SCALE, field_keys[FIELD_SCALE_UNIT],
	     "ScaleUnit '%s' must start with a multiplier; perf multiplies the value by %g", text,
	     metric->scale);
	metric->scale = NAN;
}

void check_entry(struct table *table, struct metric *metric)
{
	check_name(table, metric);
	check_groups(table, metric);
	check_choice(table, metric, FIELD_CONSTRAINT,
		     "NO_GROUP_EVENTS NO_GROUP_EVENTS_NMI NO_GROUP_EVENTS_SMT NO_NMI_WATCHDOG NO_THRESHOLD_AND_NMI");
	check_choice(table, metric, FIELD_AGGREGATION, "PerChip PerCore");
	read_scale_unit(table, metric);
}

static bool maps_directory(char *mapfile, const char *directory)
{
	char *line;

	/* The build skips the first line, whatever it holds. */
	strsep(&mapfile, "\n");
	while ((line = strsep(&mapfile, "\n"))) {
		if (*line != '#' && strstr(line, directory))
			return true;
	}
	return false;
}

void check_mapped(struct table *table)
{
	const struct source *source = table->source;
	const char *model = strchr(source->name, '/');
	const struct metric *first = table->metrics;
	struct document mapfile;

	/* A sys directory is selected by its Compat fields instead. */
	if (!source->arch_dir || !source->whole || !model || !first || ends_with(model, "/sys"))
		return;
	if (document_open(&mapfile, join_path(&table->pool, source->arch_dir, "mapfile.csv")) &&
	    !maps_directory(mapfile.text, pool_printf(&table->pool, ",%s,", model + 1))) {
		struct entry whole_table = first->entry;

		whole_table.value[FIELD_NAME] = source->name;
		whole_table.value[FIELD_UNIT] = NULL;
		flag(table, &whole_table, FIELD_NAME, CHECK_UNMAPPED, "",
		     "no line of mapfile.csv names the directory '%s', so perf never offers its metrics",
		     model + 1);
	}
	document_close(&mapfile);
}
