# SPDX-License-Identifier: GPL-2.0
"""The command: its arguments, its output formats and --explain."""

import re
import subprocess

from support import EVENTS, PROGRAM, Case, metric


class Command(Case):
    def setUp(self):
        super().setUp()
        self.write_model("tree", "x86/good", [metric("e1 / e2")])
        self.write_model("tree", "x86/none", [])
        self.bad = self.write_model("tree", "x86/Bad-1", [
            metric("e1 / e2", "fine"), metric("e1 / e1", "one", MetricThreshold="one >")])

    def test_a_finding_names_the_line_of_its_field(self):
        result = self.run_program("tree")
        self.assertEqual(result.stdout.splitlines(), [
            f"{self.bad}/metrics.json:8: one: 'e1 / e1' is always 1 [constant]",
            f"{self.bad}/metrics.json:9: one: MetricThreshold, character 6: expected a value, "
            "but the text ends [syntax]"])
        self.assertEqual(result.stderr, "metric-check: 3 metrics in 2 tables: 2 findings\n")
        self.assertEqual(result.returncode, 1)

    def test_tap_has_a_case_for_each_table(self):
        lines = self.run_program("--tap", "tree").stdout.splitlines()
        self.assertEqual([line for line in lines if not line.startswith("#")], [
            "TAP version 13", "1..3", "not ok 1 metric_check.x86.bad_1",
            "ok 2 metric_check.x86.good", "ok 3 metric_check.x86.none # SKIP no metrics"])

    def test_only_and_ignore(self):
        self.assertEqual(self.findings("--only", "syntax,cycle", "tree"), [("one", "syntax")])
        self.assertEqual(self.findings("--ignore", "syntax", "tree"), [("one", "constant")])

    def test_a_table_named_twice_is_checked_once(self):
        self.assertEqual(self.findings(f"{self.bad}/metrics.json", "tree", f"./{self.bad}/"),
                         self.findings("tree"))

    def test_a_file_is_checked_among_its_neighbours_but_alone_reported(self):
        self.write(f"{self.bad}/more.json", [metric("fine * e3 / nonesuch", "more")])
        self.assertEqual(self.findings(f"{self.bad}/more.json"), [("more", "unknown-name")])

    def test_a_draft_beside_a_loose_file_is_no_duplicate(self):
        self.write("old.json", [metric("e1 / e1")])
        self.write("junk.json", "{")
        self.write("new.json", [metric("e1 / e2")])
        self.assertEqual(self.findings("new.json"), [])

    def test_a_pipe_is_read(self):
        result = self.run_program("/dev/stdin", input='[{"MetricName": "m", "MetricExpr": "1"}]')
        self.assertEqual(result.stdout, "/dev/stdin:1: m: '1' is always 1 [constant]\n")

    def test_text_from_a_table_cannot_forge_a_line(self):
        self.write("forged/a\nok 9.json", [metric("e1 / e1", "x\nok 9\x1b")])
        lines = self.run_program("--tap", "forged").stdout.splitlines()
        self.assertEqual([line for line in lines if not line.startswith("#")][2:],
                         ["not ok 1 metric_check.table"])

    def test_bad_usage(self):
        self.assert_unusable([], "name a kernel tree")
        self.assert_unusable(["--nonesuch", "tree"], "--help")
        self.assert_unusable(["--json", "--tap", "tree"], "choose one")
        self.assert_unusable(["--only", "nonesuch", "tree"], "no check 'nonesuch'")
        self.assert_unusable(["--explain", "nonesuch", "tree"], "no metric 'nonesuch'")

    def test_a_report_that_cannot_be_written_is_an_error(self):
        with open("/dev/full", "w") as full:
            result = subprocess.run([PROGRAM, "--tap", self.dir / "tree"], stdout=full,
                                    stderr=subprocess.PIPE, text=True)
        self.assertEqual(result.returncode, 2)
        self.assertIn("cannot write", result.stderr)

    def test_explain_gives_a_true_witness_for_each_arm(self):
        self.write("t/t.json", [*EVENTS, metric("max(e2 - e3, 0)", "rest"),
                                metric("e1 / rest if #smt_on else e1 / e2", ScaleUnit="100%")])
        result = self.run_program("--explain", "M", "t")
        self.assertEqual(result.returncode, 0)
        self.assertIn("expanded:  e1 / (max(e2 - e3, 0)) if #smt_on else e1 / e2", result.stdout)
        self.assertIn("dimension: a ratio", result.stdout)
        arms = []
        for witness in result.stdout.split("witness:")[1:]:
            given = {name: float(value) for name, value in re.findall(r"(\S+) = (\S+)", witness)}
            divisor = max(given["e2"] - given["e3"], 0) if given["#smt_on"] else given["e2"]
            self.assertIn(f"value:     {given['e1'] / divisor:.9g}, shown as", witness)
            arms.append(given["#smt_on"])
        self.assertEqual(arms, [1, 0])

    def test_explain_says_when_there_is_no_witness(self):
        self.write("t/t.json", [metric("e1 / (e2 - e2)")])
        result = self.run_program("--explain", "m", "t")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, r"witness: +none(.|\n)*\[never-finite\]")
