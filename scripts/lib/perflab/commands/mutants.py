# SPDX-License-Identifier: GPL-2.0
"""Mutation testing on a kernel with deliberate bugs: 0 all caught, 1 survivors, 125 undecided."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..kernel import choice, mock_pmu
from ..mutation import mutant_list
from ..mutation.campaign import Campaign
from ..mutation.detection import Fate, Outcome
from ..mutation.mutant_list import Mutant
from ..util import outputs
from ..util.errors import COULD_NOT_TELL, GOOD, NEW_FAILURE
from .options import mutation, target


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("globs", nargs="*", metavar="MUTANT",
                        help="globs of the mutants to try (default: all)")
    mutation.add_source_argument(parser)
    mutation.add_directory_argument(parser, "another directory of mutants")
    parser.add_argument("--resume", action="store_true",
                        help="keep the catches of earlier runs, and their survivors as long as "
                             "the tests are the same")
    parser.add_argument("--unobservable", action="store_true",
                        help="also try the mutants that are said to be unobservable")
    parser.add_argument("--pool", action="store_true",
                        help="switch on together the mutants that their first cases do not catch, "
                             "so that all survivors share one run")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--list", action="store_true",
                         help="only list the mutants, and check that each fits the source")
    instead.add_argument("--image", type=Path, metavar="FILE",
                         help="only build the kernel, and copy it here")
    target.add_arguments(parser)


def _list(selected: list[Mutant], rejected: dict[str, str]) -> int:
    for mutant in selected:
        misfit = f"  DOES NOT FIT: {rejected[mutant.name]}" if mutant.name in rejected else ""
        print(f"{mutant.name}  {mutant.file}:{mutant.function}{misfit}")
    return COULD_NOT_TELL if any(mutant.name in rejected for mutant in selected) else GOOD


def _summarize(outcomes: dict[str, Outcome]) -> int:
    names = {fate: [name for name, outcome in outcomes.items() if outcome.fate is fate]
             for fate in Fate}
    print(f"\n{len(outcomes)} mutants: "
          + ", ".join(f"{len(names[fate])} {fate.value}" for fate in Fate))
    if names[Fate.SURVIVED]:
        print("Survivors:", *names[Fate.SURVIVED], sep="\n  ")
        return NEW_FAILURE
    return COULD_NOT_TELL if names[Fate.UNDECIDED] else GOOD


def main(args: Namespace) -> int:
    # No mutant has an equals sign in its name.
    args.make += [word for word in args.globs if "=" in word]
    mutants = mutant_list.load(args.directory)
    selected = mutant_list.select(mutants, [word for word in args.globs if "=" not in word]
                                  or ["*"])
    tree = mutation.source(args)
    if args.list:
        mocked = any(mock_pmu.NAME in mutant.pmus for mutant in selected)
        return _list(selected, mutant_list.edits(tree, mutants,
                                                 mock_pmu.files() if mocked else {})[1])
    campaign = Campaign(target.target(args, choice.Tree(tree)), mutants, args.resume,
                        args.unobservable, args.pool)
    if args.image:
        outputs.check("--image", args.image, [*target.inputs(args, campaign.target),
                                              args.directory])
        campaign.copy_image(args.image)
        return GOOD
    campaign.target.check()
    outcomes = {}
    for mutant, outcome in campaign.outcomes(selected):
        outcomes[mutant.name] = outcome
        print(f"{outcome.fate.value:9}  {mutant.name}  {outcome.detail}".rstrip(), flush=True)
    return _summarize(outcomes)
