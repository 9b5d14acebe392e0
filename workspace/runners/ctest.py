"""CMake's ctest, which names each test in its log unasked. No file says which tests are its own, so it is
never narrowed."""

from workspace.runners.runner import Case, CaseState, Log, Runner, Totals, find, program_names

_TEST = r"^ *(?:\d+/\d+ )? *Test +#(\d+): (.+?) \.*(?:   |\*\*\*)(\w.*?) +[\d.]+ sec$"
_SUMMARY = r"^\d+% tests passed.* out of \d+$"
_STATES: dict[str, CaseState] = {"Passed": "passed", "Skipped": "skipped", "Not Run (Disabled)": "skipped"}


class CTest(Runner):
    def stop_early(self, words: list[str]) -> list[str] | None:
        if program_names(words)[:1] != ["ctest"] or "--build-and-test" in words:
            return None
        return [*words, "--stop-on-failure"]

    def read_totals(self, text: str) -> Totals:
        if find(r"^No tests were found!!!$", text):
            return Totals(ran=0)
        if not find(_SUMMARY, text):
            return Totals()
        # Its own summary counts a skipped test as passed.
        states = [case.state for case in _cases(text)]
        skipped = states.count("skipped")
        return Totals(len(states) - skipped, states.count("failed"), skipped)

    def read_cases(self, log: Log) -> list[Case]:
        return _cases(log.text)


def _cases(text: str) -> list[Case]:
    cases = []
    for run in text.split("Test project "):
        # Under `--repeat`, a test's last result is the one that counts.
        last = {number: (name, result) for number, name, result in find(_TEST, run)}
        cases += [Case(name, _STATES.get(result, "failed")) for name, result in last.values()]
    return cases
