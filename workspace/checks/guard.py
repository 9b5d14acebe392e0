"""Finds the edits to tests, and to how they run, that a person must approve."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from schemas.errors import Invalid
from schemas.outcomes import GuardedEdit
from workspace.checks import words
from workspace.checks.old_tests import OldTests
from workspace.checks.protected_files import runner_settings
from workspace.git import paths
from workspace.git.draft import Draft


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
        reasons = {path: why for path in self.edited_tests if (why := self._alteration(path))}
        for name in absent:
            for path in self.homes(name):
                reasons.setdefault(path, f"{name} no longer runs")
        if fewer:
            reasons = dict.fromkeys(self.edited_tests, "fewer tests run, or more are skipped") | reasons
        reasons = {path: why for path, why in reasons.items() if path not in self.own_tests}
        for path in filter(self._changes_settings, self._edited):
            reasons[path] = "it changes how the tests are run"
        if old_tests:
            for path, why in self._needed_to_pass(old_tests).items():
                reasons[path] = f"{reasons[path]}; {why}" if path in reasons else why
        files = self.changed.files
        return tuple(
            GuardedEdit(path, files[path].id if path in files else None, why)
            for path, why in reasons.items()
            if path not in self.waived
        )

    def _alteration(self, path: str) -> str | None:
        if path not in self.changed.files:
            return "it is deleted or moved"
        try:
            old, new = self.base.read(path), self.changed.read(path)
        except Invalid:
            return "it is changed, and is not text"
        why = words.removal(old, new)
        if not why and not self.command and words.removal(new, old):
            return "it is added to, and with no test command nothing shows that its old tests still hold"
        return why

    def _changes_settings(self, path: str) -> bool:
        if not paths.is_manifest(path):
            return False
        was = runner_settings(path, self.base.text(path), self.command)
        return was != runner_settings(path, self.changed.text(path), self.command)

    def _needed_to_pass(self, old_tests: OldTests) -> dict[str, str]:
        """One run cannot tell which of the edits it needs, so all of them are put to the person."""
        edited = [path for path in self._edited if self.is_test(path) or self.is_check(path)]
        if all(path in self.waived for path in edited):
            return {}
        has_old = any(self.is_test(p) or self.is_check(p) for p in self.base.files if p not in self.own_tests)
        failure = old_tests.failure(edited, self.waived) if has_old else None
        if failure is None:
            return {}
        return dict.fromkeys(edited, f"without the edits to the tests, {failure}")

    def homes(self, name: str) -> list[str]:
        """The edited files that the test may be written in. A name that holds a file leaves no doubt."""
        dotted = name.split(".")
        named = [re.split(r"::| - | > ", name)[0]]
        named += ["/".join(dotted[:end]) + ".py" for end in range(1, len(dotted))]
        named = [posixpath.join(self.folder, path) for path in named]
        if home := next((path for path in named if path in self.base.files), None):
            return [home] if home in self._edited else []
        own = re.split(r"::| > | › ", name.partition("[")[0])[-1]  # noqa: RUF001
        # Go names a subtest after its test, and unittest a method after its class.
        spellings = {own, own.partition("/")[0]} if " " in own or "/" in own else {own.rpartition(".")[2]}
        written = re.compile(
            "|".join(rf"(?<!\w){re.escape(spelling)}(?!\w)" for spelling in spellings if spelling)
        )
        return [path for path, text in self._texts_with_tests.items() if written.search(text)]

    @cached_property
    def _texts_with_tests(self) -> dict[str, str]:
        texts = {path: self.base.text(path) for path in self._edited if path in self.base.files}
        # Rust keeps unit tests among its sources.
        return {path: text for path, text in texts.items() if self.is_test(path) or "#[test]" in text}
