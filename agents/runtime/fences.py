"""Finds the code fences in a reply, when the files inside them may have fences of their own."""

import re

PATH_ALONE = re.compile(r"^\W*[\w/.-]+\.\w+\W*$", re.MULTILINE)
_FENCE = re.compile(r"(`{3,})([^`]*)")
_PROSE = re.compile(r"\.(md|mdx|markdown|rst|txt)\b|\bREADME\b|\n(md|markdown)$", re.IGNORECASE)


def fenced_blocks(text: str, writable: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each closed fence's content, with the line before it and its opening line as a label."""
    rows = text.replace("\r\n", "\n").split("\n")
    blocks, label, number = [], "", 0
    while number < len(rows):
        row = rows[number]
        number += 1
        if opening := _FENCE.fullmatch(row.strip()):
            label = f"{label}\n{opening[2]}"
            is_prose = bool(_PROSE.search(label) or all(map(_PROSE.search, writable)))
            end = _end(rows, number, opening[1], writable if is_prose else None)
            if end is None:
                break
            blocks.append((label, "".join(f"{row}\n" for row in rows[number:end])))
            label, number = "", end + 1
        elif row.strip():
            label = row[-300:]
    return [(label, content) for label, content in blocks if content.strip()]


def _end(rows: list[str], start: int, marks: str, prose_among: tuple[str, ...] | None) -> int | None:
    """The row that closes the fence. Prose, among the files `prose_among`, may hold bare fences."""
    fences = [
        (number, found[1], found[2].strip())
        for number in range(start, len(rows))
        if (found := _FENCE.fullmatch(rows[number].rstrip())) and len(found[1]) >= len(marks)
    ]
    inner = ""
    for index, (number, own, language) in enumerate(fences):
        if inner:
            inner = "" if own == inner and not language else inner
        elif (
            language
            or own != marks
            or (prose_among is not None and _opens_example(rows, fences[index:], prose_among))
        ):
            inner = own
        else:
            return number
    return None


def _opens_example(rows: list[str], fences: list[tuple[int, str, str]], writable: tuple[str, ...]) -> bool:
    """Whether a bare fence opens an example in the file, or ends the file with more of the reply after it."""
    if len(fences) < 3 or fences[1][2]:
        return False
    between = [row.strip("*_` ") for row in rows[fences[0][0] + 1 : fences[1][0]] if row.strip()]
    if not between or between[-1].endswith(":"):
        return False
    names = "|".join(map(re.escape, writable))
    return not re.fullmatch(rf"[#*`\d. ]*(\w+:[*` ]*)?({names})", between[-1])
