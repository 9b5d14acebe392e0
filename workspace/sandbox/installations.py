"""What a program needs beside itself: the standard parts of its installation, and never all of a parent.

A folder that has a `bin` may be anything, such as the user's dotfiles or another project."""

import os
from contextlib import suppress
from pathlib import Path

_PROGRAMS = ("bin", "sbin", "shims")
_STANDARD = ("bin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
# Layouts with parts of their own, each known by a path that its installer makes.
_LAYOUTS = {
    "conda-meta": ("conda-meta", "etc", "ssl", "fonts", "sbin", "compiler_compat", "*-conda*-linux-*"),
    "Cellar": ("Cellar", "opt", "Homebrew", "Library", "Frameworks", "etc/openssl*", "etc/ca-certificates"),
    "pkg/tool": ("pkg", "src", "api", "misc", "go.env", "VERSION"),  # Go
    "lib/jvm.cfg": ("conf", "jmods", "release"),
    "jre/lib": ("jre", "release"),
    "bin/m2.conf": ("boot", "conf"),  # Maven
    "bin/yarn.js": ("package.json", "preinstall.js"),
    "shims": ("shims", "versions", "version", "installs", "tools", "plugins", "*env.d"),  # pyenv and its kin
}


def of_folder(programs: Path) -> set[Path]:
    """For a folder on PATH."""
    found = {programs}
    for folder in {programs, Path(os.path.realpath(programs))}:
        found |= {folder, *(_packages_around(folder) or _parts(folder.parent))}
    return found


def of_program(program: Path) -> set[Path]:
    """Each link on the way to it, and what the file at the end needs."""
    chain = [program]
    while os.path.islink(chain[-1]) and len(chain) < 10:  # noqa: PTH114 - Path's raises where it may not look.
        chain.append(Path(os.path.normpath(chain[-1].parent / chain[-1].readlink())))
    found = {*chain, Path(os.path.realpath(program))}
    for folder in {file.parent for file in found}:
        if packages := _packages_around(folder):
            found |= packages
        elif folder.name in _PROGRAMS:
            found |= _parts(folder.parent)
    return found


def linked_from(programs: Path, shown: set[Path]) -> set[Path]:
    """What the links in a folder on PATH lead to. The shell passes over one that leads nowhere, and would
    take the system's program of that name."""
    found: set[Path] = set()
    inside = tuple(f"{folder}/" for folder in shown)
    with suppress(OSError), os.scandir(programs) as entries:
        for entry in entries:
            if not entry.is_symlink():
                continue
            target = os.path.normpath(programs / Path(entry).readlink())
            if not target.startswith(inside) and os.path.isfile(entry) and os.access(entry, os.X_OK):  # noqa: PTH113
                found |= of_program(Path(entry))
    return found


def _packages_around(programs: Path) -> set[Path]:
    """A node package needs those that were installed with it."""
    if "node_modules" not in programs.parts:
        return set()
    return {Path(*programs.parts[: programs.parts.index("node_modules") + 1])}


def _parts(prefix: Path) -> set[Path]:
    # In these, `share` and `lib` hold the data of all the user's programs.
    if prefix in (Path.home(), Path("/")) or prefix.name == ".local":
        return set()
    try:
        names = os.listdir(prefix)  # noqa: PTH208 - Plain names are quicker, and this comes before every run.
    except OSError:
        return set()
    found = {prefix / name for name in names if name in _STANDARD}
    for sign, patterns in _LAYOUTS.items():
        if sign.partition("/")[0] in names and os.access(f"{prefix}/{sign}", os.F_OK):
            for pattern in patterns:
                if "*" in pattern:
                    found.update(prefix.glob(pattern))
                elif pattern.partition("/")[0] in names:
                    found.add(prefix / pattern)
    return {part for part in found if not _leads_back(part)}


def _leads_back(part: Path) -> bool:
    """A link to the prefix, or above it, would show all of it."""
    if not os.path.islink(part):  # noqa: PTH114
        return False
    return part.parent.resolve().is_relative_to(os.path.realpath(part))
