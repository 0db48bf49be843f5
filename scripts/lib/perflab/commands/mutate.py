# SPDX-License-Identifier: GPL-2.0
"""Draw mechanical mutants among the lines that `perflab coverage` saw run, and print them."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace

from ..mutation import coverage, mechanical, mutant_list
from ..util import datafile
from ..util.errors import GOOD
from .options import mutation
from .options.values import count


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=count, default=40, help="default: %(default)s")
    parser.add_argument("--in", dest="files", action="append", default=[], metavar="GLOB",
                        help="draw from the measured files that match; may be repeated "
                             f"(default: {', '.join(mechanical.FILES)})")
    parser.add_argument("--function", dest="functions", action="append", default=[],
                        metavar="GLOB", help="draw only from these functions; may be repeated")
    parser.add_argument("--locking", action="store_true",
                        help="drop locks, references and grace periods, for `mutants --debug`")
    mutation.add_directory_argument(parser, "the mutants that there are already, "
                                            "which are not drawn again")
    mutation.add_source_argument(parser)
    mutation.add_data_argument(parser)


def main(args: Namespace) -> int:
    tree = mutation.source(args)
    saved = coverage.measured(mutation.data_path(args, tree), tree)
    taken = {mutant.name.partition(".")[2] for mutant in mutant_list.load(args.directory)}
    possible = mechanical.candidates(saved, args.files, args.locking, args.functions)
    candidates = [mutant for mutant in possible if mutant.name not in taken]
    options = shlex.join(["--seed", str(args.seed), *(f"--in={glob}" for glob in args.files),
                          *(f"--function={glob}" for glob in args.functions),
                          *["--locking"] * args.locking])
    drawn = mechanical.draw(candidates, args.seed, args.count)
    print(f"# SPDX-License-Identifier: GPL-2.0\n#\n# perflab mutate {options}: "
          f"{len(drawn)} of {len(candidates)} places that run on "
          f"{' or '.join(sorted(saved.by_guest))}.\n\n[format]\nversion = {datafile.VERSION}")
    for mutant in sorted(drawn, key=lambda mutant: mutant.name):
        fields = {"file": mutant.file, "function": mutant.function, "find": mutant.find,
                  "occurrence": mutant.occurrence, "becomes": mutant.becomes,
                  "also_drop": mutant.also_drop, "try": " ".join(mutant.hints),
                  "pmu": " ".join(mutant.pmus), "debug": mutant.debug and "yes"}
        print(f"\n[seed{args.seed}.{mutant.name}]",
              *(f"{name} = {value}" for name, value in fields.items() if value), sep="\n")
    return GOOD
