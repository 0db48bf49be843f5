# SPDX-License-Identifier: GPL-2.0
"""Add the suite to a kernel tree, update it there, take it out, or write it as patches."""

from __future__ import annotations

import shlex
import shutil
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..upstream import overlay, submission, tree_update
from ..util import ktree, layout
from ..util.errors import GOOD, LabError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tree", type=Path, metavar="TREE", help="the top of a kernel's source")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--remove", action="store_true", help="undo the overlay")
    instead.add_argument("--patches", type=Path, metavar="DIR",
                         help="leave the tree alone, and write patch series for it into DIR. "
                         "TREE may then be QEMU's, for the emulated PMU")


def _remove(tree: Path) -> None:
    report = tree_update.remove(tree)
    if not report.removed and not report.written:
        print(f"{tree} has no overlay.")
        return
    print(f"Removed {len(report.removed)} files from {tree}, and restored {len(report.written)}.")
    selftests = tree / layout.SELFTESTS
    built = sorted(path.name for path in [*selftests.glob("*_test"), *selftests.glob("obj")])
    if built:
        print(f"What a build made is still in {selftests}: {' '.join(built)}")


def _add(tree: Path) -> None:
    report = tree_update.update(tree, overlay.describe(layout.checkout(), tree))
    for name in report.kept:
        print(f"Kept your edit of {name}")
    if not report.written and not report.removed:
        print(f"{tree} is up to date.")
        return
    print(f"Wrote {len(report.written)} files in {tree}, and removed {len(report.removed)}. "
          "To run the tests there:\n"
          f"  make headers && make -C tools/testing/selftests TARGETS={layout.COLLECTION} "
          "run_tests")


def _write_patches(tree: Path, directory: Path) -> None:
    if directory.exists() and any(directory.iterdir()):
        raise LabError(f"{directory} is not empty, and patches in it may have been edited: "
                       "name a new folder")
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as written:
        write = submission.for_qemu if submission.is_qemu(tree) else submission.for_kernel
        folders = write(layout.checkout(), tree, Path(scratch), Path(written))
        directory.mkdir(parents=True, exist_ok=True)
        for folder in folders:
            shutil.copytree(Path(written) / folder.name, directory / folder.name)
            count = len(folder.patch_ids)
            needs = "".join(f" {other.name}" for other in folder.needs)
            print(f"{directory / folder.name}: {count} patch{'es' * (count > 1)}"
                  f"{needs and ', after'}{needs}")
    print(f"None is signed off. To apply them:\n  git -C {shlex.quote(str(tree))} am --empty=drop "
          f"{shlex.quote(str(directory.absolute()))}/*/*.patch")


def main(args: Namespace) -> int:
    if not (args.patches and submission.is_qemu(args.tree)):
        ktree.check(args.tree)
    if args.patches:
        _write_patches(args.tree, args.patches)
    else:
        (_remove if args.remove else _add)(args.tree)
    return GOOD
