# SPDX-License-Identifier: GPL-2.0
"""Building the suite and init for a guest, and putting them into its root."""

from __future__ import annotations

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from ..kernel import distro
from ..util import cache, host, layout
from ..util.arch import Arch
from ..util.errors import LabError
from .initramfs import Initramfs

_BUILD_VARIABLES = ("LLVM", "CC", "USERCFLAGS", "USERLDFLAGS")
_HARNESS = "tools/testing/selftests/kselftest_harness.h"
_KDIR_FILES = ("include/uapi/linux/perf_event.h", "include/uapi/linux/hw_breakpoint.h",
               "include/uapi/linux/bpf.h", "include/uapi/drm/i915_drm.h", _HARNESS,
               "arch/*/include/uapi/asm/perf_regs.h", "tools/testing/selftests/kselftest.h",
               "tools/testing/selftests/lib.mk")


def _fingerprint() -> str:
    """Changes when a build might. Asking make would take longer than a short guest runs."""
    top = layout.checkout()
    # The last two change when a compiler or a library is installed.
    paths = [top / "Makefile", *top.glob("scripts/*.mk"), *top.glob("scripts/*.c"),
             Path("/usr/bin"), Path("/usr/include")]
    for directory, _, names in os.walk(top / "tools"):
        paths += (Path(directory, name) for name in names)
    return cache.key(sorted((str(path), path.stat().st_mtime_ns) for path in paths
                            if path.exists()), [os.environ.get(name) for name in _BUILD_VARIABLES])


def _flags(variable: str, ours: list[str]) -> str:
    return f"{variable}={' '.join(ours + os.environ.get(variable, '').split())}"


def _build(arch: Arch, kdir: Path, directory: Path) -> None:
    host.require("make", f"{arch.cross_compile}gcc")
    # Symbols stay, since some tests read their own; debug information would only slow the boot.
    cflags, ldflags = [], ["-Wl,--strip-debug"]
    if not arch.native:
        root = distro.libraries(arch)
        if root:
            cflags += [f"-I{root}/usr/include", f"-I{root}/usr/include/{arch.multiarch}"]
            ldflags += [f"-L{root}/usr/lib/{arch.multiarch}"]
        else:
            host.say(f"this distribution has no libbpf, libelf or libtraceevent for {arch.name}: "
                     "the cases that need them will skip")
    host.say(f"building the suite for {arch.name}")
    shutil.rmtree(directory / "install", ignore_errors=True)
    host.build("building the suite", [
        "make", "-C", layout.checkout(), host.jobs(), "install", "SUITE_ONLY=1", "STATIC=1",
        f"O={directory}/build", f"INSTALL_PATH={directory}/install", f"KDIR={kdir}",
        f"ARCH={arch.kbuild}", f"CROSS_COMPILE={arch.cross_compile}",
        f"HEADERS_CACHE={cache.root()}/headers",
        _flags("USERCFLAGS", cflags), _flags("USERLDFLAGS", ldflags),
    ], directory / "build.log")


def _kdir(tree: Path | None) -> Path:
    """With the kernel's own headers, no case skips for want of a newer field."""
    if os.environ.get("KDIR"):
        return Path(os.environ["KDIR"])
    # The Makefile tells a harness that is too old in the same way.
    if tree and (tree / _HARNESS).is_file() and b"exit_code" in (tree / _HARNESS).read_bytes():
        return tree
    return distro.source()


@contextmanager
def _installation(arch: Arch, chosen: Path | None, tree: Path | None) -> Iterator[Path]:
    """An installed suite that no other run changes during the block."""
    ready = chosen or layout.INSTALLATION
    if ready:
        yield ready
        return
    kdir = _kdir(tree).resolve()
    # Trees that agree in what the suite takes from them share one build.
    taken = [path.read_bytes() for name in _KDIR_FILES for path in sorted(kdir.glob(name))]
    with cache.locked(f"suites/{arch.name}-{cache.key(layout.checkout(), taken)}") as directory:
        directory.mkdir(exist_ok=True)
        stamp = directory / "fingerprint"
        fingerprint = _fingerprint()
        if not stamp.exists() or stamp.read_text() != fingerprint:
            stamp.unlink(missing_ok=True)
            _build(arch, kdir, directory)
            stamp.write_text(fingerprint)
        yield directory / "install"


def guest_program(arch: Arch, source: Path) -> Path:
    name = source.stem

    def fill(directory: Path) -> None:
        host.output([f"{arch.cross_compile}gcc", "-static", "-s", "-O2", "-Wall", "-Wextra",
                     "-Werror", "-o", directory / name, source])

    return cache.entry(f"{name}/{arch.name}-{cache.key(source.read_bytes())}", fill) / name


def bare_root(arch: Arch) -> Initramfs:
    """A root with init and no tests."""
    root = Initramfs(arch)
    root.add_file("init", guest_program(arch, layout.DATA / "guest/init.c"))
    root.add_directory(layout.COLLECTION)
    return root


@contextmanager
def programs(arch: Arch, chosen: Path | None, tree: Path | None) -> Iterator[list[Path]]:
    """The test programs, which no other run changes during the block."""
    with _installation(arch, chosen, tree) as installation:
        found = sorted(installation.glob(f"{layout.COLLECTION}/*_test"))
        if not found:
            raise LabError(f"{installation} is not an installed suite: "
                           f"it has no {layout.COLLECTION}/*_test")
        yield [path.absolute() for path in found]
