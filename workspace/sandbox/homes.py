"""The homes in which `setup` keeps its downloads.

The user's own work shares one. A model's gets a copy, so what it leaves there reaches no other `setup`."""

import os
import shutil
import stat
from pathlib import Path

from workspace.git.store import Store

_COPIED_BYTES = 1_000_000
# These tools stop at a cache that they cannot write in, and run well with an empty one.
_MUST_BE_WRITABLE = ("go-build", "uv")


def of(environment: Path, store: Store) -> Path:
    """The home that was filled along with `environment`."""
    if (environment / "home").is_dir():
        return environment / "home"
    return shared(store)


def shared(store: Store) -> Path:
    home = store.folder / "own-home"
    home.mkdir(exist_ok=True)
    return home


def copied(environment: Path, store: Store) -> Path:
    source, target = shared(store), environment / "home"
    for folder, folders, files in os.walk(source):
        copy = target / Path(folder).relative_to(source)
        copy.mkdir()
        for name in (*folders, *files):
            _copy(Path(folder, name), copy / name, source, target)
    return target


def lend(source: Path, target: Path, folder: Path = Path()) -> dict[Path, Path]:
    """For a run that cannot have `source` with its writes thrown away. Returns what it is to get read-only.

    The two upper levels are copied to `target`, since tools write their settings and locks there."""
    lent: dict[Path, Path] = {}
    (target / folder).mkdir(exist_ok=True)
    if not os.access(source / folder, os.R_OK | os.X_OK):
        return {}
    for path in (source / folder).iterdir():
        name = folder / path.name
        found = path.lstat()  # `setup` wrote here, and its links may lead to the user's files.
        if stat.S_ISDIR(found.st_mode):
            if not folder.parts:
                lent |= lend(source, target, name)
            elif path.name not in _MUST_BE_WRITABLE:
                lent[name] = path
        elif found.st_size > _COPIED_BYTES:
            lent[name] = path
        else:
            _copy(path, target / name, source, target)
    return lent


def users_downloads() -> dict[Path, Path]:
    """What a run borrows where there is no `setup`, by its place in the home."""
    cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    places = {Path(".cargo", name): cargo / name for name in ("registry", "git")}
    places[Path(".m2/repository")] = Path.home() / ".m2/repository"
    return {name: folder for name, folder in places.items() if os.path.isdir(folder)}  # noqa: PTH112


def _copy(file: Path, copy: Path, source: Path, target: Path) -> None:
    mode = file.lstat().st_mode
    if stat.S_ISLNK(mode):
        leads_to = file.readlink()
        if leads_to.is_relative_to(source):  # Where there are no mounts, tools link by the real path.
            leads_to = target / leads_to.relative_to(source)
        copy.symlink_to(leads_to)
    elif stat.S_ISREG(mode) and mode & stat.S_IRUSR:
        shutil.copy2(file, copy)
