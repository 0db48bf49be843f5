// SPDX-License-Identifier: GPL-2.0
/*
 * perf stat --bpf-counters --for-each-cgroup: a program on the cgroup-switches
 * event reads per-CPU events. Ordinary cgroup events watch the same run.
 */

enum { OUTER, INNER, EMPTY };

FIXTURE(cgroup_mode)
{
	struct progs progs;
	struct cgroups_state *state;
	struct cgroup cgroups[WATCHED_CGROUPS];
	struct event model, counters[2], switches[2];
	int cpus;
};

FIXTURE_VARIANT(cgroup_mode)
{
	const struct source *source;
};

FIXTURE_VARIANT_ADD(cgroup_mode, syscalls) { &source_syscalls };
FIXTURE_VARIANT_ADD(cgroup_mode, instructions) { NULL };

FIXTURE_SETUP(cgroup_mode)
{
	struct event on_switch;

	init_counter(_metadata, &self->model, variant->source);
	self->state = load_progs(_metadata, &self->progs, "cgroups");
	REQUIRE(lacks_cgroups());
	for (int i = 0; i < WATCHED_CGROUPS; i++) {
		ASSERT_OK(cgroup_create(&self->cgroups[i],
					i == INNER ? &self->cgroups[OUTER] : NULL));
	}

	event_init(&on_switch, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES);
	on_switch.attr.sample_period = 1;
	open_on_cpus(_metadata, self->switches, &on_switch, TARGET_CPU(0));
	self->cpus = open_on_cpus(_metadata, self->counters, &self->model, TARGET_CPU(0));
	for (int i = 0; i < self->cpus; i++) {
		ASSERT_OK(event_map_set(progs_map_fd(&self->progs, "events"), test_cpu(i),
					self->counters[i].fd));
		ASSERT_OK(progs_attach_event(&self->progs, "on_switch", &self->switches[i], 0));
	}
}

FIXTURE_TEARDOWN(cgroup_mode)
{
}

/* A cgroup gets the work of its tasks and of its descendants', and nobody else's. */
TEST_F(cgroup_mode, agrees_with_cgroup_events)
{
	static const int shares[] = { [OUTER] = FAMILY_SHARE, [INNER] = CHILD_SHARE, [EMPTY] = 0 };
	struct crew crew = { variant->source, .child_cgroup = &self->cgroups[INNER] };
	struct event observers[WATCHED_CGROUPS][2];

	crew_assemble(_metadata, &crew);
	ASSERT_OK(cgroup_enter(&self->cgroups[OUTER], crew.worker));
	flush_cpus(_metadata, &self->progs, "flush");
	for (int i = 0; i < WATCHED_CGROUPS; i++) {
		open_on_cpus(_metadata, observers[i], &self->model,
			     TARGET_CGROUP(self->cgroups[i].fd, 0));
		self->state->ids[i] = self->cgroups[i].id;
	}
	crew_work(_metadata, &crew);
	flush_cpus(_metadata, &self->progs, "flush");

	ASSERT_LT(0, self->state->switches);
	for (int i = 0; i < WATCHED_CGROUPS; i++) {
		__u64 observed = 0;

		for (int cpu = 0; cpu < self->cpus; cpu++)
			observed += read_unmultiplexed(_metadata, &observers[i][cpu]);
		EXPECT_EQ(observed, self->state->counts[i])
			TH_LOG("cgroup %d: %s", i, event_describe(&self->model));
		expect_share(_metadata, &crew, TURNS * shares[i], observed);
	}
}
