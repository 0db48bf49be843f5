// SPDX-License-Identifier: GPL-2.0
/* The metric language, on answers worked out from perf's grammar. */
#include <math.h>

#include "kselftest_harness.h"
#undef ARRAY_SIZE
#undef __printf

#include "../bounds.h"
#include "../expr.h"

#define EXPECT_VALUE(expected, text) do {					\
	double wanted = (expected), seen = value_of(&self->pool, text);		\
										\
	EXPECT_TRUE(seen == wanted || (isnan(seen) && isnan(wanted)))		\
		TH_LOG("'%s' is %g, not %g", text, seen, wanted);		\
} while (0)

/* No formula below has this value. */
#define NO_VALUE	(-12345)

FIXTURE(language)
{
	struct pool pool;
	struct expr expr;
};

FIXTURE_SETUP(language)
{
}

FIXTURE_TEARDOWN(language)
{
	pool_free(&self->pool);
}

/* a is 2, b is 3, c is 5 and #n is 7. Like perf, this gives NaN for other names. */
static double look_up(const struct expr_node *leaf, void *context)
{
	static const char * const names[] = { [2] = "a", [3] = "b", [5] = "c", [7] = "#n" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (names[i] && !strcmp(leaf->name, names[i]))
			return i;
	}
	return NAN;
}

static double value_of(struct pool *pool, const char *text)
{
	struct expr expr;
	double value;

	if (!expr_parse(&expr, text, DIALECT_RUNTIME, pool) ||
	    expr_eval(&expr, look_up, NULL, &value) != EVAL_OK)
		return NO_VALUE;
	return value;
}

static char *nest(struct pool *pool, const char *opening, const char *closing, int depth)
{
	char *text = pool_strdup(pool, "a");

	while (depth--)
		text = pool_printf(pool, "%s%s%s", opening, text, closing);
	return text;
}

TEST_F(language, numbers)
{
	EXPECT_VALUE(0.5, ".5");
	EXPECT_VALUE(1, "1.");
	EXPECT_VALUE(10, "010");
	EXPECT_VALUE(0.001, "1e-3");
	EXPECT_VALUE(NAN, "NaN");
	EXPECT_VALUE(NO_VALUE, "1e999");
}

TEST_F(language, what_only_looks_like_a_number_is_a_name)
{
	EXPECT_VALUE(NAN, "1E3");
	EXPECT_VALUE(NAN, "0x10");
	EXPECT_VALUE(NAN, "1e+3");
}

TEST_F(language, escapes_leave_a_name)
{
	ASSERT_TRUE(expr_parse(&self->expr, "p@a\\-b\\,t\\=1@k", DIALECT_RUNTIME, &self->pool));
	ASSERT_EQ(1, self->expr.nr_nodes);
	EXPECT_STREQ("p@a-b,t=1@k", self->expr.nodes[0].name);
}

TEST_F(language, a_literal_takes_the_minus_after_it)
{
	EXPECT_VALUE(6, "#n - 1");
	EXPECT_VALUE(NAN, "#n-1");
}

TEST_F(language, foreign_characters_are_skipped_and_noted)
{
	EXPECT_VALUE(0, "a >= 2");
	EXPECT_VALUE(2, "!a");
	ASSERT_TRUE(expr_parse(&self->expr, "a >= 2", DIALECT_RUNTIME, &self->pool));
	EXPECT_EQ(3, self->expr.stray);
}

TEST_F(language, precedence)
{
	EXPECT_VALUE(17, "a + b * c");
	EXPECT_VALUE(0, "c - b - a");
	EXPECT_VALUE(1, "-a + b");
	EXPECT_VALUE(1, "a > 1 & b > 1");
	EXPECT_VALUE(1, "c < b < a");
	EXPECT_VALUE(1, "1 | 1 ^ 1");
	EXPECT_VALUE(1, "1 ^ 1 & 0");
}

TEST_F(language, an_else_arm_runs_to_the_end)
{
	EXPECT_VALUE(2, "a if 1 else b / 3");
	EXPECT_VALUE(1, "a if 0 else b / 3");
	EXPECT_VALUE(5, "a if 0 else b if 0 else c");
}

TEST_F(language, division_by_zero)
{
	EXPECT_VALUE(NAN, "a / 0");
	EXPECT_VALUE(0, "d_ratio(NaN, 0)");
	EXPECT_VALUE(NO_VALUE, "a if 1 else a % 0");
}

TEST_F(language, remainders_are_of_integers)
{
	double value;

	EXPECT_VALUE(1, "7.9 % 2.9");
	ASSERT_TRUE(expr_parse(&self->expr, "a % 0.5", DIALECT_RUNTIME, &self->pool));
	EXPECT_EQ(EVAL_UNDEFINED, expr_eval(&self->expr, look_up, NULL, &value));
}

TEST_F(language, nan)
{
	EXPECT_VALUE(NAN, "NaN < 1");
	EXPECT_VALUE(0, "NaN & 0");
	EXPECT_VALUE(NAN, "NaN & 1");
	EXPECT_VALUE(1, "NaN | 1");
	EXPECT_VALUE(2, "a if NaN else b");
	EXPECT_VALUE(0, "max(NaN, 0)");
	EXPECT_VALUE(NAN, "max(0, NaN)");
}

TEST_F(language, the_build_accepts_more_than_perf)
{
	static const char * const texts[] = { "p@a,t=1@", "min(a if b else c, 1)" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		EXPECT_TRUE(expr_parse(&self->expr, texts[i], DIALECT_BUILD, &self->pool));
		EXPECT_FALSE(expr_parse(&self->expr, texts[i], DIALECT_RUNTIME, &self->pool));
	}
}

TEST_F(language, an_error_says_what_and_where)
{
	ASSERT_FALSE(expr_parse(&self->expr, "a + * b", DIALECT_RUNTIME, &self->pool));
	EXPECT_STREQ("expected a value, found '*'", self->expr.error);
	EXPECT_EQ(4, self->expr.error_offset);
	EXPECT_FALSE(self->expr.over_limit);
}

TEST_F(language, nesting_is_accepted_up_to_the_limit)
{
	static const char * const ways[][2] = {
		{ "(", ")" }, { "-", "" }, { "min(a, ", ")" }, { "a if b else ", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		char *text = nest(&self->pool, ways[i][0], ways[i][1], MAX_FORMULA_NESTING);

		EXPECT_VALUE(2, text);
		text = nest(&self->pool, ways[i][0], ways[i][1], MAX_FORMULA_NESTING + 1);
		EXPECT_FALSE(expr_parse(&self->expr, text, DIALECT_RUNTIME, &self->pool));
		EXPECT_TRUE(self->expr.over_limit);
	}
}

TEST_HARNESS_MAIN
