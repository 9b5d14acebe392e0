"""Lends a test run the dependencies that the user has installed, without lending it the user's code."""

import os
import posixpath
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from workspace.git import paths
from workspace.git.command import git
from workspace.git.store import SUBMODULE, Blob

_INSTALLED = (".venv", "venv", "node_modules")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements.txt")
_LANDMARKS = (*_MANIFESTS, "__init__.py", "_version.py")
_CONTENTS = ("lib/*/site-packages/*", "*", "@*/*", ".pnpm/*")
_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest", "__pycache__")


def is_landmark(path: str, blob: Blob) -> bool:
    """The files that this module goes by. Its functions may be given these alone."""
    parts = path.split("/")
    if blob.mode == SUBMODULE or parts[-1] in _LANDMARKS or len(parts) == 2:
        return True
    return any(part in _INSTALLED for part in parts)


def borrowed(repo: Path, files: Mapping[str, Blob], folder: str = "") -> dict[str, Path]:
    """The installed dependencies and the submodules in the user's checkout.

    They are sought in the project and above it, beside each manifest, and in each folder at the top."""
    projects = {posixpath.join(above, "") for above in paths.upwards(folder)}
    for path in files:
        above, _, name = path.rpartition("/")
        if above:
            projects.add(path.partition("/")[0] + "/")
            if name in _MANIFESTS:
                projects.add(f"{above}/")
    found = {}
    for project in sorted(projects):
        for installed in _INSTALLED:
            name = project + installed
            if name not in files and (repo / name).is_dir() and not _tracked_under(name, files):
                found[name] = repo / name
    return found | submodules(repo, files)


def submodules(repo: Path, files: Mapping[str, Blob]) -> dict[str, Path]:
    return {p: repo / p for p, blob in files.items() if blob.mode == SUBMODULE and (repo / p).is_dir()}


def copy_submodules(repo: Path, files: Mapping[str, Blob], folder: Path) -> dict[str, Path]:
    """Copies to lend, of tracked files only: a submodule's folder may also hold the user's `.env`."""
    copies = {name: folder / "submodules" / name for name in submodules(repo, files)}
    for name, copy in copies.items():
        _copy_tracked(repo / name, copy)
    return copies


def _copy_tracked(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    if not (source / ".git").exists():
        return  # It is not checked out.
    for name in set(map(os.fsdecode, git(source, "ls-files", "-z").split(b"\0")[:-1])):
        path = source / name
        if path.is_symlink() or path.is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, target / name, follow_symlinks=False)
        elif path.is_dir():
            _copy_tracked(path, target / name)


def contents(lent: Mapping[str, Path]) -> list[str]:
    """A listing that changes when a package is installed or removed."""
    found = (path for source in lent.values() for pattern in _CONTENTS for path in source.glob(pattern))
    return sorted(ascii(path) for path in found if path.name not in _CACHES)


def copy_version_files(repo: Path, files: Mapping[str, Blob], checkout: Path) -> list[str]:
    """An editable install writes `_version.py` among the sources, and the package imports it."""
    copied = []
    for path in (path for path in files if path.endswith("/__init__.py")):
        name = path.removesuffix("__init__.py") + "_version.py"
        source = f"{repo}/{name}"
        if name not in files and os.access(source, os.F_OK) and stat.S_ISREG(os.lstat(source).st_mode):
            shutil.copyfile(source, checkout / name)
            copied.append(name)
    return copied


def serving(folder: str, lent: Mapping[str, Path], *names: str) -> list[str]:
    """The lent folders of these names that a project finds from `folder`, the nearest first."""
    places = (posixpath.join(above, name) for above in paths.upwards(folder) for name in names)
    return [place for place in places if place in lent]


def import_roots(checkout: Path, lent: Mapping[str, Path], folder: str) -> list[str]:
    """Ahead of site-packages, so that an installed copy of the project cannot stand in for the change."""
    source = checkout / folder / "src"
    roots = []
    if source.is_dir() and not (source / "__init__.py").exists():
        roots.append(posixpath.join(folder, "src"))
    for name in serving(folder, lent, ".venv", "venv"):
        root = lent[name].parents[name.count("/")]
        for pointer in lent[name].glob("lib/*/site-packages/*.pth"):
            targets = map(Path, pointer.read_text(errors="replace").splitlines())
            roots += [str(path.relative_to(root)) for path in targets if path.is_relative_to(root)]
    return list(dict.fromkeys([*roots, folder or "."]))


def link(checkout: Path, name: str, source: Path, seen_at: Path) -> None:
    """Lends `source` by links, where it cannot be mounted. The command will find it at `seen_at`."""
    target = checkout / name
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.name == "node_modules":
        _mirror(source, target, seen_at)
        return
    if target.is_dir() and not target.is_symlink():
        target.rmdir()  # The empty folder that stands for a submodule.
    target.symlink_to(seen_at)


def _mirror(source: Path, target: Path, seen_at: Path) -> None:
    """A folder of its own, so that a workspace's relative links lead to the change, and caches stay here."""
    target.mkdir()
    for entry in os.scandir(source):
        if entry.is_symlink():
            (target / entry.name).symlink_to(Path(entry).readlink())
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            _mirror(Path(entry), target / entry.name, seen_at / entry.name)
        elif entry.name not in _CACHES:
            (target / entry.name).symlink_to(seen_at / entry.name)


def _tracked_under(folder: str, files: Mapping[str, Blob]) -> bool:
    return any(path.startswith(f"{folder}/") for path in files)
