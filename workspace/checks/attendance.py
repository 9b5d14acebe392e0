"""Judges a green run by which tests were seen in it. An exit code and a count can both be made up."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from schemas.outcomes import Evidence, NewTest, TestResults

# A time, an address or a random number or id, as a word of a test's title.
_FLEETING = re.compile(r"(?<![\w/])(?=[\da-fTZx:.+-]{8})[a-f]*\d[\da-fTZx:.+-]*(?!\w)")


def evidence_of(results: TestResults) -> Evidence:
    if results.passed:
        return "names"
    return "count" if results.ran else "exit_code"


def absent(earlier: TestResults, after: TestResults) -> list[str]:
    """The tests that ran earlier, red or green, and did not run now. Skipped is not run."""
    if evidence_of(after) == "count" and not earlier.passed:
        return [name for name in earlier.failed if name in after.skipped]  # This runner names only failures.
    ran, skipped = {*after.passed, *after.failed}, set(after.skipped)
    # Parameters may come from the code, so a case may go as long as its test still runs and none is skipped.
    families = {_family(name) for name in ran} - {_family(name) for name in skipped - set(earlier.skipped)}
    before = dict.fromkeys(earlier.passed + earlier.failed)
    gone = _not_retitled([name for name in before if name not in ran], ran - before.keys())
    return [name for name in gone if _family(name) not in families and not _has_loaded(name, earlier, ran)]


def unseen(new: Iterable[NewTest], probe: TestResults, after: TestResults) -> list[NewTest]:
    """Those of the new tests that did not run, or of which a case was skipped or ran only on the base."""
    ran, lost = after.passed + after.failed, (*after.skipped, *absent(probe, after))
    return [
        test
        for test in new
        if not any(_is_named(name, test) for name in ran) or any(_is_named(name, test) for name in lost)
    ]


def turned_green(earlier: Iterable[TestResults], after: TestResults) -> list[str]:
    """The tests that pass now and failed before, alone or because their file did not load."""
    red = {name for results in earlier for name in results.failed}
    green = {name for results in earlier for name in results.passed}
    files = [_parts(name) for results in earlier for name in results.unloaded]
    return [
        name
        for name in after.passed
        if name in red or (name not in green and any(_is_under(name, file) for file in files))
    ]


def _not_retitled(gone: list[str], new: Iterable[str]) -> list[str]:
    """A title that is made anew at each run stands for an earlier one of its form, one for one."""
    shortfall = Counter(map(_form, gone)) - Counter(map(_form, new))
    return [name for name in gone if _form(name) in shortfall]


def _form(name: str) -> str:
    return _FLEETING.sub("…", name)


def _is_named(name: str, test: NewTest) -> bool:
    """Whether a runner's `name` is that of `test`."""
    if test.name not in name:
        return False
    if test.path.endswith(".py"):
        parts = _parts(_family(name))
        # unittest, run as a script, calls the module __main__. Some libraries number a test's cases.
        own = re.fullmatch(rf"{test.name}(_\d\w*)?", parts[-1])
        return bool(own and {PurePosixPath(test.path).stem, "__main__"} & set(parts))
    file = re.match(r"(\S+\.[cm]?[jt]sx?)::", name)
    in_file = not file or f"/{test.path}".endswith(f"/{file[1]}")
    return in_file and bool(re.search(rf"(?<!\w){re.escape(test.name)}$", name))


def _has_loaded(name: str, earlier: TestResults, ran: Collection[str]) -> bool:
    """A file that did not load stood for its tests, and now they stand for it."""
    if name not in earlier.unloaded:
        return False
    new = [test for test in ran if test not in earlier.passed]
    # node's own runner does not say in which file a test is.
    unplaced = name.endswith(("js", "ts")) and any("::" not in test for test in new)
    return unplaced or any(_is_under(test, _parts(name)) for test in new)


def _is_under(name: str, file: list[str]) -> bool:
    return file[-1] in _parts(name)[:-1]


def _parts(name: str) -> list[str]:
    stem = re.sub(r"(\.(test|spec))?\.(py|[cm]?[jt]sx?|rs)\b", "", name.partition(" [")[0])
    return re.split(r"::|[./]| > ", stem)


def _family(name: str) -> str:
    return name.partition("[")[0] if name.endswith("]") and " [" not in name else name
