"""Asks each runner for its machine output, and reads it: JUnit XML, `go test -json` and `jest --json`."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from workspace.runners import narrowing

_MAX_REPORT_BYTES = 100_000_000
_JEST_SEPARATOR = " \u203a "
_FOLDER = '"${PIZARRA_JUNIT%/*}"'
_GO = f'go() {{ if [ "$1" = test ]; then shift; command go test -json "$@" >> {_FOLDER}/go.json; '
_GO += 'else command go "$@"; fi; }; '
_NODE_OPTIONS = {"jest": f" --json --outputFile={_FOLDER}/jest.json", "vitest": narrowing.VITEST_REPORT}
_NODE_RUNNER = re.compile(
    r"(?:^|&&)\s*(?:\w+=\S+ |cross-env |npx |pnpm exec |yarn )*(?:\S*/)?(jest|vitest)\b[^;&|<>#]*$"
)

# "unloaded" stands for a file or a package that failed before any of its tests could run.
CaseState = Literal["passed", "failed", "skipped", "unloaded"]


class Case(NamedTuple):
    """`file` is set where a report gives it apart from the name."""

    name: str
    state: CaseState
    file: str = ""


@dataclass
class Report:
    """`log` is output that went into the report in place of the terminal."""

    cases: list[Case] = field(default_factory=list)
    unnamed_failure: bool = False
    log: str = ""


def asking_for_report(command: str, package: str) -> str:
    """`command`, made to name each test where that cannot change its result. `package` is `package.json`."""
    if re.search(r"(^|&&|;)\s*(\w+=\S+ )*go test\b", command) and not re.search(
        r"[>`]|\$\(|(?<!\|)\|(?!\|)", command
    ):
        return _GO + command
    call = re.search(r"(?:^|&&)\s*(npm|pnpm|yarn)(?: run)? ([\w:.-]+)( [^;&|<>#]*)?$", command)
    script = narrowing.scripts(package).get(call[2], "") if call else ""
    runner = _NODE_RUNNER.search(script or command)
    if (
        runner
        and not re.search("--outputFile| -- ", f"{script} {runner[0]}")
        and "--outputFile" not in command
    ):
        needs_dashes = call and script and call[1] == "npm" and " --" not in (call[3] or "")[:3]
        return command + (" --" if needs_dashes else "") + _NODE_OPTIONS[runner[1]]
    return re.sub(r"-m unittest( discover)?(?![\w.])(?! -\w+ discover)", r"\g<0> -v", command)


def read_report(path: Path, project: Path) -> Report:
    # The code under test wrote this file: it may be a link to a secret, a pipe, or no report at all.
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_REPORT_BYTES:
            return Report()
        if path.name == "go.json":
            return _go(path.read_text(errors="replace"))
        if path.name == "jest.json":
            return _jest(path.read_text(errors="replace"), project)
        return Report(list(_junit(path, project)))
    except Exception:  # The parsers raise their own errors and those of two XML libraries.
        return Report()


def _junit(path: Path, project: Path) -> Iterator[Case]:
    from junitparser import JUnitXml  # Late, so that `show` loads no report parser.

    for case in (case for suite in JUnitXml.fromfile(str(path)) for case in suite):
        group, own = case.classname or "", case.name or ""
        name = _junit_name(group, own, project)
        file = case._elem.get("file", "").removeprefix("./")
        if file.startswith("/"):
            file = relative(file, project)
        if case.is_skipped or case.is_passed:
            yield Case(name, "skipped" if case.is_skipped else "passed", file)
        elif group == own or any(result.message == "collection failure" for result in case.result):
            yield Case(name, "unloaded", file)
        else:
            yield Case(name, "failed", file)


def _junit_name(group: str, name: str, project: Path) -> str:
    """pytest's own id where the group is a Python file, so that the name can be pasted into a command."""
    parts = group.split(".")
    # Settings in a folder above the project make pytest start its names from there.
    above = next((n for n in range(1, len(parts)) if tuple(parts[:n]) == project.parts[-n:]), 0)
    if above and not (project / parts[0]).is_dir():
        parts = parts[above:]
    for end in range(len(parts), 0, -1):
        file = "/".join(parts[:end]) + ".py"
        if len(file) < 250 and (project / file).is_file():
            return "::".join([file, *parts[end:], name])
    return f"{group}::{name}" if group else name


def _go(text: str) -> Report:
    states: dict[str, CaseState] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
    report, red = Report(), set()
    # Packages run at the same time. In the log, a test belongs to the next line that names a package.
    logs: dict[str | None, list[str]] = {}
    for row in text.splitlines():
        event = json.loads(row) if row.startswith('{"') else {"Output": f"{row}\n"}
        package, state, output = (
            event.get("Package"),
            states.get(event.get("Action", "")),
            event.get("Output", ""),
        )
        logs.setdefault(package, []).append(output)
        if state and event.get("Test"):
            report.cases.append(Case(f"{package}::{event['Test']}", state))
            red |= {package} if state == "failed" else set()
        elif broken := re.match(r"FAIL\s+((\S+) \[(?:build|setup) failed\])", output):
            report.cases.append(Case(broken[1], "unloaded"))
            red.add(broken[2])
        elif state == "failed" and package not in red:  # As when `init` panics, or TestMain exits.
            report.unnamed_failure = True
    report.log = "".join(row for log in logs.values() for row in log if not row.startswith("=== "))
    return report


def _jest(text: str, project: Path) -> Report:
    states: dict[str, CaseState] = {"passed": "passed", "failed": "failed"}
    report = Report()
    for file in json.loads(text)["testResults"]:
        name = relative(file["name"], project)
        cases = []
        for test in file["assertionResults"]:
            title = _JEST_SEPARATOR.join([*test["ancestorTitles"], test["title"]])
            cases.append(Case(f"{name}::{title}", states.get(test["status"], "skipped")))
        report.cases += cases
        if file["status"] == "failed" and not cases:
            report.cases.append(Case(name, "unloaded"))
        elif "● Test suite failed to run" in file.get("message", ""):
            report.unnamed_failure = True
    return report


def relative(path: str, project: Path) -> str:
    """A runner gives a file's path where it ran, which differs from one checkout to the next."""
    parts = path.split("/")
    tails = ("/".join(parts[start:]) for start in range(1, len(parts)))
    return next((tail for tail in tails if tail and os.path.isfile(project / tail)), path)  # noqa: PTH113
