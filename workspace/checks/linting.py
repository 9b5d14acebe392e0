"""Tells what a linter or a type checker reports on a change that it did not report on the base."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection

from schemas.outcomes import NewFindings
from workspace.runners.suite import SuiteRun

_MAX_LINES = 100
_PATH = re.compile(r"[\w@./+\[\]-]+")
_POSITION = re.compile(r"\s+\d+:\d+\s")
# Without the sandbox, each run's absolute paths have another name in them.
_CHECKOUT = re.compile(r"/checkouts/[^/\n]+(?=/checkout/)")

Line = tuple[str | None, str]


def new_findings(
    command: str, before: SuiteRun, after: SuiteRun, files: Collection[str], folder: str = ""
) -> NewFindings | None:
    """Line numbers do not count, because an edit moves what stands below it.

    The command ran in `folder`; `files`, and those in the result, are from the repository's root."""
    if after.code == 0:
        return None
    said_before, said_after = (_CHECKOUT.sub("", run.output) for run in (before, after))
    old, new = _findings(said_before, files, folder), _findings(said_after, files, folder)
    if before.code != 0 and after.code == before.code:
        if not new:  # It names no file, so every line counts.
            old, new = _every_line(said_before), _every_line(said_after)
        if not (new := _beyond(old, new)):
            return None
    ending = "It ran out of time." if after.code is None else f"It exited with {after.code}."
    lines = [row for _, row in new] or [*after.output.splitlines()[-_MAX_LINES:], ending]
    named = tuple(dict.fromkeys(path for path, _ in new if path))
    return NewFindings(command, tuple(row[:500] for row in lines[:_MAX_LINES]), named)


def names_a_file(output: str, files: Collection[str], folder: str) -> bool:
    return bool(_findings(output, files, folder))


def _every_line(output: str) -> list[Line]:
    return [(None, row) for row in output.splitlines() if row.strip()]


def _beyond(old: list[Line], new: list[Line]) -> list[Line]:
    """Those of `new` that `old` has fewer of. A line that did not move is known to be an old one."""
    extra = Counter(_unplaced(row) for _, row in new) - Counter(_unplaced(row) for _, row in old)
    unmoved = set(old)
    moved = [found for found in new if _unplaced(found[1]) in extra and found not in unmoved]
    return moved or [found for found in new if _unplaced(found[1]) in extra]


def _unplaced(row: str) -> str:
    return " ".join(re.sub(r"(?<![A-Za-z_\d])\d+", "", row).split())


def _findings(output: str, files: Collection[str], folder: str) -> list[Line]:
    """Each line that points into a file, with that file."""
    found: list[Line] = []
    file, previous = None, ""
    for row in output.splitlines():
        if re.match(r"\s*\d*\s*[|│]", row):  # An excerpt of the source.
            continue
        if named := _file_in(row[:500], files, folder):
            file = named
            # ruff and rustc give the message first and its place after it.
            found.append((file, f"{previous} {row.strip()}" if row.lstrip().startswith("-->") else row))
        elif file and _POSITION.match(row):  # eslint lists places under the file's name.
            found.append((file, f"{file}:{row.strip()}"))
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
