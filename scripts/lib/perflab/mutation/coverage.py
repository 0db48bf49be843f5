# SPDX-License-Identifier: GPL-2.0
"""Which lines of the kernel each test program runs: the saved data, and sums by function."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from ..util import cache, csource
from ..util.errors import LabError

VERSION = 2
CORE = "kernel/events"
# What is measured, of that which a kernel has built in
FILES = (f"{CORE}/*.c", "kernel/bpf/stackmap.c",
         *(f"kernel/trace/trace_{name}.c" for name in ("event_perf", "kprobe", "uprobe")),
         *(f"arch/x86/events/{name}.c" for name in (
             "core", "utils", "amd/core", "amd/lbr", "intel/bts", "intel/core", "intel/ds",
             "intel/lbr")))

# For each file and each line that has code: how often each program ran it
Hits = dict[str, dict[int, Counter[str]]]


def default_path(tree: Path) -> Path:
    return cache.root() / f"coverage/{cache.key(tree.resolve())}.json"


def guest_name(arch: str, pmu: str = "") -> str:
    return f"{arch}/{pmu}" if pmu else arch


def files(tree: Path) -> list[str]:
    return sorted(str(path.relative_to(tree)) for glob in FILES for path in tree.glob(glob))


def _digest(tree: Path, version: int) -> str:
    """Version 1 measured only the core."""
    return cache.key([(tree / file).read_bytes() for file in files(tree)
                      if version > 1 or file.startswith(CORE)])


@dataclass(frozen=True)
class FunctionCoverage:
    file: str
    name: str
    lines: int
    missed: list[int]

    @property
    def run(self) -> int:
        return self.lines - len(self.missed)


@dataclass
class Coverage:
    tree: Path
    by_guest: dict[str, Hits] = field(default_factory=dict)

    def merged(self) -> Hits:
        total: Hits = {}
        for hits in self.by_guest.values():
            for file, lines in hits.items():
                for line, programs in lines.items():
                    total.setdefault(file, {}).setdefault(line, Counter()).update(programs)
        return total

    def pmus_that_run(self, file: str, line: int) -> list[str]:
        """Empty if a guest without an emulated PMU runs the line too."""
        pmus = [guest.partition("/")[2] for guest, hits in self.by_guest.items()
                if hits.get(file, {}).get(line)]
        return sorted(pmus) if all(pmus) else []

    def functions(self) -> Iterator[FunctionCoverage]:
        for file, lines in sorted(self.merged().items()):
            code = csource.without_comments((self.tree / file).read_text(encoding="utf-8"))
            for function in csource.functions(code):
                own = [line for line in function.lines if line in lines]
                if own:
                    yield FunctionCoverage(file, function.name, len(own),
                                           [line for line in own if not lines[line]])

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(f"{path}.partial")
        partial.write_text(json.dumps({"version": VERSION, "source": _digest(self.tree, VERSION),
                                       "hits": self.by_guest}), encoding="utf-8")
        partial.replace(path)


def load(path: Path, tree: Path) -> Coverage:
    """Empty if the file is missing."""
    if not path.exists():
        return Coverage(tree)
    try:
        saved = json.loads(path.read_bytes())
        if saved["version"] not in range(1, VERSION + 1):
            raise LabError(f"{path} has format version {saved['version']}; "
                           f"this perflab reads versions 1 to {VERSION}")
        if saved["source"] != _digest(tree, saved["version"]):
            raise LabError(f"{path} was measured on other source than that of {tree}: "
                           "remove it, or name another file with --data")
        return Coverage(tree, {guest: {file: {int(line): Counter(programs)
                                              for line, programs in lines.items()}
                                       for file, lines in hits.items()}
                               for guest, hits in saved["hits"].items()})
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise LabError(f"{path} is not a file of `perflab coverage`: {error!r}") from error


def measured(path: Path, tree: Path) -> Coverage:
    saved = load(path, tree)
    if not saved.by_guest:
        raise LabError("nothing has been measured yet: run `perflab coverage`")
    return saved
