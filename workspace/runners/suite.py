"""Runs the user's test command on a checkout of a tree."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from blackboard import atomic
from schemas.outcomes import TestResults
from text.clipping import clip
from workspace.git.draft import Draft
from workspace.process import Finished
from workspace.runners import outside, overwritten, table
from workspace.runners.project import Project
from workspace.runners.results import NAMING, none_passed, results_of
from workspace.sandbox import (
    build_cache,
    dependencies,
    environment,
    ignored,
    pins,
    readable,
    toolchains,
    watch,
)
from workspace.sandbox.checkout import Sandbox
from workspace.sandbox.variables import granted_variables

Ending = Literal["passed", "failed", "empty", "timeout", "cannot_start"]

_NO_PACKAGE = re.compile(r"No module named|PackageNotFoundError|Cannot find (module|package)")


class SuiteRun(Struct, frozen=True):
    ending: Ending
    code: int | None
    output: str
    seconds: float
    sandboxed: bool
    results: TestResults
    signalled: bool = False
    overrun: str = ""
    # The folders that a failed base depends on and could not see, each with the file that says so.
    unseen: dict[str, str] = {}


@dataclass(frozen=True)
class Suite:
    sandbox: Sandbox

    def run(self, tree: str, command: str, *, users_command: bool = False) -> SuiteRun:
        sandboxed = self.sandbox.isolates
        try:
            with self.sandbox.checkout(tree, users_command=users_command) as checkout:
                place = checkout.place
                tracked = _own_reports(place.workdir)
                project = Project(Draft(self.sandbox.store, tree), self.sandbox.policy.folder)
                with overwritten.kept(place.reports / "junit.xml") as earlier:
                    done = checkout.run(table.ask_for_names(command, project.scripts))
                files = sorted(place.reports.glob("*"))
                if not files:
                    files = sorted(_own_reports(place.workdir) - tracked)
                reports = [table.read_report(file, place.workdir) for file in earlier + files]
                diverted = clip("".join(report.log for report in reports), 900_000)
                output = checkout.redact(diverted) + done.output
                results = results_of(reports, table.read_log(output, place.workdir), checkout.redact)
                if strayed := watch.strayed(place.folder, self.sandbox.store.files(tree)):
                    nothing = TestResults(dispute=strayed, naming=NAMING)
                    return SuiteRun("cannot_start", done.code, strayed, done.seconds, sandboxed, nothing)
        except environment.SetupFailed as error:
            return SuiteRun("cannot_start", None, str(error), 0, sandboxed, TestResults())
        if done.overrun:
            # Whatever its report says, such a run is red, has no excuse, and gets no second chance.
            results = msgspec.structs.replace(results, dispute=done.overrun)
        elif done.death:
            output += f"\n[The command {done.death}.]\n"
        if place.withheld:
            names = ", ".join(map(ascii, place.withheld[:10]))
            output = f"[Not lent, because they look like secrets: {names}]\n{output}"
        ending = _ending(done, results)
        signalled = bool(done.death)
        return SuiteRun(ending, done.code, output, done.seconds, sandboxed, results, signalled, done.overrun)

    def within(self, seconds: float) -> "Suite":
        policy = msgspec.structs.replace(self.sandbox.policy, timeout_s=max(seconds, 0.1))
        return Suite(replace(self.sandbox, policy=policy))

    def run_once(self, tree: str, command: str, *, afresh: bool = False) -> SuiteRun:
        """For a base: the run is kept for every task, until something that it depended on changes."""
        policy, store, repo = self.sandbox.policy, self.sandbox.store, self.sandbox.store.repo
        installed = []
        if not policy.setup:
            landmarks = store.select(tree, dependencies.is_landmark)
            installed = dependencies.contents(dependencies.borrowed(repo, landmarks, policy.folder))
        key = (
            NAMING,
            build_cache.places(store.files(tree), policy.folder),
            tree,
            policy.folder,
            command,
            policy.setup or "",
            policy.network,
            policy.limits,
            self.sandbox.way,
        )
        try:
            granted = environment.readable_folders(store, policy)
            lent = ignored.loan(store, policy).stamp + readable.stamp(granted)
        except environment.SetupFailed:
            return self.run(tree, command)  # It reports the cause.
        tools = (toolchains.search_path(), pins.stamp(repo, policy.folder))
        around = (installed, lent, granted_variables(policy, repo), tools)
        path = store.folder / "baselines" / sha256(ascii((key, around)).encode()).hexdigest()[:24]
        with environment.slot(path, 1, self.sandbox.check_wanted):
            if afresh:
                path.unlink(missing_ok=True)
            try:
                return msgspec.json.decode(path.read_bytes(), type=SuiteRun)
            except (FileNotFoundError, msgspec.DecodeError):
                run = self.run(tree, command, users_command=True)
            if unseen := self._unseen(tree, run, granted):
                return msgspec.structs.replace(run, unseen=unseen)
            if not (run.ending == "timeout" or run.signalled or lacks_dependencies(run)):
                atomic.replace(path, msgspec.json.encode(run), sync=False)
            return run

    def _unseen(self, tree: str, run: SuiteRun, granted: tuple[Path, ...]) -> dict[str, str]:
        if run.ending not in ("failed", "cannot_start") or self.sandbox.foreign:
            return {}
        store, policy = self.sandbox.store, self.sandbox.policy
        borrowed = {}
        if not policy.setup:
            landmarks = store.select(tree, dependencies.is_landmark)
            borrowed = dependencies.borrowed(store.repo, landmarks, policy.folder)
        needed = outside.needed_folders(Draft(store, tree), store.repo, policy.folder, borrowed, granted)
        # A package need not be called as its folder is.
        if _NO_PACKAGE.search(run.output) or any(folder.name in run.output for folder in needed):
            return {str(folder): origin for folder, origin in needed.items()}
        return {}


def lacks_dependencies(run: SuiteRun) -> bool:
    """Whether nothing passed, and the likely cause is a package that is not installed."""
    if run.ending != "failed" or run.overrun:
        return run.ending == "cannot_start"
    if run.results.ran and not none_passed(run.results):
        return False
    return bool(_NO_PACKAGE.search(run.output))


def _own_reports(checkout: Path) -> set[Path]:
    found = set()
    for pattern in chain.from_iterable(runner.own_reports for runner in table.RUNNERS):
        # The run may have left a loop of links, a locked folder or a name that is too long.
        with suppress(OSError):
            for path in checkout.glob(pattern):
                with suppress(OSError, RuntimeError):
                    if path.resolve().is_relative_to(checkout.resolve()):
                        found.add(path)
    return found


def _ending(done: Finished, results: TestResults) -> Ending:
    if done.code is None:
        return "timeout"
    if results.failed or results.dispute:
        return "failed"
    if not results.ran:
        found_none = results.ran == 0 or "no tests ran" in done.output
        if found_none and done.code in (0, 5):  # pytest and unittest exit with 5 when they find no test.
            return "empty"
    if done.code == 0:
        return "passed"
    if not results.ran and (done.code in (126, 127) or table.could_not_start(done.output)):
        return "cannot_start"
    return "failed"
