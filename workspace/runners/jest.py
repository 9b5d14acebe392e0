"""jest, which is asked for `--json`. Its log names only the failures."""

import json
from pathlib import Path

from workspace.runners.javascript import ScriptRunner
from workspace.runners.runner import REPORTS_FOLDER, Case, CaseState, Log, Report, find, relative

_STATES: dict[str, CaseState] = {"passed": "passed", "failed": "failed"}
_SEPARATOR = " \u203a "


class Jest(ScriptRunner):
    program = "jest"
    report_options = f" --json --outputFile={REPORTS_FOLDER}/jest.json"
    report_name = "*jest.json"
    logs_only_failures = True
    summary_lines = (r"^\s*Tests:\s+(\d+ [a-z].*)",)
    low_coverage_lines = (r"coverage threshold .* not met",)

    def read_report(self, path: Path, project: Path) -> Report:
        report = Report()
        for file in json.loads(path.read_text(errors="replace"))["testResults"]:
            name, tests = relative(file["name"], project), file["assertionResults"]
            for test in tests:
                title = _SEPARATOR.join([*test["ancestorTitles"], test["title"]])
                report.cases.append(Case(f"{name}::{title}", _STATES.get(test["status"], "skipped")))
            if file["status"] == "failed" and not tests:
                report.cases.append(Case(name, "unloaded"))
            elif "● Test suite failed to run" in file.get("message", ""):
                report.unnamed_failure = True
        return report

    def read_cases(self, log: Log) -> list[Case]:
        if not log.totals.failed:  # It marks its warnings as it marks its failures.
            return []
        names = find(r"^  ● (?!Console$)(\S.*)$", log.text)
        return [Case(name, "failed") for name in dict.fromkeys(names)]
