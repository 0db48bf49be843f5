/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kselftest_harness.h, and stand-ins for what the suite needs of it and older
 * versions lack: SKIP_NOW(), for_each_test_case() and test_harness_run_hooks().
 */
#ifndef SUITE_FALLBACK_H
#define SUITE_FALLBACK_H

#ifdef __KSELFTEST_HARNESS_H
#error "include kselftest_harness.h only through this file"
#endif

#include "kselftest.h"

/*
 * A harness without hooks prints a message before each case, and another before
 * it reports the result, so its messages serve as hooks.
 */
static inline void before_harness_message(void);
#define ksft_print_msg(...)	(before_harness_message(), ksft_print_msg(__VA_ARGS__))
#include "kselftest_harness.h"
#undef ksft_print_msg

#ifndef SKIP_NOW
/* This one runs no teardown. */
#define SKIP_NOW(...) do {							\
	if (_metadata->exit_code != KSFT_FAIL)					\
		SKIP(, __VA_ARGS__);						\
	_exit(_metadata->exit_code);						\
} while (0)
#endif

#ifndef for_each_test_case
static struct __fixture_variant_metadata __no_variant = { .name = "" };

struct __test_case {
	struct __fixture_metadata *fixture;
	struct __fixture_variant_metadata *variant;
	struct __test_metadata *test;
};

/* Moves on from a case, or from zeroes to the first. At the end, test is NULL. */
static inline bool __next_test_case(struct __test_case *c)
{
	if (c->test)
		c->test = c->test->next;
	while (!c->test) {
		if (c->variant && c->variant->next) {
			c->variant = c->variant->next;
		} else {
			c->fixture = c->fixture ? c->fixture->next : __fixture_list;
			if (!c->fixture)
				return false;
			c->variant = c->fixture->variant ?: &__no_variant;
		}
		c->test = c->fixture->tests;
	}
	return true;
}

#define for_each_test_case(c) \
	for (struct __test_case c = {}; __next_test_case(&c);)
#endif

#ifdef test_harness_run_hooks

static inline void before_harness_message(void)
{
}

#else

typedef void (*test_hook_t)(struct __test_metadata *test, const char *name);

static struct {
	test_hook_t before, after;
	pid_t harness;
	int argc;
	char **argv;
	/* The selected case that runs now or next. */
	struct __test_case at;
	char name[1024];
} hooked;

static inline void hook_next_case(void)
{
	struct __test_case *at = &hooked.at;

	do {
		if (!__next_test_case(at))
			return;
	} while (!test_enabled(hooked.argc, hooked.argv, at->fixture, at->variant, at->test));
	snprintf(hooked.name, sizeof(hooked.name), "%s.%s%s%s", at->fixture->name,
		 at->variant->name, *at->variant->name ? "." : "", at->test->name);
}

static inline void before_harness_message(void)
{
	struct __test_metadata *test = hooked.at.test;

	/* The harness sets results while it is at a case, and then pid, unless it cannot fork. */
	if (!test || !test->results || getpid() != hooked.harness)
		return;
	if (!test->pid && __test_passed(test)) {
		hooked.before(test, hooked.name);
		return;
	}
	hooked.after(test, hooked.name);
	test->pid = 0;
	hook_next_case();
}

static inline int test_harness_run_hooks(int argc, char **argv,
					 test_hook_t before, test_hook_t after)
{
	hooked.before = before;
	hooked.after = after;
	hooked.harness = getpid();
	hooked.argc = argc;
	hooked.argv = argv;
	hook_next_case();
	optind = 1;
	return test_harness_run(argc, argv);
}

#endif /* test_harness_run_hooks */
#endif /* SUITE_FALLBACK_H */
