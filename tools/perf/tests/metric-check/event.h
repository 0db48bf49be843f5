/* SPDX-License-Identifier: GPL-2.0 */
/* The events that a formula can name. */
#ifndef METRIC_CHECK_EVENT_H
#define METRIC_CHECK_EVENT_H

#include "table.h"

/* pmu@event,term=1@modifiers, event@term=1@ or event:modifiers, taken apart. */
struct event_spec {
	const char *pmu;	/* "" if none is given */
	const char *event;	/* "" for a raw encoding */
	const char *modifiers;
	const char *error;	/* why perf cannot parse it, or NULL */
};

struct event_spec event_parse(struct table *table, const char *name);
enum variable_kind event_kind(const struct event_spec *spec);
/* False only if the table should list the event, and does not. */
bool event_may_exist(const struct table *table, const struct event_spec *spec);

#endif /* METRIC_CHECK_EVENT_H */
