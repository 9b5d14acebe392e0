"""cargo-nextest, which names each test in its log."""

import re

from workspace.runners.cargo import test_options
from workspace.runners.runner import Case, CaseState, Log, Runner, Totals, add_up, find, program_names

_CALL = re.compile(r"\bcargo(?: \+\S+)? nextest (?:run|r)\b")
_RUN = re.compile(r"^ +Starting \d+ tests? across .*?(?:^ +Summary \[|\Z)", re.MULTILINE | re.DOTALL)
_TEST = r"^ *(?:TRY \d+ )?([A-Z][A-Z +-]*?) \[[ \d.s]*\] (?:\([ \d/─]+\) )?(\S+) +(\S.*)$"
_STATES: dict[str, CaseState] = {"PASS": "passed", "LEAK": "passed", "SKIP": "skipped"}
_NO_RESULT = ("START", "SLOW", "SETUP", "SETUP PASS", "TERMINATING")


class Nextest(Runner):
    def ask_for_names(self, command: str, scripts: dict[str, str]) -> str | None:
        if not _CALL.search(command):
            return None
        if not re.search(r"fail-fast|--max-fail|--n?ff\b|--no-run", command):
            # Otherwise an old failure ends the run, after tests that differ from one time to the next.
            command = _CALL.sub(r"\g<0> --no-fail-fast", command)
        return f"export NEXTEST_STATUS_LEVEL=skip; {command}"

    def narrow(self, words: list[str], targets: list[str]) -> list[str] | None:
        options = test_options(targets)
        if not _starts_it(words) or not options:
            return None
        return words[:3] + options + words[3:]

    def stop_early(self, words: list[str]) -> list[str] | None:
        if not _starts_it(words) or any(word.startswith("--max-fail") for word in words):
            return None
        rest = [word for word in words[3:] if word not in ("--no-fail-fast", "--nff", "--fail-fast", "--ff")]
        return [*words[:3], "--fail-fast", *rest]

    def tidy(self, text: str) -> str:
        """A failed test's output is that of `cargo test`, and would be counted a second time."""
        return _RUN.sub(lambda run: run[0].replace("\ntest ", "\n    test "), text)

    def read_totals(self, text: str) -> Totals:
        totals = Totals()
        for ran, counts in find(r"^ +Summary \[.*?\] (\d+)(?:/\d+)? tests? run: (.*)", text):
            failed = int(ran) - add_up(r"(\d+) passed", counts)
            totals.add(Totals(int(ran), failed, add_up(r"(\d+) skipped", counts)))
        return totals

    def read_cases(self, log: Log) -> list[Case]:
        cases = []
        for run in _RUN.findall(log.text):
            # Of a test's several tries, the last counts.
            last = {}
            for status, program, name in find(_TEST, run):
                if status not in _NO_RESULT:
                    last[f"{program}::{name}"] = _STATES.get(status, "failed")
            cases += [Case(name, state) for name, state in last.items()]
        return cases


def _starts_it(words: list[str]) -> bool:
    return program_names(words)[:3] == ["cargo", "nextest", "run"]
