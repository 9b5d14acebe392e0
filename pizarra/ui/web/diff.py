"""A diff as rows with line numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from agents.review.diff import Hunk, read_diff
from agents.review.names import readable
from schemas.errors import Invalid

MAX_ROWS = 1500
_MAX_ROW_CHARS = 2000
_KINDS = {"+": "added", "-": "removed"}


class Row(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    text: str


@dataclass(frozen=True)
class Diff:
    """`cut` is true if something is left out."""

    files: dict[str, list[Row]]
    cut: bool


def parse_diff(raw: bytes) -> Diff:
    files: dict[str, list[Row]] = {}
    try:
        for file in read_diff(raw):
            rows = files.setdefault(readable(file.path), [])
            for hunk in file.hunks:
                rows.extend(_rows(hunk))
    except Invalid:
        lines = readable(raw.decode(errors="surrogateescape")).split("\n")
        files = {"": [Row(_KINDS.get(line[:1], ""), None, None, line) for line in lines]}
    shown, room, cut = {}, MAX_ROWS, False
    for path, rows in files.items():
        shown[path] = [row._replace(text=row.text[:_MAX_ROW_CHARS]) for row in rows[:room]]
        cut = cut or shown[path] != rows
        room -= len(shown[path])
    return Diff(shown, cut)


def _rows(hunk: Hunk) -> Iterator[Row]:
    yield Row("hunk", None, None, f"@@ {readable(hunk.heading)}")
    old, new = count(hunk.old_start), count(hunk.new_start)
    for row in hunk.rows:
        before = next(old) if row[0] in " -" else None
        after = next(new) if row[0] in " +" else None
        yield Row(_KINDS.get(row[0], ""), before, after, readable(row).rstrip("\r"))
