# SPDX-License-Identifier: GPL-2.0
"""Taking cases out of a test program's source, with whatever only they use."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Callable, Iterator

from ..util.csource import without_comments

_LITERAL = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")
_HARNESS = re.compile(r"(TEST\w*|FIXTURE\w*)\((\w+)(?:,\s*(\w+))?")
_DEFINED = re.compile(r"#define (\w+)|static\s[^(=;\[]*?(\w+)\s*[(=;\[]")


@dataclass(eq=False)
class _Item:
    """Something at the top level of a file, with the comment above it."""

    file: str
    lines: range
    code: str

    def __post_init__(self) -> None:
        harness = _HARNESS.match(self.code)
        self.macro, self.fixture, self.name = harness.groups("") if harness else ("", "", "")
        if self.macro == "TEST":
            self.fixture, self.name = "global", self.fixture
        defined = _DEFINED.match(self.code)
        self.defines = (defined[1] or defined[2]) if defined else ""
        self.uses = set(re.findall(r"\w+", self.code)) - {self.defines}


def _items(file: str, source: str) -> Iterator[_Item]:
    text = source.split("\n")
    code = _LITERAL.sub('""', without_comments(source)).split("\n")
    start = depth = 0
    for number, line in enumerate(map(str.rstrip, code)):
        so_far = "\n".join(code[start:number + 1]).strip()
        depth += line.count("{") - line.count("}")
        if not so_far:
            start = start if text[number].strip() else number + 1
            continue
        if so_far[0] == "#":
            complete = not line.endswith("\\")
        else:
            complete = not depth and line.endswith((";", "}"))
        if complete:
            yield _Item(file, range(start, number + 1), so_far)
            start, depth = number + 1, 0


def _red_harness_items(items: list[_Item], is_red: Callable[[str], bool]) -> Iterator[_Item]:
    """A whole variant goes where that removes no green case, and otherwise a whole test."""
    for fixture in {item.fixture for item in items if item.macro}:
        own = [item for item in items if item.fixture == fixture]
        tests = [item for item in own if item.macro.startswith("TEST")]
        variants = [item for item in own if item.macro == "FIXTURE_VARIANT_ADD"]

        prefixes = [f"{fixture}.{variant.name}" for variant in variants] or [fixture]
        left = [test for test in tests
                if not all(is_red(f"{prefix}.{test.name}") for prefix in prefixes)]
        kept = [variant for variant in variants
                if not all(is_red(f"{fixture}.{variant.name}.{test.name}") for test in left)]
        left = [test for test in left
                if not any(is_red(f"{fixture}.{variant.name}.{test.name}") for variant in kept)]
        yield from (item for item in tests + variants if item not in left + kept) if left else own


def _unused(items: list[_Item]) -> set[_Item]:
    uses = Counter(name for item in items for name in item.uses)
    return {item for item in items if item.defines and not uses[item.defines]}


def has_code(source: str) -> bool:
    """Whether there is more than comments and directives."""
    return any(not item.code.startswith("#") for item in _items("", source))


def without(sources: dict[str, str], is_red: Callable[[str], bool]) -> dict[str, str]:
    """The files of one program, less each FIXTURE[.VARIANT].TEST that is red."""
    items = [item for file, source in sources.items() for item in _items(file, source)]
    for_the_headers = _unused(items)
    gone = set(_red_harness_items(items, is_red))
    while orphans := _unused([item for item in items if item not in gone]) - for_the_headers:
        gone |= orphans

    result = dict(sources)
    for file in {item.file for item in gone}:
        dropped = {number for item in gone if item.file == file for number in item.lines}
        lines = [line for number, line in enumerate(sources[file].split("\n"))
                 if number not in dropped]
        result[file] = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip("\n") + "\n"
    return result
