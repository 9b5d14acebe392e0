"""vitest, which is asked for a JUnit report. Its log names only the failures."""

from workspace.runners.javascript import ScriptRunner
from workspace.runners.runner import Case, Log, find


class Vitest(ScriptRunner):
    program = "vitest"
    bail_option = "--bail=1"
    report_options = ' --reporter=default --reporter=junit --outputFile.junit="$PIZARRA_JUNIT"'
    logs_only_failures = True
    summary_lines = (r"^\s*Tests\s+(\d+ [a-z].*)",)
    error_lines = (r"^\s*Errors\s+\d+ errors?$",)
    low_coverage_lines = (r"^ERROR: Coverage for ",)  # c8 and nyc say the same.

    def read_cases(self, log: Log) -> list[Case]:
        if not log.totals.failed:
            return []
        names = find(r"^ FAIL  (\S.*)$", log.text)
        return [Case(name, "failed") for name in dict.fromkeys(names)]
