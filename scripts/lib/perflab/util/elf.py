# SPDX-License-Identifier: GPL-2.0
"""The little that the lab needs to know about an ELF file."""

from __future__ import annotations

import struct

from . import arch

MAGIC = b"\x7fELF"

_PT_INTERP = 3


def machine(data: bytes) -> str:
    number = int.from_bytes(data[18:20], "big" if data[5] == 2 else "little")
    if number == arch.I386.elf_machine:
        return arch.I386.name
    name = arch.of_elf_machine(number)
    return name if data[4:6] == b"\2\1" else f"32-bit or big-endian {name}"


def is_dynamic(data: bytes) -> bool:
    """For a file of one of the lab's architectures, all little-endian."""
    offset, size, count = struct.unpack_from("<32xQ14xHH" if data[4] == 2 else "<28xI10xHH", data)
    return any(struct.unpack_from("<I", data, offset + size * index)[0] == _PT_INTERP
               for index in range(count))
