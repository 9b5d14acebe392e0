"""Adds a run's reports and its log up to which tests passed. Where the two disagree, nothing has."""

from collections.abc import Callable, Iterable, Sequence

from schemas.outcomes import TestResults
from workspace.runners.runner import Case, CaseState, Log, Report

# Raised when tests get other names, so that results which were stored earlier are not compared with new ones.
NAMING = 3
_RED = ("failed", "unloaded")


def results_of(reports: Sequence[Report], log: Log, redact: Callable[[str], str]) -> TestResults:
    cases, unnamed_failure = [], log.unnamed_failure
    for report in reports:
        cases += report.cases
        unnamed_failure |= report.unnamed_failure
    dispute = _dispute(cases, log)
    from_the_log = bool(dispute) or not cases
    if from_the_log:
        cases = log.cases
    else:
        more_failures = sum(report.more_failures for report in reports)
        cases += _unreported(cases, log, more_failures)
        if log.totals.failed > len(_names(cases, "failed", "unloaded")) + more_failures:
            unnamed_failure = True

    def named(*states: CaseState) -> tuple[str, ...]:
        """A name that two tests share is there twice."""
        return tuple(sorted(redact(name.strip()) for name in _names(cases, *states)))

    passed, failed, skipped = named("passed"), named("failed", "unloaded"), named("skipped")
    totals = log.totals
    ran = None
    if cases:
        ran = len(passed + failed)
    if totals.ran is not None:
        if totals.ran > len(passed + failed) + totals.failed:
            passed = ()  # Only some are named, as when one of a command's runners writes no report.
        if not passed:
            ran = totals.ran
    if from_the_log and totals.failed > len(failed) and not passed:
        unnamed_failure = True
    # Reports also call a test skipped if it failed as expected, so the runner's own total comes first.
    skips = totals.skipped
    if not skips and totals.ran is None:
        skips = len(skipped)
    return TestResults(
        ran,
        passed,
        failed,
        skipped=skipped,
        unloaded=named("unloaded"),
        unnamed_failure=unnamed_failure,
        totalled=totals.ran is not None,
        dispute=dispute,
        naming=NAMING,
        skips=skips,
        files=tuple(sorted({redact(case.file) for case in cases if case.file})),
    )


def _unreported(reported: list[Case], log: Log, more_failures: int) -> list[Case]:
    """The tests that only the log names: a command may start several runners, and not all leave a report."""
    candidates = log.listed
    if log.totals.failed > len(_names(reported, "failed", "unloaded")) + more_failures:
        candidates = log.cases
    # A log may leave out the start of a name.
    endings = set()
    for case in reported:
        parts = _dotted(case.name).split(".")
        for start in range(1, len(parts)):
            endings.add(("." + ".".join(parts[start:]), case.state in _RED))
    return [case for case in candidates if (_dotted(case.name), case.state in _RED) not in endings]


def _dispute(reported: list[Case], log: Log) -> str:
    if not reported:
        return ""
    failed_in_log, passed = _names(log.cases, "failed"), set(_names(reported, "passed"))
    if (failed_in_log or log.totals.failed) and not _names(reported, "failed", "unloaded"):
        return "the log shows a failure, and the report shows none"
    only_passed = passed.difference(_names(reported, "failed"))
    for name in failed_in_log:
        if name in only_passed:
            return f"the log says that {name} failed, and the report that it passed"
    if log.totals.ran == 0 and passed:
        return "the log says that no test ran, and the report that some passed"
    return ""


def _names(cases: list[Case], *states: CaseState) -> list[str]:
    return [case.name for case in cases if case.state in states]


def excused(after: TestResults, before: TestResults, known: Iterable[str]) -> tuple[str, ...]:
    """The failures that `known` names beyond doubt: in full, or as the base's one failure that ends so."""
    spelt = {name: _dotted(name) for name in after.failed + before.failed}
    meant = set()
    for entry in map(_dotted, known):
        if exact := [name for name in spelt if spelt[name] == entry]:
            meant.update(exact)
            continue
        loose = [name for name in before.failed if spelt[name].endswith(entry) or entry.endswith(spelt[name])]
        if len(loose) == 1:
            meant.update(loose)
    # Two tests may share a name, and one test may run twice. No more of them may fail than on the base.
    found = []
    for name in after.failed:
        as_before = after.failed.count(name) <= max(before.failed.count(name), 1)
        if name in meant and as_before and name not in after.passed:
            found.append(name)
    return tuple(dict.fromkeys(found))


def none_passed(results: TestResults) -> bool:
    if results.passed or not results.failed:
        return False
    return results.ran is None or results.ran <= len(results.failed)


def describe_counts(ran: int | None, skipped: int) -> str:
    """To follow a run's outcome, as in `passed, 764 ran, 144 skipped`."""
    text = ""
    if ran:
        text += f", {ran} ran"
    if skipped:
        text += f", {skipped} skipped"
    return text


def _dotted(name: str) -> str:
    """The same for a name that is spelt with slashes, dots or `::`."""
    return "." + name.replace(".py::", ".").replace("::", ".").replace("/", ".").removesuffix(".py")
