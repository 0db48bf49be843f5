# SPDX-License-Identifier: GPL-2.0
import sys

from perflab.guest import i915_standin
from perflab.kernel import choice, kbuild
from perflab.tests.support import Scratch
from perflab.util import arch, layout
from perflab.util.errors import LabError

X86 = arch.ARCHES["x86_64"]


class Requests(Scratch):
    def test_it_comes_with_the_cases_that_need_it(self):
        for globs, wanted in ((["*"], True), (["i915_test.gt.*"], True),
                              (["throttle_test.*"], False), ([], False)):
            self.assertEqual(bool(i915_standin.request(None, None, globs, X86)), wanted)
        self.assertIsNone(i915_standin.request("none", None, ["*"], X86))
        self.assertIsNone(i915_standin.request(None, None, ["*"], arch.ARCHES["arm64"]))

    def test_without_headers_it_is_a_notice_unless_asked_for(self):
        image = choice.Kernel(X86, self.directory / "bzImage")
        request = i915_standin.request(None, None, ["*"], X86)
        self.assertEqual(i915_standin.modules_for(request, image), [])
        self.assertRegex(sys.stderr.getvalue(), r"\A.*its cases will skip.*\n\Z")
        with self.assertRaisesRegex(LabError, "no i915 stand-in"):
            i915_standin.modules_for(i915_standin.request("dg2", None, [], X86), image)

    def test_lockdep_gets_it_only_when_asked_for(self):
        (self.directory / ".config").write_text("".join(
            f"CONFIG_{option}=y\n"
            for option in ("MODULES", "PCI", "DRM", "PERF_EVENTS", "PROVE_RAW_LOCK_NESTING")))
        build = kbuild.Build(X86, self.directory, self.directory)
        kernel = choice.Kernel(X86, build.image, build)
        request = i915_standin.request(None, None, ["*"], X86)
        self.assertEqual(i915_standin.modules_for(request, kernel), [])
        self.assertIn("lockdep reports", sys.stderr.getvalue())
        with self.assertRaisesRegex(LabError, "has no .*i915_pmu.c"):
            i915_standin.modules_for(i915_standin.request("dg2", None, [], X86), kernel)

    def test_mistakes_are_named(self):
        for text in ("xe", "haswell,tigerlake", "dg2,dg2", "none,dg2", ""):
            code, printed = self.perflab("run", "--i915", text)
            self.assertEqual(code, 125)
            self.assertIn("expected one of haswell", printed)
        for gpus, mutant, target, cause in (
                (None, "gremlins", X86, "there are: scale"), ("none", "scale", X86, "needs a GPU"),
                ("dg2", None, arch.ARCHES["arm64"], "is for x86_64")):
            with self.assertRaisesRegex(LabError, cause):
                i915_standin.request(gpus, mutant, ["*"], target)

    def test_a_mutant_is_asked_for_by_either_name(self):
        for option in ("--i915-mutant", "--i915-fault"):
            code, printed = self.perflab("run", "--arch", "x86_64", option, "gremlins")
            self.assertEqual(code, 125)
            self.assertIn("no i915 mutant is named 'gremlins'", printed)

    def test_an_edit_must_fit_once(self):
        edit = i915_standin.Request("haswell", True, find="a;", replace="b;").edit
        self.assertEqual(edit("a; c;"), "b; c;")
        for text in ("c;", "a; a;"):
            with self.assertRaisesRegex(LabError, "does not apply"):
                edit(text)

    def test_the_simulation_has_every_switch(self):
        sources = "".join(path.read_text() for path in layout.DATA.glob("guest/i915/*.c"))
        for name, fields in i915_standin.mutants().items():
            self.assertEqual(f'mutant_is("{name}")' in sources, "find" not in fields, name)
