"""`cargo test`, which names each test in its log."""

import re
import tomllib

from workspace.runners.runner import Case, CaseState, Log, Runner, find, program_names

_STATES: dict[str, CaseState] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_HEADING = r"^\s+Running .*/([\w-]+)-\w+\)$|^\s+(Doc-tests) "
# A doctest's line moves with any edit, so it is no part of the name.
_TEST = r"^test (.+?)(?: \(line \d+\).*| - should panic)? \.\.\. (ok|FAILED|ignored)"
_SWITCHES = ("harness", "test", "doctest", "autotests")


class Cargo(Runner):
    summary_lines = (r"^test result: \w+\. (.*)",)
    error_lines = (r"^error: could not compile", r"process didn't exit successfully.*signal")
    cannot_start_lines = (r"^error: no matching package named", r"^error: failed to (download|get) ")

    def narrow(self, words: list[str], targets: list[str]) -> list[str] | None:
        options = test_options(targets)
        if program_names(words)[:2] != ["cargo", "test"] or not options:
            return None
        return words[:2] + options + words[2:]

    def stop_early(self, words: list[str]) -> list[str] | None:
        if program_names(words)[:2] != ["cargo", "test"]:
            return None
        return [word for word in words if word != "--no-fail-fast"]

    def read_cases(self, log: Log) -> list[Case]:
        cases, prefix = [], ""
        for program, doctests, name, state in find(f"{_HEADING}|{_TEST}", log.text):
            if program:
                prefix = f"{program}::"
            elif doctests:
                prefix = ""
            else:
                cases.append(Case(prefix + name, _STATES[state]))
        return cases

    def settings(self, manifest: str, text: str, command: str) -> object:
        if manifest != "Cargo.toml":
            return None
        return _switched_off(tomllib.loads(text))


def test_options(targets: list[str]) -> list[str]:
    """What selects these files, if each is a crate of tests."""
    options = []
    for target in targets:
        crate = re.fullmatch(r"tests/([\w-]+)\.rs", target)
        if not crate:
            return []
        options.append(f"--test={crate[1]}")
    return options


def _switched_off(value: object) -> list[str]:
    found = []
    if isinstance(value, list):
        for item in value:
            found += _switched_off(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in _SWITCHES and item is False:
                found.append(key)
            found += _switched_off(item)
    return found
