# SPDX-License-Identifier: GPL-2.0
"""Add the suite to a kernel tree, bring it up to date there, or take it out."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import graft, ktree, layout, overlay
from ..errors import GOOD


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tree", type=Path, metavar="TREE", help="the top of a kernel's source")
    parser.add_argument("--remove", action="store_true", help="undo the overlay")


def _remove(tree: Path) -> None:
    report = graft.remove(tree)
    if not report.removed and not report.written:
        print(f"{tree} has no overlay.")
        return
    print(f"Removed {len(report.removed)} files from {tree}, and restored {len(report.written)}.")
    selftests = tree / layout.SELFTESTS
    built = sorted(path.name for path in [*selftests.glob("*_test"), *selftests.glob("obj")])
    if built:
        print(f"What a build made is still in {selftests}: {' '.join(built)}")


def _add(tree: Path) -> None:
    report = graft.update(tree, overlay.describe(layout.checkout(), tree))
    for name in report.kept:
        print(f"Kept your edit of {name}")
    if not report.written and not report.removed:
        print(f"{tree} is up to date.")
        return
    print(f"Wrote {len(report.written)} files in {tree}, and removed {len(report.removed)}. "
          "To run the tests there:\n"
          f"  make headers && make -C tools/testing/selftests TARGETS={layout.COLLECTION} "
          "run_tests")


def main(args: Namespace) -> int:
    ktree.check(args.tree)
    (_remove if args.remove else _add)(args.tree)
    return GOOD
