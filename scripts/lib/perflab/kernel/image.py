# SPDX-License-Identifier: GPL-2.0
"""Telling a kernel image's architecture before QEMU fails on it in silence."""

from __future__ import annotations

import mmap
import re
import zlib
from pathlib import Path

from ..util import elf
from ..util.errors import LabError

_HEAD = 4096
_PE_MACHINES = {0x8664: "x86_64", 0xaa64: "arm64", 0x5064: "riscv64"}
_IMAGE_MAGICS = {b"ARM\x64": "arm64", b"RSC\x05": "riscv64"}


def _search(path: Path, pattern: bytes) -> bytes | None:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        found = re.search(pattern, data)
        return found[0] if found else None


def _has_banner(path: Path) -> bool:
    return _search(path, b"Linux version ") is not None


def same_build(image: Path, vmlinux: Path) -> bool | None:
    """Whether their banners agree. None for a compressed image, which shows none."""
    # A bzImage's header has the banner without the compiler's part.
    banner = _search(image, rb"\d+\.\d+\.\d+\S* \(\S+@\S+\) (\([ -~]*\) )?#\d[ -~]*")
    if not banner:
        return None
    release, built = banner.split()[0], banner[banner.rindex(b" #"):]
    return _search(vmlinux, b"Linux version %b [ -~]*%b" % (re.escape(release),
                                                            re.escape(built))) is not None


def architecture(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(_HEAD)
    if head.startswith(b"\x1f\x8b"):
        try:
            head = zlib.decompressobj(wbits=31).decompress(head, _HEAD)
        except zlib.error as error:
            raise LabError(f"{path} is a damaged gzip file: {error}") from error
    head = head.ljust(_HEAD, b"\0")
    if head[0x202:0x206] == b"HdrS":
        return "x86_64" if head[0x236] & 1 else "32-bit x86"
    if head[0x38:0x3c] in _IMAGE_MAGICS:
        return _IMAGE_MAGICS[head[0x38:0x3c]]
    if head[:8] == b"MZ\0\0zimg":
        header = int.from_bytes(head[0x3c:0x40], "little")
        return _PE_MACHINES.get(int.from_bytes(head[header + 4:header + 6], "little"),
                                "another architecture")
    if head.startswith(elf.MAGIC) and _has_banner(path):
        return elf.machine(head)
    raise LabError(f"{path} is not a kernel image: expected a bzImage, an Image or a vmlinux")
