"""Undoes each hunk of source in turn, to find those that no test notices."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from pygments.token import Comment, String

from blackboard.clock import awake
from schemas.errors import Invalid
from schemas.outcomes import Proof, SourceHunk
from text.decoding import decode
from workspace.git import paths
from workspace.git.lexers import lexer_for
from workspace.git.store import SUBMODULE, Blob, Store

_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_DOCS = ("*.md", "*.mdx", "*.rst", "*.adoc", "README*", "LICENSE*", "CHANGE*", "NEWS*", "/docs/**/*.txt")
_MAX_LEXED_BYTES = 300_000

# Whether the tests notice that the work is this tree, within these seconds. None if they did not end.
Notices = Callable[[str, float], bool | None]
Undoing = Callable[[], str | None]


def prove(
    store: Store, base: str, tree: str, notices: Notices, limit_s: float, is_test: Callable[[str], bool]
) -> Proof:
    deadline = awake() + limit_s
    proven, unproven, untried = 0, [], []
    for hunk, undoing in _hunks(store, base, tree, is_test):
        if awake() >= deadline:
            untried.append(hunk)
        elif undone := undoing():
            noticed = notices(undone, deadline - awake())
            if noticed is None:
                untried.append(hunk)
            elif noticed:
                proven += 1
            else:
                unproven.append(hunk)
    return Proof(proven, tuple(unproven), tuple(untried))


def _hunks(
    store: Store, base: str, tree: str, is_test: Callable[[str], bool]
) -> Iterator[tuple[SourceHunk, Undoing]]:
    """Each hunk, with a function that gives the tree without it, or None if it changes only comments."""
    old_files, new_files = store.files(base), store.files(tree)
    changed = [file.path for file in store.changes(base, tree)]
    docs = paths.matching(_DOCS, changed)
    for path in changed:
        old, new = old_files.get(path), new_files.get(path)
        if path in docs or is_test(path) or paths.is_manifest(path) or paths.is_lock(path):
            continue
        both = old and new and SUBMODULE not in (old.mode, new.mode)
        diff = store.run("diff", "-U0", old.id, new.id) if old and new and both else b""
        headers = [[int(number or 1) for number in found] for found in _HEADER.findall(diff)]
        if not headers:  # A file that is new, deleted or binary, or has a new mode, is one hunk.
            yield SourceHunk(path, None, None), partial(_undo_file, store, tree, path, old, new)
        for was, removed, now, added in headers:
            assert old and new
            # With no lines on a side, git gives the number of the line before.
            theirs = slice(was - bool(removed), was - bool(removed) + removed)
            ours = slice(now - bool(added), now - bool(added) + added)
            hunk = SourceHunk(path, max(now, 1), max(now + added - 1, now, 1))
            yield hunk, partial(_undo_lines, store, tree, path, old, new, theirs, ours)


def _undo_file(store: Store, tree: str, path: str, old: Blob | None, new: Blob | None) -> str | None:
    only = None if old and new else old or new
    if only and only.size and only.mode != SUBMODULE and not _code(path, store.read(only)):
        return None
    return store.edit(tree, {path: old})


def _undo_lines(
    store: Store, tree: str, path: str, old: Blob, new: Blob, theirs: slice, ours: slice
) -> str | None:
    original, content = store.read(old), store.read(new)
    rows = _rows(content)
    rows[ours] = _rows(original)[theirs]
    undone = b"".join(rows)
    if _code(path, undone) == _code(path, content):
        return None
    is_whole = undone == original and old.mode == new.mode
    return store.edit(tree, {path: old if is_whole else store.write(undone, new.mode)})


def _rows(content: bytes) -> list[bytes]:
    """As git counts them: only a newline ends one."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def _code(path: str, content: bytes) -> list[str] | bytes:
    """The file without its comments, docstrings and blank lines."""
    if len(content) > _MAX_LEXED_BYTES or not (lexer := lexer_for(path)):
        return content
    try:
        tokens = lexer.get_tokens(decode(content).text)
    except Invalid:
        return content
    directives = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)
    kept = (
        "\n" * text.count("\n")
        if kind in String.Doc or (kind in Comment and kind not in directives)
        else text
        for kind, text in tokens
    )
    return [row.rstrip() for row in "".join(kept).split("\n") if row.strip()]
