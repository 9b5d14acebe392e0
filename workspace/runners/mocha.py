"""mocha, read from its usual reporter."""

import re

from workspace.runners.javascript import ScriptRunner
from workspace.runners.runner import Case, CaseState, Log, find

_TOTALS = re.compile(r"^  (\d+) passing \(.*\)(?:\n  (\d+) pending)?(?:\n  (\d+) failing)?", re.MULTILINE)
_MARKS: dict[CaseState, str] = {"passed": "[✔✓]", "skipped": "-", "failed": r"\d+\)"}


class Mocha(ScriptRunner):
    program = "mocha"
    bail_option = "--bail"
    summary_lines = (r"^\s*(\d+ (?:passing|failing))",)
    skip_lines = (r"^\s*(\d+) pending$",)

    def read_cases(self, log: Log) -> list[Case]:
        """Names are short, since what a test prints cannot be told from a suite's title.

        They count only if they add up to the totals."""
        cases = []
        start = 0
        for totals in _TOTALS.finditer(log.text):
            listing, start = log.text[start : totals.start()], totals.end()
            for (state, mark), total in zip(_MARKS.items(), totals.groups(), strict=True):
                if total is None:
                    continue
                names = find(rf"^(?:  )+{mark} (.+?)(?: \(\d+ms\))?$", listing)
                if len(names) == int(total):
                    cases += [Case(name, state) for name in names]
                elif state != "skipped":
                    return []
        return cases
