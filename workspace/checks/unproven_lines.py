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
_DIRECTIVES = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)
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
        headers = []
        if old and new and SUBMODULE not in (old.mode, new.mode):
            headers = _HEADER.findall(store.run("diff", "-U0", old.id, new.id))
            for old_start, removed, new_start, added in headers:
                theirs, ours = _span(old_start, removed), _span(new_start, added)
                first = max(int(new_start), 1)
                hunk = SourceHunk(path, first, max(ours.stop, first))
                yield hunk, partial(_undo_lines, store, tree, path, old, new, theirs, ours)
        if not headers:  # A file that is new, deleted or binary, or has a new mode, is one hunk.
            yield SourceHunk(path, None, None), partial(_undo_file, store, tree, path, old, new)


def _span(start: bytes, count: bytes) -> slice:
    """One side of a hunk's header, as a slice of the file's rows."""
    if count == b"0":  # With no lines on a side, git gives the number of the line before.
        return slice(int(start), int(start))
    return slice(int(start) - 1, int(start) - 1 + int(count or 1))


def _undo_file(store: Store, tree: str, path: str, old: Blob | None, new: Blob | None) -> str | None:
    sides = list(filter(None, (old, new)))
    if len(sides) == 1:
        blob = sides[0]
        if blob.size and blob.mode != SUBMODULE and not _code(path, store.read(blob)):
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
    if undone == original and old.mode == new.mode:
        return store.edit(tree, {path: old})
    return store.edit(tree, {path: store.write(undone, new.mode)})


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
    kept = []
    for kind, text in tokens:
        if kind in String.Doc or (kind in Comment and kind not in _DIRECTIVES):
            text = "\n" * text.count("\n")
        kept.append(text)
    return [row.rstrip() for row in "".join(kept).split("\n") if row.strip()]
