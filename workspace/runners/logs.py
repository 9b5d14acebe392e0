"""Reads what runners print: the tests that they name, and the totals with which they end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workspace.runners.reports import Case, CaseState, relative

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_STATES: dict[str, CaseState] = {
    **dict.fromkeys(("ok", "PASS", "✔"), "passed"),
    **dict.fromkeys(("FAILED", "FAIL", "not ok", "✖"), "failed"),
}
_PYTEST_TOTALS = r"^(?:=+ )?((?:\d+ [a-z ]+?, )*\d+ [a-z ]+?) in [\d.]+s"
_TOTALS = (
    _PYTEST_TOTALS,
    r"^\s*Tests:?\s+(\d+ [a-z].*)",  # jest, vitest
    r"^\s*(\d+ (?:passing|failing))",  # mocha
    r"^test result: \w+\. (.*)",  # cargo
)
_SKIPPED = (
    r"^(?:OK|FAILED) \(.*skipped=(\d+)",  # unittest
    r"^[#ℹ] (?:skip|skipped|todo) +(\d+)$",  # node, tap  # noqa: RUF001
    r"^\s*(\d+) (?:pending|skip|tests? (?:skipped|todo))$",  # mocha, bun, ava
    r"^\d+ (?:examples?|specs?|runs|tests?), .*?(\d+) (?:pending|skips|skipped)",  # rspec, jasmine, minitest
    r"^(?:\[\w+\] )?Tests(?: run)?: \d+, .*Skipped: (\d+)(?:, \w+: \d+)*\.?$",  # maven, phpunit
    r"^\w+! +- Failed: .*Skipped: +(\d+)",  # dotnet
)
_LOW_COVERAGE = (
    r"^FAIL Required test coverage|coverage threshold .* not met|^ERROR: Coverage for |^Coverage failure: "
)
_UNNAMED_FAILURE = re.compile(
    rf"^\s*Errors\s+\d+ errors?$|^INTERNALERROR>|{_LOW_COVERAGE}"
    r"|^error: could not compile|process didn't exit successfully.*signal",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Log:
    """`ran`, `failed` and `skipped` are the runner's own totals; `ran` is None if it printed none."""

    cases: list[Case]
    ran: int | None
    failed: int
    unnamed_failure: bool
    skipped: int = 0


def read_log(output: str, project: Path) -> Log:
    text = _plain(output)
    ran, failed = _totals(text)
    cases = [*_unittest(text), *_go(text), *_cargo(text)]
    cases += _mocha(text) or _node(text, project)
    cases += [Case(n, "failed") for n in _find(r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$", text)]
    if failed:  # jest marks its warnings as it marks its failures.
        marked = _find(r"^(?:  ● (?!Console$)| FAIL  )(\S.*)$", text)
        cases += [Case(name, "failed") for name in dict.fromkeys(marked)]
    return Log(cases, ran, failed, bool(_UNNAMED_FAILURE.search(text)), _skipped(text))


def misses_coverage(output: str) -> bool:
    return bool(_find(_LOW_COVERAGE, _plain(output)))


def _plain(output: str) -> str:
    """Long lines are cut, which also keeps the patterns linear."""
    return "\n".join(row[:500] for row in _COLOUR.sub("", output).splitlines() if row.strip())


def _totals(text: str) -> tuple[int | None, int]:
    summaries = [found for pattern in _TOTALS for found in _find(pattern, text)]
    summaries += [f"{count} {word}" for word, count in _find(r"^[#ℹ] (pass|fail) (\d+)$", text)]  # noqa: RUF001
    passed = sum(map(int, _find(r"(\d+) x?pass(?:ed|ing)?\b", " ".join(summaries))))
    failed = sum(map(int, _find(r"(\d+) (?:fail(?:ed|ing)?|errors?)\b", " ".join(summaries))))
    unittest = _find(r"^Ran (\d+) tests? in", text)
    if not summaries and not unittest:
        return None, 0
    ends = " ".join(_find(r"^(?:OK|FAILED) (\(.*\))$", text))
    idle = sum(map(int, _find(r"(?:skipped|expected failures)=(\d+)", ends)))
    red = sum(map(int, _find(r"(?:\(failures|errors|unexpected successes)=(\d+)", ends)))
    return passed + failed + max(sum(map(int, unittest)) - idle, 0), failed + red


def _skipped(text: str) -> int:
    summaries = " ".join(found for pattern in _TOTALS for found in _find(pattern, text))
    counts = _find(r"(\d+) (?:skipped|todo|ignored)\b", summaries)
    return sum(map(int, counts + [found for pattern in _SKIPPED for found in _find(pattern, text)]))


def _unittest(text: str) -> Iterator[Case]:
    def full(method: str, place: str) -> str:
        """Before Python 3.11, the place ends at the class."""
        return (
            place
            if place.endswith(f".{method}") or method.startswith(("setUp", "tearDown"))
            else f"{place}.{method}"
        )

    red = set()
    for method, place in _find(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)", text):
        whole = "._FailedTest" in place or method.startswith("setUp")
        red.add(Case(full(method, place), "unloaded" if whole else "failed"))
    yield from red
    names = {case.name for case in red}
    # What a test prints comes between its name and its result.
    pieces = re.split(r"(?m)^([\w.]+) \(([\w.]+)\)(?:\n.*?)?? \.\.\. ", text)
    for method, place, said in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if (name := full(method, place)) in names:
            continue
        if re.search(r"(?m)(^|\.\.\. )(skipped ['\"]|expected failure$)", said):
            yield Case(name, "skipped")
        elif re.search(r"(?m)ok$", said):
            yield Case(name, "passed")


def _go(text: str) -> Iterator[Case]:
    """Each package's tests come before the line that names it."""
    waiting = []
    for state, test, package in _find(r"^\s*--- (PASS|FAIL|SKIP): (\S+)|^(?:ok  |FAIL)\t(\S+)\t", text):
        if test:
            waiting.append(Case(test, _STATES.get(state, "skipped")))
        else:
            yield from (Case(f"{package}::{case.name}", case.state) for case in waiting)
            waiting = []
    yield from waiting
    yield from (Case(name, "unloaded") for name in _find(r"^FAIL\s+(\S+ \[(?:build|setup) failed\])", text))


def _cargo(text: str) -> Iterator[Case]:
    """A doctest's line moves with any edit, so it is no part of the name."""
    program = ""
    test = r"^test (.+?)(?: \(line \d+\).*| - should panic)? \.\.\. (ok|FAILED|ignored)"
    for running, docs, name, state in _find(rf"^\s+Running .*/([\w-]+)-\w+\)$|^\s+(Doc-tests) |{test}", text):
        if running or docs:
            program = running and f"{running}::"
        else:
            yield Case(program + name, _STATES.get(state, "skipped"))


def _mocha(text: str) -> list[Case]:
    """Its usual reporter. Names are short, since what a test prints cannot be told from a suite's title.

    They count only if they add up to the totals."""
    cases: list[Case] = []
    totals = r"(?m)^  (\d+) passing \(.*\)(?:\n  (\d+) pending)?(?:\n  (\d+) failing)?"
    marks: dict[CaseState, str] = {"passed": "[✔✓]", "skipped": "-", "failed": r"\d+\)"}
    start = 0
    for end in re.finditer(totals, text):
        for (state, mark), total in zip(marks.items(), end.groups(), strict=True):
            names = (
                _find(rf"^(?:  )+{mark} (.+?)(?: \(\d+ms\))?$", text[start : end.start()]) if total else []
            )
            if len(names) == int(total or 0):
                cases += [Case(name, state) for name in names]
            elif state != "skipped":
                return []
        start = end.end()
    return cases


def _node(text: str, project: Path) -> Iterator[Case]:
    """TAP, and node's own reporter, which lists its failures a second time at the end."""
    found = _find(r"^\s*(ok|not ok) \d+ - ((?:\\#|[^#\n])+)(#.*)?$", text)
    found += _find(r"^\s*([✔✖﹣]) (.+) \([\d.]+ms\)( #.*)?$", text.partition("✖ failing tests:")[0])
    for mark, name, note in found:
        name = name.strip().replace("\\#", "#")
        state = "skipped" if re.search("(?i)skip|todo", note) else _STATES.get(mark, "skipped")
        # node reports a file as a test if it does not load, or holds no test.
        if not re.fullmatch(r"/.*\.[cm]?[jt]s|\S*test\S*\.[cm]?[jt]s", name):
            yield Case(name, state)
        elif state == "failed":
            yield Case(relative(name, project), "unloaded")


def _find(pattern: str, text: str) -> list[Any]:
    return re.findall(pattern, text, re.MULTILINE)
