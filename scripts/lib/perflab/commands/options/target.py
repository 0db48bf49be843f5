# SPDX-License-Identifier: GPL-2.0
"""The options that describe a kernel and its guest, which every command that boots one takes."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Sequence

from ...guest import i915_standin, pmu, qemu, session
from ...guest.target import File, Target, WantedModule
from ...kernel import choice, mock_pmu, prebuilt, recipe
from ...util import arch
from ...util.errors import LabError
from .values import count, megabytes, words

# The checkers keep their own record of every allocation.
_DEBUG_MEGABYTES = 1024


def _gpus(text: str) -> str:
    if not i915_standin.is_valid(text):
        raise ArgumentTypeError(f"expected one of {', '.join(i915_standin.GPUS)}, one of the first "
                                f"three followed by ',dg2', or {i915_standin.NONE}; not '{text}'")
    return text


def _pmu(text: str) -> pmu.Pmu | str:
    try:
        return text if text == mock_pmu.NAME else pmu.parse(text)
    except LabError as error:
        raise ArgumentTypeError(str(error)) from None


def _file(text: str) -> File:
    source, _, place = text.partition(":/")
    return File(Path(source), place or f"usr/bin/{Path(source).name}")


def _module(text: str) -> WantedModule:
    name, *parameters = words(text)
    return WantedModule(name, " ".join(parameters))


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the cases").add_argument
    add("--case", action="append", default=[], metavar="GLOB",
        help="run only cases that match; may be repeated")
    add("--suite", type=Path, metavar="DIR",
        help="an installed suite to run instead of building this one")
    add("--32bit", dest="compat", action="store_true",
        help="run the suite as 32-bit programs, in an x86_64 guest")
    add("--timeout", type=count, default=session.DEFAULT_TIMEOUT, metavar="SECONDS",
        help="limit for the boot and for each case (default: %(default)s)")

    add = parser.add_argument_group("building a tree").add_argument
    add("--config", type=Path, metavar="FILE", help="the configuration, in place of the lab's")
    add("--kconfig", action="append", default=[], metavar="CONFIG_X=y|FILE",
        help="add to the configuration; may be repeated")
    # Three options, since one with an optional value would swallow the word after it.
    add("--debug", action="store_const", const="kasan",
        help="build with KASAN, lockdep, other checkers and fault injection")
    add("--debug=kcsan", dest="debug", action="store_const", const="kcsan",
        help="build with KCSAN, for data races")
    add("--debug=kmemleak", dest="debug", action="store_const", const="kmemleak",
        help="build with kmemleak, and scan after each program")
    add("--make", action="append", default=[], metavar="NAME=VALUE",
        help="a variable for make, such as LLVM=1, which may also stand without --make")

    add = parser.add_argument_group("the guest").add_argument
    add("--arch", type=arch.canonical, choices=arch.ARCHES,
        help="default: the kernel's, or else this machine's")
    add("--accel", choices=("tcg", "kvm"), default="tcg",
        help="kvm gives the guest this machine's PMU (default: %(default)s)")
    add("--pmu", type=_pmu, metavar="MODEL[,skid]",
        help=f"an x86_64 guest with an emulated PMU: {', '.join(pmu.MODELS)}; exact, unless "
             "',skid[=N][,seed=N]' follows; builds a QEMU on first use. "
             f"'{mock_pmu.NAME}' builds the mock PMU driver into the kernel instead")
    add("--cpus", type=count, metavar="N",
        help="default: 2, but 1 where that makes an emulated PMU exact")
    add("--memory", type=megabytes, metavar="SIZE",
        help="such as 2G (default: 512M, and room for the guest's files)")
    add("--append", action="append", default=[], metavar="TEXT",
        help="kernel parameters; NAME=VALUE also reaches the tests' environment")
    add("--qemu-args", action="append", default=[], type=words, metavar="'ARG...'",
        help="further arguments for QEMU, as in --qemu-args='-d guest_errors'")
    add("--file", action="append", default=[], type=_file, metavar="FILE[:DEST]",
        help="add a file and its libraries (default place: /usr/bin)")
    add("--module", action="append", default=[], type=_module, metavar="'FILE [PARAM...]'",
        help="load a kernel module first; FILE may be the name of one of the kernel's own")
    add("--i915", type=_gpus, metavar="GPU[,dg2]",
        help=f"the i915 stand-in of x86_64: {', '.join(i915_standin.GPUS)} or {i915_standin.NONE} "
             f"(default: {i915_standin.DEFAULT_GPU}, if i915 cases are selected)")
    add("--i915-mutant", "--i915-fault", metavar="NAME",
        help="break the stand-in in a way that its mutants.ini lists")


def _with_recipe(args: Namespace, kernel: choice.Choice) -> choice.Choice:
    mock = args.pmu == mock_pmu.NAME
    if isinstance(kernel, choice.Series) and (args.debug or mock):
        kernel = choice.Tree(choice.source(kernel.name))
    if not isinstance(kernel, choice.Tree):
        if mock:
            raise LabError(f"--pmu {mock_pmu.NAME} needs a series or a source tree as --kernel, "
                           "and one that has not been built in place")
        for option in ("config", "kconfig", "debug", "make"):
            if getattr(args, option):
                raise LabError(f"{args.make[0] if option == 'make' else '--' + option} needs a "
                               "source tree as --kernel, and one that has not been built in place")
        return kernel
    variables = {"LLVM": os.environ["LLVM"]} if os.environ.get("LLVM") else {}
    variables.update(map(recipe.variable, args.make))
    options = {name: value for given in args.kconfig
               for name, value in recipe.fragment(given).items()}
    chosen = recipe.Recipe(args.config, tuple(sorted(options.items())),
                           tuple(sorted(variables.items())), mock_pmu=mock)
    return replace(kernel, recipe=chosen.with_checker(args.debug) if args.debug else chosen)


def _guest(args: Namespace, kernel: choice.Choice) -> qemu.Guest:
    built_for = choice.architecture(kernel)
    if args.arch and built_for and args.arch != built_for:
        raise LabError(f"{args.kernel} is a kernel for {built_for}, not for {args.arch}")
    emulated = None if args.pmu == mock_pmu.NAME else args.pmu
    append = ["PERFLAB_KMEMLEAK=1"] * (args.debug == "kmemleak") + args.append
    return qemu.Guest(arch.chosen(built_for or args.arch or (emulated and "x86_64")), args.accel,
                      args.cpus, args.memory or (args.debug and _DEBUG_MEGABYTES),
                      " ".join(append), tuple(sum(args.qemu_args, [])), emulated)


def target(args: Namespace, kernel: choice.Choice, default_globs: Sequence[str] = ("*",),
           runner: Sequence[str] = ()) -> Target:
    guest, globs = _guest(args, kernel), args.case or default_globs
    if runner and (guest != qemu.Guest(guest.arch) or args.file or args.module or args.i915
                   or args.i915_mutant):
        raise LabError("the options of the guest, all but --arch, are for QEMU, "
                       "which --runner replaces")
    if args.compat and guest.arch.name != "x86_64":
        raise LabError(f"--32bit needs an x86_64 guest, not {guest.arch.name}")
    # Whether a glob selects an i915 case shows only once the suite is built.
    i915 = None if runner else i915_standin.request(args.i915, args.i915_mutant,
                                                    ["*"] if globs else [], guest.arch)
    return Target(_with_recipe(args, kernel), guest, tuple(globs), args.suite, tuple(args.file),
                  tuple(args.module), i915, args.timeout, tuple(runner), args.compat)


def inputs(args: Namespace, chosen: Target) -> list[Path]:
    """The files and directories that no output may damage."""
    kernel = chosen.kernel
    folders = [choice.tree(kernel), chosen.suite,
               kernel.output if isinstance(kernel, prebuilt.Build) else None]
    return [*chosen.inputs(), *filter(None, folders),
            *(Path(given) for given in args.kconfig if os.path.isfile(given))]
