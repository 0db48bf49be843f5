# SPDX-License-Identifier: GPL-2.0
"""CPU time against json-c's parsing alone, and growth at ten times the input."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import ARCH, OUTPUT, PROGRAM

ROUNDS = 7
MAX_PARSE_RATIO = 3
MAX_GROWTH = 11


def run_once(command):
    """GNU time is a small parent, whereas a child of Python inherits Python's peak memory."""
    with subprocess.Popen(["time", "-qf", "%M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(errors)
    return usage.ru_utime + usage.ru_stime, int(errors.split()[-1]) / 1024


def measure(*commands):
    """The least CPU seconds and MiB of each command, run in turns so that load hits all alike."""
    rounds = [[run_once(command) for command in commands] for _ in range(ROUNDS)]
    return [tuple(map(min, zip(*runs))) for runs in zip(*rounds)]


def write_copies(table, target, copies):
    """One table that holds several copies of another, each under names of its own."""
    target.mkdir()
    files = {path.name: path.read_text() for path in table.glob("*.json")
             if not path.name.endswith("metricgroups.json")}
    names = {entry[key] for text in files.values() for entry in json.loads(text)
             for key in ("EventName", "MetricName") if key in entry}
    for copy in "abcdefghij"[:copies]:
        for name, text in files.items():
            (target / f"{copy}-{name}").write_text(re.sub(
                r"[\w.]+", lambda word: word[0] + copy * (word[0] in names), text))


def verdict(what, large, small, unit, limit):
    ratio = large / small
    print(f"{'ok' if ratio <= limit else 'not ok'} {what}: {large:.2f} / {small:.2f} {unit} = "
          f"{ratio:.2f} (limit {limit})")
    return ratio <= limit


def main():
    with tempfile.TemporaryDirectory(dir=OUTPUT) as name:
        work = Path(name)
        for copy in range(10):
            shutil.copytree(ARCH, work / "trees" / str(copy))
        write_copies(ARCH / "x86/icelakex", work / "table1", 1)
        write_copies(ARCH / "x86/icelakex", work / "table10", 10)
        parse, tree, trees, table, tables = measure(
            [OUTPUT / "tests/parse_only", *ARCH.rglob("*.json")], [PROGRAM, ARCH],
            [PROGRAM, work / "trees"], [PROGRAM, work / "table1"], [PROGRAM, work / "table10"])
    return not all([
        verdict("the tree, against json-c", tree[0], parse[0], "s", MAX_PARSE_RATIO),
        verdict("ten trees, time", trees[0], tree[0], "s", MAX_GROWTH),
        verdict("ten trees, memory", trees[1], tree[1], "MiB", MAX_GROWTH),
        verdict("a tenfold table, time", tables[0], table[0], "s", MAX_GROWTH),
        verdict("a tenfold table, memory", tables[1], table[1], "MiB", MAX_GROWTH),
    ])


if __name__ == "__main__":
    sys.exit(main())
