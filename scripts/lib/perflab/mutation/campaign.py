# SPDX-License-Identifier: GPL-2.0
"""Trying mutants, on one kernel that holds them all."""

from __future__ import annotations

import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

from ..guest.target import Target
from ..results import known
from ..util import cache, host
from . import mutant_list, pooling
from .detection import Detector, Fate, Outcome
from .mutant_list import Mutant
from .outcomes import Outcomes


def _announced(mutants: Sequence[Mutant]) -> Iterator[Mutant]:
    start = time.monotonic()
    for done, mutant in enumerate(mutants):
        host.say(f"mutant {done + 1} of {len(mutants)}{host.time_left(start, done, len(mutants))}")
        yield mutant


def _in_turn(detector: Detector, mutants: Sequence[Mutant]) -> Iterator[tuple[Mutant, Outcome]]:
    return ((mutant, detector.detect(mutant)) for mutant in _announced(mutants))


def _in_pools(detector: Detector, mutants: Sequence[Mutant]) -> Iterator[tuple[Mutant, Outcome]]:
    """Each first has its hinted cases alone, which is cheaper than to single it out."""
    uncaught = list(mutants)
    for mutant in _announced([mutant for mutant in mutants if detector.hinted(mutant)]):
        outcome, _ = detector.run([mutant], detector.hinted(mutant))
        if outcome.fate in (Fate.CAUGHT, Fate.CRASHED):
            uncaught.remove(mutant)
            yield mutant, outcome
    for pool in pooling.pools(uncaught):
        yield from pooling.outcomes(detector.run, pool, detector.cases)


@dataclass
class Campaign:
    target: Target
    mutants: Sequence[Mutant]  # all go in, so that another selection needs no other build
    resume: bool = False
    try_unobservable: bool = False
    pooled: bool = False

    def __post_init__(self) -> None:
        tree = self.target.tree
        edits, self._rejected = mutant_list.edits(tree.path, self.mutants, tree.added())
        self.target = self.target.edited(edits)

    def copy_image(self, destination: Path) -> None:
        with self.target.ready() as kernel:
            shutil.copyfile(kernel.image, destination)

    def _reason_not_to_try(self, mutant: Mutant) -> Outcome | None:
        if mutant.unobservable and not self.try_unobservable:
            return Outcome(Fate.UNOBSERVABLE, mutant.unobservable)
        if mutant.arch and mutant.arch != self.target.arch.name:
            return Outcome(Fate.ELSEWHERE, f"needs --arch {mutant.arch}")
        if mutant.pmus and self.target.pmu_name not in mutant.pmus:
            return Outcome(Fate.ELSEWHERE, f"needs --pmu {' or '.join(mutant.pmus)}")
        if mutant.debug and not self.target.tree.recipe.checker:
            return Outcome(Fate.ELSEWHERE, "needs --debug")
        if mutant.name in self._rejected:
            return Outcome(Fate.UNDECIDED, self._rejected[mutant.name])
        return None

    def _reject_unbuilt(self, output: Path) -> None:
        for mutant in self.mutants:
            if mutant.file.endswith(".c") and not (output / mutant.file).with_suffix(".o").exists():
                self._rejected.setdefault(mutant.name,
                                          f"{mutant.file} is not built into this kernel")

    def outcomes(self, selected: Sequence[Mutant]) -> Iterator[tuple[Mutant, Outcome]]:
        target = self.target
        # The folder keeps its first name, so that --resume finds what earlier releases left.
        place = cache.root() / f"hunts/{target.arch.name}-{cache.key(target.tree.path.resolve())}"
        with target.staged() as staged:
            with target.ready() as kernel:
                assert kernel.build
                self._reject_unbuilt(kernel.build.output)
                machine = staged.session(staged.target.bundle(kernel, staged.scratch))
            tests = staged.key()
            earlier, clean_log = Outcomes(place / "outcomes", tests), place / f"{tests}.log"
            if not self.resume:
                clean_log.unlink(missing_ok=True)
            detector = Detector(machine, staged.cases(), known.load(), clean_log)
            settled = {mutant.name: self._reason_not_to_try(mutant)
                       or (earlier.recall(mutant) if self.resume else None) for mutant in selected}
            yield from ((mutant, outcome) for mutant in selected
                        if (outcome := settled[mutant.name]))
            due = [mutant for mutant in selected if not settled[mutant.name]]
            for mutant, outcome in (_in_pools if self.pooled else _in_turn)(detector, due):
                # A survivor of a pool has had a weaker trial than --resume promises.
                if not (self.pooled and outcome.fate is Fate.SURVIVED):
                    earlier.record(mutant, outcome)
                yield mutant, outcome
        host.say(f"each mutant's log is in {cache.root() / 'logs'}")
