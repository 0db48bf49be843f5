# SPDX-License-Identifier: GPL-2.0
"""Against the kernel source: its tables, and the metric.py of its build."""

import importlib.util
import json
import math
import random
import subprocess
import warnings

from support import ARCH, KDIR, OUTPUT, Case, metric

RANDOM_FORMULAS = 3000
LEAVES = ["a", "b", "c.d", "e:k", "p@e\\,t\\=1@", "p@e\\,t=1@", "x\\-y", "#smt_on",
          "has_event(a)", "a", "b", "0", "1", "2", "3.5", "1e3", "010", "_x"]


def random_formula(rng, depth):
    def inner():
        return random_formula(rng, depth - 1)

    def space():
        return rng.choice(["", " ", " ", " ", " ", " "])

    kind = rng.randrange(12) if depth else 0
    if kind < 2:
        return rng.choice(LEAVES)
    if kind == 2:
        return f"{rng.choice(['min', 'max', 'd_ratio'])}({inner()},{space()}{inner()})"
    if kind == 3:
        return f"({inner()} if {inner()} else {inner()})"
    if kind < 6:
        return f"{rng.choice(['', '', '', '-'])}({inner()})"
    return f"{inner()}{space()}{rng.choice('++--**//<>&|^%')}{space()}{inner()}"


def values(dialect, formulas):
    output = subprocess.run([OUTPUT / "tests/evaluate", dialect], check=True, text=True,
                            input="".join(f"{formula}\n" for formula in formulas),
                            stdout=subprocess.PIPE).stdout
    return [line.split() for line in output.splitlines()]


def agree(meant, built):
    """The build may fold constants, and so round otherwise, or drop a NaN with a dead arm."""
    return built != ["rejected"] and all(
        math.isnan(float(a)) or math.isclose(float(a), float(b), rel_tol=1e-9, abs_tol=1e-9)
        for a, b in zip(meant, built, strict=True))


class Kernel(Case):
    def test_every_shipped_table_is_read(self):
        report = self.report("--only", "syntax,two-readers,field", KDIR)
        self.assertEqual(report["findings"] + report["errors"], [])
        named = sum("MetricName" in entry for path in ARCH.rglob("*.json")
                    if not path.name.endswith("metricgroups.json")
                    for entry in json.loads(path.read_text()))
        self.assertGreaterEqual(report["metrics"], named)
        self.assertGreater(named, 0)

    def test_what_passes_two_readers_keeps_its_meaning_through_the_build(self):
        spec = importlib.util.spec_from_file_location("metric", ARCH.parent / "metric.py")
        build = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(build)

        def rewritten(formula):
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    return build.ParsePerfJson(formula).Simplify().ToPerfJson()
            except Exception:
                return "("

        rng = random.Random(1)
        formulas = [random_formula(rng, rng.randint(1, 3)) for _ in range(RANDOM_FORMULAS)]
        self.write("t.json", [metric(formula, str(n) + "m") for n, formula in enumerate(formulas)])
        flagged = {int(name[:-1]) for name, _ in self.findings("--only", "syntax,two-readers", ".")}
        passed = [formula for n, formula in enumerate(formulas) if n not in flagged]
        self.assertGreater(len(passed), RANDOM_FORMULAS / 3)

        built = [rewritten(formula) for formula in passed]
        results = zip(passed, built, values("build", passed), values("runtime", built))
        self.assertEqual([(formula, text) for formula, text, meant, got in results
                          if not agree(meant, got)], [])
