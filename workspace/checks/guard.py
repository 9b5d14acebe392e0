"""Finds the edits to tests, and to how they run, that a person must approve."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from schemas.errors import Invalid
from schemas.outcomes import GuardedEdit
from workspace.checks.old_tests import OldTests
from workspace.git import paths
from workspace.git.draft import Draft
from workspace.runners.table import runner_settings

_MAX_DIFFED_LINES = 10_000
_WORD = re.compile(r"\w+|[<>=!]=+|\S")
# What formatters take away: a last comma, semicolon or backslash, and parentheses that call nothing.
_LAYOUT = re.compile(r"[,;\\](?=\s*($|[)\]}]))|(?<![\w)\]])\(|\)")


@dataclass(frozen=True)
class Guard:
    """`command` is empty if there is none. Edits to the `waived` paths need no approval.

    `own_tests` are in the base, but the work under revision made them, so they are not old tests."""

    base: Draft
    changed: Draft
    command: str
    is_test: Callable[[str], bool] = paths.is_test
    is_check: Callable[[str], bool] = paths.is_runner
    waived: Collection[str] = ()
    own_tests: Collection[str] = ()
    folder: str = ""

    @cached_property
    def _edited(self) -> list[str]:
        return [file.path for file in self.base.store.changes(self.base.tree(), self.changed.tree())]

    @cached_property
    def edited_tests(self) -> list[str]:
        """Those that the base has."""
        return [path for path in self._edited if path in self.base.files and self.is_test(path)]

    def edits(
        self, absent: Sequence[str] = (), fewer: bool = False, old_tests: OldTests | None = None
    ) -> tuple[GuardedEdit, ...]:
        """`absent` ran on the base and not on the change. `fewer`: only the counts show that some did."""
        reasons = {}
        if fewer:
            reasons = dict.fromkeys(self.edited_tests, "fewer tests run, or more are skipped")
        reasons |= self._weakened(absent)
        for path in self.own_tests:
            reasons.pop(path, None)
        for path in filter(self._changes_settings, self._edited):
            reasons[path] = "it changes how the tests are run"
        if old_tests:
            for path, why in self._needed_to_pass(old_tests).items():
                if path in reasons:
                    why = f"{reasons[path]}; {why}"
                reasons[path] = why
        edits = []
        for path, why in reasons.items():
            if path not in self.waived:
                blob = self.changed.files.get(path)
                edits.append(GuardedEdit(path, blob.id if blob else None, why))
        return tuple(edits)

    def _weakened(self, absent: Sequence[str]) -> dict[str, str]:
        reasons = {}
        for path in self.edited_tests:
            if why := self._alteration(path):
                reasons[path] = why
        for name in absent:
            for path in self.homes(name):
                reasons.setdefault(path, f"{name} no longer runs")
        return reasons

    def _alteration(self, path: str) -> str | None:
        if path not in self.changed.files:
            return "it is deleted or moved"
        try:
            old, new = self.base.read(path), self.changed.read(path)
        except Invalid:
            return "it is changed, and is not text"
        if why := lost_words(old, new):
            return why
        if not self.command and lost_words(new, old):
            return "it is added to, and with no test command nothing shows that its old tests still hold"
        return None

    def _changes_settings(self, path: str) -> bool:
        if not paths.is_manifest(path):
            return False
        was = runner_settings(path, self.base.text(path), self.command)
        return was != runner_settings(path, self.changed.text(path), self.command)

    def _needed_to_pass(self, old_tests: OldTests) -> dict[str, str]:
        """One run cannot tell which of the edits it needs, so all of them are put to the person."""
        edited = list(filter(self._is_protected, self._edited))
        if all(path in self.waived for path in edited):
            return {}
        if not any(map(self._is_protected, self.base.files.keys() - self.own_tests)):
            return {}
        failure = old_tests.failure(edited, self.waived)
        if failure is None:
            return {}
        return dict.fromkeys(edited, f"without the edits to the tests, {failure}")

    def _is_protected(self, path: str) -> bool:
        return self.is_test(path) or self.is_check(path)

    def homes(self, name: str) -> list[str]:
        """The edited files that the test may be written in. A name that holds a file leaves no doubt."""
        for file in _files_in(name):
            path = posixpath.join(self.folder, file)
            if path not in self.base.files:
                continue
            if path in self._edited:
                return [path]
            return []
        written = _as_written(name)
        return [path for path, text in self._texts_with_tests.items() if written.search(text)]

    @cached_property
    def _texts_with_tests(self) -> dict[str, str]:
        texts = {}
        for path in self._edited:
            if path not in self.base.files:
                continue
            text = self.base.text(path)
            if self.is_test(path) or "#[test]" in text:  # Rust keeps unit tests among its sources.
                texts[path] = text
        return texts


def _files_in(name: str) -> Iterator[str]:
    """The files that a test's name may begin with, as a path or as a Python module."""
    yield re.split(r"::| - | > ", name)[0]
    dotted = name.split(".")
    for end in range(1, len(dotted)):
        yield "/".join(dotted[:end]) + ".py"


def _as_written(name: str) -> re.Pattern[str]:
    """Finds a test's own name in its source."""
    own = re.split(r"::| > | › ", name.partition("[")[0])[-1]  # noqa: RUF001
    # Go names a subtest after its test, and unittest a method after its class.
    spellings = {own.rpartition(".")[2]}
    if " " in own or "/" in own:
        spellings = {own, own.partition("/")[0]}
    return re.compile("|".join(rf"(?<!\w){re.escape(spelling)}(?!\w)" for spelling in spellings if spelling))


def lost_words(old: str, new: str) -> str | None:
    """Where `new` lacks a word of `old`, or None if they are all there, in order. Any language will do."""
    before, after = old.split("\n"), new.split("\n")
    lost = _first_lost(before, after)
    if lost is None:
        return None
    if len(before) <= _MAX_DIFFED_LINES:
        # Later words stand in for a lost one for a while, so a diff knows better where it was.
        for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            within = _first_lost(before[start:end], after[new_start:new_end])
            if within is not None:
                lost = start + within
                break
    return f"old line {lost + 1} is changed or removed: {before[lost].strip()[:80]}"


def _first_lost(before: list[str], after: list[str]) -> int | None:
    """A line's words must stay in one paragraph, or those of the next new case could pass for them."""
    paragraphs = iter(re.split(r"\n\s*\n", "\n".join(after)))
    unread: Iterator[str] = iter(())
    for number, line in enumerate(before):
        wanted = _words(_LAYOUT.sub(" ", line))
        while not all(word in unread for word in wanted):
            paragraph = next(paragraphs, None)
            if paragraph is None:
                return number
            unread = iter(_words(paragraph))
    return None


def _words(text: str) -> list[str]:
    return _WORD.findall(text.replace("'", '"'))
