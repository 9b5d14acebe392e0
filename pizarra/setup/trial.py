"""Tries a project's tests, and then the settings that might make more of them pass. No model is asked."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import msgspec

from pizarra.setup import ignored_files
from pizarra.setup.install_commands import install_commands
from pizarra.setup.missing_packages import may_lack_a_package, missing_packages
from workspace.runners.declared.candidate import Candidate
from workspace.runners.project import Project
from workspace.runners.results import describe_counts
from workspace.runners.suite import Suite, SuiteRun, lacks_dependencies
from workspace.runners.table import narrow
from workspace.sandbox.checkout import Sandbox

_MAX_SETUPS = 5


@dataclass(frozen=True)
class Trial:
    """Settings, and how the tests ran under them."""

    test: str
    setup: str | None
    lend: tuple[str, ...]
    run: SuiteRun

    @property
    def summary(self) -> str:
        results = self.run.results
        return self.run.ending.replace("_", " ") + describe_counts(results.ran, results.skips)

    @property
    def score(self) -> tuple[int, ...]:
        """Orders trials from worse to better."""
        ending, results = self.run.ending, self.run.results
        started = ending not in ("cannot_start", "timeout") and not self.run.unready
        passed = len(results.passed)
        if not passed and results.ran:
            passed = max(results.ran - len(results.failed), 0)
        found_tests = bool(results.ran or results.skips)
        return started, passed, ending == "passed", found_tests, -len(results.unloaded)


@dataclass(frozen=True)
class Trials:
    """`say` tells the user what is being tried."""

    sandbox: Sandbox
    project: Project
    say: Callable[[str], None]
    # The declaration whose dependencies are installed. None stands for the likeliest.
    candidate: Candidate | None = None
    # Every trial so far, also those that were discarded.
    history: list[Trial] = field(default_factory=list)

    def run(self, command: str, setup: str | None, lend: tuple[str, ...]) -> Trial:
        policy = msgspec.structs.replace(self.sandbox.policy, setup=setup, lend=lend)
        suite = Suite(replace(self.sandbox, policy=policy))
        trial = Trial(command, setup, lend, suite.run_once(self.project.draft.tree(), command, afresh=True))
        self.history.append(trial)
        return trial

    def improve(self, best: Trial, *, setup: bool, build: bool, lend: bool) -> Trial:
        """The flags say what may be changed. What the user chose stays."""
        if setup:
            best = self._with_setup(best)
        if build:
            best = self._with_build(best)
        if lend and (lent := self._with_ignored_files(best)):
            best = lent
            if setup:  # A file that now loads may import a package that is not there.
                best = self._with_setup(best)
        return best

    def missing(self, trial: Trial) -> list[str]:
        if trial.run.ending in ("failed", "cannot_start"):
            return missing_packages(trial.run.output, self.project)
        return []

    def _with_setup(self, best: Trial) -> Trial:
        """A run names only the first import that fails in each file, so each may show another to install."""
        tried, missing, last = {best.setup}, set[str](), best
        while len(tried) <= _MAX_SETUPS and self._wants_a_setup(best):
            missing.update(self.missing(last))
            commands = install_commands(self.project, sorted(missing), self.candidate)
            untried = [command for command in commands if command not in tried]
            if not untried:
                break
            setup = untried[0]
            tried.add(setup)
            self.say(f"Lacking    {', '.join(self.missing(best)) or 'something'} ({best.summary})")
            self.say(f"Trying     {setup}")
            last = self.run(best.test, setup, best.lend)
            # A package that is there at last may stop the tests in another way, which is the one to show.
            moved_on = last.score == best.score and self.missing(last) != self.missing(best)
            if last.run.ending == "failed" and last.score[:2] == best.score[:2]:
                moved_on |= bool(set(self.missing(best)) - set(self.missing(last)))
            if last.score > best.score or moved_on:
                best = last
            elif last.run.ending == "cannot_start":
                self.say(last.run.output[-1500:])
                break
        return best

    def _wants_a_setup(self, trial: Trial) -> bool:
        if self.missing(trial) or lacks_dependencies(trial.run):
            return True
        return trial.run.ending == "failed" and may_lack_a_package(trial.run.output)

    def _with_build(self, trial: Trial) -> Trial:
        """Compiled sources are built in each run. A copy of the user's would stand in for the change."""
        manager = self.project.package_manager
        can_build = "build" in self.project.scripts and trial.test.startswith(manager)
        if trial.run.ending != "failed" or not can_build:
            return trial
        self.say(f"Trying     {manager} run build, before the tests ({trial.summary})")
        built = self.run(f"{manager} run build && {trial.test}", trial.setup, trial.lend)
        if built.score > trial.score:
            return built
        return trial

    def _with_ignored_files(self, trial: Trial) -> Trial | None:
        """None if copies of them do not help."""
        if trial.run.ending == "timeout" or (trial.run.ending == "passed" and not trial.run.results.skips):
            return None
        candidates = ignored_files.candidates(self.sandbox.store, self.sandbox.policy)
        globs = [glob for glob in candidates if glob not in trial.lend]
        if not globs:
            return None
        self.say(f"Trying     with copies of the files that git ignores ({trial.summary})")
        whole = self.run(trial.test, trial.setup, (*trial.lend, *globs))
        if not self._is_better(whole, trial):
            return None
        self.say(f"Trying     to find which of them the tests need ({whole.summary})")
        gained = set(whole.run.results.passed) - set(trial.run.results.passed)
        command = self._narrowed_to(gained, trial.test)

        def suffice(some: list[str]) -> bool:
            tried = self.run(command, trial.setup, (*trial.lend, *some))
            if gained:
                return gained.issubset(tried.run.results.passed)
            return not self._is_better(whole, tried)

        if suffice([]):
            return None  # The first run was unlucky.
        needed = ignored_files.fewest(globs, suffice)
        if needed == globs:
            return whole
        least = self.run(trial.test, trial.setup, (*trial.lend, *needed))
        if self._is_better(least, trial):
            return least
        return None

    def _narrowed_to(self, tests: set[str], command: str) -> str:
        targets = set()
        for name in tests:
            file = name.partition("::")[0]
            if file not in self.project.files:
                return command
            targets.add(posixpath.join(self.project.folder, file))
        return narrow(command, sorted(targets), self.project.draft, self.project.folder)

    def _is_better(self, new: Trial, old: Trial) -> bool:
        if new.score != old.score:
            return new.score > old.score
        return set(self.missing(new)) < set(self.missing(old))
