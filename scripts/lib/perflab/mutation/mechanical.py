# SPDX-License-Identifier: GPL-2.0
"""Mechanical mutants: one for each site on a line that runs, and a draw among them."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import Iterable, Sequence

from ..util import csource
from ..util.errors import LabError
from . import coverage, sites
from .mutant_list import Mutant

FILES = [f"{coverage.CORE}/{name}.c" for name in ("core", "ring_buffer", "hw_breakpoint")]
_HINTS = 4


def _mutant(file: str, code: str, namesakes: list[csource.Function], site: sites.Site,
            line: int) -> Mutant:
    find = " ".join(code[site.start:site.end].split())
    places = csource.spans(find, code, namesakes)
    name = namesakes[0].name
    return Mutant(f"{name.strip('_')}-{line}-{site.operator}", file, name, find,
                  " ".join(site.becomes.split()),
                  places.index((site.start, site.end)) + 1 if len(places) > 1 else None,
                  also_drop=site.also_drop)


def _hints(programs: Counter[str], totals: Counter[str]) -> list[str]:
    """The programs that spend the largest share of their time on a line."""
    ranked = sorted(programs, key=lambda program: -programs[program] / totals[program])
    return [f"{program}.*" for program in ranked if program.endswith("_test")][:_HINTS]


def _files(measured: Iterable[str], globs: Sequence[str]) -> list[str]:
    """A glob may leave out the folders at its start."""
    chosen = {glob: [file for file in measured if fnmatchcase(f"/{file}", f"*/{Path(glob)}")]
              for glob in globs}
    for glob, files in chosen.items():
        if not files:
            raise LabError(f"no measured file matches '{glob}': there are {', '.join(measured)}")
    return sorted({file for files in chosen.values() for file in files})


def _in_functions(mutants: list[Mutant], globs: Sequence[str]) -> list[Mutant]:
    for glob in globs:
        if not any(fnmatchcase(mutant.function, glob) for mutant in mutants):
            raise LabError(f"no function that matches '{glob}' has a place for a mutant on a "
                           "line that ran")
    return [mutant for mutant in mutants
            if any(fnmatchcase(mutant.function, glob) for glob in globs or ["*"])]


def candidates(saved: coverage.Coverage, globs: Sequence[str] = (),
               locking: bool = False, function_globs: Sequence[str] = ()) -> list[Mutant]:
    hits = saved.merged()
    totals = sum((programs for lines in hits.values() for programs in lines.values()),
                 Counter[str]())
    mutants: dict[str, Mutant] = {}
    for file in _files(sorted(hits), globs) if globs else FILES:
        code = csource.without_comments((saved.tree / file).read_text(encoding="utf-8"))
        functions = csource.functions(code)
        for function in functions:
            namesakes = [other for other in functions if other.name == function.name]
            for site in (sites.of_locking if locking else sites.of_logic)(code, function):
                line = function.lines[-1] - code.count("\n", site.start, function.end)
                programs = hits.get(file, {}).get(line)
                if programs:
                    mutant = replace(_mutant(file, code, namesakes, site, line), debug=locking,
                                     hints=_hints(programs, totals),
                                     pmus=saved.pmus_that_run(file, line))
                    mutants.setdefault(mutant.name, mutant)
    return _in_functions(list(mutants.values()), function_globs)


def draw(mutants: Iterable[Mutant], seed: int, count: int) -> list[Mutant]:
    """By a hash of each name, so that a few more candidates hardly change a seed's draw."""
    ranked = sorted(mutants, key=lambda mutant: sha256(f"{seed} {mutant.name}".encode()).digest())
    return ranked[:count]
