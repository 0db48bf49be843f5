# SPDX-License-Identifier: GPL-2.0
"""The options that bisect and series share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...history.search import Search
from ...kernel import choice
from ...results import store
from ...util import git, outputs
from ...util.errors import LabError
from . import target
from .values import percentage, words

# How stored results begin
_STORED = store.encode([]).partition(",")[0].encode()


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tree", type=Path, metavar="TREE", help="a kernel's git repository")
    parser.add_argument("--confidence", type=percentage, default=99, metavar="PERCENT",
                        help="for cases that fail only sometimes (default: %(default)s)")
    parser.add_argument("--runner", type=words, default=[], metavar="CMD",
                        help="boot with `CMD IMAGE SUITE` instead of QEMU")
    parser.add_argument("--json", type=Path, metavar="FILE",
                        help="store each kernel's results, for `perflab report`")
    parser.add_argument("--restart", action="store_true",
                        help="forget an interrupted run instead of resuming it")
    target.add_arguments(parser)


def search(args: Namespace) -> Search:
    chosen = target.target(args, choice.Tree(args.tree), runner=args.runner)
    chosen.check_for_any_commit()
    read = [Path(name) for name in (*args.runner, getattr(args, "patches", "")) if name]
    outputs.check("--json", args.json, [*target.inputs(args, chosen), *read], _STORED)
    source = git.Repository(args.tree)
    if not args.tree.is_dir() or not source.run("rev-parse", "--git-dir", allow=128):
        raise LabError(f"{args.tree} is not a git repository that this user may read")
    return Search(source, chosen, args.confidence / 100, args.restart, args.json)
