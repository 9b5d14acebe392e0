"""Whether a test run is green, given what earlier runs and the diff say that it must show."""

from msgspec import Struct

from schemas.outcomes import Evidence, NewTest, TestResults
from workspace.checks import attendance
from workspace.runners.results import excused, none_passed
from workspace.runners.suite import SuiteRun


class Expected(Struct, frozen=True):
    """`probe` is the run of the tester's files on the base. `own_command`: the task gave the command."""

    base: TestResults
    probe: TestResults
    new_tests: tuple[NewTest, ...]
    known_failures: tuple[str, ...]
    own_command: bool


class RunJudgement(Struct, frozen=True, kw_only=True):
    """A run that is not `red` may still prove too little. `absent` are old tests and `unseen` are new ones
    that did not run; `shrunk` is a lower count with no names; `doubt` says why the run cannot be believed."""

    red: bool
    may_be_a_flake: bool
    failures: tuple[str, ...]
    excused: tuple[str, ...]
    absent: tuple[str, ...]
    unseen: tuple[NewTest, ...]
    shrunk: bool
    doubt: str
    proves_nothing: bool
    evidence: Evidence
    turned_green: tuple[str, ...]

    @property
    def is_worse(self) -> bool:
        return self.red or self.shrunk or bool(self.absent)


def judge(run: SuiteRun, expected: Expected) -> RunJudgement:
    after, base, probe = run.results, expected.base, expected.probe
    forgiven = excused(after, base, expected.known_failures)
    if expected.own_command and none_passed(after) and set(after.failed) <= set(forgiven):
        forgiven = ()  # A task whose own command runs known failures and nothing else is a task to mend them.
    failures = tuple(name for name in dict.fromkeys(after.failed) if name not in forgiven)
    red = _is_red(run, failures)
    was_red = {*base.failed, *probe.failed}
    optional = excused(base, base, expected.known_failures)
    absent = [name for name in attendance.absent(base, after) if name not in optional]
    unseen = () if red else _unseen(expected, after)
    # A test that was red must turn green at once. Anything else gets a second chance.
    flaky = red and run.ending == "failed" and not after.dispute and not was_red.intersection(failures)
    return RunJudgement(
        red=red,
        may_be_a_flake=flaky,
        failures=failures,
        excused=forgiven,
        absent=tuple(dict.fromkeys(absent)),
        unseen=unseen,
        shrunk=not red and not base.passed and (after.ran or 0) < (base.ran or 0),
        doubt=after.dispute or ("" if red else _silence(expected, after)),
        proves_nothing=run.ending == "empty" or none_passed(after) or (not after.ran and bool(after.skipped)),
        evidence=attendance.evidence_of(after),
        turned_green=tuple(attendance.turned_green((base, probe), after)),
    )


def _is_red(run: SuiteRun, unexcused: tuple[str, ...]) -> bool:
    if run.ending in ("passed", "empty"):
        return False
    # Known failures excuse a run only if they are all that failed, and it ended in the ordinary way.
    ordinary = run.ending == "failed" and run.code is not None and 0 <= run.code < 126
    explained = run.results.failed and not (unexcused or run.results.unnamed_failure or run.results.dispute)
    return not (ordinary and explained)


def _unseen(expected: Expected, after: TestResults) -> tuple[NewTest, ...]:
    if after.passed:
        return tuple(attendance.unseen(expected.new_tests, expected.probe, after))
    if after.ran is None:
        return ()  # The runner says nothing of its tests, and the report says so.
    # Only the count can tell. A file that did not load counted as one test.
    old = (expected.base.ran or 0) - len(expected.base.unloaded)
    return expected.new_tests if after.ran < old + len(expected.new_tests) else ()


def _silence(expected: Expected, after: TestResults) -> str:
    earlier = (expected.base, expected.probe)
    if any(results.totalled for results in earlier) and not after.totalled:
        return "the runner ended without its totals, which it printed on the base"
    if any(results.ran is not None for results in earlier) and after.ran is None:
        return "the runner named and counted no test, as it did on the base"
    return ""
