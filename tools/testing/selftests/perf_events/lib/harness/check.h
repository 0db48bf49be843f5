/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kselftest's EXPECT_EQ(), ASSERT_LT() and the rest, reporting through failure.h.
 * They keep their meaning and their optional handler. Each becomes a single
 * statement, takes bit fields, and evaluates its left side first.
 */
#ifndef SUITE_CHECK_H
#define SUITE_CHECK_H

#include "failure.h"
#include "run.h"

#define CHECK_SITE(ends_case) \
	((struct site){ __FILE__, _metadata->name, &_metadata->exit_code, __LINE__, ends_case })
#define EXPECTED_HERE	CHECK_SITE(false)
#define ASSERTED_HERE	CHECK_SITE(true)

/*
 * Labels each failure inside the statement, those in helpers included, so that
 * a list of known defects can name it. Of nested labels the innermost counts.
 */
#define NAMED_CHECK(name, ...) ({						\
	const char *__outer __attribute__((cleanup(check_name_restore))) =	\
		check_name_set(#name);						\
										\
	__VA_ARGS__;								\
	(void)__outer;								\
})

/*
 * If @failed, runs the statement that follows, and then ends the case if @fatal.
 * The harness would abort(), which a reader of the log could not tell from a crash.
 */
#define HANDLE_FAILURE(failed, fatal) \
	for (bool __failed = (failed); __failed; __failed = (fatal) && (_exit(KSFT_FAIL), false))

#define IS_SIGNED(value) \
	_Generic(value, int : true, long : true, long long : true, default : false)
/* The cast makes an integer of a pointer, and leaves an integer as it is. */
#define OPERAND(text, value) \
	((struct operand){ text, (__typeof__((value) - (value)))(value), IS_SIGNED(value) })

/* __auto_type refuses a bit-field, and clang arithmetic on NULL. */
#define PROMOTED(value)	(0 ? 0 : (value))

#undef __EXPECT
#define __EXPECT(left, left_text, right, right_text, relation, fatal)		\
	HANDLE_FAILURE(({							\
		__auto_type __left = PROMOTED(left);				\
		__auto_type __right = PROMOTED(right);				\
		bool __wrong = !(__left relation __right);			\
										\
		if (__wrong)							\
			fail_comparison(EXPECTED_HERE, OPERAND(left_text, __left),	\
					#relation, OPERAND(right_text, __right));	\
		__wrong;							\
	}), fatal)

#undef __EXPECT_STR
#define __EXPECT_STR(expected, seen, relation, fatal)				\
	HANDLE_FAILURE(({							\
		const char *__left = (expected), *__right = (seen);		\
		bool __wrong = !(strcmp(__left, __right) relation 0);		\
										\
		if (__wrong)							\
			fail_at(EXPECTED_HERE, "%s: expected %s'%s', got '%s'", #seen,	\
				0 relation 0 ? "" : "other than ", __left, __right);	\
		__wrong;							\
	}), fatal)

/* As EXPECT_TRUE() and ASSERT_TRUE(), with a message that is evaluated only on failure. */
#define CHECK_THAT(fatal, holds, ...) \
	HANDLE_FAILURE(!(holds) && (fail_at(EXPECTED_HERE, __VA_ARGS__), true), fatal)
#define EXPECT_THAT(holds, ...)	CHECK_THAT(false, holds, __VA_ARGS__)
#define ASSERT_THAT(holds, ...)	CHECK_THAT(true, holds, __VA_ARGS__)

#undef EXPECT_TRUE
#undef EXPECT_FALSE
#undef ASSERT_TRUE
#undef ASSERT_FALSE
#define EXPECT_TRUE(seen)	EXPECT_THAT(seen, "%s: expected true, got false", #seen)
#define EXPECT_FALSE(seen)	EXPECT_THAT(!(seen), "%s: expected false, got true", #seen)
#define ASSERT_TRUE(seen)	ASSERT_THAT(seen, "%s: expected true, got false", #seen)
#define ASSERT_FALSE(seen)	ASSERT_THAT(!(seen), "%s: expected false, got true", #seen)

#undef TH_LOG
#define TH_LOG(...)		print_note(__VA_ARGS__)

#endif /* SUITE_CHECK_H */
