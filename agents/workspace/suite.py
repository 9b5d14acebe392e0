"""Runs the user's test command on a fresh export of a tree."""

import os
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from agents.workspace import environment, paths, sandbox
from agents.workspace.process import Finished
from agents.workspace.results import read_results
from agents.workspace.store import Blob, Store
from blackboard.board import Board
from schemas.config import TestPolicy
from schemas.outcomes import TestResults

Ending = Literal["passed", "failed", "empty", "timeout", "cannot_start"]

_NO_RUNNER = re.compile(
    r"^\S*python[\d.]*: (No module named|can't open file)|^error: Failed to spawn|^bwrap: |Missing script:"
    r"|No rule to make target|^make.*Error 127|^\S*sh: .*not found$|node_modules missing",
    re.MULTILINE,
)
_OWN_REPORTS = ("junit*.xml", "report.xml", "*/junit*.xml", "target/surefire-reports/TEST-*.xml")
_SHORTEST_SECRET = 4


class Run(Struct, frozen=True):
    ending: Ending
    code: int | None
    output: str
    seconds: float
    sandboxed: bool
    results: TestResults


@dataclass(frozen=True)
class Suite:
    board: Board
    store: Store
    policy: TestPolicy
    owner: str
    check_wanted: Callable[[], None]

    def run(self, tree: str, command: str) -> Run:
        sandboxed = sandbox.is_sandboxed(self.policy.sandbox)
        variables = environment.granted_variables(self.policy, self.store.repo)
        try:
            prepared = self._prepared(tree)
        except environment.SetupFailed as error:
            return Run("cannot_start", None, str(error), 0, sandboxed, TestResults())
        folder = self.board.work / "checkouts" / f"{self.owner}.{secrets.token_hex(4)}"
        slots = self.policy.parallel or os.cpu_count() or 1
        with environment.turn(self.store.folder / "tests", slots, self.check_wanted):
            try:
                place = self._place(tree, folder, prepared, variables)
                tracked = _reports(place.checkout)
                done = sandbox.run(
                    command, place, self.policy.sandbox, self.policy.timeout_s, self.check_wanted
                )
                reports = sorted(place.reports.glob("*.xml")) or sorted(_reports(place.checkout) - tracked)
                found = read_results(done.output, reports, place.checkout)
            finally:
                environment.remove(folder)
        passed, failed = (
            tuple(_redact(n, variables) for n in names) for names in (found.passed, found.failed)
        )
        results = TestResults(found.ran, passed, failed)
        return Run(
            _ending(done, found), done.code, _redact(done.output, variables), done.seconds, sandboxed, results
        )

    def with_lock_files(self, base: str, tree: str) -> str:
        """`tree`, with the lock files that `setup` writes for its changed manifests."""
        if not self.policy.setup or not any(
            paths.is_manifest(f.path) for f in self.store.changes(base, tree)
        ):
            return tree
        try:
            prepared = self._prepared(tree)
        except environment.SetupFailed:
            return tree  # The test run that follows reports it.
        assert prepared
        checkout = (prepared / "checkout").resolve()
        edits: dict[str, Blob | None] = {}
        for path, blob in self.store.files(tree).items():
            file = checkout / path
            if paths.is_lock(path) and file.resolve() == file and file.is_file():
                edits[path] = self.store.write(file.read_bytes(), blob.mode)
        return self.store.edit(tree, edits)

    def _prepared(self, tree: str) -> Path | None:
        if not self.policy.setup:
            return None
        return environment.prepared(self.store, tree, self.policy, self.board.root, self.check_wanted)

    def _place(
        self, tree: str, folder: Path, prepared: Path | None, variables: dict[str, str]
    ) -> sandbox.Place:
        self.store.export(tree, folder / "checkout")
        files = self.store.files(tree)
        lent = environment.borrowed(self.store.repo, files)
        if prepared:
            submodules = {path: source for path, source in lent.items() if path in files}
            lent = submodules | environment.furnish(folder / "checkout", prepared)
        home = self.store.folder / "home" if prepared else None
        return sandbox.Place(
            folder, self.store.repo, self.board.root, lent, home, variables, self.policy.network
        )


def _reports(checkout: Path) -> set[Path]:
    found = (path for pattern in _OWN_REPORTS for path in checkout.glob(pattern))
    return {path for path in found if path.resolve().is_relative_to(checkout.resolve())}


def _ending(done: Finished, results: TestResults) -> Ending:
    if done.code is None:
        return "timeout"
    if results.failed:
        return "failed"
    # pytest and unittest exit with 5 when they find no test.
    if done.code in (0, 5) and (results.ran == 0 or (not results.ran and "no tests ran" in done.output)):
        return "empty"
    if done.code == 0:
        return "passed"
    if not results.ran and (done.code in (126, 127) or _NO_RUNNER.search(done.output[-4000:])):
        return "cannot_start"
    return "failed"


def _redact(text: str, variables: dict[str, str]) -> str:
    for name, value in sorted(variables.items(), key=lambda pair: -len(pair[1])):
        if len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, f"[{name}]")
    return text
