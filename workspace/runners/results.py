"""Adds a run's reports and its log up to which tests passed. Where the two disagree, nothing has."""

from collections.abc import Callable, Iterable, Sequence

from schemas.outcomes import TestResults
from workspace.runners.logs import Log
from workspace.runners.reports import Case, CaseState, Report

# Raised when tests get other names, so that results which were stored earlier are not compared with new ones.
NAMING = 2


def results_of(reports: Sequence[Report], log: Log, redact: Callable[[str], str]) -> TestResults:
    cases = [case for report in reports for case in report.cases]
    dispute = _dispute(cases, log) if cases else ""
    if not cases or dispute:
        cases = log.cases

    def named(*states: CaseState) -> tuple[str, ...]:
        """A name that two tests share is there twice."""
        return tuple(sorted(redact(case.name.strip()) for case in cases if case.state in states))

    passed, failed = named("passed"), named("failed", "unloaded")
    ran = len(passed + failed) if cases else None
    if log.ran is not None and log.ran > len(passed + failed) + log.failed:
        passed = ()  # Only some are named, as when the command runs pytest twice and keeps the last report.
    if log.ran is not None and not passed:
        ran = log.ran
    unnamed = log.unnamed_failure or any(report.unnamed_failure for report in reports)
    return TestResults(
        ran,
        passed,
        failed,
        skipped=named("skipped"),
        unloaded=named("unloaded"),
        unnamed_failure=unnamed or (cases is log.cases and log.failed > len(failed) and not passed),
        totalled=log.ran is not None,
        dispute=dispute,
        naming=NAMING,
        # Reports also call a test skipped if it failed as expected, so the runner's own total comes first.
        skips=log.skipped if log.skipped or log.ran is not None else len(named("skipped")),
        files=tuple(sorted({redact(case.file) for case in cases if case.file})),
    )


def _dispute(reported: list[Case], log: Log) -> str:
    red = sum(case.state in ("failed", "unloaded") for case in reported)
    logged = [case.name for case in log.cases if case.state == "failed"]
    names = [case.name for case in reported if case.state == "passed"]
    if (logged or log.failed) and not red:
        return "the log shows a failure, and the report shows none"
    if twice := next((name for name in logged if name in names), None):
        return f"the log says that {twice} failed, and the report that it passed"
    if log.ran == 0 and names:
        return "the log says that no test ran, and the report that some passed"
    return ""


def excused(after: TestResults, before: TestResults, known: Iterable[str]) -> tuple[str, ...]:
    """The failures that `known` names beyond doubt: in full, or as the base's one failure that ends so."""
    meant = set()
    for entry in map(_dotted, known):
        exact = [name for name in {*after.failed, *before.failed} if _dotted(name) == entry]
        loose = [n for n in before.failed if _dotted(n).endswith(entry) or entry.endswith(_dotted(n))]
        meant |= set(exact or (loose if len(loose) == 1 else ()))
    # A runner that gives short names may give two tests the same one.
    return tuple(
        name for name in after.failed if name in meant and (after.failed + after.passed).count(name) == 1
    )


def none_passed(results: TestResults) -> bool:
    return bool(results.failed) and not results.passed and (results.ran or 0) <= len(results.failed)


def _dotted(name: str) -> str:
    """The same for a name that is spelt with slashes, dots or `::`."""
    return "." + name.replace(".py::", ".").replace("::", ".").replace("/", ".").removesuffix(".py")


def describe_counts(ran: int | None, skipped: int) -> str:
    """To follow a run's outcome, as in `passed, 764 ran, 144 skipped`."""
    return "".join(f", {count} {word}" for count, word in ((ran, "ran"), (skipped, "skipped")) if count)
