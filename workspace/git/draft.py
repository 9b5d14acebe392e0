"""A tree and the edits made to it. Every edit passes through here, and only here."""

from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath

from schemas.errors import Invalid
from workspace.git import encoding, paths
from workspace.git.authority import Writable
from workspace.git.store import SUBMODULE, SYMLINK, Blob, Store

MAX_FILE_BYTES = 5_000_000


class Draft:
    def __init__(self, store: Store, tree: str, writable: Writable | None = None) -> None:
        self.refused: list[str] = []
        self.store = store
        self._tree = tree
        self.writable = writable or Writable()
        self._edits: dict[str, Blob | None] = {}

    @cached_property
    def files(self) -> dict[str, Blob]:
        return dict(self.store.files(self._tree))

    def tree(self) -> str:
        if self._edits:
            self._tree, self._edits = self.store.edit(self._tree, self._edits), {}
        return self._tree

    def move_to(self, tree: str) -> None:
        if tree != self.tree():
            self._tree = tree
            self.__dict__.pop("files", None)

    def adopt(self, tree: str) -> None:
        """Takes a tree that a command made, if it changes only what this draft may."""
        for change in self.store.changes(self.tree(), tree):
            self.permitted(change.path)
        self.move_to(tree)

    def read(self, path: str) -> str:
        return encoding.plain(self.read_bytes(path))

    def read_bytes(self, path: str) -> bytes:
        return self._raw(paths.clean(path))

    def text(self, path: str) -> str:
        """Empty for what is not a readable text file."""
        try:
            return self.read(path)
        except Invalid:
            return ""

    def write(self, path: str, text: str, *, exact_end: bool = False) -> None:
        """A file keeps its final newline, or its lack of one, unless `exact_end`."""
        path = self.permitted(path)
        if "\0" in text:
            raise Invalid("the content holds a null character")
        if path in self.files:
            raw = encoding.in_form_of(self._raw(path), text, exact_end=exact_end)
            self._put(path, self.store.write(raw, self.files[path].mode))
        else:
            check_place(path, self.files)
            self._put(path, self.store.write(text.encode(), "100755" if text.startswith("#!") else "100644"))

    def rename(self, path: str, to: str) -> None:
        path, to = self.permitted(path), self.permitted(to)
        blob = self._ordinary(path)
        if to in self.files:
            raise Invalid(f"{to} exists already")
        check_place(to, self.files.keys() - {path})
        self.delete(path)
        self._put(to, blob)

    def delete(self, path: str) -> None:
        path = self.permitted(path)
        if path not in self.files or self.files[path].mode == SUBMODULE:
            raise Invalid(f"{path} is not a tracked file")
        del self.files[path]
        self._edits[path] = None

    def _put(self, path: str, blob: Blob) -> None:
        self.files[path] = self._edits[path] = blob

    def permitted(self, path: str) -> str:
        """`path` as git spells it, if this draft may change it. A refusal is recorded."""
        try:
            if paths.clean(path) not in self.writable:
                raise Invalid(f"refused: you may change only {', '.join(self.writable.named)}; not {path}")
        except Invalid:
            self.refused.append(path[:200])
            raise
        return paths.clean(path)

    def _ordinary(self, path: str) -> Blob:
        blob = self.files.get(path)
        if blob is None:
            raise Invalid(f"{path} is not a tracked file")
        if blob.mode == SYMLINK:
            raise Invalid(f"{path} is a symbolic link")
        if blob.mode == SUBMODULE:
            raise Invalid(f"{path} is a submodule")
        return blob

    def _raw(self, path: str) -> bytes:
        blob = self._ordinary(path)
        if blob.size > MAX_FILE_BYTES:
            raise Invalid(f"{path} is too large to read ({blob.size:,} bytes)")
        return self.store.read(blob)


def check_place(path: str, files: Collection[str]) -> None:
    """Raises Invalid unless a file can stand at `path`."""
    for parent in map(str, PurePosixPath(path).parents):
        if parent in files:
            raise Invalid(f"{path} lies under {parent}, which is a file, a link or a submodule")
    if any(other.startswith(f"{path}/") for other in files):
        raise Invalid(f"{path} is a folder; end it with a slash to plan all of it")
