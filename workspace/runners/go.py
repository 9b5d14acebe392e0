"""`go test`, which is asked for `-json`. Behind a script or a pipe, its verbose log is read."""

import json
import re
from pathlib import Path

from workspace.runners.runner import REPORTS_FOLDER, Case, CaseState, Log, Report, Runner, find, program_names

_STATES: dict[str, CaseState] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_CALL = re.compile(r"(^|&&|;)\s*(\w+=\S+ )*go test\b")
_USES_THE_OUTPUT = re.compile(r"[>`]|\$\(|(?<!\|)\|(?!\|)")
_SHELL_FUNCTION = (
    f'go() {{ if [ "$1" = test ]; then shift; command go test -json "$@" >> {REPORTS_FOLDER}/go.json; '
    'else command go "$@"; fi; }; '
)
_TEST_OR_PACKAGE = r"^\s*--- (PASS|FAIL|SKIP): (\S+)|^(?:ok  |FAIL)\t(\S+)\t"
_NOT_BUILT = re.compile(r"^FAIL\s+((\S+) \[(?:build|setup) failed\])", re.MULTILINE)


class Go(Runner):
    report_name = "go.json"
    cannot_start_lines = (r"^\S+: .*: dial tcp",)

    def ask_for_names(self, command: str, scripts: dict[str, str]) -> str | None:
        if _CALL.search(command) and not _USES_THE_OUTPUT.search(command):
            return _SHELL_FUNCTION + command
        return None

    def narrow(self, words: list[str], targets: list[str]) -> list[str] | None:
        if program_names(words)[:2] != ["go", "test"]:
            return None
        packages = {"./" + re.sub(r"/?[^/]*\.go(::.*)?$", "", target) for target in targets}
        return [word for word in words if word != "./..."] + sorted(packages)

    def stop_early(self, words: list[str]) -> list[str] | None:
        if program_names(words)[:2] != ["go", "test"]:
            return None
        return [*words[:2], "-failfast", *words[2:]]

    def read_report(self, path: Path, project: Path) -> Report:
        report, red_packages = Report(), set()
        # Packages run at the same time. In the log, a test belongs to the next line that names a package.
        logs: dict[str | None, list[str]] = {}
        for row in path.read_text(errors="replace").splitlines():
            event = {"Output": f"{row}\n"}
            if row.startswith('{"'):
                event = json.loads(row)
            package, output = event.get("Package"), event.get("Output", "")
            state = _STATES.get(event.get("Action", ""))
            log = logs.setdefault(package, [])
            if not output.startswith("=== "):
                log.append(output)
            if state and event.get("Test"):
                report.cases.append(Case(f"{package}::{event['Test']}", state))
                if state == "failed":
                    red_packages.add(package)
            elif not_built := _NOT_BUILT.match(output):
                report.cases.append(Case(not_built[1], "unloaded"))
                red_packages.add(not_built[2])
            elif state == "failed" and package not in red_packages:  # `init` panicked, or TestMain exited.
                report.unnamed_failure = True
        report.log = "".join(map("".join, logs.values()))
        return report

    def read_cases(self, log: Log) -> list[Case]:
        """Each package's tests come before the line that names it."""
        cases, waiting = [], []
        for state, test, package in find(_TEST_OR_PACKAGE, log.text):
            if test:
                waiting.append(Case(test, _STATES[state.lower()]))
                continue
            for case in waiting:
                cases.append(Case(f"{package}::{case.name}", case.state))
            waiting = []
        cases += waiting
        for not_built in _NOT_BUILT.finditer(log.text):
            cases.append(Case(not_built[1], "unloaded"))
        return cases
