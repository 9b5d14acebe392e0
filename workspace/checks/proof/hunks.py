"""Cuts a change's source into hunks, and says what can be done to each."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from pygments.token import Comment

from schemas.errors import Invalid
from text.decoding import decode
from workspace.checks.proof.alterations import Alteration, alterations, code_lines, code_of
from workspace.git import paths
from workspace.git.lexers import lexer_for
from workspace.git.store import SUBMODULE, SYMLINK, Blob, Store

_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_DOCS = ("*.md", "*.mdx", "*.rst", "*.adoc", "README*", "LICENSE*", "CHANGE*", "NEWS*", "/docs/**/*.txt")
_DIRECTIVES = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)
_MAX_PARSED_BYTES = 300_000


@dataclass(frozen=True)
class File:
    """`original` and `content` are the bytes of `old` and `new`. A link or a submodule has none."""

    path: str
    old: Blob | None
    new: Blob | None
    original: bytes
    content: bytes


@dataclass(eq=False)
class Hunk:
    """`lines` hold its code, unless it is a whole file with no grammar. `rows` are the removed and added."""

    file: File
    lines: list[int]
    rows: tuple[slice, slice] | None = None
    has_grammar: bool = False
    alterations: list[Alteration] = field(default_factory=list)

    def undone(self) -> bytes:
        if self.rows is None:
            return self.file.original
        removed, added = self.rows
        rows = _rows(self.file.content)
        rows[added] = _rows(self.file.original)[removed]
        return b"".join(rows)

    def is_only_prose(self) -> bool:
        path, content, undone = self.file.path, self.file.content, self.undone()
        if content == undone:  # An empty file, a link or a mode has changed.
            return False
        return _code(path, undone) == _code(path, content)


def source_paths(store: Store, base: str, tree: str, is_test: Callable[[str], bool]) -> list[str]:
    changed = [file.path for file in store.changes(base, tree)]
    docs = set(paths.matching(_DOCS, changed))
    found = []
    for path in changed:
        # `changes.py` is no changelog.
        if path in docs and code_lines(path, b"") is None:
            continue
        if not (is_test(path) or paths.is_manifest(path) or paths.is_lock(path)):
            found.append(path)
    return found


def hunks_of(store: Store, base: str, tree: str, path: str) -> list[Hunk]:
    old, new = store.files(base).get(path), store.files(tree).get(path)
    file = File(path, old, new, _read(store, old), _read(store, new))
    with_code = None
    if file.content and len(file.content) <= _MAX_PARSED_BYTES:
        with_code = code_lines(path, file.content)
    hunks = list(_edits(store, file))
    if not hunks:
        hunks = [Hunk(file, sorted(with_code or ()))]
    if with_code is not None:
        possible = alterations(path, file.content, [line for hunk in hunks for line in hunk.lines])
        for hunk in hunks:
            hunk.has_grammar = True
            if hunk.rows is None or hunk.rows[1].stop > hunk.rows[1].start:
                changed = set(hunk.lines)
                hunk.alterations = [one for one in possible if one.line in changed]
            # Where code gave way to a comment, the comment marks the place.
            hunk.lines = [line for line in hunk.lines if line in with_code] or hunk.lines[:1]
    return [hunk for hunk in hunks if not hunk.is_only_prose()]


def _edits(store: Store, file: File) -> Iterator[Hunk]:
    """A file that is new, deleted or binary, or only has a new mode, has none."""
    if not (file.old and file.new and file.original and file.content):
        return
    diff = store.run("diff", "-U0", file.old.id, file.new.id)
    for old_start, old_count, new_start, new_count in _HEADER.findall(diff):
        removed, added = _span(old_start, old_count), _span(new_start, new_count)
        first = max(int(new_start), 1)
        yield Hunk(file, list(range(first, max(added.stop, first) + 1)), (removed, added))


def _read(store: Store, blob: Blob | None) -> bytes:
    if blob is None or blob.mode in (SUBMODULE, SYMLINK):
        return b""
    return store.read(blob)


def _span(start: bytes, count: bytes) -> slice:
    """One side of a hunk's header, as a slice of the file's rows."""
    if count == b"0":  # With no lines on a side, git gives the number of the line before.
        return slice(int(start), int(start))
    return slice(int(start) - 1, int(start) - 1 + int(count or 1))


def _rows(content: bytes) -> list[bytes]:
    """As git counts them: only a newline ends one."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


@lru_cache(maxsize=2)  # Each hunk asks for the file as it is, and as it would be.
def _code(path: str, content: bytes) -> object:
    """The file without its comments. Only a grammar can tell a docstring from any other string."""
    if len(content) > _MAX_PARSED_BYTES:
        return content
    if (code := code_of(path, content)) is not None:
        return code
    if not (lexer := lexer_for(path)):
        return content
    try:
        tokens = lexer.get_tokens(decode(content).text)
    except Invalid:
        return content
    kept = []
    for kind, text in tokens:
        if kind in Comment and kind not in _DIRECTIVES:
            text = "\n" * text.count("\n")
        kept.append(text)
    return [row.rstrip() for row in "".join(kept).split("\n") if row.strip()]
