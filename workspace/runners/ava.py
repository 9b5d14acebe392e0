"""ava, read from its usual reporter."""

from workspace.runners.javascript import ScriptRunner
from workspace.runners.runner import Case, Log, Totals, add_up, find

_PASSED = r"^  (\d+) tests? passed$"
_FAILED = r"^  (\d+) tests? failed$"
_EXPECTED = r"^  (\d+) known failures?$"


class Ava(ScriptRunner):
    program = "ava"
    skip_lines = (r"^\s*(\d+) tests? (?:skipped|todo)$",)
    error_lines = (
        r"^  \d+ (hooks? failed|uncaught exceptions?|unhandled rejections?|tests? remained pending)",
        r"^  ✘ (\S+ exited |No tests found in |Timed out |Failed to exit )",
    )

    def read_totals(self, text: str) -> Totals:
        totals = super().read_totals(text)
        if find(_PASSED, text) or find(_FAILED, text):
            failed = add_up(_FAILED, text)
            totals.add(Totals(add_up(_PASSED, text) + add_up(_EXPECTED, text) + failed, failed))
        return totals

    def read_cases(self, log: Log) -> list[Case]:
        """They count only if they add up to the totals. A red run gives no total of those that passed."""
        listing, has_rule, details = log.text.partition("\n  ─\n")
        if not has_rule or not (find(_PASSED, details) or find(_FAILED, details)):
            return []
        passed = find(r"^  ✔ (?:\[expected fail\] )?(.+?)(?: \((?:[\d.]+(?:ms|s|m) ?)+\))?$", listing)
        failed = [_title(line, details) for line in find(r"^  ✘ \[fail\]: (.+)$", listing)]
        if len(failed) != add_up(_FAILED, details):
            return []
        if not failed and len(passed) != add_up(_PASSED, details) + add_up(_EXPECTED, details):
            return []
        cases = [Case(name, "passed") for name in passed]
        cases += [Case(name, "failed") for name in failed]
        cases += [Case(name, "skipped") for name in find(r"^  - \[(?:skip|todo)\] (.+)$", listing)]
        return cases


def _title(line: str, details: str) -> str:
    """The error's message may follow the title, which stands alone as a heading in the details."""
    headings, title = set(details.splitlines()), line
    while title and f"  {title}" not in headings:
        title = title.rpartition(" ")[0]
    return title or line
