"""Writes that a reader sees whole or not at all, and that survive a power cut when synced."""

import os
import secrets
import stat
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
    _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(root: Path) -> None:
    """Syncs the files and folders under `root`, and waits for nothing else that the machine has written."""
    from concurrent.futures import ThreadPoolExecutor  # Late: the hook imports this module.

    paths = [root]
    for path in paths:  # It grows as folders are found.
        if path.is_dir():
            for entry in path.iterdir():
                # A link is synced with its folder, and opening a pipe would block.
                if stat.S_IFMT(entry.lstat().st_mode) in (stat.S_IFREG, stat.S_IFDIR):
                    paths.append(entry)
    # Many at once, because a journal commits all that are waiting in one write.
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(_sync, paths))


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
