"""node's own runner, and borp, which wraps it. They are read from TAP or from the usual reporter."""

import re
from pathlib import Path

from workspace.runners.ava import Ava
from workspace.runners.javascript import ScriptRunner
from workspace.runners.mocha import Mocha
from workspace.runners.runner import Case, CaseState, Log, Totals, find, relative

_STATES: dict[str, CaseState] = {"ok": "passed", "✔": "passed", "not ok": "failed", "✖": "failed"}
_FILE = re.compile(r"/.*\.[cm]?[jt]s|\S*test\S*\.[cm]?[jt]s")


class Node(ScriptRunner):
    program = r"borp|(?:node|tsx) (?:\S+ )*--test"
    skip_lines = (r"^[#ℹ] (?:skip|skipped|todo) +(\d+)$",)  # noqa: RUF001

    def read_totals(self, text: str) -> Totals:
        totals = super().read_totals(text)
        for word, count in find(r"^[#ℹ] (pass|fail) (\d+)$", text):  # noqa: RUF001
            totals.add(Totals(ran=int(count)))
            if word == "fail":
                totals.failed += int(count)
        return totals

    def read_cases(self, log: Log) -> list[Case]:
        # These print a slow test as node prints every test.
        if Mocha().read_cases(log) or Ava().read_totals(log.text).ran:
            return []
        found = find(r"^\s*(ok|not ok) \d+ - ((?:\\#|[^#\n])+)(#.*)?$", log.text)
        # The usual reporter lists its failures a second time at the end.
        listing = log.text.partition("✖ failing tests:")[0]
        found += find(r"^\s*([✔✖﹣]) (.+) \([\d.]+ms\)( #.*)?$", listing)
        cases = []
        for mark, title, note in found:
            name = title.strip().replace("\\#", "#")
            state = _STATES.get(mark, "skipped")
            if re.search("(?i)skip|todo", note):
                state = "skipped"
            cases += cases_of(name, state, log.project)
        return cases


def cases_of(name: str, state: CaseState, project: Path) -> list[Case]:
    """node reports a file as a test if it does not load, or holds no test."""
    if not _FILE.fullmatch(name):
        return [Case(name, state)]
    if state == "failed":
        return [Case(relative(name, project), "unloaded")]
    return []
