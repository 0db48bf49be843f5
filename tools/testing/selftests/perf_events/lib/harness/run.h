/* SPDX-License-Identifier: GPL-2.0 */
/* main() of a test program: kselftest's harness, and what the suite does around each case. */
#ifndef SUITE_RUN_H
#define SUITE_RUN_H

#include "fallback.h"
#include "lib/event/opened.h"
#include "lib/machine/rcu.h"
#include "lib/machine/supervisor.h"
#include "kernel_log.h"
#include "program.h"
#include "promise.h"

struct suite_case {
	struct __fixture_metadata *fixture;
	struct __fixture_variant_metadata *variant;
	struct __test_metadata *test;
	/* FIXTURE[.VARIANT].TEST */
	char *name;
};

static struct {
	/* Every case in the harness's order, and then an entry of zeroes. */
	struct suite_case *cases;
	int count;
	/* Optional. Runs in the harness, before the first case. */
	void (*prepare)(void);
} suite;

static inline void suite_add_case(struct suite_case added)
{
	const char *dot = *added.variant->name ? "." : "";

	suite.cases = reallocarray(suite.cases, suite.count + 2, sizeof(added));
	if (!suite.cases || asprintf(&added.name, "%s.%s%s%s", added.fixture->name,
				     added.variant->name, dot, added.test->name) < 0)
		ksft_exit_fail_msg("out of memory\n");
	suite.cases[suite.count++] = added;
	suite.cases[suite.count] = (struct suite_case){};
}

static inline void suite_find_cases(void)
{
	for_each_test_case(at)
		suite_add_case((struct suite_case){ at.fixture, at.variant, at.test });
}

static inline bool suite_selects_any(int argc, char **argv)
{
	for (const struct suite_case *at = suite.cases; at && at->test; at++) {
		if (test_enabled(argc, argv, at->fixture, at->variant, at->test))
			return true;
	}
	return false;
}

static inline void suite_begin_case(struct __test_metadata *test, const char *name)
{
	kernel_log_mark();
}

/* Unlike a teardown, this also runs after a timeout. */
static inline void suite_end_case(struct __test_metadata *test, const char *name)
{
	/* First, as releasing what a case has left can make the kernel warn too. */
	clean_up_after_case();
	if (kernel_log_check()) {
		test->exit_code = KSFT_FAIL;
		test->results->reason[0] = '\0';
	}
	if (!__test_passed(test)) {
		print_promise(test->fixture->name, test->name);
		print_rerun(name);
	}
}

static inline int suite_run(int argc, char **argv)
{
	print_identity();
	kernel_log_open();
	expedite_grace_periods();
	if (suite.prepare)
		suite.prepare();
	opened_forget();
	optind = 1;
	return test_harness_run_hooks(argc, argv, suite_begin_case, suite_end_case);
}

/* Whether "-@option @wanted" selects a case. If not, says so. */
static inline bool suite_has(char option, char *wanted)
{
	char flag[] = { '-', option, '\0' }, *argv[] = { "", flag, wanted, NULL };
	const char *names[suite.count + 1];

	if (suite_selects_any(3, argv))
		return true;
	for (int i = 0; i < suite.count; i++) {
		const struct suite_case *at = &suite.cases[i];

		names[i] = option == 'f' ? at->fixture->name : option == 'v' ? at->variant->name :
			   option == 't' ? at->test->name : at->name;
	}
	print_no_match(option == 'f' ? "fixture" : option == 'v' ? "variant" :
		       option == 't' ? "test" : "case", wanted, names, suite.count);
	return false;
}

/*
 * Takes the program's name off each "-r PROGRAM.CASE". Left alone, the harness
 * would pass over a name that it does not know, and report success.
 */
static inline bool suite_select(int argc, char **argv)
{
	bool found = true;
	int option, next;

	if (optind < argc) {
		fprintf(stderr, "%s: unexpected argument '%s': -r NAME runs a case\n",
			program_invocation_short_name, argv[optind]);
		return false;
	}
	for (optind = 1; (option = getopt(argc, argv, "df:F:v:V:t:T:r:")) != -1; optind = next) {
		char *wanted = optarg;

		next = optind;
		if (option == 'r')
			remove_program(wanted);
		if (strchr("fvtr", option))
			found &= suite_has(option, wanted);
	}
	if (found && !suite_selects_any(argc, argv)) {
		fprintf(stderr, "%s: the options exclude every case\n",
			program_invocation_short_name);
		return false;
	}
	return found;
}

/* The harness's -l prints a table, from which names cannot be told for -r. */
static inline int suite_list_cases(const char *glob, bool with_promises)
{
	bool found = false;

	for (const struct suite_case *at = suite.cases; at && at->test; at++) {
		if (!print_name_if(glob, at->fixture->name, at->variant->name, at->test->name))
			continue;
		found = true;
		if (with_promises)
			print_promise(at->fixture->name, at->test->name);
	}
	if (!found)
		suite_has('r', (char *)glob);
	return found ? KSFT_PASS : KSFT_FAIL;
}

static inline int suite_main(int argc, char **argv)
{
	int status;

	suite_find_cases();
	if ((argc == 2 || argc == 3) && !strcmp(argv[1], "--explain"))
		return suite_list_cases(argv[2] ?: "*", true);
	if (argc == 2 && !strcmp(argv[1], "--list"))
		return suite_list_cases("*", false);
	status = test_harness_argv_check(argc, argv);
	if (status != KSFT_PASS)
		return status;
	return suite_select(argc, argv) ? supervise(suite_run, argc, argv) : KSFT_FAIL;
}

#define SUITE_MAIN								\
	int main(int argc, char **argv)						\
	{									\
		exit(suite_main(argc, argv));					\
	}

#endif /* SUITE_RUN_H */
