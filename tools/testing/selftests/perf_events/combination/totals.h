/* SPDX-License-Identifier: GPL-2.0 */
/* What an observer of a scene must see. */
#ifndef SUITE_COMBINATION_TOTALS_H
#define SUITE_COMBINATION_TOTALS_H

#include "scene.h"

/* A bound on every field. */
struct totals {
	__u64 hits[SOURCES];
	__u64 lost[SOURCES];
	__u64 clock;
	__u64 enabled;
	__u64 running;
};

/*
 * The share of the actors in @mask. That of INNER is a lower bound for what is
 * observed later, and that of OUTER an upper bound for what was observed earlier.
 */
static inline struct totals scene_totals(struct __test_metadata *_metadata,
					 const struct scene *scene, unsigned int mask,
					 enum witness which)
{
	/* Their one pair of witnesses cannot tell whose time it was. */
	bool shared = scene->config.inheritance == WITH_CLONES && mask != EVERYBODY;
	struct totals totals = {};

	for (int who = 0; who < ACTORS; who++) {
		const struct actor *actor = &scene->actors[who];
		bool included = mask & ONLY(who) || !watches_tasks(scene);
		struct counts counts;

		for (int source = 0; included && source < SOURCES; source++) {
			totals.hits[source] += actor->hits[source];
			totals.lost[source] += actor->lost[source];
		}
		if (!actor->has_witnesses || !(shared ? which == OUTER : included))
			continue;
		counts = READ_COUNTS(&actor->witness[which]);
		totals.clock += counts.value[0];
		totals.enabled += counts.enabled;
		totals.running += counts.running;
	}
	return totals;
}

#define LEAST(scene, mask)	scene_totals(_metadata, scene, mask, INNER)
#define MOST(scene, mask)	scene_totals(_metadata, scene, mask, OUTER)

/* What one member gave an observer. */
struct sighting {
	int group;
	int member;
	__u64 format;
	struct counts counts;
};

/* A PERF_RECORD_READ has the pid and the tid, and then a struct read_format. */
static inline int decode_exit_record(struct counts *counts, __u64 format,
				     const struct record *record)
{
	const size_t ids = 2 * sizeof(__u32);

	return counts_decode(counts, format, record->body.at + ids, record->body.count - ids);
}

static inline __u64 count_for(enum role role, const struct totals *totals)
{
	return role < SOURCES ? totals->hits[role] : role == CLOCK ? totals->clock : 0;
}

/* The first field that is wrong ends the case, as a hundred more would follow. */
static noinline __maybe_unused void
check_field(struct site site, const struct sighting *seen, const char *field, int of,
	    __u64 least, __u64 value, __u64 most)
{
	if (value < least || value > most)
		fail_at(site,
			"%s of member %d, through member %d with read_format %#llx: expected %llu to %llu, got %llu",
			field, of, seen->member, seen->format, least, most, value);
}

/* Any field but the losses. */
static inline void expect_fields(struct __test_metadata *_metadata, const struct scene *scene,
				 const struct sighting *seen, const struct totals *least,
				 const struct totals *most)
{
	const struct grouping *grouping = &scene->config.grouping;
	const struct counts *counts = &seen->counts;
	bool whole = seen->format & PERF_FORMAT_GROUP;
	int first = whole ? 0 : seen->member, nr = whole ? grouping->size : 1;
	bool ran = grouping->role[first] != DISABLED;

	check_field(ASSERTED_HERE, seen, "nr", first, nr, counts->nr, nr);
	if (seen->format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		check_field(ASSERTED_HERE, seen, "time_enabled", first, ran * least->enabled,
			    counts->enabled, ran * most->enabled);
	if (seen->format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		check_field(ASSERTED_HERE, seen, "time_running", first, ran * least->running,
			    counts->running, ran * most->running);
	for (int i = 0; i < nr; i++) {
		enum role role = grouping->role[first + i];
		__u64 id = scene->member[seen->group][first + i].id;

		check_field(ASSERTED_HERE, seen, "value", first + i, count_for(role, least),
			    counts->value[i], count_for(role, most));
		if (seen->format & PERF_FORMAT_ID)
			check_field(ASSERTED_HERE, seen, "id", first + i, id, counts->id[i], id);
	}
}

static inline void expect_losses(struct __test_metadata *_metadata, const struct scene *scene,
				 const struct sighting *seen, const struct totals *least,
				 const struct totals *most)
{
	int first = seen->format & PERF_FORMAT_GROUP ? 0 : seen->member;

	for (int i = 0; seen->format & PERF_FORMAT_LOST && i < seen->counts.nr; i++) {
		enum role role = scene->config.grouping.role[first + i];

		check_field(ASSERTED_HERE, seen, "lost", first + i,
			    role < SOURCES ? least->lost[role] : 0, seen->counts.lost[i],
			    role < SOURCES ? most->lost[role] : 0);
	}
}

#endif /* SUITE_COMBINATION_TOTALS_H */
