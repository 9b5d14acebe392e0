"""A diff as rows with line numbers."""

from dataclasses import dataclass
from io import StringIO
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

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


def parse_diff(text: str) -> Diff:
    try:
        files = _files(text)
    except UnidiffParseError:
        files = {"": [Row(_KINDS.get(line[:1], ""), None, None, line) for line in text.split("\n")]}
    shown, room, cut = {}, MAX_ROWS, False
    for path, rows in files.items():
        shown[path] = [row._replace(text=row.text[:_MAX_ROW_CHARS]) for row in rows[:room]]
        cut = cut or shown[path] != rows
        room -= len(shown[path])
    return Diff(shown, cut)


def _files(text: str) -> dict[str, list[Row]]:
    files: dict[str, list[Row]] = {}
    for file in PatchSet(StringIO(text)):
        rows = files.setdefault(file.path, [])
        for hunk in file:
            rows.append(Row("hunk", None, None, f"@@ {hunk.section_header}"))
            for line in hunk:
                shown = line.line_type + line.value.rstrip("\r\n")
                rows.append(
                    Row(_KINDS.get(line.line_type, ""), line.source_line_no, line.target_line_no, shown)
                )
    return files
