"""Numbers a diff's lines, and cuts it into parts that a reviewer can read whole. No line is left out."""

from collections.abc import Iterator
from dataclasses import dataclass

from agents.review.diff import FileDiff, Hunk
from agents.review.names import readable
from schemas.review import ChangedFile, DiffPart, Gap, Piece, Stretch

_ROW_CHARS = 2_000


@dataclass(frozen=True)
class _Row:
    line: int
    text: str


def outlined(file: FileDiff, skipped: Gap | None) -> ChangedFile:
    signs = [row[0] for hunk in file.hunks for row in hunk.rows]
    return ChangedFile(
        path=readable(file.path),
        old_path=readable(file.old_path or file.path),
        notes=_notes(file),
        added=signs.count("+"),
        removed=signs.count("-"),
        hunks=tuple(_stretch(file, hunk) for hunk in file.hunks),
        skipped=skipped,
    )


def cut(files: list[FileDiff], room: int) -> list[DiffPart]:
    """A file is cut only if it is too large for a part of its own."""
    groups: list[list[tuple[Piece, str]]] = []
    left = 0
    for piece, text in (made for file in files for made in _pieces(file, room)):
        if len(text) > left:
            groups.append([])
            left = room
        groups[-1].append((piece, text))
        left -= len(text)
    return [DiffPart(tuple(p for p, _ in group), "".join(text for _, text in group)) for group in groups]


def _pieces(file: FileDiff, room: int) -> Iterator[tuple[Piece, str]]:
    path, notes = readable(file.path), "; ".join(_notes(file))
    title = f"=== {path}"
    if notes:
        title += f" ({notes})"
    title = " ".join(title.splitlines())[:_ROW_CHARS] + "\n"
    runs: list[list[_Row]] = [[]]
    left = room - len(title)
    for row in (row for hunk in file.hunks for row in _rows(file, hunk)):
        if len(row.text) > left:
            runs.append([])
            left = room - len(title)
        runs[-1].append(row)
        left -= len(row.text)
    for run in runs:
        lines = Stretch(run[0].line, run[-1].line) if len(runs) > 1 else None
        yield Piece(path, lines), title + "".join(row.text for row in run)


def _rows(file: FileDiff, hunk: Hunk) -> Iterator[_Row]:
    line, counted = _numbering(file, hunk)
    yield _Row(line, f"@@ {readable(hunk.heading)[:200]}".rstrip() + "\n")
    for row in hunk.rows:
        text = readable(row.removesuffix("\r")).replace("\0", "\ufffd")
        is_numbered = row[0] in counted
        label = str(line) if is_numbered else ""
        for start in range(0, len(text), _ROW_CHARS):
            yield _Row(line, f"{label:>5} {text[start : start + _ROW_CHARS]}\n")
            label = "…"
        if is_numbered:
            line += 1


def _numbering(file: FileDiff, hunk: Hunk) -> tuple[int, str]:
    """The first number, and the signs of the rows that have one. An emptied file has only its old lines."""
    emptied = hunk.new_start == 0 and file.deleted
    if emptied:
        return (hunk.old_start, " -")
    return (hunk.new_start, " +")


def _stretch(file: FileDiff, hunk: Hunk) -> Stretch:
    first, counted = _numbering(file, hunk)
    count = sum(row[0] in counted for row in hunk.rows)
    if count == 0:  # A removal with no context lies between two lines.
        return Stretch(max(first, 1), first + 1)
    return Stretch(max(first, 1), first + count - 1)


def _notes(file: FileDiff) -> tuple[str, ...]:
    notes = [readable(note) for note in file.notes]
    for kind, applies in (("new file", file.created), ("deleted file", file.deleted)):
        if applies and not any(note.startswith(kind) for note in notes):
            notes.append(kind)
    return tuple(notes)
