"""Tells what a command did to the work that was there before it: to all that differed from the base.

It compares three trees and never reads the command, so `git stash`, `mv` and a script are all alike."""

from collections import Counter
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from workspace.git.store import SUBMODULE, Blob, Store

_COMPARED_BYTES = 2000
_Lines = Counter[bytes]


@dataclass
class Losses:
    """Files that have none of their earlier work left, and files in which some of it is changed or gone."""

    wiped: list[str] = field(default_factory=list)
    altered: list[str] = field(default_factory=list)


def losses(store: Store, base: str, before: str, after: str) -> Losses:
    changed = [file.path for file in store.changes(before, after)]
    found = Losses()
    if not changed:
        return found
    original, earlier, now = (store.some_files(tree, changed) for tree in (base, before, after))
    created = [now[path] for path in now if path not in earlier and now[path] != original.get(path)]
    moved = {blob.id for blob in created}
    arrived: list[_Lines] = []
    for path in changed:
        first, old, new = original.get(path), earlier.get(path), now.get(path)
        if old == first:
            continue
        if old and not new and old.id in moved:
            continue
        if old and not new:
            arrived = arrived or [_lines(store, blob) for blob in created]
            if _was_moved_and_edited(_lines(store, old) - _lines(store, first), arrived):
                found.altered.append(path)
                continue
        if new is None or new == first or (old and old.size and not new.size):
            found.wiped.append(path)
            continue
        first_lines, old_lines, new_lines = (_lines(store, blob) for blob in (first, old, new))
        if first and _is_wiped(first_lines, old_lines, new_lines):
            found.wiped.append(path)
        elif _is_altered(first_lines, old_lines, new_lines):
            found.altered.append(path)
    return found


def _was_moved_and_edited(work: _Lines, new_files: list[_Lines]) -> bool:
    """Like git, it takes a new file that has half of the lines for the same file."""
    return bool(work) and any(2 * (work & lines).total() >= work.total() for lines in new_files)


def _is_altered(first: _Lines, old: _Lines, new: _Lines) -> bool:
    """A line that the work added is gone, or one that it removed is back."""
    return bool((old - first) - (new - first) or (first - old) - (first - new))


def _is_wiped(first: _Lines, old: _Lines, new: _Lines) -> bool:
    """As when a file is put back as the base has it, and then edited."""
    added, removed = old - first, first - old
    if added & (new - first) or removed & (first - new):
        return False
    if removed:
        return True
    if not added:
        return False
    # The work only added lines. If others much like them stand in their place, it was edited.
    gone, come = (b"\n".join(lines)[:_COMPARED_BYTES] for lines in (added, new - first))
    return SequenceMatcher(None, gone, come, autojunk=False).ratio() < 0.5


def _lines(store: Store, blob: Blob | None) -> _Lines:
    """Without their spacing, which a formatter may change freely."""
    if blob is None or blob.mode == SUBMODULE:
        return Counter()
    squeezed = (b"".join(line.split()) for line in store.read(blob).splitlines())
    return Counter(filter(None, squeezed))
