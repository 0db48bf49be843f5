# SPDX-License-Identifier: GPL-2.0
"""A guest's root file system, as a cpio archive that needs no root to make."""

from __future__ import annotations

import re
import stat
from pathlib import Path, PurePosixPath

from ..util import elf, host
from ..util.arch import Arch
from ..util.errors import LabError

MAX_BYTES = 1 << 30

_CONSOLE = (5, 1)


def _member(name: str, mode: int, data: bytes = b"", device: tuple[int, int] = (0, 0)) -> bytes:
    encoded = name.encode(errors="surrogateescape") + b"\0"
    fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, *device, len(encoded), 0)
    head = b"070701" + b"".join(b"%08x" % field for field in fields) + encoded
    return b"".join([head, bytes(-len(head) % 4), data, bytes(-len(data) % 4)])


class Initramfs:
    def __init__(self, arch: Arch) -> None:
        self._arch = arch
        self._members = {name: _member(name, stat.S_IFDIR | 0o755)
                         for name in ("dev", "proc", "sys")}
        self._members["tmp"] = _member("tmp", stat.S_IFDIR | 0o1777)
        self._members["dev/console"] = _member("dev/console", stat.S_IFCHR | 0o600,
                                               device=_CONSOLE)

    @property
    def size(self) -> int:
        return sum(map(len, self._members.values()))

    def add_directory(self, destination: str) -> None:
        path = PurePosixPath(destination.lstrip("/"))
        for name in map(str, [*reversed(path.parents), path]):
            self._members.setdefault(name, _member(name, stat.S_IFDIR | 0o755))

    def add_data(self, destination: str, data: bytes) -> None:
        path = PurePosixPath(destination.lstrip("/"))
        self.add_directory(str(path.parent))
        self._members[str(path)] = _member(str(path), stat.S_IFREG | 0o755, data)

    def add_file(self, destination: str, source: Path) -> None:
        """Add a file and, if it is a program, the shared libraries that it loads."""
        self._check_room(source, source.stat().st_size)
        if not source.is_file():
            raise LabError(f"{source} is not a regular file")
        data = source.read_bytes()
        self.add_content(destination, source, data)
        if data.startswith(elf.MAGIC) and elf.is_dynamic(data):
            if not self._arch.native or elf.machine(data) != self._arch.name:
                raise LabError(f"{source} needs shared libraries of another architecture: "
                               "link it statically (STATIC=1)")
            for library in re.findall(r"(/.*) \(0x", host.output(["ldd", source.absolute()])):
                self.add_data(library, Path(library).read_bytes())

    def add_content(self, destination: str, origin: Path | str, data: bytes) -> None:
        """Add what a user supplied, unless it is too large or for another architecture."""
        self._check_room(origin, len(data))
        if data.startswith(elf.MAGIC) and not self._arch.runs(elf.machine(data)):
            raise LabError(f"{origin} is built for {elf.machine(data)}, "
                           f"but the guest is {self._arch.name}")
        self.add_data(destination, data)

    def _check_room(self, origin: Path | str, size: int) -> None:
        if self.size + size > MAX_BYTES:
            raise LabError(f"with {origin}, the guest's files exceed {MAX_BYTES >> 20} MiB")

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines([*self._members.values(), _member("TRAILER!!!", 0)])
