# SPDX-License-Identifier: GPL-2.0
"""Trying many mutants in one guest, so that all the survivors share one run of the suite."""

from __future__ import annotations

from typing import Callable, Iterator, Sequence

from ..util import host
from .detection import Fate, Outcome
from .mutant_list import Mutant

# As Detector.run()
Trial = Callable[[Sequence[Mutant], Sequence[str]], "tuple[Outcome, list[str]]"]

# Their hashes have to fit the kernel's command line.
MAX_POOL = 100
# A failure may be due to what the cases just before it have left behind.
_REPEATED_CASES = 3
_CATCHES = (Fate.CAUGHT, Fate.CRASHED)


def _clash(one: Mutant, other: Mutant) -> bool:
    """Of two mutants that lie inside each other, only the outer would run."""
    inner, outer = sorted(("".join(mutant.find.split()) for mutant in (one, other)), key=len)
    return one.slot == other.slot or (
        (one.file, one.function) == (other.file, other.function) and inner in outer)


def pools(mutants: Sequence[Mutant]) -> list[list[Mutant]]:
    found: list[list[Mutant]] = []
    for mutant in mutants:
        for pool in found:
            if len(pool) < MAX_POOL and not any(_clash(mutant, other) for other in pool):
                pool.append(mutant)
                break
        else:
            found.append([mutant])
    return found


def _blame(trial: Trial, suspects: Sequence[Mutant],
           cases: Sequence[str]) -> tuple[Mutant, Outcome] | None:
    """A mutant that fails the cases by itself, found by halving."""
    half = suspects[:max(len(suspects) // 2, 1)]
    outcome, _ = trial(half, cases)
    if outcome.fate in _CATCHES:
        return (half[0], outcome) if len(half) == 1 else _blame(trial, half, cases)
    return _blame(trial, suspects[len(half):], cases) if suspects[len(half):] else None


def outcomes(trial: Trial, pool: Sequence[Mutant],
             cases: Sequence[str]) -> Iterator[tuple[Mutant, Outcome]]:
    """A catch is of a mutant that was on alone. A survivor may have been hidden by another."""
    suspects, left, untraced = list(pool), list(cases), 0
    while suspects and left:
        host.say(f"{len(suspects)} mutants are on, with {len(left)} cases to go")
        outcome, started = trial(suspects, left)
        if outcome.fate is Fate.SURVIVED:
            break
        if outcome.fate is Fate.UNDECIDED:
            yield from ((mutant, outcome) for mutant in suspects)
            return
        # A guest that died before its first case has named only the program, or nothing.
        ran = [name for name in started if name in left] or left[:1]
        left = left[left.index(ran[-1]):]
        if len(suspects) == 1:
            blamed: tuple[Mutant, Outcome] | None = (suspects[0], outcome)
        else:
            blamed = _blame(trial, suspects, ran[-_REPEATED_CASES:])
        if blamed:
            yield blamed
            suspects.remove(blamed[0])
        else:
            host.say(f"no mutant alone fails {left.pop(0)} again")
            untraced += 1
    doubt = f"; {untraced} failures were not traced to one" if untraced else ""
    for mutant in suspects:
        yield mutant, Outcome(Fate.SURVIVED, f"in a pool of {len(suspects)}{doubt}")
