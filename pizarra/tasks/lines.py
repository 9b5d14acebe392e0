"""Follows lines through a later change: where each stands after it, or that it was changed again."""

from collections.abc import Container
from dataclasses import dataclass, field

from msgspec.structs import replace
from pygments.token import Comment

from agents.review.diff import FileDiff, read_diff
from agents.review.names import readable
from schemas.outcomes import SourceHunk
from workspace.git.lexers import lexer_for

_MAX_LEXED_CHARS = 1000


@dataclass
class _Edits:
    """By the numbers before the change. `added` has the line above which each new one went.

    `guarded` are the lines that only gain code right above them."""

    is_whole: bool
    removed: set[int] = field(default_factory=set)
    added: list[int] = field(default_factory=list)
    guarded: set[int] = field(default_factory=set)


class Moves:
    def __init__(self, diff: bytes, paths: Container[str]) -> None:
        """Only these `paths` are followed."""
        files = {readable(file.path): file for file in read_diff(diff)}
        self._files = {path: _edits(file) for path, file in files.items() if path in paths}

    def line(self, path: str, number: int) -> int | None:
        """None if the line is changed or gone."""
        edits = self._files.get(path)
        if edits is None:
            return number
        if edits.is_whole or number in edits.removed:
            return None
        gained = sum(above <= number for above in edits.added)
        return number + gained - sum(gone < number for gone in edits.removed)

    def touches(self, path: str, number: int | None) -> bool:
        """Whether it changes that line, or only adds lines right above it. With no line, the file."""
        edits = self._files.get(path)
        if edits is None or number is None:
            return edits is not None
        return number in edits.guarded or self.line(path, number) is None

    def takes_from(self, stretches: tuple[SourceHunk, ...]) -> bool:
        """Whether it changes any of their lines."""
        for stretch in stretches:
            numbers = range(stretch.first or 1, (stretch.last or 0) + 1)
            if any(self.line(stretch.path, number) is None for number in numbers):
                return True
        return False

    def stretches(self, before: tuple[SourceHunk, ...]) -> tuple[SourceHunk, ...]:
        """What is left of them."""
        left = []
        for stretch in before:
            edits = self._files.get(stretch.path)
            if edits and stretch.first and stretch.last:
                left += self._pieces(stretch, range(stretch.first, stretch.last + 1))
            elif not (edits and edits.is_whole):
                left.append(stretch)
        return tuple(left)

    def _pieces(self, stretch: SourceHunk, numbers: range) -> list[SourceHunk]:
        pieces: list[SourceHunk] = []
        for number in numbers:
            now = self.line(stretch.path, number)
            if now is None:
                continue
            survivors = tuple(replace(one, line=now) for one in stretch.survivors if one.line == number)
            if pieces and pieces[-1].last == now - 1:
                pieces[-1] = replace(pieces[-1], last=now, survivors=pieces[-1].survivors + survivors)
            else:
                pieces.append(SourceHunk(stretch.path, now, now, survivors))
        return pieces


def _edits(file: FileDiff) -> _Edits:
    edits = _Edits(is_whole=file.created or file.deleted or file.binary)
    for hunk in () if edits.is_whole else file.hunks:
        number, replaced = hunk.old_start, dict[int, str]()
        for row in hunk.rows:
            if row.startswith(" "):
                number, replaced = number + 1, {}
            elif row.startswith("-"):
                replaced[number] = _code(file.path, row)
                edits.removed.add(number)
                number += 1
            elif row.startswith("+"):
                code = _code(file.path, row)
                same = next((old for old, was in replaced.items() if code and was == code), None)
                if same:
                    # With only a new comment or new spaces, it is the line that it was.
                    edits.removed.remove(same)
                    replaced = {old: was for old, was in replaced.items() if old > same}
                    continue
                edits.added.append(next(iter(replaced), number))
                if code and not replaced and number - 1 not in edits.removed:
                    edits.guarded.add(number)
    return edits


def _code(path: str, row: str) -> str:
    """Without its sign, its comment, and the spaces after its indentation."""
    text = readable(row[1:])
    indentation = text.removesuffix(text.lstrip())
    if len(text) <= _MAX_LEXED_CHARS and (lexer := lexer_for(path)):
        tokens = lexer.get_tokens(text)
        text = "".join(
            word for kind, word in tokens if kind not in (Comment, Comment.Single, Comment.Multiline)
        )
    code = "".join(text.split())
    return code and indentation + code
