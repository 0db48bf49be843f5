# SPDX-License-Identifier: GPL-2.0
"""Writes tables into a scratch directory and runs metric-check on them."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

OUTPUT = Path(os.environ["OUTPUT"])
KDIR = Path(os.environ["KDIR"])
PROGRAM = OUTPUT / "metric-check"
ARCH = KDIR / "tools/perf/pmu-events/arch"

EVENTS = [{"EventName": f"e{number}", "EventCode": str(number)} for number in range(1, 41)]
HANG_SECONDS = 60


def metric(formula, name="m", **fields):
    return {"MetricName": name, "MetricExpr": formula, **fields}


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="metric check ")
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name)

    def write(self, name, content):
        """Bytes and text are written as they are, anything else as JSON with a field a line."""
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content, indent=4)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def write_model(self, tree, model, metrics, events=EVENTS):
        """A model, such as x86/one, in a kernel tree, with its line in mapfile.csv."""
        arch, directory = model.split("/", 1)
        root = f"{tree}/tools/perf/pmu-events/arch/{arch}"
        self.write(f"{root}/{directory}/events.json", events)
        self.write(f"{root}/{directory}/metrics.json", metrics)
        with open(self.dir / root / "mapfile.csv", "a") as mapfile:
            mapfile.write(f"# a comment\nid,v1,{directory},core\n")
        return f"{root}/{directory}"

    def run_program(self, *arguments, **options):
        return subprocess.run([PROGRAM, *arguments], cwd=self.dir, capture_output=True, text=True,
                              timeout=HANG_SECONDS, **options)

    def report(self, *arguments):
        result = self.run_program("--json", *arguments)
        report = json.loads(result.stdout)
        self.assertEqual(result.returncode, 2 if report["errors"] else bool(report["findings"]))
        return report

    def findings(self, *arguments):
        report = self.report(*arguments)
        self.assertEqual(report["errors"], [])
        return [(finding["metric"], finding["check"]) for finding in report["findings"]]

    def assert_finds(self, metrics, expected, words="", events=EVENTS):
        """The table gives exactly these (metric, check) pairs, and says these words."""
        self.write("table/events.json", events)
        self.write("table/metrics.json", metrics)
        report = self.report("table")
        found = report["findings"] + report["errors"]
        self.assertEqual([(each["metric"], each["check"]) for each in found], expected, found)
        self.assertIn(words, "\n".join(each["message"] for each in found))

    def assert_flagged(self, check, cases, **fields):
        """Each formula gives one finding of this check, which says the words that it maps to."""
        for formula, words in cases.items():
            with self.subTest(formula):
                self.assert_finds([metric(formula, **fields)], [(fields.get("name", "m"), check)],
                                  words)

    def assert_clean(self, *formulas, **fields):
        for formula in formulas:
            with self.subTest(formula):
                self.assert_finds([metric(formula, **fields)], [])

    def assert_unusable(self, arguments, words):
        result = self.run_program(*arguments)
        self.assertEqual(result.returncode, 2, result)
        self.assertIn(words, result.stderr)
