"""Reads, compares and edits trees folder by folder, so that a small change costs little in any repository.

Names are exact here: one that is not UTF-8 keeps its bytes, as it does in `os.fsdecode`."""

import hashlib
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from workspace.git.command import line, object_format

Git = Callable[..., bytes]
FOLDER, SYMLINK, SUBMODULE = "40000", "120000", "160000"
# More than this might not fit on a command line.
MAX_PATHSPECS = 200


class Entry(NamedTuple):
    mode: str
    id: str


def names(listing: bytes) -> list[str]:
    """The items of a `-z` listing."""
    return os.fsdecode(listing).split("\0")[:-1]


def folders_above(paths: Iterable[str]) -> set[str]:
    """The root, which is empty, is among them if there is any path."""
    found: set[str] = set()
    for path in paths:
        while path and (path := path.rpartition("/")[0]) not in found:
            found.add(path)
    return found


def is_within(path: str, places: Collection[str]) -> bool:
    """Whether `path` is one of `places`, or lies under one."""
    while path and path not in places:
        path = path.rpartition("/")[0]
    return path in places


def differences(raw_diff: bytes) -> dict[str, Entry | None]:
    """What `diff-tree -r -z` says that each path has become."""
    rows = names(raw_diff)
    found: dict[str, Entry | None] = {}
    for details, path in zip(rows[::2], rows[1::2], strict=True):
        _, mode, _, new_id, status = details.split()
        found[path] = None
        if status != "D":
            found[path] = Entry(mode, new_id)
    return found


def files_within(git: Git, tree: str, places: Collection[str]) -> dict[str, Entry]:
    if not places:
        return {}
    wanted = sorted(places)
    if len(places) > MAX_PATHSPECS or "" in places:
        wanted = []  # The whole tree is listed.
    found = {}
    for row in names(git("ls-tree", "-r", "-z", tree, "--", *wanted, GIT_LITERAL_PATHSPECS="1")):
        details, _, path = row.partition("\t")
        if is_within(path, places):
            mode, _, blob = details.split()
            found[path] = Entry(mode, blob)
    return found


def index_rows(files: Mapping[str, Entry]) -> bytes:
    """For `update-index -z --index-info`."""
    return os.fsencode("".join(f"{entry.mode} {entry.id}\t{path}\0" for path, entry in files.items()))


def read_folders(git: Git, tree: str, folders: Collection[str]) -> dict[str, dict[str, Entry]]:
    """The entries of each folder, by name. What is no folder in `tree` has none."""
    asked = [os.fsencode(f"{tree}:{folder}") for folder in folders]
    output = git("cat-file", "--batch", "-z", stdin=b"".join(name + b"\0" for name in asked))
    row = re.compile(rb"(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), re.DOTALL)
    found: dict[str, dict[str, Entry]] = {folder: {} for folder in folders}
    at = 0
    for folder, name in zip(folders, asked, strict=True):
        if output.startswith(missing := name + b" missing\n", at):
            at += len(missing)
            continue
        start = output.index(b"\n", at) + 1
        _, kind, *size = output[at:start].split()
        at = start
        if size:  # A submodule has no size and no content.
            at += int(size[0]) + 1
        if kind == b"tree":
            for mode, entry, raw_id in row.findall(output, start, at - 1):
                found[folder][os.fsdecode(entry)] = Entry(_usual(mode), raw_id.hex())
    return found


def edited(git: Git, tree: str, edits: Mapping[str, Entry | None]) -> str:
    """`tree` with these files replaced, or removed where the value is None.

    A file takes the place of a folder of its name, and a folder that of a file."""
    if not edits:
        return tree
    folders = read_folders(git, tree, folders_above(edits))
    for path, entry in edits.items():
        above, name = posixpath.split(path)
        if entry:
            folders[above][name] = entry
        elif name in folders[above] and folders[above][name].mode != FOLDER:
            del folders[above][name]
    algorithm = object_format(tree)
    empty, batch = _id_of({}, algorithm), []
    for folder in sorted(folders, key=len, reverse=True):
        entries = {name: entry for name, entry in folders[folder].items() if entry.id != empty}
        above, name = posixpath.split(folder)
        if edits.get(folder):
            continue
        batch.append("".join(f"{e.mode} {_kind(e)} {e.id}\t{own}\0" for own, e in entries.items()) + "\0")
        if folder and (entries or folders[above].get(name, Entry("", "")).mode == FOLDER):
            folders[above][name] = Entry(FOLDER, _id_of(entries, algorithm))
    # Git checks each id that a folder names, so one that was worked out wrongly here is an error.
    return line(git("mktree", "-z", "--batch", stdin=os.fsencode("".join(batch)))).split()[-1]


def _usual(mode: bytes) -> str:
    """As git's index would have it. Old repositories hold modes such as 100664 and 040000."""
    number = int(mode, 8)
    if number >> 12 == 0o10:
        return "100755" if number & 0o100 else "100644"
    return f"{number & 0o170000:o}"


def _kind(entry: Entry) -> str:
    return {FOLDER: "tree", SUBMODULE: "commit"}.get(entry.mode, "blob")


def _id_of(entries: Mapping[str, Entry], algorithm: str) -> str:
    """Known ahead, so that one git process can write a folder and those above it."""
    rows = {}
    for name, entry in entries.items():
        sorted_as = f"{name}/" if entry.mode == FOLDER else name
        rows[os.fsencode(sorted_as)] = os.fsencode(f"{entry.mode} {name}\0") + bytes.fromhex(entry.id)
    body = b"".join(rows[key] for key in sorted(rows))
    return hashlib.new(algorithm, b"tree %d\0" % len(body) + body, usedforsecurity=False).hexdigest()
