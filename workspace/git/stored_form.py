"""Stores files as `git add` would under the tree's own attributes, so that a fresh checkout is clean.

Git does the converting: each file is checked out and added again, until that changes nothing."""

import os
import posixpath
import tempfile
from collections.abc import Collection
from functools import lru_cache, partial
from pathlib import Path

from schemas.errors import Invalid
from workspace.git import trees
from workspace.git.command import GitError
from workspace.git.store import SUBMODULE, SYMLINK, Store

_ENCODING = "working-tree-encoding"
_CONVERTING = ("text", "eol", "crlf", "ident", _ENCODING)
# Each round takes one carriage return from a line's end.
_ROUNDS = 5


@lru_cache(maxsize=8)
def as_git_stores(store: Store, base: str, tree: str) -> str:
    """Raises Invalid if a file cannot be had in its `working-tree-encoding`."""
    if not any(map(_is_rules, store.files(tree))):
        return tree
    changes = store.differences(base, tree)
    files = {path: entry for path, entry in changes.items() if entry}
    before = {}
    if any(map(_is_rules, changes)):  # New rules also bear on files that nobody edited.
        files = trees.files_within(store.run, tree, [""])
        before = _attributes(store, base, files)
    attributes = {}
    for path, now in _attributes(store, tree, files).items():
        if files[path].mode not in (SYMLINK, SUBMODULE) and (path in changes or now != before.get(path)):
            attributes[path] = now
    if not attributes:
        return tree
    for _ in range(_ROUNDS):
        added = _added_again(store, base, tree, attributes)
        edits = {path: entry for path, entry in added.items() if entry.id != files[path].id}
        if not edits:
            break
        for path, entry in edits.items():
            if encoding := attributes[path].get(_ENCODING):
                _check_text_is_kept(store, path, encoding, files[path], entry)
        files |= edits
        tree = trees.edited(store.run, tree, edits)
    return tree


def _is_rules(path: str) -> bool:
    return posixpath.basename(path) == ".gitattributes"


def _listed(names: Collection[str]) -> bytes:
    return os.fsencode("".join(f"./{name}\0" for name in names))


def _attributes(store: Store, tree: str, names: Collection[str]) -> dict[str, dict[str, str]]:
    """Of those files that git may convert."""
    with tempfile.TemporaryDirectory(prefix="index-", dir=store.folder) as scratch:
        git = partial(store.run, GIT_WORK_TREE=scratch, GIT_INDEX_FILE=f"{scratch}/index")
        git("read-tree", tree)
        rows = trees.names(git("check-attr", "--cached", "-z", "--stdin", *_CONVERTING, stdin=_listed(names)))
    found: dict[str, dict[str, str]] = {}
    for path, attribute, value in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        if value not in ("unspecified", "unset"):
            found.setdefault(path.removeprefix("./"), {})[attribute] = value
    return found


def _added_again(store: Store, base: str, tree: str, names: Collection[str]) -> dict[str, trees.Entry]:
    with tempfile.TemporaryDirectory(prefix="index-", dir=store.folder) as scratch:
        checkout = Path(scratch, "checkout")
        checkout.mkdir()
        git = partial(store.run, GIT_WORK_TREE=str(checkout), GIT_INDEX_FILE=f"{scratch}/index")
        git("read-tree", tree)
        rules = filter(_is_rules, trees.names(git("ls-files", "-z")))
        try:
            git("checkout-index", "-z", "--stdin", stdin=_listed({*names, *rules}))
            # Under `text=auto`, git leaves the line ends of a file that the index has with CRLF.
            git("read-tree", "--empty")
            on_base = trees.files_within(store.run, base, names)
            git("update-index", "-z", "--index-info", stdin=trees.index_rows(on_base))
            git("update-index", "--add", "--replace", "-z", "--stdin", stdin=_listed(names))
        except GitError as error:
            cause = str(error).partition(f"{checkout}: ")[2]
            raise Invalid(f"git cannot store a file as .gitattributes asks: {cause}") from None
        return trees.files_within(store.run, git("write-tree").decode().strip(), names)


def _check_text_is_kept(store: Store, path: str, encoding: str, old: trees.Entry, new: trees.Entry) -> None:
    """Git checks out as UTF-8 what it cannot encode, and would then read those bytes as other letters."""
    was, now = (store.run("cat-file", "blob", entry.id).replace(b"\r", b"") for entry in (old, new))
    is_utf_8 = b"\0" not in was and was.decode(errors="ignore").encode() == was
    if is_utf_8 and was != now:
        raise Invalid(f"{path} has characters that its {_ENCODING}, {encoding}, cannot hold; use escapes")
