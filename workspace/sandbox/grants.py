"""The one policy for the ways that have no mounts: what a run may read, write and reach, at its real path."""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workspace.sandbox import bare, editable, homes, run_env, toolchains
from workspace.sandbox.site import RunSite

_FENCE = "pytest.ini"
_PYTEST_ROOTS = (_FENCE, ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py")


@dataclass(frozen=True)
class Grants:
    """`ports` are on this machine's loopback."""

    readable: list[Path]
    writable: list[Path]
    network: bool
    ports: list[int]


def of(command: str, site: RunSite, env: dict[str, str], ports: tuple[int, ...]) -> Grants:
    path = [str(source / "bin") for source in site.lent.values()] + env["PATH"].split(":")
    command = site.with_vouched_paths(command)
    needed = toolchains.folders(command, path, toolchains.variables(downloads=site.installs))
    own = [*site.lent.values(), *filter(None, [site.history, site.home])]
    if not site.home:
        own += homes.users_downloads().values()
    own += [site.folder / run_env.SETTINGS, site.folder / _FENCE]
    readable = _without_private(_toolchains(needed, site) | _real([*own, *site.readable]), site)
    writable = [site.checkout, site.reports, site.show, site.folder / "tmp", home(site)]
    writable += filter(None, [site.builds, site.services])
    return Grants(sorted(readable), sorted(_real(writable)), site.network is True, list(ports))


def furnish(site: RunSite) -> dict[str, str]:
    """Lays out the run's folders, and returns its variables."""
    env = bare.furnish(site, home(site))
    _lend_downloads(site)
    if not site.installs:
        env |= editable.variables(site, env["PYTHONPATH"])
        env["PYTEST_ADDOPTS"] += _fence_for_pytest(site)
    return env


def _fence_for_pytest(site: RunSite) -> str:
    """A board may lie inside a project, which pytest would take for its root and fail to read."""

    def is_root(folder: Path) -> bool:
        return any(os.access(folder / name, os.F_OK) for name in _PYTEST_ROOTS)

    if not any(map(is_root, site.folder.parents)):
        return ""
    (site.folder / _FENCE).touch()
    inside = [one for one in (site.workdir, *site.workdir.parents) if one.is_relative_to(site.checkout)]
    root = next(filter(is_root, inside), site.workdir)
    return " " + shlex.join([f"--rootdir={root}", f"--confcutdir={root}"])


def home(site: RunSite) -> Path:
    """Only `setup` writes in the home that runs share."""
    if site.home and site.installs:
        return site.home
    return site.folder / "home"


def _lend_downloads(site: RunSite) -> None:
    """By links in the run's own home."""
    if not site.home:
        kept = homes.users_downloads()
    elif site.installs:
        return
    else:
        kept = homes.lend(site.home, home(site))
    for name, source in kept.items():
        with suppress(FileExistsError):
            (home(site) / name).parent.mkdir(parents=True, exist_ok=True)
            (home(site) / name).symlink_to(source)


def _toolchains(needed: set[Path], site: RunSite) -> set[Path]:
    """Nothing inside the repository or the board, and no folder that merely lies around a private one."""
    around = set()
    for private in _private(site):
        around |= {private, *private.parents}
    around -= _real(map(Path, toolchains.SYSTEM))
    closed = _real([site.repo, site.board])
    return {folder for folder in _real(needed) - around if closed.isdisjoint(folder.parents)}


def _without_private(folders: set[Path], site: RunSite) -> set[Path]:
    """A grant has no exceptions, so a folder that holds a private one is granted entry by entry."""
    private, found, waiting = _private(site), set(), list(folders)
    above = {parent for one in private for parent in one.parents}
    while waiting:
        folder = waiting.pop()
        if folder in private:
            continue
        if folder not in above:
            found.add(folder)
            continue
        with suppress(OSError):
            waiting += [entry for entry in folder.iterdir() if not entry.is_symlink()]
    return found


def _private(site: RunSite) -> set[Path]:
    return _real([Path.home(), site.board, site.repo, Path("/tmp"), Path("/var/tmp"), Path("/run")])


def _real(paths: Iterable[Path]) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in paths}
