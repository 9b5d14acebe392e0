"""What a run of the tests on altered work shows. That it is red does not show that a test noticed."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from workspace.checks.green_run import no_longer_run
from workspace.runners import table
from workspace.runners.suite import SuiteRun

# "void": the tests did not get to judge it.
Verdict = Literal["noticed", "missed", "void"]

_NOT_COMPILED = re.compile(
    r"\b(?:Syntax|Indentation|Tab|TS|Parse)Error\b|\bTS\d{4,5}:|Transform failed|PARSE_ERROR"
    r"|\[(?:build|setup) failed\]|could not compile|(?i:compilation (?:failed|error))"
    r"|^\S+:\d+:(?:\d+:)? error:",
    re.MULTILINE,
)
# The code raised as it was loaded, or took the runner down with it.
_CRASHED = re.compile(r"^(?:E +| Exception during run: )?\w*Error\b[: ]|^panic: |overflowed its stack", re.M)


def failures(run: SuiteRun, green: SuiteRun) -> set[str]:
    """The tests that ran and failed, and do not fail on the change."""
    return set(run.results.failed).difference(run.results.unloaded, green.results.failed)


def verdict(run: SuiteRun, green: SuiteRun, flaky: Collection[str] = ()) -> Verdict:
    """`green` is the same command's run on the change."""
    after, before = run.results, green.results
    if run.ending == "timeout" or run.overrun or failures(run, green).difference(flaky):
        return "noticed"
    if run.ending == "cannot_start" or run.unready == "services" or _is_new(_NOT_COMPILED, run, green):
        return "void"
    if set(after.unloaded).difference(before.failed):
        return "noticed"
    if not after.failed and _counted_failures(run) > _counted_failures(green):
        return "noticed"
    if not before.ran:  # The exit code is all that there is.
        if run.ending != "failed":
            return "missed"
        return "void" if table.misses_coverage(run.output) else "noticed"
    if run.ending == "failed" and _is_new(_CRASHED, run, green) and not after.failed:
        return "noticed"
    if (after.ran or 0) < before.ran or no_longer_run(before, after):
        return "void"
    # Every test passed. If the run is red, that is the doing of a linter or a coverage threshold.
    return "missed"


def _is_new(pattern: re.Pattern[str], run: SuiteRun, green: SuiteRun) -> bool:
    return len(pattern.findall(run.output)) > len(pattern.findall(green.output))


def _counted_failures(run: SuiteRun) -> int:
    return table.read_log(run.output, Path()).totals.failed
