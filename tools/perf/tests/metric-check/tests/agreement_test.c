// SPDX-License-Identifier: GPL-2.0
/* Our parser and evaluator against perf's own: the same verdict, and the same bits. */
#include <math.h>

#include "kselftest_harness.h"
#undef ARRAY_SIZE
#undef __printf

#include "../checks.h"
#include "oracle.h"

#define RANDOM_FORMULAS		100000
#define MAX_RANDOM_DEPTH	5
/* Each shipped formula is tried on this many sets of values. */
#define VALUE_SETS		8
#define MAX_MISMATCHES_SHOWN	10

#define PICK(array)	((array)[random_below(ARRAY_SIZE(array))])

struct tally {
	int compared;
	int finite;
	int rejected;
	int undefined;
	int mismatches;
};

static uint64_t value_set, random_state;
static bool awkward_values, perf_has_aggr_nr;

static unsigned int random_below(unsigned int bound)
{
	random_state = hash_mix(random_state, 0);
	return random_state % bound;
}

double oracle_value(enum oracle_leaf leaf, const char *name)
{
	static const double awkward[] = { 0, 0, 1, -1, 0.5, 1e300, NAN, INFINITY, -INFINITY };
	uint64_t hash = hash_mix(value_set, leaf);

	/* perf has put the index, 0, in place of each '?'. */
	for (; *name; name++)
		hash = hash_mix(hash, *name == '?' ? '0' : *name);
	if (leaf != ORACLE_NAME)
		return hash % 3;
	if (awkward_values && hash % 4 == 0)
		return awkward[hash / 4 % ARRAY_SIZE(awkward)];
	return 1 + hash / 4 % 100000;
}

static double look_up(const struct expr_node *leaf, void *context)
{
	static const enum oracle_leaf leaves[] = {
		[OP_NAME] = ORACLE_NAME,
		[OP_LITERAL] = ORACLE_LITERAL,
		[OP_SOURCE_COUNT] = ORACLE_SOURCE_COUNT,
		[OP_AGGR_NR] = ORACLE_AGGR_NR,
		[OP_HAS_EVENT] = ORACLE_HAS_EVENT,
		[OP_CPUID] = ORACLE_CPUID,
	};

	return oracle_value(leaves[leaf->op], leaf->name);
}

static bool same_value(double a, double b)
{
	return isnan(a) ? isnan(b) : !memcmp(&a, &b, sizeof(a));
}

/* We read @text, and perf reads @perf_text. */
static void compare(struct tally *tally, const char *text, enum expr_dialect dialect,
		    const char *perf_text)
{
	enum expr_outcome outcome = EVAL_REJECTED;
	double ours = NAN, theirs = NAN;
	struct pool pool = {};
	struct expr expr;
	bool accepted;

	if (expr_parse(&expr, text, dialect, &pool))
		outcome = expr_eval(&expr, look_up, NULL, &ours);
	pool_free(&pool);
	if (outcome == EVAL_UNDEFINED) {
		tally->undefined++;
		return;
	}

	accepted = oracle_eval(perf_text, &theirs);
	tally->compared++;
	tally->rejected += !accepted;
	tally->finite += accepted && isfinite(theirs);
	if (accepted == (outcome == EVAL_OK) && (!accepted || same_value(ours, theirs)))
		return;
	if (tally->mismatches++ < MAX_MISMATCHES_SHOWN)
		printf("# '%s': ours %s %a, perf's %s %a\n", text,
		       outcome == EVAL_OK ? "gives" : "rejects", ours,
		       accepted ? "gives" : "rejects", theirs);
}

/* What the build does to the terms of an event. */
static const char *escape_terms(struct pool *pool, const char *text)
{
	char *escaped = pool_alloc(pool, 2 * strlen(text) + 1), *out = escaped;
	bool in_terms = false;

	for (; *text; text++) {
		in_terms ^= *text == '@';
		if (in_terms && strchr(",=", *text) && text[-1] != '\\')
			*out++ = '\\';
		*out++ = *text;
	}
	return escaped;
}

static void compare_table(struct table *table, void *tally)
{
	const struct metric *metric;

	for_each_metric(metric, table) {
		const char *formula = metric->entry.value[FIELD_EXPR] ?: "";
		const char *threshold = metric->entry.value[FIELD_THRESHOLD];

		for (value_set = 0; value_set < VALUE_SETS; value_set++) {
			awkward_values = value_set % 2;
			compare(tally, formula, DIALECT_BUILD, escape_terms(&table->pool, formula));
			if (threshold && *threshold)
				compare(tally, threshold, DIALECT_RUNTIME, threshold);
		}
	}
}

TEST(every_shipped_formula)
{
	char *tree = getenv("KDIR");
	struct report report = {};
	struct tally tally = {};

	ASSERT_NE(NULL, tree);
	check_paths(&report, &tree, 1, compare_table, &tally);
	printf("# %d formulas and thresholds, %d sets of values\n", tally.compared / VALUE_SETS,
	       VALUE_SETS);
	EXPECT_EQ(0, report_totals(&report).errors);
	EXPECT_EQ(0, tally.mismatches);
	EXPECT_EQ(0, tally.rejected);
	EXPECT_GT(tally.finite, tally.compared / 2);
	report_free(&report);
}

/*
 * perf computes while it parses, so it would meet an undefined remainder before
 * a later syntax error. Only text that stays undamaged may therefore have a %.
 */
static void write_random(FILE *out, int depth, bool remainders)
{
	static const char * const leaves[] = {
		"a", "b", "c", "d.e", "f:k", "1x", "1E3", "0x10", "p@e\\,t\\=1@R", "x\\-y", "n?",
		"iff", "minimum", "0", "1", "2", "010", ".5", "7.", "1e3", "2.5e-3", "1.e2", "NaN",
		"#smt_on", "#a-1", "source_count(a)", "has_event(b)", "strcmp_cpuid_str(0x41)",
	};
	static const char * const functions[] = { "min(", "max(", "d_ratio(" };
	static const char * const spaces[] = { " ", " ", " ", "", "\t " };
	static const char operators[] = "|^&<>++--**//%";

	switch (depth ? random_below(10) : 0) {
	case 0:
		fputs(perf_has_aggr_nr && !random_below(30) ? "aggr_nr(c)" : PICK(leaves), out);
		return;
	case 1:
		fputc('-', out);
		write_random(out, depth - 1, remainders);
		return;
	case 2:
		fputs(PICK(functions), out);
		write_random(out, depth - 1, remainders);
		fprintf(out, ",%s", PICK(spaces));
		break;
	case 3:
		fputc('(', out);
		for (int arms = 1 + random_below(2); arms; arms--) {
			write_random(out, depth - 1, remainders);
			fputs(" if ", out);
			write_random(out, depth - 1, remainders);
			fputs(" else ", out);
		}
		break;
	case 4:
		fputc('(', out);
		break;
	default:
		write_random(out, depth - 1, remainders);
		fprintf(out, " %c", operators[random_below(strlen(operators) - !remainders)]);
		fputs(PICK(spaces), out);
		write_random(out, depth - 1, remainders);
		return;
	}
	write_random(out, depth - 1, remainders);
	fputc(')', out);
}

TEST(random_formulas)
{
	static const char damage[] = "()+-,.eE0#\\=!$ @?";
	struct tally tally = {};
	double value;

	perf_has_aggr_nr = oracle_eval("aggr_nr(a)", &value);
	awkward_values = true;
	while (tally.compared < RANDOM_FORMULAS) {
		bool damaged = !random_below(4);
		size_t len;
		char *text;
		FILE *out = open_memstream(&text, &len);

		ASSERT_NE(NULL, out);
		write_random(out, 1 + random_below(MAX_RANDOM_DEPTH), !damaged);
		fclose(out);
		if (damaged)
			text[random_below(len)] = damage[random_below(strlen(damage))];
		value_set++;
		compare(&tally, text, DIALECT_RUNTIME, text);
		free(text);
	}
	printf("# %d compared: %d finite, %d rejected; %d more left out for an undefined %%\n",
	       tally.compared, tally.finite, tally.rejected, tally.undefined);
	EXPECT_EQ(0, tally.mismatches);
	EXPECT_GT(tally.finite, RANDOM_FORMULAS / 2);
	EXPECT_GT(tally.rejected, RANDOM_FORMULAS / 20);
}

TEST_HARNESS_MAIN
