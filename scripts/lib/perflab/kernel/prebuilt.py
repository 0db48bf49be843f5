# SPDX-License-Identifier: GPL-2.0
"""A kernel that its developer has built, in place or with O=. It is only ever read."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Sequence

from ..util import arch, host, ktree
from ..util.errors import LabError
from . import kbuild, recipe

# Where an edit that was never built would mislead most. Every configuration builds the first.
CORE_SOURCES = ("kernel/events/core.c", "kernel/events/ring_buffer.c", "include/linux/perf_event.h",
                "include/uapi/linux/perf_event.h")
OTHER_SOURCES = ("kernel/events/*.[ch]", "arch/{}/events/**/*.[ch]", "arch/{}/perf/*.[ch]",
                 "drivers/perf/*.[ch]")


@dataclass(frozen=True)
class Build(kbuild.Build):
    def make_external(self, what: str, directory: Path, *arguments: str) -> None:
        if not (self.output / "scripts/module.lds").exists():
            raise LabError(f"run `make modules_prepare` in {self.output}")
        tools = recipe.toolchain(self.arch, self.variables)
        host.build(what, ["make", "-C", self.output, host.jobs(), *map("=".join, tools.items()),
                          f"M={directory}", *self.symbols(), *arguments, "modules"],
                   directory / "build.log")

    def modules(self) -> list[Path]:
        return self.built_modules()

    def edited_since(self, patterns: Sequence[str]) -> list[Path]:
        built = self.image.stat().st_mtime
        return [path for pattern in patterns
                for path in self.source.glob(pattern.format(self.arch.kbuild))
                if path.stat().st_mtime > built]


def _architecture(output: Path, config: dict[str, str]) -> arch.Arch:
    for option, name in (("X86_64", "x86_64"), ("ARM64", "arm64"), ("PPC64", "ppc64le"),
                         ("ARCH_RV64I", "riscv64")):
        if config.get(f"CONFIG_{option}") == "y" and config.get("CONFIG_CPU_BIG_ENDIAN") != "y":
            return arch.ARCHES[name]
    raise LabError(f"{output} is configured for an architecture that the lab does not boot; "
                   f"it boots {', '.join(arch.ARCHES)}")


def _compiler(config: dict[str, str]) -> list[tuple[str, str]]:
    """A module must be built as its kernel was. Debian's clang-N is asked for by LLVM=-N."""
    if config.get("CONFIG_CC_IS_CLANG") != "y":
        return []
    suffix = f"-{int(config['CONFIG_CLANG_VERSION']) // 10000}"
    llvm = suffix if host.has(f"clang{suffix}") else "1"
    return [("LLVM", llvm) if config.get("CONFIG_LD_IS_LLD") == "y"
            else ("CC", "clang" + suffix * (llvm == suffix))]


def find(directory: Path) -> Build:
    output = directory.resolve()
    if not (output / ".config").is_file():
        raise LabError(f"{directory} holds a kernel build, but no .config")
    config = recipe.settings(recipe.read_config(output / ".config"))
    # With O=, kbuild leaves this link to the tree.
    source = (output / "source").resolve() if (output / "source").is_symlink() else output
    ktree.check(source)
    build = Build(_architecture(output, config), source, output)
    if not build.image.is_file():
        raise LabError(f"{directory} has been configured, but has no {build.arch.image}: "
                       "run `make` there, or pass a clean tree for the lab to build")
    return replace(build, variables=_compiler(config))


def missing_options(build: Build, wanted: Path) -> list[str]:
    """Those of a fragment that the kernel was built without."""
    config = build.settings()
    return [name for name, value in recipe.settings(recipe.read_config(wanted)).items()
            if re.fullmatch("[ym]", value) and config.get(name, "n") == "n"]
