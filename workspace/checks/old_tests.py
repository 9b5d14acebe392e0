"""Runs the base's own tests, as the base has them, on the change."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from msgspec.structs import replace

from schemas.outcomes import TestResults
from workspace.checks.green_run import Expected, RunJudgement, judge
from workspace.git.draft import Draft
from workspace.git.store import Blob
from workspace.runners.suite import Suite, SuiteRun
from workspace.runners.table import misses_coverage

_NAMED_FAILURES = 10


@dataclass(frozen=True)
class OldTests:
    """`green` is the judgement of the change's own run. `own_tests` are no old tests: see `Guard`."""

    suite: Suite
    command: str
    base: Draft
    changed: Draft
    expected: Expected
    green: RunJudgement
    own_tests: Collection[str]

    def failure(self, edited: Collection[str], waived: Collection[str]) -> str | None:
        """What fails once the `edited` files are put back, or None if the old tests do not need them."""
        only_adds = not any(map(self._is_old, edited))
        if only_adds and self._base_found_no_test():
            return None
        is_whole = not any(path in self.own_tests for path in edited)
        faults = []
        for tree in dict.fromkeys(self._trees(edited, waived)):
            fault = self._fault(tree, is_whole)
            if fault is None:
                return None
            faults.append(fault)
        return faults[0]

    def _is_old(self, path: str) -> bool:
        return path in self.base.files and path not in self.own_tests

    def _base_found_no_test(self) -> bool:
        """Some runners fail for that. One that counts tests on the change would have counted the base's."""
        base = self.expected.base
        if self.green.evidence == "exit_code" or base.ran or base.failed or base.unnamed_failure:
            return False
        return self.suite.run_once(self.base.tree(), self.command).ending != "passed"

    def _trees(self, edited: Collection[str], waived: Collection[str]) -> Iterator[str]:
        """The ways to put the files back. The old tests have to pass in one of them."""
        store, tree = self.base.store, self.changed.tree()
        sources = {}
        for file in store.changes(self.base.tree(), tree):
            if file.path not in edited:
                sources[file.path] = self.changed.text(file.path)
        # A waived edit may be what an old test needs, or may itself need a file that is put back.
        for files in ([path for path in edited if path not in waived], edited):
            back: dict[str, Blob | None] = {}
            emptied: dict[str, Blob | None] = {}
            for path in files:
                if self._is_old(path):
                    back[path] = self.base.files[path]
                    continue
                back[path] = None
                if self._is_named(PurePosixPath(path), sources):
                    emptied[path] = store.write(b"", "100644")
            yield store.edit(tree, back)
            # A new file cannot go if the command names it, or the source does, as with Rust's `mod tests;`.
            yield store.edit(tree, back | emptied)

    def _is_named(self, file: PurePosixPath, sources: dict[str, str]) -> bool:
        """A word that it merely shares is not enough: `total.skip` disarms a test even when it is empty."""
        if not file.suffix:
            return False
        as_module = re.compile(rf"\b{re.escape(file.stem)}\b")
        for path, text in sources.items():
            if file.name in text or (path.endswith(file.suffix) and as_module.search(text)):
                return True
        return bool(as_module.search(self.command))

    def _fault(self, tree: str, is_whole: bool) -> str | None:
        expected = replace(
            self.expected,
            probe=TestResults(),
            new_tests=(),
            own_command=self.expected.own_command and not self.green.excused,
        )
        if tree == self.base.tree():
            run = self.suite.run_once(tree, self.command)
        else:
            run = self.suite.run(tree, self.command)
        judged = judge(run, expected)
        if judged.may_be_a_flake and not _lacks_only_coverage(run, judged):
            run = self.suite.run(tree, self.command)
            judged = judge(run, expected)
        if run.overrun:
            return f"the run of the old tests was stopped: {run.overrun}"
        if judged.failures:
            return f"these old tests fail: {_listed(judged.failures)}"
        if judged.red and not _lacks_only_coverage(run, judged):
            if run.ending == "timeout":
                return "the old tests do not end in time"
            return "the old tests fail"
        absent = [name for name in judged.absent if name not in self.green.absent]
        if not is_whole:
            absent = [name for name in absent if name in run.results.skipped]
        if absent:
            return f"these old tests do not run: {_listed(absent)}"
        if is_whole and (judged.shrunk or judged.doubt):
            return "not all the old tests run"
        return None


def _lacks_only_coverage(run: SuiteRun, judged: RunJudgement) -> bool:
    """The old tests cannot be expected to cover new code."""
    if judged.failures or judged.doubt:
        return False
    return misses_coverage(run.output)


def _listed(names: Collection[str]) -> str:
    listed = ", ".join(list(names)[:_NAMED_FAILURES])
    if len(names) > _NAMED_FAILURES:
        listed += f" and {len(names) - _NAMED_FAILURES} more"
    return listed
