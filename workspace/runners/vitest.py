"""vitest, which is asked for a JUnit report. Its log names only the failures."""

import os
import re
from pathlib import Path

from workspace.runners.javascript import ScriptRunner
from workspace.runners.junit import JUnit
from workspace.runners.runner import Case, Log, Report, find, relative

# The hook ends a report with the folder in which vitest ran.
_FOLDER = re.compile(rb"<!-- in ([\da-f]+) -->$")


class Vitest(ScriptRunner):
    program = "vitest"
    bail_option = "--bail=1"
    report_options = ' --reporter=default --reporter=junit --outputFile.junit="$PIZARRA_JUNIT"'
    report_name = "*.vitest.xml"
    logs_only_failures = True
    summary_lines = (r"^\s*Tests\s+(\d+ [a-z].*)",)
    error_lines = (r"^\s*Errors\s+\d+ errors?$",)
    low_coverage_lines = (r"^ERROR: Coverage for ",)  # c8 and nyc say the same.

    def read_report(self, path: Path, project: Path) -> Report:
        """Files are named from the project, since two packages may have tests of the same name."""
        report = JUnit().read_report(path, project)
        if found := _FOLDER.search(path.read_bytes()[-10_000:]):
            folder = os.fsdecode(bytes.fromhex(found[1].decode()))
            for at, case in enumerate(report.cases):
                file, _, title = case.name.partition("::")
                placed = relative(os.path.normpath(f"{folder}/{file}"), project)
                if not placed.startswith("/"):
                    report.cases[at] = case._replace(name=f"{placed}::{title}")
        return report

    def read_cases(self, log: Log) -> list[Case]:
        if not log.totals.failed:
            return []
        names = find(r"^ FAIL  (\S.*)$", log.text)
        return [Case(name, "failed") for name in dict.fromkeys(names)]
