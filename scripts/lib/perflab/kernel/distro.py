# SPDX-License-Identifier: GPL-2.0
"""Kernel source, kernel images and foreign libraries from the distribution, cached."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Callable

from ..util import cache, host
from ..util.arch import Arch
from ..util.errors import LabError
from . import apt

NEWEST = "newest"
_REALTIME = "-rt"
SERIES = re.compile(rf"(\d+\.\d+(\.\d+)?|{NEWEST})({_REALTIME})?")

# Searched in this order for a series; the last one also defines "newest".
_RELEASES = ("bookworm", "trixie", "trixie-backports")
_OLDEST_SOURCE = "6.12"
_SOURCE_PACKAGE = r"linux-source-[\d.]+"
_LIBRARIES = ["libelf-dev", "libbpf-dev", "libtraceevent-dev", "zlib1g-dev", "libzstd-dev"]


class NoSuchSeries(LabError):
    """The mirror never had it, or has dropped it for a later one."""


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version))


def _fetch(what: str, series: str, releases: list[str], arch: str, pattern: str,
           take: Callable[[apt.Archive, str], None]) -> None:
    """Take the newest package of a series that can be had: mirrors index some that they lack."""
    offered = set()
    failure = None
    for release in releases:
        with apt.archive(release, arch) as archive:
            versions = {name: _numbers(version)
                        for name, version in archive.versions(pattern).items()}
            offered |= {version[:2] for version in versions.values()}
            wanted = _numbers(series)
            # Where a kernel's image has a package of its own, the shorter name is that one.
            for name in sorted(versions, key=lambda name: (versions[name], "binary" in name,
                                                           -len(name)), reverse=True):
                if versions[name][:len(wanted)] == wanted:
                    try:
                        return take(archive, name)
                    except apt.Unavailable as error:
                        host.say(str(error))
                        failure = error
    known = ", ".join(".".join(map(str, version)) for version in sorted(offered)) or "none"
    raise failure or NoSuchSeries(f"no {what} of series {series} in {', '.join(releases)}; "
                                  f"the series there are: {known}")


def _releases(series: str, arch: Arch | None = None) -> list[str]:
    if not SERIES.fullmatch(series):
        raise LabError(f"'{series}' is no kernel series, such as 6.12 or {NEWEST}")
    return [release for release in (_RELEASES[-1:] if series.startswith(NEWEST) else _RELEASES)
            if not (arch and release in arch.missing_from)]


def _own_arch() -> str:
    return host.output(["dpkg", "--print-architecture"]).strip()


def _fetch_source(series: str, releases: list[str]) -> Path:
    def fill(directory: Path) -> None:
        def take(archive: apt.Archive, package: str) -> None:
            archive.unpack([package], directory)
            tarball = next(directory.glob("usr/src/**/linux-source-*.tar.*"), None)
            if not tarball:
                raise apt.Unavailable(f"{package} holds no source archive")
            host.say(f"unpacking {tarball.name}")
            host.output(["tar", "--extract", "--no-same-owner", "--strip-components=1",
                         "--file", tarball, "--directory", directory, "--one-top-level=linux"])
            shutil.rmtree(directory / "usr")

        host.require("apt-get", "tar", "xz")
        _fetch("kernel source", series, releases, _own_arch(), _SOURCE_PACKAGE, take)

    return cache.entry(f"sources/{series}", fill) / "linux"


def source(series: str | None = None) -> Path:
    """Unpacked kernel source: of a Debian series, or the newest of this machine's release."""
    if series:
        return _fetch_source(series.removesuffix(_REALTIME), _releases(series))
    release = apt.own_release()
    if not release:
        raise LabError("only Debian and Ubuntu's kernel source can be fetched: "
                       "set KDIR to a kernel source tree")

    def choose(directory: Path) -> None:
        with apt.archive(release, _own_arch()) as archive:
            versions = archive.versions(_SOURCE_PACKAGE).values()
        if not versions:
            raise LabError(f"{release} has no linux-source package: "
                           "set KDIR to a kernel source tree")
        (directory / "series").write_text("%d.%d" % max(map(_numbers, versions))[:2])

    chosen = (cache.entry(f"sources/{release}", choose) / "series").read_text()
    # Bookworm has a newer one only among its security updates, which not every root knows of.
    if _numbers(chosen) < _numbers(_OLDEST_SOURCE):
        return source(_OLDEST_SOURCE)
    return _fetch_source(chosen, [release])


def source_series() -> list[str]:
    """Those that source() can give, from the cache or from the mirror, oldest first."""
    found = {path.parent.name for path in cache.root().glob("sources/*/linux")
             if re.fullmatch(r"\d+\.\d+", path.parent.name)}
    for release in _RELEASES:
        with apt.archive(release, _own_arch()) as archive:
            found.update("%d.%d" % _numbers(version)[:2]
                         for version in archive.versions(_SOURCE_PACKAGE).values())
    return sorted(found, key=_numbers)


def kernel(series: str, arch: Arch) -> Path:
    """The image of Debian's latest kernel of a series. One that ends in -rt has PREEMPT_RT."""
    releases = _releases(series, arch)
    flavour = f"rt-{arch.flavour}" if series.endswith(_REALTIME) else arch.flavour

    def fill(directory: Path) -> None:
        def take(archive: apt.Archive, package: str) -> None:
            unpacked = directory / package
            unpacked.mkdir(exist_ok=True)
            try:
                archive.unpack([package], unpacked)
                images = [*unpacked.glob("boot/vmlinu[xz]-*"),
                          *unpacked.glob("usr/lib/modules/*/vmlinu[xz]*")]
                if not images:
                    raise apt.Unavailable(f"{package} holds no kernel image")
                shutil.copyfile(images[0], directory / "image")
                (directory / "package").write_text(f"{package}\n")
            finally:
                shutil.rmtree(unpacked)

        # Three numbers tell a kernel from a metapackage.
        pattern = rf"linux-(image|binary(-unsigned)?)-\d+\.\d+\.[^-]+(-\d+)?-{flavour}"
        _fetch(f"{arch.name} kernel", series, releases, arch.debian, pattern, take)

    return cache.entry(f"kernels/{series}-{arch.name}", fill) / "image"


def modules(series: str, arch: Arch) -> Path:
    """The unpacked package that has the modules of kernel()."""
    image_package = (kernel(series, arch).parent / "package").read_text().strip()
    package = re.sub(r"^linux-binary(-unsigned)?", "linux-modules", image_package)

    def fill(directory: Path) -> None:
        _fetch(f"package {package}", series, _releases(series, arch), arch.debian,
               re.escape(package),
               lambda archive, name: archive.unpack([name], directory))

    return cache.entry(f"modules/{package}", fill)


def vmlinux(series: str, arch: Arch) -> Path:
    """That of kernel(), with its debug information."""
    image_package = (kernel(series, arch).parent / "package").read_text().strip()
    package = re.sub(r"^linux-binary(-unsigned)?", "linux-image", image_package) + "-dbg"

    def fill(directory: Path) -> None:
        _fetch(f"package {package}", series, _releases(series, arch), arch.debian,
               re.escape(package),
               lambda archive, name: archive.extract(name, "vmlinux*", directory / "vmlinux"))

    return cache.entry(f"debug/{package}", fill) / "vmlinux"


def busybox(arch: Arch) -> Path:
    """A static one, which any guest can run."""
    def fill(directory: Path) -> None:
        own = [apt.own_release()] if apt.os_release("ID") == "debian" else []
        release = next(one for one in [*own, *_RELEASES] if one and one not in arch.missing_from)
        with apt.archive(release, arch.debian) as archive:
            archive.extract("busybox-static", "busybox", directory / "busybox")

    return cache.entry(f"tools/busybox-{arch.name}", fill) / "busybox"


def libraries(arch: Arch) -> Path | None:
    """A root with the suite's optional libraries, to match this machine's cross compiler."""
    release = apt.own_release()
    if not release or apt.os_release("ID") != "debian" or release in arch.missing_from:
        return None

    def fill(directory: Path) -> None:
        with apt.archive(release, arch.debian) as archive:
            archive.unpack(_LIBRARIES, directory)

    return cache.entry(f"libraries/{release}-{arch.name}", fill)
