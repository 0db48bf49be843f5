# SPDX-License-Identifier: GPL-2.0
"""Measuring coverage: a kernel with gcov in some files, read out after each test program."""

from __future__ import annotations

import json
import shutil
from array import array
from collections import Counter
from pathlib import Path

from ..guest import names, plan, session, suite
from ..guest.target import Target
from ..kernel import kbuild, recipe
from ..results import known, symptoms
from ..results.model import Log
from ..util import host, layout
from ..util.errors import LabError
from . import coverage
from .coverage import Hits

_DUMPER = "gcov-dump"
BOOT = "boot"


class Collector:
    """Takes the console's lines, and adds up the dumps in them. See gcov-dump.c."""

    def __init__(self, gcov: str, notes: Path) -> None:
        self.hits: Hits = {}
        self._gcov = gcov
        self._notes = notes
        self._program = BOOT
        self._name = ""
        self._words = array("I")

    def feed(self, line: str) -> None:
        first, *rest = line.split() or [""]
        if line.startswith("# selftests: ") and rest[-1] != _DUMPER:
            self._program = rest[-1]
            host.say(f"running {self._program}")
        elif first != "gcda" or not rest:
            pass
        elif rest[0] == "+":
            self._words.extend(int(word, 16) for word in rest[1:])
        elif rest[0] != "=":
            # The kernel names each file by where it was built.
            self._name, self._words = rest[0].rpartition(f"/{kbuild.OUTPUT}/")[2], array("I")
        elif int(rest[1]) != len(self._words):
            raise LabError(f"the guest's dump of {self._name} is incomplete")
        else:
            self._add()

    def _add(self) -> None:
        data = self._notes / self._name
        data.write_bytes(self._words.tobytes())
        report = json.loads(host.output([self._gcov, "--json-format", "--stdout", data.name],
                                        cwd=data.parent))
        own = str(Path(self._name).with_suffix(".c"))
        for file in report["files"]:
            for line in file["lines"] if file["file"].endswith(own) else ():
                programs = self.hits.setdefault(own, {}).setdefault(line["line_number"], Counter())
                if line["count"] > 0:
                    programs[self._program] += line["count"]


def _makefiles(tree: Path, edited: dict[str, bytes]) -> dict[str, bytes]:
    for file in map(Path, coverage.files(tree)):
        makefile = str(file.with_name("Makefile"))
        edited.setdefault(makefile, (tree / makefile).read_bytes())
        edited[makefile] += f"GCOV_PROFILE_{file.stem}.o := y\n".encode()
    return edited


def measure(target: Target) -> tuple[Hits, Log]:
    tree = target.tree.path
    target = target.edited(_makefiles(tree, target.tree.added()))
    tools = recipe.toolchain(target.arch, target.tree.recipe.variables)
    if "gcc" not in tools["CC"]:
        raise LabError("coverage reads GCC's data only: build without LLVM or another CC")
    gcov = "gcov".join(tools["CC"].split()[-1].rsplit("gcc", 1))
    host.require(gcov)
    with target.staged() as staged:
        with target.ready() as kernel:
            assert kernel.build
            machine = staged.session(staged.target.bundle(kernel, staged.scratch))
            for notes in (Path(file).with_suffix(".gcno") for file in coverage.files(tree)):
                if (kernel.build.output / notes).exists():
                    (staged.scratch / notes).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(kernel.build.output / notes, staged.scratch / notes)
        return _run(machine, staged.cases(), Collector(gcov, staged.scratch))


def _cases_that_restart() -> list[str]:
    """After a kernel report the guest starts afresh, and the program's counts are lost."""
    return [glob for defect in known.load() for glob in defect.cases
            if defect.symptom == "fails" and symptoms.KERNEL in dict(defect.checks)]


def _run(machine: session.Session, cases: plan.Cases, collector: Collector) -> tuple[Hits, Log]:
    machine.root.add_file(f"usr/bin/{_DUMPER}", suite.guest_program(
        machine.guest.arch, layout.DATA / f"mutation/{_DUMPER}.c"))
    machine.watch = collector.feed
    dump = plan.Command([_DUMPER], _DUMPER)
    steps: list[plan.Step] = [dump]
    omitted = _cases_that_restart()
    for binary in cases.binaries:
        globs = [glob for glob in cases.select if names.may_match(binary, glob)]
        steps += [plan.Cases([binary], globs).without(omitted), dump]
    path = session.new_log("coverage")
    host.say(f"booting; the log is {path}")
    log = machine.run(steps, path).log
    if not collector.hits:
        raise LabError(f"the guest gave no coverage data: see {path}")
    return collector.hits, log
