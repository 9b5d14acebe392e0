"""Runs the repository's `fix`, and keeps of its changes only those to the task's own lines."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from difflib import SequenceMatcher

import msgspec

from workspace.git.draft import Draft
from workspace.git.store import Blob
from workspace.process import Finished
from workspace.sandbox.checkout import Sandbox
from workspace.sandbox.commands import run_on

Lines = list[bytes]


def fix_own_lines(
    sandbox: Sandbox, base: str, draft: Draft, command: str, elsewhere: Collection[str] = ()
) -> Finished:
    """A file that cannot take part of the formatter's changes safely stays as it was written.

    So do the files `elsewhere`, which another project holds."""
    # A formatter needs no database, and what `prepare` writes is not its doing.
    sandbox = replace(sandbox, policy=msgspec.structs.replace(sandbox.policy, services={}, prepare=None))
    store, own = draft.store, draft.tree()
    edited = set(store.written(base, own)).difference(elsewhere)

    def formatted(tree: str) -> tuple[Finished, dict[str, Blob]]:
        copy = Draft(store, tree, draft.writable)
        run = run_on(sandbox, copy, command, edited.__contains__, is_formatter=True)
        return run.finished, store.some_files(copy.tree(), edited)

    finished, fixed = formatted(own)
    old, written = store.some_files(base, edited), store.some_files(own, edited)
    whole: dict[str, Blob] = {}
    partial: dict[str, Blob] = {}
    for path, blob in fixed.items():
        if blob == written[path]:
            continue
        if path not in old:
            whole[path] = blob
            continue
        before, after = store.read(written[path]), store.read(blob)
        kept = within_edits(store.read(old[path]), before, after)
        if kept == after:
            whole[path] = blob
        elif kept != before and _parses_as_well(path, kept, before):
            partial[path] = store.write(kept, written[path].mode)
    if partial:
        # Half of a moved line, or of a pair of brackets, does not lead the formatter to the same file.
        _, again = formatted(store.edit(own, partial))
        whole |= {path: blob for path, blob in partial.items() if again.get(path) == fixed[path]}
    if whole:
        draft.adopt(store.edit(own, whole))
    return finished


def within_edits(base: bytes, own: bytes, fixed: bytes) -> bytes:
    """`own`, with those changes of `fixed` that touch no line which it shares with `base`."""
    old, written, new = (text.splitlines(keepends=True) for text in (base, own, fixed))
    edited = _new_lines(old, written)
    if _only_rearranges(old, written, new, edited):
        return fixed
    kept = []
    for start, end, lines in _smallest_changes(written, new):
        if start == end:
            is_own = start in edited or start - 1 in edited
        else:
            is_own = edited.issuperset(range(start, end))
        kept += lines if is_own else written[start:end]
    return b"".join(kept)


def _new_lines(old: Lines, new: Lines) -> set[int]:
    found = set(range(len(new)))
    for _, start, size in _matcher(old, new).get_matching_blocks():
        found.difference_update(range(start, start + size))
    return found


def _only_rearranges(old: Lines, written: Lines, new: Lines, edited: set[int]) -> bool:
    """As when a new import is sorted into its place among the old ones."""
    if sorted(written) != sorted(new):
        return False
    moved = _new_lines(old, new)
    return sorted(written[at] for at in edited) == sorted(new[at] for at in moved)


def _smallest_changes(old: Lines, new: Lines) -> Iterator[tuple[int, int, Lines]]:
    """Each stretch of `old`, with what it becomes. A diff alone would join an edited line to its neighbours
    when all of them change, so those are paired by their words."""
    for kind, start, end, new_start, new_end in _matcher(old, new).get_opcodes():
        after = new[new_start:new_end]
        if kind != "replace":
            yield start, end, after
            continue
        for _, first, last, new_first, new_last in _matcher(
            _words(old[start:end]), _words(after)
        ).get_opcodes():
            lines = after[new_first:new_last]
            if len(lines) != last - first:
                yield start + first, start + last, lines
                continue
            for at, one in enumerate(lines, start + first):
                yield at, at + 1, [one]


def _words(lines: Lines) -> Lines:
    return [re.sub(rb"\W+", b"", one) for one in lines]


def _matcher(old: Lines, new: Lines) -> "SequenceMatcher[bytes]":
    return SequenceMatcher(None, old, new, autojunk=len(old) > 5000)


def _parses_as_well(path: str, kept: bytes, own: bytes) -> bool:
    """A formatter that works line by line does not notice that two kinds of indentation are mixed."""
    if path.endswith((".py", ".pyi")) and (meaning := _statements(own)):
        return _statements(kept) == meaning
    if path.endswith((".yaml", ".yml")):
        return _indentation(kept) == _indentation(own)
    return True


def _statements(source: bytes) -> list[tuple[str, int]]:
    """Each compound statement, with the number of those directly in it. Empty if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return []
    found = [("Module", 0)]
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and hasattr(node, "body"):
            found.append((type(node).__name__, len(node.body)))
    return found


def _indentation(text: bytes) -> list[int]:
    return [len(one) - len(one.lstrip()) for one in text.splitlines() if one.strip()]
