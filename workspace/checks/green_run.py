"""Whether a test run is green, given what earlier runs and the diff say that it must show.

An exit code and a count can both be made up, so a run is judged by which tests were seen in it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from msgspec import Struct

from schemas.outcomes import Evidence, NewTest, TestResults
from workspace.runners.results import excused, none_passed
from workspace.runners.runner import SUBTEST
from workspace.runners.suite import SuiteRun

# A time, an address or a random number or id, as a word of a test's title.
_RANDOM_WORD = re.compile(r"(?<![\w/])(?=[\da-fTZx:.+-]{8})[a-f]*\d[\da-fTZx:.+-]*(?!\w)")
_FILE_SUFFIX = re.compile(r"(\.(test|spec))?\.(py|[cm]?[jt]sx?|rs)\b")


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


def judge(run: SuiteRun, expected: Expected) -> RunJudgement:
    after, base, probe = run.results, expected.base, expected.probe
    forgiven = excused(after, base, expected.known_failures)
    if expected.own_command and none_passed(after) and set(after.failed) <= set(forgiven):
        forgiven = ()  # A task whose own command runs known failures and nothing else is a task to mend them.
    failures = _without(after.failed, forgiven)
    red = _is_red(run, failures)
    unseen: tuple[NewTest, ...] = ()
    may_be_a_flake, shrunk, doubt = False, False, after.dispute
    if not red:
        unseen = _unseen(expected, after)
        shrunk = not base.passed and (after.ran or 0) < (base.ran or 0)
        if not doubt:
            doubt = _unusual_silence(expected, after)
    elif run.ending == "failed" and not after.dispute:
        # A new test must turn green at once. An old one gets a second chance even if it failed on the base,
        # whose one run may have been as unlucky.
        may_be_a_flake = set(failures).isdisjoint(_without(probe.failed, {*base.passed, *base.failed}))
    return RunJudgement(
        red=red,
        may_be_a_flake=may_be_a_flake,
        failures=failures,
        excused=forgiven,
        absent=_without(no_longer_run(base, after), excused(base, base, expected.known_failures)),
        unseen=unseen,
        shrunk=shrunk,
        doubt=doubt,
        proves_nothing=_proves_nothing(run),
        evidence=_evidence(after),
        turned_green=_turned_green(expected, after),
    )


def no_longer_run(earlier: TestResults, after: TestResults) -> list[str]:
    """The tests that ran earlier, red or green, and did not run now. Skipped is not run."""
    if _evidence(after) == "count" and not earlier.passed:
        return [name for name in earlier.failed if name in after.skipped]  # This runner names only failures.
    before, ran = earlier.passed + earlier.failed, {*after.passed, *after.failed}
    gone = _without(before, ran)
    # A title that is made anew at each run stands for an earlier one of its form, one for one.
    shortfall = Counter(map(_without_random_words, gone))
    shortfall -= Counter(map(_without_random_words, ran.difference(before)))
    # Parameters may come from the code, so a case may go as long as its test still runs and none is skipped.
    still_run = set(map(_without_parameters, ran))
    still_run -= set(map(_without_parameters, set(after.skipped).difference(earlier.skipped)))
    absent = []
    for name in gone:
        if _without_random_words(name) not in shortfall or _without_parameters(name) in still_run:
            continue
        if name not in earlier.unloaded or not _loads_now(name, ran.difference(earlier.passed)):
            absent.append(name)
    # Such subtests have no names, so only their number shows that one which ran is skipped now.
    for name in Counter(after.skipped) - Counter(earlier.skipped):
        if name.endswith(SUBTEST) and name.removesuffix(SUBTEST) in before:
            absent.append(name.removesuffix(SUBTEST))
    return absent


def _is_red(run: SuiteRun, unexcused: tuple[str, ...]) -> bool:
    if run.ending in ("passed", "empty"):
        return False
    # Known failures excuse a run only if it ended in the ordinary way, and they are all that failed.
    if run.ending != "failed" or run.code not in range(126):
        return True
    if unexcused or run.results.unnamed_failure or run.results.dispute:
        return True
    return not run.results.failed


def _proves_nothing(run: SuiteRun) -> bool:
    if run.ending == "empty" or none_passed(run.results):
        return True
    return bool(run.results.skipped) and not run.results.ran


def _evidence(results: TestResults) -> Evidence:
    if results.passed:
        return "names"
    if results.ran:
        return "count"
    return "exit_code"


def _unseen(expected: Expected, after: TestResults) -> tuple[NewTest, ...]:
    """The new tests that did not run, or of which a case was skipped or ran only on the base."""
    if after.passed:
        ran, lost = after.passed + after.failed, (*after.skipped, *no_longer_run(expected.probe, after))
        unseen = []
        for test in expected.new_tests:
            if not _is_among(test, ran) or _is_among(test, lost):
                unseen.append(test)
        return tuple(unseen)
    if after.ran is None:
        return ()  # The runner says nothing of its tests, and the report says so.
    # Only the count can tell. A file that did not load counted as one test.
    old = (expected.base.ran or 0) - len(expected.base.unloaded)
    if after.ran < old + len(expected.new_tests):
        return expected.new_tests
    return ()


def _unusual_silence(expected: Expected, after: TestResults) -> str:
    base, probe = expected.base, expected.probe
    if not after.totalled and (base.totalled or probe.totalled):
        return "the runner ended without its totals, which it printed on the base"
    if after.ran is None and (base.ran, probe.ran) != (None, None):
        return "the runner named and counted no test, as it did on the base"
    return ""


def _turned_green(expected: Expected, after: TestResults) -> tuple[str, ...]:
    """The tests that pass now and failed before, alone or because their file did not load."""
    base, probe = expected.base, expected.probe
    red, green = {*base.failed, *probe.failed}, {*base.passed, *probe.passed}
    unloaded = {_parts(file)[-1] for file in base.unloaded + probe.unloaded}
    turned = []
    for name in after.passed:
        if name in red or (name not in green and unloaded.intersection(_parts(name)[:-1])):
            turned.append(name)
    return tuple(turned)


def _loads_now(file: str, newly_run: Collection[str]) -> bool:
    """A file that did not load stood for its tests, and now they stand for it."""
    stem = _parts(file)[-1]
    for name in newly_run:
        if stem in _parts(name)[:-1]:
            return True
        if file.endswith(("js", "ts")) and "::" not in name:
            return True  # node's own runner does not say in which file a test is.
    return False


def _is_among(test: NewTest, names: Iterable[str]) -> bool:
    return any(is_name_of(test, name) for name in names if test.name in name)


def is_name_of(test: NewTest, name: str) -> bool:
    if test.path.endswith(".py"):
        parts = _parts(_without_parameters(name))
        # unittest, run as a script, calls the module __main__.
        if PurePosixPath(test.path).stem not in parts and "__main__" not in parts:
            return False
        return bool(re.fullmatch(rf"{test.name}(_\d\w*)?", parts[-1]))  # Some libraries number the cases.
    # A nested class is reported as `Outer$Inner`.
    if test.path.endswith(".java") and PurePosixPath(test.path).stem not in re.split(r"::|[.$]", name):
        return False
    file = re.match(r"(\S+\.[cm]?[jt]sx?)::", name)
    if file and not f"/{test.path}".endswith(f"/{file[1]}") and not _is_compiled_from(test.path, file[1]):
        return False
    return bool(re.search(rf"(?<!\w){re.escape(test.name)}$", name))


def _is_compiled_from(source: str, file: str) -> bool:
    """As in `tsc && node --test dist`."""
    written, ran = PurePosixPath(source), PurePosixPath(file)
    return written.stem == ran.stem and "ts" in written.suffix and "js" in ran.suffix


def _parts(name: str) -> list[str]:
    """Its folders, file, groups and own name, however the runner joins them."""
    return re.split(r"::|[./]| > ", _FILE_SUFFIX.sub("", name.partition(" [")[0]))


def _without_parameters(name: str) -> str:
    if name.endswith("]") and " [" not in name:
        return name.partition("[")[0]
    return name


def _without_random_words(name: str) -> str:
    return _RANDOM_WORD.sub("…", name)


def _without(names: Iterable[str], others: Collection[str]) -> tuple[str, ...]:
    """Each name once, in order."""
    return tuple(name for name in dict.fromkeys(names) if name not in others)
