"""Tells what a linter or a type checker reports on a change that it did not report on the base."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from schemas.outcomes import NewFindings
from workspace.runners.suite import SuiteRun

_MAX_LINES = 100
_PATH = re.compile(r"[\w@./+\[\]-]+")
_POSITION = re.compile(r"\s+\d+:\d+\s")
# Without the sandbox, each run's absolute paths have another name in them.
_CHECKOUT = re.compile(r"/checkouts/[^/\n]+(?=/checkout/)")


class _Line(NamedTuple):
    file: str | None
    text: str


def new_findings(
    command: str, before: SuiteRun, after: SuiteRun, files: Collection[str], folder: str = ""
) -> NewFindings | None:
    """Line numbers do not count, because an edit moves what stands below it.

    The command ran in `folder`; `files`, and those in the result, are from the repository's root."""
    if after.code == 0:
        return None
    if after.overrun:
        return NewFindings(command, (f"It was stopped: {after.overrun}.",), ())
    if after.unready:
        return NewFindings(command, tuple(row[:500] for row in after.output.splitlines()[-_MAX_LINES:]), ())
    said_before, said_after = _CHECKOUT.sub("", before.output), _CHECKOUT.sub("", after.output)
    old, new = _findings(said_before, files, folder), _findings(said_after, files, folder)
    if after.code == before.code:
        if not new:  # It names no file, so every line counts.
            old, new = _every_line(said_before), _every_line(said_after)
        new = _added(old, new)
        if not new:
            return None
    if new:
        lines = [line.text for line in new]
    elif after.code is None:
        lines = [*after.output.splitlines()[-_MAX_LINES:], "It ran out of time."]
    else:
        lines = [*after.output.splitlines()[-_MAX_LINES:], f"It exited with {after.code}."]
    named = tuple(dict.fromkeys(line.file for line in new if line.file))
    return NewFindings(command, tuple(row[:500] for row in lines[:_MAX_LINES]), named)


def names_a_file(output: str, files: Collection[str], folder: str) -> bool:
    return bool(_findings(output, files, folder))


def _every_line(output: str) -> list[_Line]:
    return [_Line(None, row) for row in output.splitlines() if row.strip()]


def _added(old: list[_Line], new: list[_Line]) -> list[_Line]:
    """Those of `new` that `old` has fewer of. A line that did not move is known to be an old one."""
    extra = Counter(map(_without_numbers, new)) - Counter(map(_without_numbers, old))
    suspects = [line for line in new if _without_numbers(line) in extra]
    unmoved = set(old)
    if moved := [line for line in suspects if line not in unmoved]:
        return moved
    return suspects


def _without_numbers(line: _Line) -> str:
    return " ".join(re.sub(r"(?<![A-Za-z_\d])\d+", "", line.text).split())


def _findings(output: str, files: Collection[str], folder: str) -> list[_Line]:
    """Each line that points into a file, with that file."""
    found = []
    file, previous = None, ""
    for row in output.splitlines():
        if re.match(r"\s*\d*\s*[|│]", row):  # An excerpt of the source.
            continue
        if named := _file_in(row[:500], files, folder):
            file = named
            if row.lstrip().startswith("-->"):  # ruff and rustc give the message first, and then its place.
                found.append(_Line(file, f"{previous} {row.strip()}"))
            else:
                found.append(_Line(file, row))
        elif file and _POSITION.match(row):  # eslint lists places under the file's name.
            found.append(_Line(file, f"{file}:{row.strip()}"))
        previous = row
    return found


def _file_in(row: str, files: Collection[str], folder: str) -> str | None:
    for word in _PATH.findall(row):
        parts = word.strip("[].").split("/")
        for ending in (word, *("/".join(parts[start:]) for start in range(len(parts)))):
            for path in (posixpath.normpath(posixpath.join(folder, ending)), ending):
                if path in files:
                    return path
    return None
