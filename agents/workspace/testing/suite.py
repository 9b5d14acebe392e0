"""Runs the user's test command on a fresh export of a tree."""

import os
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from agents.workspace.git import paths
from agents.workspace.git.store import Store
from agents.workspace.sandbox import dependencies, environment, isolation, toolchains
from agents.workspace.sandbox.process import Finished
from agents.workspace.sandbox.variables import granted_variables, redact
from agents.workspace.testing.results import none_passed, read_results
from blackboard import atomic
from blackboard.board import Board
from schemas.config import TestPolicy
from schemas.outcomes import TestResults

Ending = Literal["passed", "failed", "empty", "timeout", "cannot_start"]

_NO_RUNNER = re.compile(
    r"^\S*python[\d.]*: (No module named|can't open file)|^error: Failed to spawn|^bwrap: |Missing script:"
    r"|No rule to make target|^make.*Error 127|^\S*sh: .*not found$|node_modules missing"
    r"|^error: no matching package named|^error: failed to (download|get) |^\S+: .*: dial tcp",
    re.MULTILINE,
)
_NO_PACKAGE = re.compile(r"No module named|PackageNotFoundError|Cannot find (module|package)")
_OWN_REPORTS = ("junit*.xml", "report.xml", "*/junit*.xml", "target/surefire-reports/TEST-*.xml")


class SuiteRun(Struct, frozen=True):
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

    def run(self, tree: str, command: str) -> SuiteRun:
        sandboxed = isolation.is_sandboxed(self.policy.sandbox)
        variables = granted_variables(self.policy, self.store.repo)
        try:
            prepared = self._prepared(tree)
        except environment.SetupFailed as error:
            return SuiteRun("cannot_start", None, str(error), 0, sandboxed, TestResults())
        folder = self.board.work / "checkouts" / f"{self.owner}.{secrets.token_hex(4)}"
        slots = self.policy.parallel or os.cpu_count() or 1
        with environment.slot(self.store.folder / "tests", slots, self.check_wanted):
            try:
                place = self._place(tree, folder, prepared, variables)
                tracked = _reports(place.checkout)
                done = isolation.run(
                    command, place, self.policy.sandbox, self.policy.timeout_s, self.check_wanted
                )
                reports = sorted(place.reports.glob("*.xml")) or sorted(_reports(place.checkout) - tracked)
                found = read_results(done.output, reports, place.checkout)
            finally:
                environment.remove(folder)
        passed, failed = (tuple(redact(n, variables) for n in ns) for ns in (found.passed, found.failed))
        results, output = TestResults(found.ran, passed, failed), redact(done.output, variables)
        return SuiteRun(_ending(done, found), done.code, output, done.seconds, sandboxed, results)

    def run_once(self, tree: str, command: str, *, afresh: bool = False) -> SuiteRun:
        """For a base: the run is kept for every task, until something that it depended on changes."""
        policy, repo = self.policy, self.store.repo
        installed = (
            [] if policy.setup else dependencies.contents(dependencies.borrowed(repo, self.store.files(tree)))
        )
        key = (tree, command, policy.setup or "", policy.network, isolation.is_sandboxed(policy.sandbox))
        outside = (installed, granted_variables(policy, repo), toolchains.search_path())
        path = self.store.folder / "baselines" / sha256(ascii((key, outside)).encode()).hexdigest()[:24]
        with environment.slot(path, 1, self.check_wanted):
            if afresh:
                path.unlink(missing_ok=True)
            try:
                return msgspec.json.decode(path.read_bytes(), type=SuiteRun)
            except (FileNotFoundError, msgspec.DecodeError):
                run = self.run(tree, command)
            if run.ending not in ("timeout", "cannot_start") and not lacks_dependencies(run):
                atomic.replace(path, msgspec.json.encode(run), sync=False)
            return run

    def with_lock_files(self, base: str, tree: str) -> str:
        """`tree`, with the lock files that `setup` writes for its changed manifests."""
        changed = [file.path for file in self.store.changes(base, tree)] if self.policy.setup else []
        try:
            prepared = self._prepared(tree) if any(map(_is_manifest_or_lock, changed)) else None
        except environment.SetupFailed:
            return tree  # The test run that follows reports it.
        return environment.with_lock_files(prepared, self.store, tree, self.policy) if prepared else tree

    def _prepared(self, tree: str) -> Path | None:
        if not self.policy.setup:
            return None
        return environment.prepared(self.store, tree, self.policy, self.board.root, self.check_wanted)

    def _place(
        self, tree: str, folder: Path, prepared: Path | None, variables: dict[str, str]
    ) -> isolation.Place:
        self.store.export(tree, folder / "checkout")
        files = self.store.files(tree)
        if prepared:
            lent = dependencies.submodules(self.store.repo, files)
            lent |= environment.copy_outputs(folder / "checkout", prepared)
        else:
            lent = dependencies.borrowed(self.store.repo, files)
            dependencies.copy_version_files(self.store.repo, files, folder / "checkout")
        home = self.store.folder / "home" if prepared else None
        return isolation.Place(
            folder, self.store.repo, self.board.root, lent, home, variables, self.policy.network
        )


def lacks_dependencies(run: SuiteRun) -> bool:
    """Whether nothing passed, and the likely cause is a package that is not installed."""
    nothing = run.ending == "failed" and (none_passed(run.results) or not run.results.ran)
    return run.ending == "cannot_start" or (nothing and bool(_NO_PACKAGE.search(run.output)))


def _is_manifest_or_lock(path: str) -> bool:
    return paths.is_manifest(path) or paths.is_lock(path)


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
