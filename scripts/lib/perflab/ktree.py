# SPDX-License-Identifier: GPL-2.0
"""Kernel source trees."""

from __future__ import annotations

from pathlib import Path

from .errors import LabError

LANDMARKS = ("Kbuild", "Makefile", "kernel/events/core.c", "tools/testing/selftests/lib.mk")


def check(tree: Path) -> None:
    for name in LANDMARKS:
        if not (tree / name).is_file():
            raise LabError(f"{tree} is not a kernel source tree: it has no {name}")
