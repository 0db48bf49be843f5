# SPDX-License-Identifier: GPL-2.0
import unittest
from fnmatch import fnmatchcase

from perflab.upstream import failing_cases

PROGRAM = """\
#include "lib/expect.h"

#define BRACE '{'
#define ONLY_FOR_B \\
\t2

/* Used by the headers. */
static int hook;

static int helper(void)
{
\treturn ONLY_FOR_B;
}

FIXTURE(f)
{
};

FIXTURE_VARIANT_ADD(f, one) { 1 };
/* About two. */
FIXTURE_VARIANT_ADD(f, two) {
\t2
};

TEST_F(f, a)
{
\tputs("}");
}

/*
 * About b.
 */
TEST_F(f, b)
{
\thelper();
}

TEST(c)
{
}

SUITE_MAIN
"""


class RedCases(unittest.TestCase):
    def removed(self, *globs):
        left = failing_cases.without(
            {"a.c": PROGRAM}, lambda case: any(fnmatchcase(case, glob) for glob in globs))["a.c"]
        self.assertNotIn("\n\n\n", left)
        return [word for word in ("BRACE", "ONLY_FOR_B", "hook", "helper", "FIXTURE(f)", "f, one",
                                  "About two", "f, two", "f, a", "About b", "f, b", "TEST(c)",
                                  "SUITE_MAIN") if word not in left]

    def test_nothing_red(self):
        self.assertEqual(failing_cases.without({"a.c": PROGRAM}, lambda case: False),
                         {"a.c": PROGRAM})

    def test_a_test_takes_its_helpers_along(self):
        self.assertEqual(self.removed("f.*.b"), ["ONLY_FOR_B", "helper", "About b", "f, b"])

    def test_a_variant(self):
        self.assertEqual(self.removed("f.two.*"), ["About two", "f, two"])

    def test_one_case_costs_its_test(self):
        self.assertEqual(self.removed("f.one.a"), ["f, a"])

    def test_a_fixture_goes_with_its_last_test(self):
        self.assertIn("FIXTURE(f)", self.removed("f.*"))

    def test_without_a_fixture(self):
        self.assertEqual(self.removed("global.c"), ["TEST(c)"])
