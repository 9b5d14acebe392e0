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
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _staged(path: Path, data: bytes, sync: Sync) -> Iterator[Path]:
    make_folder(path.parent)
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)
    if sync is True:
        sync_folder(path.parent)
