# SPDX-License-Identifier: GPL-2.0
"""Report which lines of perf's core, probes and x86 drivers the suite runs, by function."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from itertools import groupby

from ..kernel import choice
from ..mutation import coverage, gcov
from ..util import host
from ..util.errors import GOOD
from .options import mutation, target


def add_arguments(parser: ArgumentParser) -> None:
    mutation.add_source_argument(parser)
    mutation.add_data_argument(parser)
    parser.add_argument("--saved", action="store_true", help="only report what has been measured")
    target.add_arguments(parser)


def report(saved: coverage.Coverage) -> str:
    rows, totals = [], []
    for file, group in groupby(saved.functions(), lambda function: function.file):
        functions = list(group)
        rows.append(f"{file}:")
        for function in functions:
            missed = " ".join(map(str, function.missed)) if function.run else ""
            rows.append(f"  {function.run:4}/{function.lines:<4} {function.name}"
                        f"{missed and '  not run: '}{missed}")
        run, lines = sum(one.run for one in functions), sum(one.lines for one in functions)
        totals.append(f"{file}: {run} of {lines} lines run, {run / max(lines, 1):.1%}")
    return "\n".join([*rows, "", f"On {', '.join(sorted(saved.by_guest))}:", *totals])


def main(args: Namespace) -> int:
    tree = mutation.source(args)
    path = mutation.data_path(args, tree)
    if not args.saved:
        coverage.load(path, tree)  # refuse a wrong file before the build
        chosen = target.target(args, choice.Tree(tree))
        chosen.check()
        hits, log = gcov.measure(chosen)
        for problem in log.problems:
            host.say(problem)
        saved = coverage.load(path, tree)
        saved.by_guest[coverage.guest_name(chosen.arch.name, chosen.pmu_name)] = hits
        saved.save(path)
    print(report(coverage.measured(path, tree)))
    return GOOD
