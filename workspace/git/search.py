"""Finds the lines of a draft that match a pattern, in the text that a read would show."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import regex

from schemas.errors import Invalid
from workspace.git import encoding
from workspace.git.draft import MAX_FILE_BYTES, Draft
from workspace.git.store import SUBMODULE, SYMLINK

TIME_LIMIT_S = 20
_BATCH_BYTES = 16_000_000
_MAX_REPEATS = 200_000
# The second group is a brace that starts no count. The library would read `{e}` as "with any errors".
_BRACE = re.compile(r"(\\[pPN]\{[^}]*\}|\\.)|(\{(?![\d,]+\}))")
_SPANS_LINES = re.compile(r"\n|(?<![\\^])\\n|\[\\s\\S\]|\(\?[a-z]*s[a-z]*[):]")
# With these, a line may match alone and not within its file, or the file may take far longer than its lines.
_NEEDS_SINGLE_LINES = re.compile(r"\\[AZzGDW]|\(\?[!<>(-]|\[\^|[*+?}]\+")


@dataclass(frozen=True)
class FileMatches:
    """`columns` maps the index of each matching line to where its first match starts."""

    path: str
    lines: list[str]
    columns: dict[int, int]


class TextSearch:
    """`skipped` lists by reason the files that `matches` has passed over."""

    def __init__(self, draft: Draft, pattern: str) -> None:
        self.skipped: dict[str, list[str]] = defaultdict(list)
        self._draft = draft
        self._pattern = _compiled(pattern)
        self._spans_lines = bool(_SPANS_LINES.search(pattern))
        self._skips_ahead = not _NEEDS_SINGLE_LINES.search(pattern)
        # The processor's time, as the library's own limit is: none passes while the process is stopped.
        self._deadline = time.thread_time() + TIME_LIMIT_S

    def matches(self, paths: list[str]) -> Iterator[FileMatches]:
        readable = [path for path in paths if self._is_readable(path)]
        for done, (path, raw) in enumerate(self._contents(readable)):
            try:
                self._seconds_left()
                text = encoding.plain(raw)
                columns = self._across_lines(text) if self._spans_lines else self._by_line(text)
            except Invalid:
                self.skipped["binary"].append(path)
                continue
            except (TimeoutError, MemoryError):
                why = f"the time limit of {TIME_LIMIT_S} s was reached; simplify the pattern or give a glob"
                self.skipped[why] = readable[done:]
                return
            if columns:
                yield FileMatches(path, encoding.lines(text), columns)

    def _is_readable(self, path: str) -> bool:
        blob = self._draft.files[path]
        if blob.mode in (SYMLINK, SUBMODULE):
            self.skipped["links or submodules"].append(path)
            return False
        if blob.size > MAX_FILE_BYTES:
            self.skipped[f"over {MAX_FILE_BYTES // 10**6} MB"].append(path)
            return False
        return True

    def _contents(self, paths: list[str]) -> Iterator[tuple[str, bytes]]:
        files, size = self._draft.files, 0
        batches = defaultdict(list)
        for path in paths:
            size += files[path].size
            batches[size // _BATCH_BYTES].append(path)
        for batch in batches.values():
            yield from zip(batch, self._draft.store.read_all([files[path] for path in batch]), strict=True)

    def _by_line(self, text: str) -> dict[int, int]:
        candidates = self._likely_lines(text) if self._skips_ahead else enumerate(encoding.lines(text))
        return {index: match.start() for index, line in candidates if (match := self._first(line))}

    def _likely_lines(self, text: str) -> Iterator[tuple[int, str]]:
        """The lines where a match starts. It may run on past the line, as `\\s` lets it."""
        index = start = 0
        while match := self._first(text, start):
            index += text.count("\n", start, match.start())
            start = text.rfind("\n", 0, match.start()) + 1
            if start == len(text):
                return
            end = text.find("\n", start)
            if end < 0:
                yield index, text[start:]
                return
            yield index, text[start:end]
            index, start = index + 1, end + 1

    def _across_lines(self, text: str) -> dict[int, int]:
        columns: dict[int, int] = {}
        index = counted = 0
        for match in self._pattern.finditer(text, concurrent=True, timeout=self._seconds_left()):
            self._seconds_left()
            if match.start() == len(text):
                break
            index += text.count("\n", counted, match.start())
            counted = match.start()
            if index not in columns:
                columns[index] = counted - text.rfind("\n", 0, counted) - 1
            for further in range(match[0].count("\n", 0, -1)):
                columns[index + further + 1] = 0
        return columns

    def _first(self, text: str, start: int = 0) -> regex.Match[str] | None:
        # Concurrent: the process's other threads must go on meanwhile.
        return self._pattern.search(text, start, concurrent=True, timeout=self._seconds_left())

    def _seconds_left(self) -> float:
        left = self._deadline - time.thread_time()
        if left <= 0:
            raise TimeoutError
        return left


def _compiled(pattern: str) -> regex.Pattern[str]:
    # The library unrolls counted repeats as it compiles, and that has no time limit.
    counts = re.findall(r"(?<!\\)\{0*([1-9]\d{0,9})[\d,]*\}", pattern)
    if math.prod(map(int, counts)) > _MAX_REPEATS:
        raise Invalid("its repeat counts are too large")
    try:
        return regex.compile(_BRACE.sub(lambda found: found[1] or r"\{", pattern), regex.MULTILINE)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise Invalid(str(error)) from None
