"""Python's unittest, which names each test in its log under `-v`."""

import posixpath
import re

from workspace.runners.runner import SUBTEST, Case, Log, Runner, Totals, add_up, find, program_names

_CALL = re.compile(r"-m unittest( discover)?(?![\w.])(?! -\w+ discover)")
_FAILURE = r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)"
_START_OF_A_TEST = re.compile(r"^([\w.]+) \(([\w.]+)\)(?:\n.*?)?? \.\.\. ", re.MULTILINE)


class Unittest(Runner):
    def ask_for_names(self, command: str, scripts: dict[str, str]) -> str | None:
        if _CALL.search(command):
            return _CALL.sub(r"\g<0> -v", command)
        return None

    def narrow(self, words: list[str], targets: list[str]) -> list[str] | None:
        names = program_names(words)
        if "unittest" not in names:
            return None
        if "discover" in names:
            if len(targets) == 1 and targets[0].endswith(".py"):
                return [*words, "-p", posixpath.basename(targets[0])]
            return None
        narrowed = list(words)
        for target in targets:
            if ".py" not in target:
                return None
            if "::" in target:
                target = re.sub(r"(\.py)?::|/", ".", target)
            narrowed.append(target)
        return narrowed

    def stop_early(self, words: list[str]) -> list[str] | None:
        if "unittest" not in words:
            return None
        return [*words, "-f"]

    def read_totals(self, text: str) -> Totals:
        totals = Totals(skipped=add_up(r"^(?:OK|FAILED) \(.*skipped=(\d+)", text))
        if counts := find(r"^Ran (\d+) tests? in", text):
            endings = " ".join(find(r"^(?:OK|FAILED) (\(.*\))$", text))
            idle = add_up(r"(?:skipped|expected failures)=(\d+)", endings)
            totals.ran = max(sum(map(int, counts)) - idle, 0)
            totals.failed = add_up(r"(?:\(failures|errors|unexpected successes)=(\d+)", endings)
        return totals

    def read_cases(self, log: Log) -> list[Case]:
        red = {}
        for method, place in find(_FAILURE, log.text):
            name = _full_name(method, place)
            if "._FailedTest" in place or method.startswith("setUp"):
                red[Case(name, "unloaded")] = name
            else:
                red[Case(name, "failed")] = name
        cases, red_names = list(red), set(red.values())
        # What a test prints comes between its name and its result.
        pieces = _START_OF_A_TEST.split(log.text)
        for method, place, said in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            name = _full_name(method, place)
            subtest = rf"^  {re.escape(f'{method} ({place})')} .*(?:\n(?!  ).*?)?? \.\.\. skipped ['\"].*"
            said, skipped_subtests = re.subn(subtest, "", said, flags=re.MULTILINE)
            cases += [Case(name + SUBTEST, "skipped")] * skipped_subtests
            if name in red_names:
                continue
            if find(r"(^|\.\.\. )(skipped ['\"]|expected failure$)", said):
                cases.append(Case(name, "skipped"))
            elif skipped_subtests or find(r"ok$", said):  # After a skipped subtest, it prints no `ok`.
                cases.append(Case(name, "passed"))
        return cases


def _full_name(method: str, place: str) -> str:
    """Before Python 3.11, the place ends at the class."""
    if place.endswith(f".{method}") or method.startswith(("setUp", "tearDown")):
        return place
    return f"{place}.{method}"
