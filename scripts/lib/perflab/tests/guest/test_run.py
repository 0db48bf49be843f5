# SPDX-License-Identifier: GPL-2.0
import gzip
import os
import sys
from unittest import mock

from perflab.guest import doctor
from perflab.kernel import image
from perflab.tests.support import Scratch
from perflab.util import host
from perflab.util.errors import LabError

ARM64_IMAGE = bytes(0x38) + b"ARM\x64"
BZIMAGE = bytes(0x202) + b"HdrS" + bytes(0x30) + b"\1"


class Inputs(Scratch):
    def test_images(self):
        ppc = b"\x7fELF\2\1" + bytes(12) + b"\x15\0" + b"Linux version 7.3"
        for content, arch in ((ARM64_IMAGE, "arm64"), (gzip.compress(ARM64_IMAGE), "arm64"),
                              (BZIMAGE, "x86_64"), (ppc, "ppc64le"),
                              (bytes(0x38) + b"RSC\5", "riscv64")):
            self.assertEqual(image.architecture(self.write("a kernel", content)), arch)

    def test_mistakes_are_named_before_anything_is_built(self):
        arm64 = self.write("an image", ARM64_IMAGE)
        for arguments, cause in (
                (["--kernel", self.write("empty", "")], "is not a kernel image"),
                (["--kernel", sys.executable], "is not a kernel image"),
                (["--kernel", arm64, "--arch", "x86_64"], "a kernel for arm64, not for x86_64"),
                (["--kernel", "6.x"], "no file, no directory and no series"),
                (["--kernel", self.directory], "not a kernel source tree"),
                (["--kernel", arm64, "--config", arm64], "--config needs a source tree"),
                (["--kernel", arm64, "LLVM=1"], "LLVM=1 needs a source tree"),
                (["--kernel", arm64, "--pmu", "zen4"], "needs an x86_64 guest"),
                (["--kernel", arm64, "--32bit"], "--32bit needs an x86_64 guest, not arm64"),
                (["--pmu", "skylake,seed=1"], "no use for a seed"),
                (["--jobs", "2", "--shell"], "--shell is for one guest"),
                (["--trace"], "name the case to trace"),
                (["--out", self.directory], "is not an empty folder"),
                (["--kernel", arm64, "--log", arm64], "--log would overwrite"),
                (["--arch", "vax"], "invalid choice"), (["--repeat", "0"], "from 1 to")):
            code, text = self.perflab("run", *arguments)
            self.assertEqual(code, 125)
            self.assertIn(cause, text)
        self.assertFalse((self.directory / "cache").exists())
        self.assertEqual(arm64.read_bytes(), ARM64_IMAGE)

    def test_missing_program_is_named_with_its_package(self):
        with mock.patch.dict(os.environ, PATH=str(self.directory)), \
                self.assertRaisesRegex(LabError, "install the package qemu-system-arm,"):
            host.require("qemu-system-aarch64")


class Doctor(Scratch):
    def remedies(self, uid):
        return {finding.subject: finding.remedy for finding in doctor.running(self.directory, uid)}

    def test_names_the_first_missing_step(self):
        self.assertIn("CONFIG_PERF_EVENTS", self.remedies(0)["tracepoints"])
        self.write("proc/sys/kernel/perf_event_paranoid", "3\n")
        self.assertIn("CONFIG_EVENT_TRACING", self.remedies(0)["tracepoints"])
        self.write("sys/bus/event_source/devices/tracepoint/type", "2\n")
        self.assertEqual(self.remedies(1000)["tracepoints"], "run as root")
        self.assertIsNone(self.remedies(0)["tracepoints"])
        self.assertIn("perf_event_paranoid", self.remedies(1000)["software events"])

    def test_hardware(self):
        self.write("proc/sys/kernel/perf_event_paranoid", "2\n")
        self.assertRegex(self.remedies(0)["hardware counters"], "--pmu skylake|--arch arm64")
        self.write("sys/bus/event_source/devices/cpu/caps/branches", "32\n")
        self.assertIsNone(self.remedies(1000)["hardware counters"])
        self.assertIsNone(self.remedies(1000)["branch stacks"])
