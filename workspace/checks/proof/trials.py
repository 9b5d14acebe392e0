"""Asks the tests whether they notice altered work, with as little running as gives a sure answer."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property
from posixpath import join

from msgspec.structs import replace

from blackboard.clock import awake
from workspace.checks.green_run import is_name_of
from workspace.checks.new_tests import new_tests
from workspace.checks.proof.alterations import code_lines
from workspace.checks.proof.verdicts import Verdict, failures, verdict
from workspace.git import paths
from workspace.git.draft import Draft
from workspace.runners import table
from workspace.runners.project import Project
from workspace.runners.suite import Suite, SuiteRun

# A suite that is quicker than this gains nothing from a run that checks a part of it.
_WORTH_NARROWING_S = 1.0
# An old test is believed once this many of its failures have come again.
_REPEATS = 2
_MAX_TARGETS = 100


class OutOfTime(Exception):
    pass


def _hung_s(green: SuiteRun) -> float:
    return 4 * green.seconds + 3


class Trials:
    """`green` is the run of `command` on `tree`. The tests that fail in it count for nothing."""

    def __init__(
        self,
        suite: Suite,
        base: str,
        tree: str,
        command: str,
        green: SuiteRun,
        flaky: Collection[str],
        limit_s: float,
    ) -> None:
        self._suite, self._command, self._green = suite, command, green
        self._base, self._changed = Draft(suite.sandbox.store, base), Draft(suite.sandbox.store, tree)
        self._tree, self._folder = tree, suite.sandbox.policy.folder
        self._scripts = Project(self._changed, self._folder).scripts
        self._deadline = awake() + limit_s
        self._flaky = set(flaky)
        self._repeated: Counter[str] = Counter()
        self._greens: dict[str, SuiteRun | None] = {command: green}
        # Tests that noticed something when the change's own did not. They are likely to notice its neighbour.
        self._watchers: list[str] = []

    def judge(self, altered: str) -> Verdict:
        """It may raise OutOfTime."""
        if part := self._part(self._watchers):
            found, _ = self._ask(altered, part)
            if found != "missed":
                return found
        found, noticers = self._ask(altered, self._whole)
        if self._green.seconds >= _WORTH_NARROWING_S:
            for name in sorted(noticers)[:1]:
                self._remember(name)
        return found

    def _ask(self, altered: str, command: str) -> tuple[Verdict, set[str]]:
        """The verdict, and the tests that noticed."""
        while True:
            green = self._green_run(command)
            assert green
            asked = self._stopping_early(command, green)
            run = self._run(altered, asked, green)
            if not run.results.ran and self._green_run(asked) is None:
                continue  # It was not the runner that it looked like, and refuses the option.
            if run.ending == "timeout" and self._has_slowed(command, green):
                continue
            found, noticers = verdict(run, green, self._flaky), failures(run, green) - self._flaky
            if not noticers or any(map(self._is_believed, noticers)):
                return found, noticers
            again = noticers & failures(self._run(altered, asked, green), green)
            self._flaky |= noticers - again
            self._repeated.update(again)
            if again:
                return found, again

    def _stopping_early(self, command: str, green: SuiteRun) -> str:
        # A failure that counts for nothing would hide the tests after it.
        if green.results.failed or self._flaky:
            return command
        stopping = table.stop_early(command)
        if self._greens.get(stopping, green) is None:
            return command
        return stopping

    def _has_slowed(self, command: str, green: SuiteRun) -> bool:
        """Whether a busy machine could explain a timeout. Then later runs get more time."""
        now = self._run(self._tree, command, green)
        if now.seconds < _hung_s(green) / 2:
            return False
        self._greens[command] = replace(green, seconds=now.seconds)
        return True

    def _is_believed(self, name: str) -> bool:
        return name in self._added or self._repeated[name] >= _REPEATS

    def _run(self, tree: str, command: str, green: SuiteRun) -> SuiteRun:
        left_s, hung_s = self._deadline - awake(), _hung_s(green)
        if left_s <= 0:
            raise OutOfTime
        run = self._suite.within(min(left_s, hung_s)).run(tree, command)
        if run.ending == "timeout" and left_s < hung_s:
            raise OutOfTime
        return run

    def _green_run(self, command: str) -> SuiteRun | None:
        """None if a command that we made does not work on the change itself."""
        if command not in self._greens:
            run = self._run(self._tree, command, self._green)
            # Part of a suite may miss a coverage threshold.
            works = run.ending == "passed" or (run.ending == "failed" and bool(run.results.passed))
            if not works or not set(run.results.failed) <= set(self._green.results.failed):
                self._greens[command] = None
            else:
                self._greens[command] = run
        return self._greens[command]

    @cached_property
    def _whole(self) -> str:
        """The user's command, without the linters that would object to an alteration before a test could."""
        command = table.without_linters(self._command, self._scripts)
        run = self._green_run(command)
        if run and run.results.ran == self._green.results.ran:
            return command
        return self._command

    def _part(self, watchers: list[str]) -> str | None:
        """The command for the change's own tests and these, if there is one that is quicker."""
        if self._green.seconds < _WORTH_NARROWING_S:
            return None
        targets = list(dict.fromkeys(watchers + self._own_targets))
        command = table.narrow(self._whole, targets, self._changed, self._folder)
        run = self._green_run(command)
        if command == self._whole or run is None or run.results.ran == self._green.results.ran:
            return None
        return command

    def _remember(self, name: str) -> None:
        target = self._target(name)
        if target and target not in self._watchers and self._part([target, *self._watchers]):
            self._watchers = [target, *self._watchers]

    def _target(self, name: str) -> str | None:
        """What makes a runner run this test, where its name tells."""
        path = join(self._folder, name.partition("::")[0])
        if path not in self._changed.files:
            path = join(self._folder, "/".join(name.split(".")[:-2]) + ".py")  # As unittest names it.
            return path if path in self._changed.files else None
        if path.endswith(".py"):
            return join(self._folder, name.partition("[")[0])
        return path

    @cached_property
    def _added(self) -> set[str]:
        """The tests that the change adds, as the runner names them."""
        written, added = new_tests(self._base, self._changed), set()
        for name in self._green.results.passed:
            if any(is_name_of(test, name) for test in written if test.name in name):
                added.add(name)
        return added

    @cached_property
    def _own_targets(self) -> list[str]:
        """The added tests, and the whole of each changed file of tests in which none can be named."""
        named = sorted(set(filter(None, map(self._target, self._added))))
        if len(named) > _MAX_TARGETS:
            named = []
        files = []
        for path in self._suite.sandbox.store.written(self._base.tree(), self._tree):
            holds_cases = paths.is_test(path.rpartition("/")[2]) and code_lines(path, b"") is not None
            if holds_cases and not any(target.partition("::")[0] == path for target in named):
                files.append(path)
        return named + files
