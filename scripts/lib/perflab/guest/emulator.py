# SPDX-License-Identifier: GPL-2.0
"""Which QEMU to run: the system's if it is new enough, or else a private one in the cache."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path

from ..kernel import apt
from ..util import cache, host
from ..util.arch import ARCHES, Arch, chosen
from ..util.errors import HostTrouble, LabError

# The first to emulate POWER's branch history. Older ones have never been tried.
WANTED = (9, 1)

# The releases whose own QEMU is older than that
_TOO_OLD = ("bookworm",)
_PACKAGES = ["qemu-system-x86", "qemu-system-arm", "qemu-system-ppc", "qemu-system-riscv"]
# The root is only known once the entry is complete, so the script finds it from its own path.
_WRAPPER = """\
#!/bin/sh
root=${{0%/wrappers/*}}
export LD_LIBRARY_PATH="$root/usr/lib/{triplet}:$root/lib/{triplet}"
export QEMU_MODULE_DIR="$root/usr/lib/{triplet}/qemu"
exec "$root/usr/bin/{program}" -L "$root/usr/share/qemu" -L "$root/usr/share/seabios" "$@"
"""


def system_version(arch: Arch) -> tuple[int, ...]:
    """Empty if there is none."""
    try:
        found = re.search(r"version (\d+)\.(\d+)", host.output([arch.qemu, "--version"]))
    except LabError:
        return ()
    return tuple(map(int, found.groups())) if found else ()


def can_fetch() -> bool:
    return bool(apt.own_release()) and apt.os_release("ID") == "debian"


def _fetch(directory: Path) -> None:
    own, release = chosen(None), apt.own_release()
    host.say("this machine has no QEMU %d.%d or later, so the lab fetches its own" % WANTED)
    with apt.archive(release, own.debian, backports=release in _TOO_OLD) as archive:
        # The C library must be that of this machine's loader.
        archive.unpack([package for package in archive.with_dependencies(_PACKAGES)
                        if not package.startswith("libc6=")], directory)
    (directory / "wrappers").mkdir()
    for arch in ARCHES.values():
        wrapper = directory / "wrappers" / arch.qemu
        wrapper.write_text(_WRAPPER.format(triplet=own.triplet, program=arch.qemu))
        wrapper.chmod(0o755)


@functools.lru_cache(maxsize=None)
def _program(arch: Arch, _search_path: str | None, _cache: Path) -> str:
    version = system_version(arch)
    if version < WANTED and can_fetch():
        try:
            name = f"{apt.own_release()}-{os.uname().machine}-{cache.key(_PACKAGES)}"
            root = cache.entry(f"emulators/{name}", _fetch)
            return str(root / "wrappers" / arch.qemu)
        except LabError as error:
            if not version or isinstance(error, HostTrouble):
                raise
            host.say(f"{error}; using this machine's older QEMU")
    host.require(arch.qemu)
    return arch.qemu


def program(arch: Arch) -> str:
    return _program(arch, os.environ.get("PATH"), cache.root())
