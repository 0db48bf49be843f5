# SPDX-License-Identifier: GPL-2.0
"""Files as editors save them, broken files, and input past the limits."""

import json
import os

from support import EVENTS, Case, metric

TABLE = [*EVENTS[:2], metric("e1 / e1", BriefDescription="\N{MICRO SIGN}s")]
BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"


class Input(Case):
    def test_every_editor_gives_the_same_finding(self):
        text = json.dumps(TABLE, indent=4, ensure_ascii=False)
        self.write("t.json", text)
        expected = self.run_program("t.json").stdout
        self.assertIn("t.json:12: m:", expected)
        for saved in (BOM + text, text.replace("\n", "\r\n"), text.replace("    ", "\t"),
                      text + "\n\n", text.encode("latin-1"), text.replace("/", r"\/")):
            self.write("t.json", saved)
            result = self.run_program("t.json")
            self.assertEqual((result.returncode, result.stdout), (1, expected))

    def test_broken_json_gets_file_and_line_and_the_rest_is_checked(self):
        self.write("t/good.json", TABLE)
        for text, line, words in [
                ("", 1, "empty"), (" \n", 2, "empty"),
                ('[\n{"a": "b"},\n]', 2, "trailing comma"),
                ('[\n{"a": "b",\n\n}]', 2, "trailing comma"),
                ('[\n{"a": "b"}\n{"a": "b"}]', 3, "expected ',' or ']'"),
                ('[\n{"a": "b"\n"c": "d"}]', 3, "',' expected"),
                ('[\n{"a": "x\\-y"}]', 2, "invalid string sequence"),
                ('[\n{"a": "x\ny"}]', 2, "inside a string"),
                ("[\n{'a': \"b\"}]", 2, "double quotes"),
                ('[\n{"a": "b', 2, "the file ends"),
                ("[]\n[]", 2, "text after the end"),
                ("[\n7]", 2, "expected a JSON object"),
                ("{}", 1, "expected a JSON array"),
                ("[]".encode("utf-16"), 1, "UTF-16")]:
            with self.subTest(text):
                self.write("t/broken.json", text)
                report = self.report("t")
                [error] = report["errors"]
                self.assertEqual((error["path"], error["line"]), ("t/broken.json", line))
                self.assertIn(words, error["message"])
                self.assertEqual([each["check"] for each in report["findings"]], ["constant"])

    def test_reading_goes_on_past_a_trailing_comma(self):
        self.write("t.json", '[{"EventName": "a",}, {"MetricName": "m", "MetricExpr": "a/a"},]')
        report = self.report("t.json")
        self.assertEqual([each["check"] for each in report["errors"] + report["findings"]],
                         ["input", "constant"])

    def test_users_of_a_broken_file_are_not_blamed(self):
        self.write("t/a.json", '[{"EventName": "early"}, oops {"EventName": "late"}]')
        self.write("t/b.json", [metric("early / late + nonesuch / early")])
        self.assertEqual([each["subject"] for each in self.report("t")["findings"]], ["nonesuch"])

    def test_paths_that_lead_nowhere(self):
        (self.dir / "empty").mkdir()
        self.assert_unusable(["missing"], "missing: error: cannot open: No such file")
        self.assert_unusable(["empty"], "no JSON files")
        (self.dir / "empty/loop.json").symlink_to("loop.json")
        self.assert_unusable(["empty"], "loop.json: error: cannot open: Too many levels")
        os.mkfifo(self.dir / "empty/pipe.json")
        self.assert_unusable(["empty"], "pipe.json: error: not a regular file")

    def test_links_back_to_a_directory_are_followed_once(self):
        self.write("t/sub/t.json", TABLE)
        (self.dir / "t/sub/up").symlink_to("..")
        (self.dir / "t/sub/here").symlink_to(".")
        self.assertEqual(self.findings("t"), [("m", "constant")])

    def test_limits_of_a_file(self):
        self.write("deep.json", '[{"a": ' + "[" * 100000)
        self.assert_unusable(["deep.json"], "deep.json:1: error: JSON nested deeper than the limit")
        with open(self.dir / "huge.json", "w") as huge:
            huge.truncate((64 << 20) + 1)
        self.assert_unusable(["huge.json"], "larger than the limit of 64 MiB")
        self.write("d/" * 34 + "t.json", TABLE)
        self.assert_unusable(["d"], "directories nested deeper than the limit")

    def test_limits_of_a_formula(self):
        self.assert_flagged("limit", {"(" * 10000 + "e1" + ")" * 10000: "limit of 200",
                                      "e1" + " " * 65535: "limit of 65536 bytes"})
        self.assert_clean("e1" + "+2*e2" * 13000)

    def test_limits_of_references(self):
        def chain(length, formula):
            return [metric(formula.format(f"m{n - 1}x") if n else "e1", f"m{n}x")
                    for n in reversed(range(length))]

        self.assert_finds(chain(101, "{} + e2"), [])
        self.assert_finds(chain(20000, "{} + e2"), [("m101x", "limit")], "deeper than the limit")
        self.assert_finds(chain(64, "{0} + 2 * {0}"), [("m15x", "limit")], "100000 terms")

    def test_a_search_that_gives_up_is_no_verdict(self):
        arms = "+".join(f"(x if y{number} < 0 else 1)" for number in range(2000))
        self.write("t.json", [metric(f"1 / ({arms})")])
        report = self.report("--ignore", "dead-arm,dimension", "t.json")
        self.assertEqual(report["findings"], [])
        self.assertIn("search for witnesses", report["errors"][0]["message"])
