"""The tools that read a draft."""

import re
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from agents.runtime.step import AnyStep
from agents.runtime.tools.base import ToolOutput, ToolUse
from agents.runtime.tools.excerpts import LINE_CHARS, around, numbered, some
from schemas.errors import Invalid
from text import images
from workspace.git import encoding, paths
from workspace.git.draft import Draft
from workspace.git.search import FileMatches, TextSearch

_PAGE_CHARS = 40_000
_MAX_ROWS = 200
_MATCH_CHARS = 300
_MAX_CONTEXT = 20
_MAX_GLOBS = 100
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


class ReadFile(ToolUse):
    """Read a tracked file, or its lines from `line` to `end_line`. Each comes after its number and a tab.

    A PNG, JPEG, GIF or WebP file comes as an image."""

    path: str
    line: int | None = None
    end_line: int | None = None

    def run(self, step: AnyStep, draft: Draft) -> str:
        raw = draft.read_bytes(self.path)
        # Every image has a null byte, and a text that begins with "GIF89a" has none.
        if b"\0" in raw and (media_type := images.media_type(raw)):
            return ToolOutput(f"[Image: {self.path}]", (images.Image(self.path, media_type, raw),))
        text = encoding.plain(raw)
        lines = encoding.lines(text)
        if not lines:
            return "[The file is empty.]"
        wanted = self._indexes(len(lines))
        limit = _PAGE_CHARS if len(wanted) == 1 else LINE_CHARS
        rows: list[str] = []
        room = _PAGE_CHARS
        for index in wanted:
            row = numbered(index, lines[index], limit)
            room -= len(row) + 1
            if room < 0 and rows:
                break
            rows.append(row)
        end = wanted.start + len(rows)
        if any(len(line) > limit for line in lines[wanted.start : end]):
            rows.append(
                f"[Long lines are cut. A line that is read alone shows {_PAGE_CHARS:,} characters, "
                "and search shows the part around a match.]"
            )
        if end < len(lines):
            rows.append(f"[The file has {len(lines)} lines; read on with line={end + 1}.]")
        elif not text.endswith("\n"):
            rows.append("[No newline at the end of the file.]")
        return "\n".join(rows)

    def _indexes(self, count: int) -> range:
        first = max(self.line or 1, 1)
        last = count
        if self.end_line and self.end_line > 0:
            last = self.end_line
        if first > count:
            raise Invalid(f"{self.path} ends at line {count}")
        if last < first:
            raise Invalid(f"end_line ({last}) comes before line ({first})")
        return range(first - 1, min(last, count))


class ListFiles(ToolUse):
    """List the tracked files that match a glob, such as src/**/*.py."""

    glob: str

    def run(self, step: AnyStep, draft: Draft) -> str:
        found = _files(draft, self.glob)
        if len(found) > _MAX_ROWS:
            found[_MAX_ROWS:] = [f"[{len(found) - _MAX_ROWS:,} more; narrow the glob.]"]
        return "\n".join(found) or "No tracked file matches."


class Search(ToolUse):
    """Find lines by Python regular expression, in the tracked files that match `glob`, or in all.

    `context` is how many lines to show around each."""

    pattern: Annotated[str, Meta(max_length=2_000)]
    glob: str | None = None
    context: int | None = None

    def run(self, step: AnyStep, draft: Draft) -> str:
        files = _files(draft, self.glob or "")
        if not files:
            return "No tracked file matches the glob."
        notes = []
        try:
            search = TextSearch(draft, self.pattern)
        except Invalid as error:
            search = TextSearch(draft, re.escape(self.pattern))
            notes.append(f"[That is no usable regular expression ({error}), so it was taken as plain text.]")
        context = max(self.context or 0, 0)
        if context > _MAX_CONTEXT:
            context = _MAX_CONTEXT
            notes.append(f"[The context is limited to {_MAX_CONTEXT} lines.]")
        rows = _listing(search.matches(files), context) or ["No line matches."]
        notes += [f"[Not searched ({why}): {some(names, 5)}]" for why, names in search.skipped.items()]
        return "\n".join(rows + notes)


def _files(draft: Draft, glob: str) -> list[str]:
    """Models also write choices, as in `*.{ts,tsx}`."""
    if glob in ("", ".", "./", "/"):
        glob = "*"
    globs = [glob]
    for known in globs:
        if choice := _CHOICE.search(known):
            globs += [known[: choice.start()] + word + known[choice.end() :] for word in choice[1].split(",")]
        if len(globs) > _MAX_GLOBS:
            raise Invalid("the glob has too many choices")
    return sorted(paths.matching(globs, draft.files))


def _listing(found: Iterable[FileMatches], context: int) -> list[str]:
    """As grep prints it, and then a count for each file of what did not fit."""
    rows: list[str] = []
    unshown: dict[str, int] = {}
    room, matches_left = _PAGE_CHARS, _MAX_ROWS
    for file in found:
        end = 0
        for index in sorted(file.columns):
            if index >= end and (room <= 0 or matches_left <= 0):
                unshown[file.path] = unshown.get(file.path, 0) + 1
            if room <= 0 or matches_left <= 0:
                continue
            start = max(index - context, end)
            if context and rows and (start > end or not end):
                rows.append("--")
            end = min(index + context + 1, len(file.lines))
            passage = [_row(file, shown) for shown in range(start, end)]
            rows += passage
            room -= sum(map(len, passage))
            matches_left -= 1
    if unshown:
        counts = some([f"{path} ({count:,})" for path, count in unshown.items()])
        rows.append(f"[{sum(unshown.values()):,} more lines match; narrow the search. They are in: {counts}]")
    return rows


def _row(file: FileMatches, index: int) -> str:
    mark = ":" if index in file.columns else "-"
    text = around(file.lines[index], file.columns.get(index, 0), _MATCH_CHARS)
    return f"{file.path}{mark}{index + 1}{mark}{text}"
