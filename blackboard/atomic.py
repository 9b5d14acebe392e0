"""Writes that a reader sees whole or not at all, and that survive a power cut when synced."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

# "content" leaves the folder unsynced: after a power cut the file is whole or not there.
Sync = bool | Literal["content"]


def create(path: Path, data: bytes, *, sync: Sync = True) -> None:
    """Writes a new file, or raises FileExistsError."""
    with _staged(path, data, sync) as temporary:
        # link, not rename: a second writer must fail, not win.
        os.link(temporary, path)


def replace(path: Path, data: bytes, *, sync: Sync = True) -> None:
    with _staged(path, data, sync) as temporary:
        temporary.replace(path)


def make_folder(path: Path) -> None:
    """Like `mkdir -p`, with each new folder synced into its parent."""
    for made in _make_missing(path):
        sync_folder(made.parent)


def _make_missing(folder: Path) -> list[Path]:
    if folder.is_dir():
        return []
    above = _make_missing(folder.parent)
    folder.mkdir(exist_ok=True)
    return [*above, folder]


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _staged(path: Path, data: bytes, sync: Sync) -> Iterator[Path]:
    new_folders = _make_missing(path.parent)
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        # After the file: on most file systems its sync has written them, and these cost little.
        for folder in new_folders:
            sync_folder(folder.parent)
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)
    if sync is True:
        sync_folder(path.parent)
