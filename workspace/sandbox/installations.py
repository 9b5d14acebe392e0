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
        found |= {folder, *_around(folder)}
    return found


def of_program(program: Path) -> set[Path]:
    """Each link on the way to it, and what the file at the end needs."""
    chain = [program]
    while os.path.islink(chain[-1]) and len(chain) < 10:  # noqa: PTH114 - Path's raises where it may not look.
        chain.append(Path(os.path.normpath(chain[-1].parent / chain[-1].readlink())))
    found = {*chain, Path(os.path.realpath(program))}
    for folder in {file.parent for file in found}:
        found |= _around(folder)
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


def _around(programs: Path) -> set[Path]:
    for above in reversed((programs, *programs.parents)):
        if above.name == "node_modules":
            return {above}  # A package needs those that were installed with it.
    if programs.name in _PROGRAMS:
        return _parts(programs.parent)
    return set()


def _parts(prefix: Path) -> set[Path]:
    # In these, `share` and `lib` hold the data of all the user's programs.
    if prefix in (Path.home(), Path("/")) or prefix.name == ".local":
        return set()
    found = {prefix / name for name in _STANDARD}
    for sign, patterns in _LAYOUTS.items():
        if os.access(f"{prefix}/{sign}", os.F_OK):
            for pattern in patterns:
                found.update(prefix.glob(pattern))
    # A part that is a link back to the prefix, or above it, would show all of it.
    real = Path(os.path.realpath(prefix))
    there = [part for part in found if os.access(part, os.F_OK)]
    return {part for part in there if not (part.is_symlink() and real.is_relative_to(part.resolve()))}
