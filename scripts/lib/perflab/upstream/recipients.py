# SPDX-License-Identifier: GPL-2.0
"""Whom to send patches to, as the tree's get_maintainer.pl says."""

from __future__ import annotations

import email.utils
import functools
import posixpath
import re
import tempfile
from pathlib import Path

from ..util import host

SCRIPT = "scripts/get_maintainer.pl"
_LINE = re.compile(r"(.*?@\S+) \((.*)\)")


def _digest(patches: list[Path]) -> str:
    """The script takes long over each file, so one new file stands for its folder.

    The code stays out too: its words would summon the maintainers of zstd, clang and RISC-V.
    """
    text = "".join(path.read_text(encoding="utf-8", errors="replace") for path in patches)
    added = re.findall(r"^--- /dev/null\n\+\+\+ b/(\S+)", text, re.MULTILINE)
    names = {*re.findall(r"^--- a/(\S+)", text, re.MULTILINE),
             *{posixpath.dirname(name): name for name in added}.values()}
    return "".join([*re.findall(r"^Fixes: .*\n", text, re.MULTILINE),
                    *(f"+++ b/{name}\n" for name in sorted(names))])


@functools.cache
def _ask(tree: Path, digest: str, maintainers: bytes | None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        (patch := Path(scratch, "patch")).write_text(digest, encoding="utf-8")
        options: list[str | Path] = ["--nogit", "--nogit-fallback", "--norolestats", "--roles"]
        if maintainers:
            (path := Path(scratch, "MAINTAINERS")).write_bytes(maintainers)
            options += ["--mpath", path]
        return host.output(["perl", SCRIPT, *options, patch], cwd=tree)


def headers(tree: Path, patches: list[Path], maintainers: bytes | None) -> str:
    """To: and Cc: lines. `maintainers` stands in for the tree's MAINTAINERS."""
    to: list[str] = []
    cc: list[str] = []
    for line in _ask(tree, _digest(patches), maintainers).splitlines():
        if found := _LINE.fullmatch(line):
            maintains = re.search(r"(^|,)(maintainer|supporter|odd fixer)", found[2])
            address = email.utils.formataddr(email.utils.parseaddr(found[1]))
            (to if maintains else cc).append(address)
    return "".join(f"{field}: " + ",\n    ".join(addresses) + "\n"
                   for field, addresses in (("To", to or cc), ("Cc", to and cc)) if addresses)
