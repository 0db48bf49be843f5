# SPDX-License-Identifier: GPL-2.0
"""Runs the harness programs and the *_test.py files, and prints one TAP stream."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

from support import OUTPUT


def run_harness(program):
    result = subprocess.run([OUTPUT / "tests" / program], text=True, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT)
    notes, results = [], 0
    for line in result.stdout.splitlines():
        if match := re.fullmatch(r"(ok|not ok) \d+ \w+\.(\S+)", line):
            yield f"{program}.{match[2]}", match[1] == "ok", notes
            notes, results = [], results + 1
        elif not re.match(r"TAP|1\.\.|# +(Starting|RUN|OK|PASSED|Totals)", line):
            notes.append(line.removeprefix("# "))
    if result.returncode or not results:
        yield f"{program}.exit_status", False, notes


def run_unittests(suite):
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from run_unittests(test)
            continue
        result = unittest.TestResult()
        test.run(result)
        module, *_, method = test.id().split(".")
        yield (f"{module}.{method.removeprefix('test_')}", result.wasSuccessful(),
               [line for case, trace in result.errors + result.failures
                for line in (str(case), *trace.splitlines())])


def main():
    suite = unittest.defaultTestLoader.discover(str(Path(__file__).parent), "*_test.py")
    number = failures = 0
    print("TAP version 13")
    for results in (run_harness("language_test"), run_harness("agreement_test"),
                    run_unittests(suite)):
        for name, passed, notes in results:
            number += 1
            failures += not passed
            for note in notes:
                print("#", note)
            print(f"{'ok' if passed else 'not ok'} {number} metric_check.{name}", flush=True)
    print(f"1..{number}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
