"""The homes in which `setup` keeps its downloads.

The user's own work shares one. A model's gets a copy, so what it leaves there reaches no other `setup`."""

import os
import shutil
import stat
from pathlib import Path

from workspace.git.store import Store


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


def _copy(file: Path, copy: Path, source: Path, target: Path) -> None:
    mode = file.lstat().st_mode
    if stat.S_ISLNK(mode):
        leads_to = file.readlink()
        if leads_to.is_relative_to(source):  # Where there are no mounts, tools link by the real path.
            leads_to = target / leads_to.relative_to(source)
        copy.symlink_to(leads_to)
    elif stat.S_ISREG(mode) and mode & stat.S_IRUSR:
        shutil.copy2(file, copy)
