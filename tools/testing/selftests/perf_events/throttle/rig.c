// SPDX-License-Identifier: GPL-2.0
/* A group that is made to throttle, and what its ring says about it. */

/* A try counts if nothing disturbed it, and each one that counts must be right. */
#define GOOD_TRIES	3
#define MAX_TRIES	200
/* Each wait here should be over within a tick or two. */
#define MAX_WAIT_TICKS	100
/* No sampler below reaches it. */
#define HIGH_RATE	100000
#define HITS		3

#define RUNTIME_TRACEPOINT	"sched/sched_stat_runtime"
#define CYCLES_PERIOD		200000

/* Only overflows that come by interrupt, or several at once, can throttle. */
enum sampler { CPU_CLOCK, TASK_CLOCK, RUNTIME, CYCLES };

struct design {
	enum sampler sampler;
	/* What the members other than the sampler count. */
	const struct source *source;
	int counters;
	/* The sampler comes last, instead of leading. */
	bool sampler_follows;
	bool counters_sample;
	bool whole_cpu;
	bool inherit;
	bool pinned;
};

struct rig {
	struct design design;
	struct group group;
	struct event *leader;
	struct event *sampler;
	int first_counter;
	/* The leader's ring, the last record taken from it, and the sum of all so far. */
	struct ring ring;
	struct record record;
	bool throttled;
	/* With attr.context_switch: UNTHROTTLEs that no switch came before. */
	int tick_unthrottles;
	bool switched;
	int seen[PERF_RECORD_MAX];
};

#define for_each_counter(i, rig) \
	for (int i = (rig)->first_counter; i < (rig)->first_counter + (rig)->design.counters; i++)

static void init_sampler(struct __test_metadata *_metadata, struct event *event,
			 enum sampler sampler)
{
	switch (sampler) {
	case CPU_CLOCK:
	case TASK_CLOCK:
		REQUIRE(lacks_high_res_timers());
		event_init(event, PERF_TYPE_SOFTWARE, sampler == CPU_CLOCK ?
			   PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK);
		event->attr.sample_period = tick_ns() / 8;
		break;
	case RUNTIME:
		/* It counts nanoseconds, so each hit from work_a_little() is five periods. */
		REQUIRE(lacks_tracepoint(RUNTIME_TRACEPOINT));
		ASSERT_OK(event_init_tracepoint(event, RUNTIME_TRACEPOINT));
		event->attr.sample_period = tick_ns() / 50;
		break;
	case CYCLES:
		REQUIRE(lacks_hardware_event(PERF_COUNT_HW_CPU_CYCLES));
		event_init_hardware(event, PERF_COUNT_HW_CPU_CYCLES);
		event->attr.sample_period = CYCLES_PERIOD;
		break;
	}
}

/* Fills in the attributes, which the caller may change before rig_open(). */
static void rig_init(struct __test_metadata *_metadata, struct rig *rig,
		     const struct design *design)
{
	memset(rig, 0, sizeof(*rig));
	rig->design = *design;
	rig->group.size = 1 + design->counters;
	rig->leader = &rig->group.member[0];
	rig->sampler = &rig->group.member[design->sampler_follows ? design->counters : 0];
	rig->first_counter = design->sampler_follows ? 0 : 1;

	init_sampler(_metadata, rig->sampler, design->sampler);
	REQUIRE(lacks_sample_rate_control());
	REQUIRE(lacks_tick_watch());
	for_each_counter(i, rig) {
		INIT_FROM(&rig->group.member[i], design->source);
		rig->group.member[i].attr.sample_period = design->counters_sample;
	}
	for (int i = 0; i < rig->group.size; i++) {
		struct perf_event_attr *attr = &rig->group.member[i].attr;

		attr->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				    PERF_SAMPLE_CPU;
		attr->sample_id_all = 1;
		attr->use_clockid = 1;
		attr->clockid = CLOCK_MONOTONIC;
		attr->inherit = design->inherit;
	}
	rig->leader->attr.pinned = design->pinned;
}

static void limit_samples_per_tick(struct __test_metadata *_metadata, int limit)
{
	ASSERT_OK(sysctl_set(SYSCTL_SAMPLE_RATE, limit * ticks_per_second()));
}

static void lift_limit(struct __test_metadata *_metadata)
{
	ASSERT_OK(sysctl_set(SYSCTL_SAMPLE_RATE, HIGH_RATE));
}

static void open_group_and_ring(struct __test_metadata *_metadata, struct rig *rig)
{
	const struct design *design = &rig->design;
	/* An inherited event can have a ring only if it is bound to a CPU. */
	int cpu = design->whole_cpu || design->inherit ? test_cpu(0) : -1;

	ASSERT_OK(group_open(&rig->group, TARGET_TASK_ON(design->whole_cpu ? -1 : 0, cpu)));
	ASSERT_OK(ring_map(&rig->ring, rig->leader, 256 * 1024));
	if (design->sampler_follows)
		ASSERT_OK(event_ioctl(rig->sampler, PERF_EVENT_IOC_SET_OUTPUT, rig->leader->fd));
}

/* Leaves the group disabled, and the limit at one sample a tick. */
static void rig_open(struct __test_metadata *_metadata, struct rig *rig)
{
	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	limit_samples_per_tick(_metadata, 1);
	open_group_and_ring(_metadata, rig);
	ASSERT_OK(prefault());
}

static void rig_start(struct __test_metadata *_metadata, struct rig *rig,
		      const struct design *design)
{
	rig_init(_metadata, rig, design);
	rig_open(_metadata, rig);
	ASSERT_OK(event_enable(rig->leader));
}

/* Takes one record into rig->record, if there is one. */
static bool rig_next(struct __test_metadata *_metadata, struct rig *rig)
{
	struct record record;
	int got = ring_next(&rig->ring, &record);

	ASSERT_OK(got);
	if (!got)
		return false;
	ASSERT_GT(PERF_RECORD_MAX, record.header.type);
	rig->record = record;
	rig->seen[record.header.type]++;

	switch (record.header.type) {
	case PERF_RECORD_THROTTLE:
		rig->throttled = true;
		rig->switched = false;
		break;
	case PERF_RECORD_SWITCH:
		rig->switched = true;
		break;
	case PERF_RECORD_UNTHROTTLE:
		rig->throttled = false;
		rig->tick_unthrottles += !rig->switched;
		break;
	case PERF_RECORD_LOST:
		INCONCLUSIVE("the test was kept from reading its ring");
	}
	return true;
}

/* Takes all records. Returns how many there were. */
static int rig_catch_up(struct __test_metadata *_metadata, struct rig *rig)
{
	int records = 0;

	while (rig_next(_metadata, rig))
		records++;
	return records;
}

static void work_a_little(void)
{
	spin_part_of_tick(10);
	/* Makes the scheduler account the run time, and so hit its tracepoint. */
	clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Works until @condition holds, which it must within MAX_WAIT_TICKS. */
#define WORK_UNTIL(rig, condition) do {						\
	int __ticks = 0;							\
										\
	ASSERT_OK(tick_watch_start());						\
	while (!(condition)) {							\
		if (tick_seen()) {						\
			ASSERT_GT(MAX_WAIT_TICKS, ++__ticks)			\
				TH_LOG("waited in vain for %s: %s", #condition,	\
				       event_describe((rig)->sampler));		\
			ASSERT_OK(tick_watch_start());				\
		}								\
		work_a_little();						\
	}									\
} while (0)

static bool is_throttled(struct __test_metadata *_metadata, struct rig *rig)
{
	rig_catch_up(_metadata, rig);
	return rig->throttled;
}

static int count_seen(struct __test_metadata *_metadata, struct rig *rig, __u32 type)
{
	rig_catch_up(_metadata, rig);
	return rig->seen[type];
}

/* Calls @try until GOOD_TRIES of its calls have returned true, for "undisturbed". */
static void repeat_tries(struct __test_metadata *_metadata, struct rig *rig,
			 bool (*try)(struct __test_metadata *_metadata, struct rig *rig))
{
	int good = 0;

	for (int tries = 0; good < GOOD_TRIES; tries++) {
		if (tries == MAX_TRIES)
			INCONCLUSIVE("ticks or context switches disturbed too many tries");
		good += try(_metadata, rig);
	}
}

/* Causes HITS hits, and gives how far each member moved. */
static void measure_hits(struct __test_metadata *_metadata, struct rig *rig, struct counts *moved)
{
	struct counts before;

	ASSERT_OK(event_read(rig->leader, &before));
	rig->design.source->cause(HITS);
	ASSERT_OK(event_read(rig->leader, moved));
	ASSERT_EQ(rig->group.size, moved->nr);
	for (int i = 0; i < rig->group.size; i++)
		moved->value[i] -= before.value[i];
}

static void expect_counters_moved(struct __test_metadata *_metadata, struct rig *rig,
				  const struct counts *moved, __u64 hits)
{
	for_each_counter(i, rig) {
		ASSERT_EQ(hits, moved->value[i])
			TH_LOG("member %d, given %d hits while %s: %s", i, HITS,
			       rig->throttled ? "throttled" : "not throttled",
			       event_describe(&rig->group.member[i]));
	}
}

/* Checks a group that was just unthrottled. False if it was throttled again meanwhile. */
static bool expect_group_runs(struct __test_metadata *_metadata, struct rig *rig)
{
	int throttles = rig->seen[PERF_RECORD_THROTTLE], samples;
	struct counts moved;

	measure_hits(_metadata, rig, &moved);
	if (count_seen(_metadata, rig, PERF_RECORD_THROTTLE) != throttles || rig->throttled)
		return false;
	expect_counters_moved(_metadata, rig, &moved, HITS);

	samples = rig->seen[PERF_RECORD_SAMPLE];
	WORK_UNTIL(rig, count_seen(_metadata, rig, PERF_RECORD_SAMPLE) > samples + 1);
	return true;
}

/* Returns with the group throttled, unless a tick has just come, and no limit in its way. */
static bool throttle_once(struct __test_metadata *_metadata, struct rig *rig)
{
	limit_samples_per_tick(_metadata, 1);
	WORK_UNTIL(rig, is_throttled(_metadata, rig));
	lift_limit(_metadata);
	return is_throttled(_metadata, rig);
}
