# SPDX-License-Identifier: GPL-2.0
"""The module that stands in for an Intel GPU: building it, and putting it into a guest."""

from __future__ import annotations

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from ..kernel import apt, choice, distro, kbuild, modules
from ..util import cache, datafile, host, layout
from ..util.arch import Arch
from ..util.errors import HostTrouble, LabError
from . import names

GPUS = ("haswell", "tigerlake", "meteorlake", "dg2")
DEFAULT_GPU = "haswell"
NONE = "none"

PROGRAM = "i915_test"
_SOURCES = layout.DATA / "guest/i915"
_DRIVER = "drivers/gpu/drm/i915"
_MODULE = "i915_standin.ko"


@dataclass(frozen=True)
class Request:
    gpus: str
    # Asked for by name: a kernel that cannot have it is then an error, not a notice.
    explicit: bool
    switch: str = ""
    find: str = ""
    replace: str = ""

    def edit(self, text: str) -> str:
        """i915_pmu.c with the mutant in it."""
        if self.find and text.count(self.find) != 1:
            raise LabError(f"the mutant does not apply: i915_pmu.c has '{self.find}' "
                           f"{text.count(self.find)} times")
        return text.replace(self.find, self.replace) if self.find else text


def is_valid(gpus: str) -> bool:
    listed = gpus.split(",")
    integrated = [name for name in listed if name != "dg2"]
    return gpus == NONE or (set(listed) <= set(GPUS) and len(integrated) <= 1
                            and len(set(listed)) == len(listed))


def mutants() -> dict[str, dict[str, str]]:
    return datafile.read(_SOURCES / "mutants.ini", ("gpu", "effect", "caught_by"),
                         ("find", "replace"))


def request(gpus: str | None, mutant: str | None, globs: Sequence[str],
            arch: Arch) -> Request | None:
    """What the options and the selected cases ask for."""
    if gpus == NONE and mutant:
        raise LabError(f"--i915-mutant needs a GPU, not --i915 {NONE}")
    if gpus == NONE:
        return None
    if arch.name != "x86_64":
        if gpus or mutant:
            raise LabError(f"the i915 stand-in is for x86_64, not for {arch.name}")
        return None
    if not mutant:
        selected = any(names.may_match(PROGRAM, glob) for glob in globs)
        return Request(gpus or DEFAULT_GPU, bool(gpus)) if gpus or selected else None
    fields = mutants().get(mutant)
    if not fields:
        raise LabError(f"no i915 mutant is named '{mutant}'; there are: {', '.join(mutants())}")
    return Request(gpus or fields["gpu"], True, "" if "find" in fields else mutant,
                   fields.get("find", ""), fields.get("replace", ""))


def _compile(wanted: Request, tree: Path, kernel: object,
             make: Callable[[Path, list[str]], None]) -> bytes:
    """The module. Each kernel has one directory, in which only what changed is compiled."""
    pmu = tree / _DRIVER / "i915_pmu.c"
    if not pmu.is_file():
        raise LabError(f"{tree} has no {_DRIVER}/i915_pmu.c")
    files = {path.name: path.read_bytes() for path in _SOURCES.iterdir()
             if path.suffix in (".c", ".h") or path.name == "Kbuild"}
    files[pmu.name] = wanted.edit(pmu.read_text(encoding="utf-8")).encode()
    with cache.locked(f"i915/module-{cache.key(kernel, tree)}") as directory:
        directory.mkdir(exist_ok=True)
        for name, content in files.items():
            kbuild.write_if_changed(directory / name, content)
        make(directory, [f"I915={tree / _DRIVER}", "CONFIG_DEBUG_INFO_BTF_MODULES="])
        return (directory / _MODULE).read_bytes()


def _drm(available: Sequence[Path]) -> dict[str, bytes]:
    """Empty if it is built in."""
    with suppress(modules.NoSuchModule):
        return modules.with_dependencies(available, "drm")
    return {}


def _for_tree(wanted: Request, build: kbuild.Build) -> dict[str, bytes]:
    config = build.settings()
    drm = _drm(build.built_modules()) if config.get("CONFIG_DRM") == "m" else {}
    for option in ("MODULES", "PCI", "DRM", "PERF_EVENTS"):
        if config.get(f"CONFIG_{option}") != "y" and not (option == "DRM" and drm):
            raise LabError(f"the kernel lacks CONFIG_{option}=y")
    # The report would end the guest in each program that opens an event on every PMU.
    if config.get("CONFIG_PROVE_RAW_LOCK_NESTING") == "y" and not wanted.explicit:
        raise LabError("lockdep reports i915_pmu.c at its first event; --i915 loads it anyway")

    def make(directory: Path, arguments: list[str]) -> None:
        build.make_external("building the i915 stand-in", directory, *arguments)

    return {**drm, _MODULE: _compile(wanted, build.source, build.output, make)}


def debian_kit(package: str, arch: Arch) -> Path:
    """A Debian kernel's headers and DRM modules. Empty for another release's kernel."""
    def fill(directory: Path) -> None:
        # Another release's headers need its compiler, and its kbuild needs its C library.
        release = apt.own_release()
        name = re.sub(r"^linux-(image|binary(-unsigned)?)-", "", package)
        version = name.removesuffix(f"-{arch.flavour}")
        if not release or not arch.native:
            return
        with apt.archive(release, arch.debian) as archive:
            headers = [f"linux-headers-{name}", f"linux-headers-{version}-common"]
            if len(archive.versions("|".join(map(re.escape, headers)))) < len(headers):
                return
            series = ".".join(version.split(".")[:2])
            tools = archive.versions(f"linux-kbuild-({re.escape(version)}|{re.escape(series)})")
            archive.unpack([*headers, *tools], directory)
            (directory / "image").mkdir()
            archive.unpack([package], directory / "image")
        (directory / "modules").mkdir()
        for number, (file, data) in enumerate(_drm([*directory.glob("image/**/*.ko*")]).items()):
            (directory / f"modules/{number:02}-{file}").write_bytes(data)
        shutil.rmtree(directory / "image")

    return cache.entry(f"i915/{package}", fill)


def _for_debian(wanted: Request, image: Path, arch: Arch) -> dict[str, bytes]:
    package = (image.parent / "package").read_text().strip()
    major, minor = map(int, re.findall(r"\d+", package)[:2])
    # Finding that out by building would first cost a download of the source.
    if (major, minor) < (6, 12):
        raise LabError(f"it is written for Linux 6.12 and later, not {major}.{minor}")
    kit = debian_kit(package, arch)
    common = next(kit.glob("usr/src/linux-headers-*-common"), None)
    if not common:
        raise LabError(f"this machine's release has no headers for {package}; "
                       "pass a source tree, or on bookworm --kernel 6.12")
    output = next(kit.glob(f"usr/src/linux-headers-*-{arch.flavour}"))

    def make(directory: Path, arguments: list[str]) -> None:
        host.build("building the i915 stand-in",
                   ["make", "-C", str(common), host.jobs(), f"O={output}", f"M={directory}",
                    *arguments, "modules"], directory / "build.log")

    return {**{path.name: path.read_bytes() for path in sorted(kit.glob("modules/*"))},
            _MODULE: _compile(wanted, distro.source(f"{major}.{minor}"), package, make)}


def modules_for(wanted: Request | None, kernel: choice.Kernel) -> list[modules.Module]:
    """In order of loading."""
    if not wanted:
        return []
    try:
        if not kernel.build and not kernel.series:
            raise LabError("an image comes without headers; pass its source tree")
        files = (_for_tree(wanted, kernel.build) if kernel.build
                 else _for_debian(wanted, kernel.image, kernel.arch))
    except HostTrouble:
        raise
    except LabError as error:
        if wanted.explicit:
            raise LabError(f"no i915 stand-in: {error}") from error
        host.say(f"no i915 stand-in, so its cases will skip: {str(error).splitlines()[0]}")
        return []
    parameters = f"gpus={wanted.gpus}" + (f" mutant={wanted.switch}" if wanted.switch else "")
    return [modules.Module(name, data, parameters if name == _MODULE else "")
            for name, data in files.items()]
