"""A commit holds only a pointer for a Git LFS file. Runs get its content, where the user has that."""

import hashlib
import os
import re
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from blackboard import atomic
from workspace.git.command import git, line
from workspace.git.store import SUBMODULE, SYMLINK, Blob, Store
from workspace.sandbox.export import OLD_NS

MAX_BYTES = 1_000_000_000
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*"
)
_POINTER_SIZES = range(120, 150)


@dataclass(frozen=True)
class Content:
    """`sources` maps a path in the tree to a file with its content. The others stay pointers."""

    sources: dict[str, Path] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)

    @property
    def pointers(self) -> list[str]:
        return self.absent + self.too_large


def content(store: Store, base: str, tree: str) -> Content:
    """Only for the pointers that the tree `base` has: a new one could name a file of any other branch."""
    found = Content()
    attributes = store.select(base, _is_attributes).values()
    if not any(b"filter=lfs" in store.read(blob) for blob in attributes):
        return found
    on_base = {blob.id for blob in store.select(base, _may_be_a_pointer).values()}
    blobs = {path: blob for path, blob in store.select(tree, _may_be_a_pointer).items() if blob.id in on_base}
    pointers = []
    for path, text in zip(blobs, store.read_all(list(blobs.values())), strict=True):
        if pointer := _POINTER.fullmatch(text):
            pointers.append((int(pointer[2]), path, pointer[1].decode()))
    objects, room = _objects(store.repo), MAX_BYTES
    for size, path, digest in sorted(pointers):
        if size > room:
            found.too_large.append(path)
            continue
        for source in (objects / digest[:2] / digest[2:4] / digest, store.repo / path):
            if _holds(store, source, size, digest):
                found.sources[path] = source
                room -= size
                break
        else:
            found.absent.append(path)
    return found


def put_in_place(lent: Content, checkout: Path) -> list[str]:
    """Returns the paths, so that no command's result takes them for edits."""
    for path, source in lent.sources.items():
        with suppress(FileNotFoundError):  # It was pruned a moment ago.
            shutil.copyfile(source, checkout / path)
            os.utime(checkout / path, ns=(OLD_NS, OLD_NS))
    return list(lent.sources)


def _is_attributes(path: str, blob: Blob) -> bool:
    return path.rpartition("/")[2] == ".gitattributes" and blob.mode != SUBMODULE


def _may_be_a_pointer(path: str, blob: Blob) -> bool:
    return blob.size in _POINTER_SIZES and blob.mode not in (SYMLINK, SUBMODULE)


def _objects(repo: Path) -> Path:
    shared = repo / line(git(repo, "rev-parse", "--git-common-dir"))
    return shared / line(git(repo, "config", "--default", "lfs", "--get", "lfs.storage")) / "objects"


def _holds(store: Store, file: Path, size: int, digest: str) -> bool:
    try:
        state = file.lstat()
        if not stat.S_ISREG(state.st_mode) or state.st_size != size:
            return False
        # Reading every file for its hash is too slow to repeat in each run.
        checked, seen = store.folder / "lfs" / digest, ascii((file, state.st_ino, state.st_ctime_ns)).encode()
        if checked.exists() and checked.read_bytes() == seen:
            return True
        with file.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != digest:
                return False
    except OSError:
        return False
    atomic.replace(checked, seen, sync=False)
    return True
