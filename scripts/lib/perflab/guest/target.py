# SPDX-License-Identifier: GPL-2.0
"""The one description of a kernel and its guest, from which every command works."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from ..kernel import choice, kbuild, mock_pmu, modules, prebuilt
from ..util import cache, host, layout
from ..util.arch import I386, Arch
from ..util.errors import LabError
from . import bundle, i915_standin, names, plan, qemu, runner, selection, session, suite
from .initramfs import Initramfs

# What the suite's config asks for, and a finished build may have as a module
_SUITE_MODULES = {"CONFIG_OVERLAY_FS": "overlay"}


@dataclass(frozen=True)
class File:
    source: Path
    destination: str


@dataclass(frozen=True)
class WantedModule:
    name: str  # of a file, or of one of the kernel's own modules
    parameters: str = ""

    @property
    def is_file(self) -> bool:
        return not modules.NAME.fullmatch(self.name) or Path(self.name).is_file()

    def load(self, kernel: choice.Kernel) -> list[modules.Module]:
        """With those that it needs."""
        if self.is_file:
            files = {Path(self.name).name: Path(self.name).read_bytes()}
        else:
            files = modules.with_dependencies(kernel.modules(), self.name)
        return [modules.Module(name, data, self.parameters * (number == len(files)))
                for number, (name, data) in enumerate(files.items(), 1)]


@dataclass(frozen=True)
class Target:
    kernel: choice.Choice
    guest: qemu.Guest
    globs: Sequence[str] = ("*",)  # of the cases
    suite: Path | None = None  # an installed one, in place of a build of this checkout
    files: Sequence[File] = ()
    modules: Sequence[WantedModule] = ()
    i915: i915_standin.Request | None = None
    timeout: float = session.DEFAULT_TIMEOUT
    runner: Sequence[str] = ()  # the user's command, which boots in place of QEMU
    compat: bool = False  # the suite as 32-bit programs

    @property
    def arch(self) -> Arch:
        return self.guest.arch

    @property
    def suite_arch(self) -> Arch:
        return I386 if self.compat else self.arch

    @property
    def tree(self) -> choice.Tree:
        """For the commands that work only on source."""
        assert isinstance(self.kernel, choice.Tree)
        return self.kernel

    @property
    def pmu_name(self) -> str:
        """As --pmu gave it, without settings. Empty if there is none."""
        if isinstance(self.kernel, choice.Tree) and self.kernel.recipe.mock_pmu:
            return mock_pmu.NAME
        return self.guest.pmu.model if self.guest.pmu else ""

    def edited(self, edits: Mapping[str, bytes]) -> Target:
        return replace(self, kernel=replace(self.tree, edits=edits))

    def inputs(self) -> list[Path]:
        """The files that the user named."""
        named = [file.source for file in self.files]
        named += [Path(module.name) for module in self.modules if module.is_file]
        if isinstance(self.kernel, choice.Image):
            named.append(self.kernel.path)
        elif isinstance(self.kernel, prebuilt.Build):
            named += [self.kernel.image, self.kernel.output / ".config"]
        elif isinstance(self.kernel, choice.Tree) and self.kernel.recipe.config:
            named.append(self.kernel.recipe.config)
        return named

    def check(self) -> None:
        """Find the mistakes that would otherwise show only after a build."""
        # First, since no package that the user could install would mend the tree.
        if isinstance(self.kernel, choice.Tree):
            self.kernel.added()
        self.check_for_any_commit()

    def check_for_any_commit(self) -> None:
        """The part of check() that does not read the kernel's source."""
        for path in self.inputs():
            if not path.is_file():
                raise LabError(f"{path} is missing, or is not a regular file")
        if isinstance(self.kernel, choice.Tree):
            kbuild.check(self.arch, self.kernel.recipe)
        if not self.runner:
            self.guest.check()
        elif not host.has(self.runner[0]):
            raise LabError(f"--runner: {self.runner[0]} is missing or not executable")

    @contextmanager
    def ready(self) -> Iterator[choice.Kernel]:
        """Fetch or build the kernel."""
        with choice.ready(self.kernel, self.arch) as kernel:
            yield kernel

    def bundle(self, kernel: choice.Kernel, directory: Path) -> bundle.Bundle:
        wanted = list(self.modules)
        if isinstance(self.kernel, prebuilt.Build):
            built = {path.stem for path in self.kernel.built_modules() if path.exists()}
            config = self.kernel.settings()
            wanted += [WantedModule(name) for option, name in _SUITE_MODULES.items()
                       if config.get(option) == "m" and name in built]
        return bundle.store(directory, kernel.image,
                            [*i915_standin.modules_for(self.i915, kernel),
                             *(module for one in wanted for module in one.load(kernel))])

    @contextmanager
    def staged(self) -> Iterator[Staged]:
        """Build the suite, which is quicker than a kernel and shows mistakes in the globs."""
        with tempfile.TemporaryDirectory(prefix="perflab-") as scratch:
            folder, selected = Path(scratch, "suite", layout.COLLECTION), selection.Selection()
            folder.mkdir(parents=True)
            if self.globs:
                with suite.programs(self.suite_arch, self.suite,
                                    choice.tree(self.kernel)) as available:
                    selected = selection.select(available, self.globs, self.suite_arch)
                    selected = replace(selected, programs=[Path(shutil.copy(path, folder))
                                                           for path in selected.programs])
            wants_gpu = self.i915 and (self.i915.explicit
                                       or folder / i915_standin.PROGRAM in selected.programs)
            yield Staged(self if wants_gpu else replace(self, i915=None), Path(scratch), selected)


@dataclass(frozen=True)
class Staged:
    """A target with its own copy of the test programs."""

    target: Target
    scratch: Path
    selected: selection.Selection

    @property
    def programs(self) -> Sequence[Path]:
        return self.selected.programs

    def cases(self, globs: Sequence[str] = ()) -> plan.Cases:
        """By default, all that the user selected."""
        return plan.Cases([path.name for path in self.programs], globs or self.selected.globs)

    def key(self) -> str:
        """Changes with anything but the kernel's source that could change a result."""
        target = self.target
        contents = [hashlib.sha256(path.read_bytes()).digest()
                    for path in [*self.programs, *target.inputs()]]
        return cache.key(replace(target, suite=None, kernel=replace(target.tree, edits=None)),
                         target.tree.recipe.requested(target.arch), contents)

    def build(self) -> bundle.Bundle:
        with self.target.ready() as kernel:
            return self.target.bundle(kernel, self.scratch)

    def session(self, kernel: bundle.Bundle, globs: Sequence[str] = ()) -> session.Session:
        """With globs, only the programs that they may select go in, for a shorter boot."""
        target = self.target
        if target.runner:
            return runner.Session(runner.Board(target.arch), kernel.image, Initramfs(target.arch),
                                  timeout=target.timeout, command=target.runner,
                                  suite=self.scratch / "suite")
        root = suite.bare_root(target.arch)
        for path in self.programs:
            if not globs or any(names.may_match(path.name, glob) for glob in globs):
                root.add_file(f"{layout.COLLECTION}/{path.name}", path)
        for file in target.files:
            root.add_file(file.destination, file.source)
        to_load = []
        for module in kernel.modules():
            to_load.append(plan.Module(f"/modules/{module.name}", module.parameters))
            root.add_content(to_load[-1].path, module.name, module.data)
        return session.Session(target.guest, kernel.image, root, to_load, target.timeout)
