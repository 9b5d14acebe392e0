"""Reads whole files out of code fences, for models too small to use tools."""

import re

from schemas.errors import Invalid

_OPENING = re.compile(r"(`{3,})([^`]*)")
_PATH_ALONE = re.compile(r"^\W*[\w/.-]+\.\w+\W*$", re.MULTILINE)


def fenced_files(text: str, writable: tuple[str, ...]) -> dict[str, str]:
    blocks = _blocks(text)
    files: dict[str, str] = {}
    # With one file, a sentence that names it is no label: it often leads to a quoted line.
    for label, content in (block for block in blocks if len(writable) > 1 or _PATH_ALONE.search(block[0])):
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


def _blocks(text: str) -> list[tuple[str, str]]:
    """Each closed fence's content, with the line before it and its opening line as a label."""
    blocks, label, marks = [], "", ""
    content: list[str] = []
    for row in text.replace("\r\n", "\n").split("\n"):
        if marks and row.rstrip() == marks:
            blocks.append((label, "".join(content)))
            label, marks = "", ""
        elif marks:
            content.append(row + "\n")
        elif opening := _OPENING.fullmatch(row.strip()):
            label, marks, content = f"{label}\n{opening[2]}", opening[1], []
        elif row.strip():
            label = row[-300:]
    return [(label, content) for label, content in blocks if content.strip()]
