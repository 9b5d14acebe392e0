"""Reads which tests passed and failed: from JUnit XML if the runner wrote it, else from its output."""

import re
from collections.abc import Iterable
from pathlib import Path

from junitparser import JUnitXml

from schemas.outcomes import TestResults

_MAX_REPORT_BYTES = 50_000_000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PASSED = (
    r"^\w+ \(([\w.]+)\)(?:\n.*?)? \.\.\. ok$",  # unittest -v
    r"^test (.+?)(?: \(line \d+\).*)? \.\.\. ok$",  # cargo; a doctest's line moves with any edit
    r"^\s*--- PASS: (\S+)",  # go -v
    r"^\s*ok \d+ - ([^#\n]+)$",  # TAP, node --test
    r"^\s*✔ (.+) \([\d.]+ms\)$",  # node's spec reporter
)
_FAILED = (
    r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): \S+ \(([\w.]+)\)",
    r"^test (.+?)(?: \(line \d+\).*)? \.\.\. FAILED$",
    r"^\s*--- FAIL: (\S+)",
    r"^FAIL\s+(\S+ \[(?:build|setup) failed\])",
    r"^\s*not ok \d+ - ([^#\n]+)$",
    r"^ FAIL  (\S.*)$",  # vitest
    r"^\s*✖ (.+) \([\d.]+ms\)$",
    r"^  ● (?!Console$)(.+)$",  # jest
    r"^(?:FAILED|ERROR) (\S+\.py(?:::\S+)?)(?: - .*)?$",  # pytest, when told to write its report elsewhere
)
_RAN = (
    r"^Ran (\d+) tests? in",
    r"^(?:#|ℹ) (?:pass|fail) (\d+)$",  # noqa: RUF001
    r"^\s*Tests:?\s.*?(\d+) passed",  # jest, vitest
    r"^\s*Tests:?\s.*?(\d+) failed",
    r"^\s*(\d+) (?:passing|failing)",  # mocha
    r"^(?:=+ )?(?:\d+ failed, )?(\d+) passed\b.* in [\d.]+s",  # pytest
    r"^(?:=+ )?(\d+) failed\b.* in [\d.]+s",
)


def read_results(output: str, reports: Iterable[Path], checkout: Path) -> TestResults:
    cases = [case for report in reports for case in _junit(report, checkout)]
    if cases:
        return TestResults(
            len(cases), _names(n for n, ok in cases if ok), _names(n for n, ok in cases if not ok)
        )
    # Long lines are cut, which also keeps the patterns linear.
    output = "\n".join(row[:500] for row in _COLOUR.sub("", output).splitlines() if row.strip())
    passed, failed, counts = (_find(patterns, output) for patterns in (_PASSED, _FAILED, _RAN))
    skipped = _find((r"^(?:OK|FAILED) \(.*?skipped=(\d+)",), output)
    ran = max(sum(map(int, counts)) - sum(map(int, skipped)), 0) if counts else len(passed + failed) or None
    return TestResults(ran, _names(passed), _names(failed))


def is_among(name: str, known: Iterable[str], *, loosely: bool = True) -> bool:
    """Whether `name` is one of `known`, spelt with slashes, dots or `::`; `loosely`, also by its end."""
    own, others = f".{_dotted(name)}", [f".{_dotted(other)}" for other in known]
    return own in others or (loosely and any(own.endswith(other) or other.endswith(own) for other in others))


def none_passed(results: TestResults) -> bool:
    return bool(results.failed) and not results.passed and (results.ran or 0) <= len(results.failed)


def _dotted(name: str) -> str:
    return name.replace(".py::", ".").replace("::", ".").replace("/", ".").removesuffix(".py")


def _junit(report: Path, checkout: Path) -> list[tuple[str, bool]]:
    # The code under test wrote this file: it may be a link to a secret, a pipe, or no XML at all.
    if report.is_symlink() or not report.is_file() or report.stat().st_size > _MAX_REPORT_BYTES:
        return []
    try:
        cases = [case for suite in JUnitXml.fromfile(str(report)) for case in suite if not case.is_skipped]
        return [
            (_case_name(case.classname or "", case.name or "", checkout), case.is_passed) for case in cases
        ]
    except Exception:  # The parser raises its own errors and those of two XML libraries.
        return []


def _case_name(group: str, name: str, checkout: Path) -> str:
    """pytest's own id where the group is a Python file, so that the name can be pasted into a command."""
    parts = group.split(".")
    # Settings in a folder above the project make pytest start its names from there.
    above = next((n for n in range(1, len(parts)) if tuple(parts[:n]) == checkout.parts[-n:]), 0)
    if above and not (checkout / parts[0]).is_dir():
        parts = parts[above:]
    for end in range(len(parts), 0, -1):
        file = "/".join(parts[:end]) + ".py"
        if len(file) < 250 and (checkout / file).is_file():
            return "::".join([file, *parts[end:], name])
    return f"{group}::{name}" if group else name


def _find(patterns: tuple[str, ...], output: str) -> list[str]:
    return [found for pattern in patterns for found in re.findall(pattern, output, re.MULTILINE)]


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({name.strip() for name in names}))
