"""The folders outside the repository that `readable` lets runs read."""

import os
import secrets
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import tomlkit

from blackboard.home import expanded
from schemas.errors import Invalid
from workspace.sandbox.site import RunSite

# Other programs' sockets and files lie in these.
_SHARED = ("/tmp", "/var/tmp", "/run")
_THE_RUNS_OWN = ("/proc", "/sys", "/dev", "/run", "/sandbox")
_NOT_SOURCES = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".cache"}
# Large, and their own times change when a package comes or goes.
_INSTALLED = {"node_modules", ".venv", "venv", "target"}


def folders(entries: Sequence[str], repo: Path, board: Path) -> tuple[Path, ...]:
    """Each as it is written and, behind a link, where it really is. Raises Invalid."""
    found = []
    for entry in entries:
        written = Path(os.path.normpath(repo / expanded(entry)))
        if why := objection(written, repo, board):
            raise Invalid(f"`readable` has {entry!r}, which {why}; change it in {board / 'config.toml'}")
        found += [written, written.resolve()]
    return tuple(dict.fromkeys(found))


def objection(folder: Path, repo: Path, board: Path) -> str:
    """Why it cannot be granted. Empty if it can."""
    if not os.path.isdir(folder):  # noqa: PTH112 - Path's raises where it may not look.
        return "is not a folder that exists"
    real = folder.resolve()
    if Path.home().resolve().is_relative_to(real):
        return "would show your whole home"
    if board.resolve().is_relative_to(real) or real.is_relative_to(board.resolve()):
        return "would show the board"
    if real.is_relative_to(repo.resolve()) or folder.is_relative_to(repo):
        return "is in the repository (`lend` gives runs its ignored files)"
    if repo.resolve().is_relative_to(real):
        return "holds the repository, with its untracked files (name the folders beside it)"
    is_shared = any(Path(shared).resolve().is_relative_to(real) for shared in _SHARED)
    if is_shared or any(real.is_relative_to(own) for own in _THE_RUNS_OWN):
        return "would show other programs' files and sockets"
    return ""


def stamp(granted: Sequence[Path]) -> str:
    """Changes when a file in them does. Empty if there are none."""
    if not granted:
        return ""
    digest = sha256(ascii(granted).encode())
    for top in sorted({folder.resolve() for folder in granted}):
        for folder, inner, files in os.walk(top):
            installed = _INSTALLED.intersection(inner)
            inner[:] = sorted(set(inner) - _NOT_SOURCES - installed)
            for name in sorted([*files, *installed]):
                with suppress(OSError):
                    state = os.lstat(f"{folder}/{name}")
                    digest.update(ascii((folder, name, state.st_size, state.st_ctime_ns)).encode())
    return digest.hexdigest()[:24]


def link_beside(site: RunSite) -> None:
    """Where nothing can be mounted, links make `../money` lead to it. Only the repository's neighbours get
    one, because the level above belongs to all runs."""
    taken = {path.name for path in site.folder.iterdir()}
    for folder in site.readable:
        if not folder.is_relative_to(site.repo.parent) or any(up in site.readable for up in folder.parents):
            continue
        name = folder.relative_to(site.repo.parent)
        if name.parts[0] in taken:
            continue
        # In the checkout, a copy is among what `setup` made, so an editable install finds it in later runs.
        source = copy_to_build(site, folder, site.checkout / f".readable-{secrets.token_hex(4)}") or folder
        (site.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (site.folder / name).symlink_to(source)


def copy_to_build(site: RunSite, folder: Path, target: Path) -> Path | None:
    """setuptools writes among the sources that it builds, so `setup` gets a copy of a Python package."""
    manifests = ("pyproject.toml", "setup.py", "*/pyproject.toml", "*/setup.py")
    if not site.installs or not any(any(folder.glob(manifest)) for manifest in manifests):
        return None
    with suppress(shutil.Error):  # All is copied but sockets, and files that the user may not read.
        shutil.copytree(
            folder, target, symlinks=True, ignore=shutil.ignore_patterns(".venv", "venv", "target")
        )
    return target


def offer(needed: Iterable[str], granted: Sequence[str], project: Path) -> str:
    """The lines for config.toml that grant these folders too."""
    entries = list(granted)
    for folder in map(Path, needed):
        if folder.is_relative_to(Path.home()):
            folder = "~" / folder.relative_to(Path.home())
        entries.append(str(folder))
    return tomlkit.dumps({"repos": {str(project): {"readable": entries}}}).strip()
