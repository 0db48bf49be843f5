// SPDX-License-Identifier: GPL-2.0
/*
 * The work that the counting modes have to attribute. Four tasks take turns on
 * two CPUs: a worker, its second thread, its child, and the test as a bystander.
 * Their shares differ so much that no wrong sum equals a right one.
 */

#define TURNS		4
#define WORKER_SHARE	1
#define THREAD_SHARE	3
#define CHILD_SHARE	9
#define BYSTANDER_SHARE	27

#define PROCESS_SHARE	(WORKER_SHARE + THREAD_SHARE)
#define FAMILY_SHARE	(PROCESS_SHARE + CHILD_SHARE)
#define TOTAL_SHARE	(FAMILY_SHARE + BYSTANDER_SHARE)

#define ROUNDS_PER_SHARE	1000
#define MAX_FOLLOWERS		2

struct crew {
	/* NULL for instructions:u, of which the tasks execute more than the known work. */
	const struct source *source;
	/* Those that the worker enrols with. */
	struct progs *followers[MAX_FOLLOWERS];
	/* If not NULL, where the worker's child goes. */
	const struct cgroup *child_cgroup;
	pid_t worker;
};

/* Opens an event on each of the test's CPUs. Returns how many these are. */
static int open_on_cpus(struct __test_metadata *_metadata, struct event *events,
			const struct event *model, struct target target)
{
	int cpus = lacks_two_cpus() ? 1 : 2;

	for (int i = 0; i < cpus; i++) {
		events[i] = *model;
		target.cpu = test_cpu(i);
		ASSERT_OPEN(&events[i], target, NULL);
	}
	return cpus;
}

static int take_turns(const struct crew *crew, int share)
{
	for (int turn = 0; turn < TURNS; turn++) {
		if (pin_to_cpu(test_cpu(turn % 2)))
			return -1;
		if (crew->source)
			crew->source->cause(share);
		else
			known_cause_rounds(share * ROUNDS_PER_SHARE);
		usleep(50);
	}
	return 0;
}

static void *second_thread(void *crew)
{
	return take_turns(crew, THREAD_SHARE) ? crew : NULL;
}

static int worker_child(void *crew)
{
	return take_turns(crew, CHILD_SHARE);
}

static int worker(void *arg)
{
	struct crew *crew = arg;
	pthread_t thread;
	void *failed;
	pid_t child;

	for (int i = 0; i < MAX_FOLLOWERS && crew->followers[i]; i++) {
		if (progs_run(crew->followers[i], "enrol", -1))
			return -1;
	}
	raise(SIGSTOP);

	child = child_start(worker_child, crew);
	if (child < 0 || (crew->child_cgroup && cgroup_enter(crew->child_cgroup, child)) ||
	    kill(child, SIGCONT) || pthread_create(&thread, NULL, second_thread, crew))
		return -1;
	return take_turns(crew, WORKER_SHARE) || pthread_join(thread, &failed) || failed ||
	       child_reap(child);
}

/* Leaves the worker enrolled and stopped: observers can start while it counts nothing. */
static void crew_assemble(struct __test_metadata *_metadata, struct crew *crew)
{
	int status;

	ASSERT_OK(pin_to_cpu(test_cpu(0)));
	crew->worker = child_start(worker, crew);
	ASSERT_OK(crew->worker);
	ASSERT_EQ(0, kill(crew->worker, SIGCONT));
	ASSERT_EQ(crew->worker, waitpid(crew->worker, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
}

static void crew_work(struct __test_metadata *_metadata, struct crew *crew)
{
	ASSERT_EQ(0, kill(crew->worker, SIGCONT));
	ASSERT_OK(take_turns(crew, BYSTANDER_SHARE));
	ASSERT_OK(child_reap(crew->worker));
}

/* @count must be the work of @share, or for instructions include it. */
static void expect_share(struct __test_metadata *_metadata, const struct crew *crew,
			 __u64 share, __u64 count)
{
	if (!crew->source) {
		EXPECT_LE(share * ROUNDS_PER_SHARE, count);
		return;
	}
	EXPECT_EQ(share, count);
}

/* As perf does before it reads: a task that is still running has an open slice. */
static void flush_cpus(struct __test_metadata *_metadata, struct progs *progs, const char *prog)
{
	ASSERT_OK(progs_run(progs, prog, test_cpu(0)));
	ASSERT_OK(progs_run(progs, prog, test_cpu(1)));
}
