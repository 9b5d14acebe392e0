"""Tries a project's tests, and then the settings that might make more of them pass. No model is asked."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec

from pizarra.setup import lendable
from pizarra.setup.installing import install_commands
from pizarra.setup.missing import may_lack_a_package, missing_packages
from workspace.runners import narrowing
from workspace.runners.detect import package_manager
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


@dataclass(frozen=True)
class Mender:
    """`say` tells the user what is being tried."""

    sandbox: Sandbox
    project: Project
    say: Callable[[str], None]

    def attempt(self, command: str, setup: str | None, lend: tuple[str, ...]) -> Trial:
        policy = msgspec.structs.replace(self.sandbox.policy, setup=setup, lend=lend)
        suite = Suite(replace(self.sandbox, policy=policy))
        return Trial(command, setup, lend, suite.run_once(self.project.draft.tree(), command, afresh=True))

    def missing(self, trial: Trial) -> list[str]:
        failed = trial.run.ending in ("failed", "cannot_start")
        return missing_packages(trial.run.output, self.project) if failed else []

    def with_setup(self, best: Trial) -> Trial:
        """A run names only the first import that fails in each file, so each may show another to install."""
        tried, missing, last = {best.setup}, set[str](), best
        while len(tried) <= _MAX_SETUPS and self._wants_a_setup(best):
            missing |= set(self.missing(last))
            commands = install_commands(self.project, sorted(missing))
            if not (setup := next((command for command in commands if command not in tried), None)):
                break
            tried.add(setup)
            self.say(f"Lacking    {', '.join(self.missing(best)) or 'something'} ({best.summary})")
            self.say(f"Trying     {setup}")
            last = self.attempt(best.test, setup, best.lend)
            moved_on = _merit(last.run) == _merit(best.run) and self.missing(last) != self.missing(best)
            if _merit(last.run) > _merit(best.run) or moved_on:
                best = last
            elif last.run.ending == "cannot_start":
                self.say(last.run.output[-1500:])
                break
        return best

    def with_build(self, trial: Trial) -> Trial:
        """Compiled sources are built in each run. A copy of the user's would stand in for the change."""
        scripts = narrowing.scripts(self.project.text("package.json"))
        program = package_manager(self.project)
        if trial.run.ending != "failed" or "build" not in scripts or not trial.test.startswith(program):
            return trial
        self.say(f"Trying     {program} run build, before the tests ({trial.summary})")
        built = self.attempt(f"{program} run build && {trial.test}", trial.setup, trial.lend)
        return built if _merit(built.run) > _merit(trial.run) else trial

    def with_lend(self, trial: Trial) -> Trial:
        if trial.run.ending == "timeout" or (trial.run.ending == "passed" and not trial.run.results.skips):
            return trial
        globs = lendable.candidates(self.sandbox.store, self.sandbox.policy)
        if not (globs := [glob for glob in globs if glob not in trial.lend]):
            return trial
        self.say(f"Trying     with copies of the files that git ignores ({trial.summary})")
        whole = self.attempt(trial.test, trial.setup, (*trial.lend, *globs))
        if not self._gains(whole, trial):
            return trial
        self.say(f"Trying     to find which of them the tests need ({whole.summary})")
        gained = set(whole.run.results.passed) - set(trial.run.results.passed)
        files = sorted({name.partition("::")[0] for name in gained})
        command = trial.test
        if files and all(file in self.project.files for file in files):
            from_root = [f"{self.project.folder}/{file}".lstrip("/") for file in files]
            command = narrow(command, from_root, self.project.draft, self.project.folder)

        def suffice(some: list[str]) -> bool:
            tried = self.attempt(command, trial.setup, (*trial.lend, *some))
            return gained <= set(tried.run.results.passed) if gained else not self._gains(whole, tried)

        if suffice([]):
            return trial  # The first run was unlucky.
        needed = lendable.fewest(globs, suffice)
        if needed == globs:
            return whole
        least = self.attempt(trial.test, trial.setup, (*trial.lend, *needed))
        return least if self._gains(least, trial) else trial

    def _gains(self, new: Trial, old: Trial) -> bool:
        if _merit(new.run) != _merit(old.run):
            return _merit(new.run) > _merit(old.run)
        return set(self.missing(new)) < set(self.missing(old))

    def _wants_a_setup(self, trial: Trial) -> bool:
        unsure = trial.run.ending == "failed" and may_lack_a_package(trial.run.output)
        return bool(self.missing(trial)) or lacks_dependencies(trial.run) or unsure


def _merit(run: SuiteRun) -> tuple[int, ...]:
    """Orders runs from worse to better."""
    results = run.results
    passed = len(results.passed) or max((results.ran or 0) - len(results.failed), 0)
    started = run.ending not in ("cannot_start", "timeout")
    return started, passed, run.ending == "passed", bool(results.ran or results.skips), -len(results.unloaded)
