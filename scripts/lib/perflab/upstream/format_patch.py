# SPDX-License-Identifier: GPL-2.0
"""A scratch repository of the few files that patches touch, from which git writes the mails."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from typing import Iterable

from ..util import host
from ..util.errors import LabError
from ..util.git import Repository
from . import manifest, overlay
from .plan import Series

_BASE = "base"
_START = "start"


def _sender(tree: Path) -> list[str]:
    """The user's own identity, as git's options."""
    options = []
    for key in ("user.name", "user.email"):
        value = host.output(["git", "-C", tree, "config", "--default", "", key]).strip()
        if not value:
            host.say("git lacks user.name or user.email, so the author is perflab. To be the "
                     "author, set both and write to a new folder")
            return []
        options += ["-c", f"{key}={value}"]
    return options


class Outbox:
    def __init__(self, tree: Path, scratch: Path) -> None:
        self._tree, self._top = tree, scratch
        self._overlaid = manifest.load(tree) or manifest.Manifest()
        self._sender = _sender(tree)
        self._git("init", "--quiet", "--template=", f"--initial-branch={_BASE}")

    def _git(self, *arguments: str | Path, allow: int = 0) -> str:
        return Repository(self._top).run(*self._sender, *arguments, allow=allow)

    def upstream_has(self, name: str) -> bool:
        return (self._tree / name).is_file() and name not in self._overlaid.files

    def begin(self, names: set[str]) -> None:
        """The first commit has the tree's own versions of these, as they are with no overlay."""
        for name in filter(self.upstream_has, names):
            self.copy(name, self._tree / name)
            lines = self.read(name).split("\n")
            overlay.undo(lines, self._overlaid.changes.get(name, []))
            self.write(name, "\n".join(lines))
        self._git("add", "--force", "--all")
        self._git("commit", "--quiet", "--allow-empty", "--message", _BASE)

    def start(self, series: str, needs: Iterable[str]) -> None:
        """A series is a branch, which has nothing but those that it needs."""
        self._git("checkout", "--quiet", "-b", f"series/{series}", _BASE)
        for other in needs:
            self._git("merge", "--quiet", "--ff", "--no-edit", "--no-verify-signatures",
                      f"series/{other}")
        self._git("branch", "--force", _START)

    def path(self, name: str) -> Path:
        return self._top / name

    def has(self, name: str) -> bool:
        return (self._top / name).exists()

    def read(self, name: str) -> str:
        return (self._top / name).read_bytes().decode(errors="surrogateescape")

    def write(self, name: str, text: str) -> None:
        (self._top / name).parent.mkdir(parents=True, exist_ok=True)
        (self._top / name).write_bytes(text.encode(errors="surrogateescape"))

    def copy(self, name: str, source: Path) -> None:
        self.write(name, "")
        shutil.copyfile(source, self._top / name)
        (self._top / name).chmod(0o755 if source.stat().st_mode & 0o100 else 0o644)

    def edit(self, name: str, editor: overlay.Editor) -> None:
        lines = self.read(name).split("\n") if self.has(name) else [""]
        try:
            editor(lines)
        except LabError as error:
            raise LabError(f"{self._tree / name}: {error}") from error
        self.write(name, "\n".join(lines))

    def apply(self, patch: Path, names: list[str]) -> bool:
        """Whether its changes of these files fit. If not, nothing changes."""
        self._git("apply", "--whitespace=nowarn", *(f"--include={name}" for name in names), patch,
                  allow=1)
        return bool(self._git("status", "--porcelain", "--untracked-files=all", "--ignored"))

    def commit(self, message: str) -> bool:
        """Whether there was a change."""
        self._git("add", "--force", "--all")
        if not self._git("status", "--porcelain"):
            return False
        self._git("commit", "--quiet", "--cleanup=whitespace", "--message", message)
        return True

    def post(self, series: Series, cover: str, directory: Path) -> list[Path]:
        """Write what has been committed since start(), and return the patches."""
        options = ["--no-cover-letter"]
        if cover:
            self._git("config", f"branch.series/{series.name}.description", cover)
            options = ["--cover-letter", "--cover-from-description=subject"]
        self._git("-c", "format.numbered=auto", "format-patch", "--quiet", *options, "--no-base",
                  "--no-to", "--no-cc", "--subject-prefix=" + f"{series.prefix} PATCH".strip(),
                  f"--unified={series.context}", "--stat", "--summary", "--src-prefix=a/",
                  "--dst-prefix=b/", "--suffix=.patch",
                  "--output-directory", directory, f"{_START}..series/{series.name}")
        return sorted(directory.iterdir())[bool(cover):]

    def patch_ids(self, patches: list[Path]) -> list[str]:
        mails = b"".join(path.read_bytes() for path in patches)
        return subprocess.run(["git", "patch-id", "--stable"], input=mails, cwd=self._top,
                              check=True, stdout=subprocess.PIPE).stdout.decode().split()[::2]
