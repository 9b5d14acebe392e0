"""Keeps exports between runs, so that a run pays for its change and not for the whole repository.

An export is among the warm ones only while it is swept and nothing runs in it. It comes and goes by one
rename, so whatever a kill interrupts is in `work/checkouts/`, where nothing is ever used again."""

import json
import os
import secrets
from contextlib import suppress
from pathlib import Path

import msgspec

from blackboard.removal import remove
from workspace.git.store import Store
from workspace.sandbox.export import Contents, Export

_BOOT = Path("/proc/sys/kernel/random/boot_id")
_OWN = {"checkout", "index"}


def take(store: Store, folder: Path) -> Export:
    """The export that was used last, moved to `folder`; or else an empty one there."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    for idle in _idle(store):
        try:
            idle.rename(folder)
        except OSError:  # Another run has taken it.
            continue
        with suppress(OSError, ValueError, msgspec.ValidationError):
            # Not msgspec's JSON, which has no way to write a name that is not UTF-8.
            seal, contents = json.loads((folder / "contents").read_bytes())
            export = Export(store, folder, msgspec.convert(contents, Contents))
            if seal == _seal(export):
                return export
        remove(folder)
    folder.mkdir()
    return Export(store, folder, Contents())


def keep(export: Export) -> None:
    """For one that has been swept."""
    folder, warm = export.folder, export.store.folder / "warm"
    for path in folder.iterdir():
        if path.name not in _OWN:
            remove(path)
    if {path.name for path in folder.iterdir()} <= _OWN:
        (folder / "contents").write_text(json.dumps([_seal(export), msgspec.to_builtins(export.contents)]))
        warm.mkdir(exist_ok=True)
        folder.rename(warm / secrets.token_hex(8))


def spares(store: Store) -> list[Path]:
    """All but the one that was used last."""
    return _idle(store)[1:]


def set_aside(work: Path, path: Path) -> Path:
    """The place at which to delete `path`, so that no half-deleted export can pass for a whole one."""
    aside = work / "checkouts" / f".{secrets.token_hex(8)}"
    with suppress(OSError):  # Its owner has moved it, and nothing is there to delete.
        aside.parent.mkdir(exist_ok=True)
        path.rename(aside)
    return aside


def _idle(store: Store) -> list[Path]:
    used = {}
    for path in (store.folder / "warm").glob("*"):
        with suppress(OSError):
            used[path] = path.stat().st_mtime_ns
    return sorted(used, key=used.__getitem__, reverse=True)


def _seal(export: Export) -> str:
    """It breaks if a file comes or goes, and if the machine restarts: an export's files are never synced."""
    changed = max(os.lstat(f"{export.root}/{folder}").st_ctime_ns for folder in export.contents.folders)
    return f"{_BOOT.read_text()} {changed}"
