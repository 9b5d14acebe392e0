"""Runs the user's test command on a checkout of a tree."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from blackboard import atomic
from schemas.outcomes import TestResults
from text.clipping import clip
from text.images import Image
from workspace.git.draft import Draft
from workspace.process import Finished, Unready
from workspace.runners import chains, jvm, node_hook, outside, overwritten, table
from workspace.runners.additions import Additions
from workspace.runners.left_reports import LeftReports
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
from workspace.sandbox.services import programs
from workspace.sandbox.variables import granted_variables

Ending = Literal["passed", "failed", "empty", "timeout", "cannot_start"]

_UNREADY = {"services": "a service did not come up", "prepare": "`prepare` failed before the command"}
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
    # It ran as it was written, since asking for names changes its outcome.
    as_written: bool = False
    unready: Unready = ""
    # As in `Finished`. A run that is kept has no images.
    images: tuple[Image, ...] = ()
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Suite:
    sandbox: Sandbox

    def run(self, tree: str, command: str, *, users_command: bool = False) -> SuiteRun:
        as_written = Additions(self.sandbox).are_left_out(command)
        return self._run(tree, command, users_command=users_command, as_written=as_written)

    def _project(self, tree: str) -> Project:
        return Project(Draft(self.sandbox.store, tree), self.sandbox.policy.folder)

    def _goes_on(self, command: str) -> bool:
        """With no known failures, the first step that fails decides the run."""
        policy = self.sandbox.policy
        return bool(policy.known_failures) and command == policy.command

    def _run(self, tree: str, command: str, *, users_command: bool, as_written: bool) -> SuiteRun:
        sandboxed, project = self.sandbox.isolates, self._project(tree)
        goes_on, preamble = self._goes_on(command), ""
        if not as_written:
            preamble, command = node_hook.preamble(project), table.ask_for_names(command, project.scripts)
        if goes_on:
            command = chains.going_on(command)
        try:
            with self.sandbox.checkout(tree, users_command=users_command) as checkout:
                place = checkout.place
                node_hook.offer(place)
                usual = [("", pattern) for runner in table.RUNNERS for pattern in runner.own_reports]
                left = LeftReports(place.workdir, project.files, usual)
                of_modules = LeftReports(place.workdir, project.files, jvm.report_globs(project.files))
                with overwritten.kept(place.reports / "junit.xml") as earlier:
                    done = checkout.run(preamble + command)
                # A report that was left unasked may hold the same tests as one that was asked for.
                files = sorted(place.reports.glob("*")) or left.written()
                files += [file for file in of_modules.written() if file not in files]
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
        elif done.unready:
            results = TestResults(dispute=_UNREADY[done.unready], naming=NAMING)
        elif done.death:
            output += f"\n[The command {done.death}.]\n"
        if place.withheld:
            names = ", ".join(map(ascii, place.withheld[:10]))
            output = f"[Not lent, because they look like secrets: {names}]\n{output}"
        ending = _ending(done, results)
        signalled = bool(done.death)
        run = SuiteRun(ending, done.code, output, done.seconds, sandboxed, results, signalled, done.overrun)
        return msgspec.structs.replace(
            run, as_written=as_written, unready=done.unready, images=done.images, left_out=done.left_out
        )

    def _run_and_check_additions(self, tree: str, command: str) -> SuiteRun:
        """Runs the command as it was written too, if asking for names may have changed its outcome."""
        run = self.run(tree, command, users_command=True)
        additions, project = Additions(self.sandbox), self._project(tree)
        has_options = table.ask_for_names(command, project.scripts) != command
        if run.as_written or self.sandbox.foreign or not (has_options or node_hook.preamble(project)):
            return run
        if run.code is None or run.signalled or run.overrun or run.unready:
            return run
        if run.code == 0 and (run.results.passed or not has_options):
            additions.remember(command, "harmless")
            return run
        if additions.finding(command) and (run.results.passed or run.code == 0):
            return run
        plain = self._run(tree, command, users_command=True, as_written=True)
        if _differs(run, plain):
            run = self.run(tree, command, users_command=True)  # A flaky test differs too, but not each time.
        if _differs(run, plain):
            additions.remember(command, "harmful")
            return plain
        additions.remember(command, "harmless")
        return run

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
            chains.going_on(command) if self._goes_on(command) else command,
            policy.setup or "",
            policy.network,
            policy.limits,
            policy.services,
            policy.prepare,
            self.sandbox.way,
        )
        try:
            granted = environment.readable_folders(store, policy)
            lent = ignored.loan(store, policy).stamp + readable.stamp(granted)
        except environment.SetupFailed:
            return self.run(tree, command)  # It reports the cause.
        lent += "".join(self.sandbox.lfs_content(tree).sources)
        tools = (toolchains.search_path(), pins.stamp(repo, policy.folder), programs.stamp(policy.services))
        around = (installed, lent, granted_variables(policy, repo), tools)
        path = store.folder / "baselines" / sha256(ascii((key, around)).encode()).hexdigest()[:24]
        with environment.slot(path, 1, self.sandbox.check_wanted):
            if afresh:
                path.unlink(missing_ok=True)
                Additions(self.sandbox).forget(command)
            with suppress(FileNotFoundError, msgspec.DecodeError):
                kept = msgspec.json.decode(path.read_bytes(), type=SuiteRun)
                if kept.as_written == Additions(self.sandbox).are_left_out(command):
                    return kept
            run = msgspec.structs.replace(self._run_and_check_additions(tree, command), images=())
            if unseen := self._unseen(tree, run, granted):
                return msgspec.structs.replace(run, unseen=unseen)
            if not (run.ending == "timeout" or run.signalled or run.unready or lacks_dependencies(run)):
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


def _differs(asked: SuiteRun, plain: SuiteRun) -> bool:
    """More tests may run when names are asked for, since some runners are told to go on after a failure."""
    if plain.code is None:
        return False
    if (asked.code == 0) != (plain.code == 0):
        return True
    ran, ran_plain = asked.results.ran or 0, plain.results.ran or 0
    if ran == ran_plain and plain.results.failed and not plain.results.unnamed_failure:
        return len(set(asked.results.failed)) > len(plain.results.failed)
    return ran_plain > 0 and ran == 0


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
