"""Follows lines through a later change: where each stands after it, or that it was changed again."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from agents.review.diff import FileDiff, read_diff
from agents.review.names import readable
from schemas.outcomes import SourceHunk


@dataclass
class _Edits:
    """By the numbers before the change. `added` has the line above which each new one went."""

    is_whole: bool
    removed: set[int] = field(default_factory=set)
    added: list[int] = field(default_factory=list)


class Moves:
    def __init__(self, diff: bytes) -> None:
        self._files = {readable(file.path): _edits(file) for file in read_diff(diff)}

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
        is_guarded = number in edits.added and number - 1 not in edits.removed
        return is_guarded or self.line(path, number) is None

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
    for hunk in file.hunks:
        number = hunk.old_start
        for row in hunk.rows:
            if row.startswith("+"):
                edits.added.append(number)
            elif row.startswith("-"):
                edits.removed.add(number)
            if row.startswith((" ", "-")):
                number += 1
    return edits
