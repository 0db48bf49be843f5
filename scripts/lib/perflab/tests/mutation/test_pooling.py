# SPDX-License-Identifier: GPL-2.0
import unittest

from perflab.mutation import pooling
from perflab.mutation.detection import Fate, Outcome
from perflab.mutation.mutant_list import Mutant

CASES = [f"a_test.f.c{number}" for number in range(20)]


def mutant(name, function="", find="x"):
    return Mutant(name, "core.c", function or name, find, "y")


class Pooling(unittest.TestCase):
    def search(self, names, fails):
        """fails(names that are on, cases run so far in this boot) judges the last of those."""
        self.cases_run = 0

        def trial(mutants, cases):
            for done in range(1, len(cases) + 1):
                self.cases_run += 1
                if fails({one.name for one in mutants}, cases[:done]):
                    return Outcome(Fate.CAUGHT, cases[done - 1]), list(cases[:done])
            return Outcome(Fate.SURVIVED), list(cases)

        return {one.name: (outcome.fate.value, outcome.detail) for one, outcome
                in pooling.outcomes(trial, list(map(mutant, names)), CASES)}

    def test_each_catch_goes_to_its_mutant(self):
        catches = {"b": CASES[7], "e": CASES[7], "g": CASES[0], "a": CASES[-1]}
        found = self.search("abcdefg", lambda on, ran: any(catches.get(name) == ran[-1]
                                                           for name in on))
        self.assertEqual(found, {**{name: ("caught", case) for name, case in catches.items()},
                                 **dict.fromkeys("cdf", ("survived", "in a pool of 3"))})

    def test_survivors_share_one_run(self):
        self.search("abcdefg", lambda on, ran: False)
        self.assertEqual(self.cases_run, len(CASES))

    def test_a_failure_may_need_the_case_before_it(self):
        found = self.search("abc", lambda on, ran: "b" in on and ran[-2:] == CASES[4:6])
        self.assertEqual(found["b"], ("caught", CASES[5]))

    def test_a_failure_that_needs_two_mutants_is_no_catch(self):
        found = self.search("abcd", lambda on, ran: {"a", "d"} <= on and ran[-1] == CASES[3])
        self.assertEqual(set(found.values()),
                         {("survived", "in a pool of 4; 1 failures were not traced to one")})

    def test_a_run_that_does_not_finish_decides_nothing(self):
        pool, lost = [mutant("a"), mutant("b")], Outcome(Fate.UNDECIDED, "QEMU was killed")
        self.assertEqual(list(pooling.outcomes(lambda *_: (lost, []), pool, CASES)),
                         [(one, lost) for one in pool])

    def test_mutants_inside_each_other_go_into_different_pools(self):
        outer, inner = mutant("outer", "f", "return a + b;"), mutant("inner", "f", "a+b")
        apart, elsewhere = mutant("apart", "f", "c"), mutant("elsewhere", "g", "a + b")
        self.assertEqual(pooling.pools([outer, inner, apart, elsewhere]),
                         [[outer, apart, elsewhere], [inner]])

    def test_a_pool_fits_the_switch(self):
        found = pooling.pools([mutant(f"m{number}") for number in range(1000)])
        self.assertEqual(sum(map(len, found)), 1000)
        for pool in found:
            self.assertLessEqual(len(pool), pooling.MAX_POOL)
            self.assertEqual(len({one.slot for one in pool}), len(pool))
