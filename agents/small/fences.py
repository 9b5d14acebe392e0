"""Finds the files in a reply's code fences, though they may have fences of their own."""

import re

from schemas.errors import Invalid

_PATH_ALONE = re.compile(r"^\W*[\w/.-]+\.\w+\W*$", re.MULTILINE)
_FENCE = re.compile(r"(`{3,})([^`]*)")
_PROSE = re.compile(r"\.(md|mdx|markdown|rst|txt)\b|\bREADME\b|\n(md|markdown)$", re.IGNORECASE)


def fenced_files(text: str, writable: tuple[str, ...], *, as_released: bool = False) -> dict[str, str]:
    """By path, the content that the reply gives for those of `writable` that it has."""
    blocks = _released_blocks(text) if as_released else _blocks(text, writable)
    files: dict[str, str] = {}
    for label, content in blocks:
        # With one file, a sentence that names it is no label: it often leads to a quoted line.
        if len(writable) == 1 and not _PATH_ALONE.search(label):
            continue
        named = [path for path in writable if re.search(rf"(?<![\w/.-]){re.escape(path)}(?![\w/])", label)]
        if len(named) == 1 and len(content) > len(files.get(named[0], "")):
            files[named[0]] = content
    # With one file to write, an unlabelled fence is that file, unless it is labelled as another, or is
    # the prompt's own request written out again.
    others = [
        content
        for label, content in blocks
        if not (_PATH_ALONE.search(label) or label.startswith("# Request\n"))
    ]
    if not files and len(writable) == 1 and others:
        files[writable[0]] = max(others, key=len)
    if not files:
        raise Invalid(f"it needs the path of {' or '.join(writable)}, then the whole file in a code fence")
    return {path: content.removeprefix(f"{path}\n") for path, content in files.items()}


def _blocks(text: str, writable: tuple[str, ...]) -> list[tuple[str, str]]:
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
            if own == inner and not language:
                inner = ""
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


def _released_blocks(text: str) -> list[tuple[str, str]]:
    """As the first release read fences. These rules are frozen."""
    blocks, label, marks = [], "", ""
    content: list[str] = []
    for row in text.replace("\r\n", "\n").split("\n"):
        if marks and row.rstrip() == marks:
            blocks.append((label, "".join(content)))
            label, marks = "", ""
        elif marks:
            content.append(row + "\n")
        elif opening := re.fullmatch(r"(`{3,})([^`]*)", row.strip()):
            label, marks, content = f"{label}\n{opening[2]}", opening[1], []
        elif row.strip():
            label = row[-300:]
    return [(label, content) for label, content in blocks if content.strip()]
