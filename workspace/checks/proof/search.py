"""Undoes each hunk of source and alters each changed line, to find what no test notices."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, zip_longest
from typing import Literal

from schemas.outcomes import Proof, SourceHunk, Survivor
from workspace.checks.proof.alterations import Alteration
from workspace.checks.proof.hunks import File, Hunk, hunks_of, source_paths
from workspace.checks.proof.trials import OutOfTime, Trials
from workspace.checks.proof.verdicts import Verdict, verdict
from workspace.git import paths, rules
from workspace.git.store import Store
from workspace.runners.suite import Suite, SuiteRun
from workspace.sandbox.environment import setup_seconds

_GENERATED = ("linguist-generated", "gitlab-generated")
_MAX_SIDE_BY_SIDE = 4
# Of the search's time. A slower `setup` would leave none for the lines that do not need it.
_SHARE_FOR_A_SETUP = 0.1

# From the worst. A line is "idle" if it holds nothing that could be tried, as an import or a brace does.
State = Literal["unproven", "untried", "proven", "idle"]
_WORST_FIRST: tuple[State, ...] = ("unproven", "untried", "proven", "idle")


@dataclass
class _Line:
    """`waiting` are the alterations that are yet to be tried."""

    hunk: Hunk
    waiting: list[Alteration] = field(default_factory=list)
    noticed: int = 0
    survivor: Survivor | None = None


def prove(
    suite: Suite,
    base: str,
    tree: str,
    command: str,
    limit_s: float,
    *,
    green: SuiteRun | None = None,
    is_test: Callable[[str], bool] = paths.is_test,
    flaky: Collection[str] = (),
    known: Mapping[str, Verdict] | None = None,
) -> Proof:
    """`green` is the run of `command` on `tree`, and `known` has the verdicts on trees that have been run."""
    sandbox, store = suite.sandbox, suite.sandbox.store
    green = green or suite.run(tree, command)
    trials = Trials(suite, base, tree, command, green, flaky, limit_s)
    sources = source_paths(store, base, tree, is_test)
    generated = {}
    if any(path.endswith(".gitattributes") for path in store.files(base)):
        generated = dict(rules.attributes_set(store.repo, sandbox.base, sources, _GENERATED))
    hunks = []
    for path in sources:
        if path not in generated:
            hunks += hunks_of(store, base, tree, path)
    verdicts = dict(known or {})

    def judge(altered: str) -> Verdict:
        if altered not in verdicts:
            if altered == base:
                verdicts[altered] = verdict(suite.run_once(base, command), green, flaky)
            elif setup_seconds(store, tree, altered, sandbox.policy) > _SHARE_FOR_A_SETUP * limit_s:
                verdicts[altered] = "void"
            else:
                verdicts[altered] = trials.judge(altered)
        return verdicts[altered]

    side_by_side = 1
    # Runs that share a network could fail each other, over a port or a database.
    if sandbox.has_mounts and not sandbox.policy.network:
        side_by_side = min(sandbox.policy.parallel or os.cpu_count() or 1, _MAX_SIDE_BY_SIDE)
    search = Search(store, tree, hunks, judge)
    with suppress(OutOfTime):
        search.run(side_by_side)
    return search.proof()


class Search:
    """`judge` gives the tests' verdict on a tree, or raises OutOfTime."""

    def __init__(self, store: Store, tree: str, hunks: list[Hunk], judge: Callable[[str], Verdict]) -> None:
        self._store, self._tree, self._hunks, self._judge = store, tree, hunks, judge
        self._undone: dict[Hunk, Verdict] = {}
        self._lines: dict[tuple[Hunk, int], _Line] = {}
        for hunk in hunks:
            for alteration in hunk.alterations:
                self._lines.setdefault((hunk, alteration.line), _Line(hunk)).waiting.append(alteration)

    def run(self, side_by_side: int = 1) -> None:
        """Breadth first: every line has had one alteration before any has its second."""
        if not self._hunks:
            return
        # One run can show that no test notices any of it, however large the change is.
        originals = {hunk.file.path: hunk.file.old for hunk in self._hunks}
        if self._judge(self._store.edit(self._tree, originals)) == "missed":
            self._undone = dict.fromkeys(self._hunks, "missed")
            return
        with ThreadPoolExecutor(side_by_side) as pool:
            list(pool.map(self._undo, [hunk for hunk in self._hunks if hunk.alterations]))
            list(pool.map(self._alter, self._open_lines()))
            list(pool.map(self._undo, [hunk for hunk in self._hunks if not hunk.alterations]))
            while lines := self._open_lines():
                list(pool.map(self._alter, lines))
        # A line ends at its first survivor, which leaves open whether the tests do more than load its file.
        for line in self._lines.values():
            while line.waiting and self._undone[line.hunk] == "noticed" and not self._is_exercised():
                self._alter(line)

    def _is_exercised(self) -> bool:
        if any(line.noticed for line in self._lines.values()):
            return True
        return any(hunk.file.old and found == "noticed" for hunk, found in self._undone.items())

    def _is_only_loaded(self, hunk: Hunk) -> bool:
        """Whether it is a new file that must exist, and in which the tests miss every alteration."""
        lines = [line for line in self._lines.values() if line.hunk is hunk]
        if hunk.file.old or not lines:
            return False
        return not any(line.noticed or line.waiting for line in lines)

    def _open_lines(self) -> list[_Line]:
        """The files take turns, and in each the lines with the most that could be wrong come first."""
        by_file = defaultdict(list)
        for line in sorted(self._lines.values(), key=lambda line: -len(line.waiting)):
            if line.waiting and not line.survivor and self._undone.get(line.hunk) != "missed":
                by_file[line.hunk.file.path].append(line)
        return [line for turn in zip_longest(*by_file.values()) for line in turn if line]

    def _undo(self, hunk: Hunk) -> None:
        file = hunk.file
        if hunk.rows is None:
            self._undone[hunk] = self._judge(self._store.edit(self._tree, {file.path: file.old}))
        else:
            self._undone[hunk] = self._try(file, hunk.undone())

    def _alter(self, line: _Line) -> None:
        file, alteration = line.hunk.file, line.waiting[0]
        found = self._try(file, alteration.apply(file.content))
        del line.waiting[0]
        if found == "noticed":
            line.noticed += 1
        elif found == "missed" and not line.survivor:
            line.survivor = Survivor(alteration.line, alteration.before, alteration.after)

    def _try(self, file: File, content: bytes) -> Verdict:
        assert file.new
        # A test that imports the file as it runs would fail, and so seem to notice.
        if file.path.endswith(".py") and not _compiles(content) and _compiles(file.content):
            return "void"
        blob = self._store.write(content, file.new.mode)
        return self._judge(self._store.edit(self._tree, {file.path: blob}))

    def proof(self) -> Proof:
        stretches: dict[State, list[SourceHunk]] = defaultdict(list)
        for state, stretch in self._stretches():
            stretches[state].append(stretch)
        if stretches.keys() == {"idle"}:
            stretches["untried"] = stretches["idle"]
        noticed = sum(line.noticed for line in self._lines.values())
        for hunk, found in self._undone.items():
            if found == "noticed" and not self._is_only_loaded(hunk):
                noticed += 1
        unproven, untried = tuple(stretches["unproven"]), tuple(stretches["untried"])
        return Proof(len(stretches["proven"]), unproven, untried, noticed)

    def _stretches(self) -> list[tuple[State, SourceHunk]]:
        found: list[tuple[State, SourceHunk]] = []
        for hunk in self._hunks:
            if not hunk.lines:
                found.append((self._state(hunk, 0), SourceHunk(hunk.file.path, None, None)))
            for state, group in groupby(hunk.lines, partial(self._state, hunk)):
                numbers = list(group)
                lines = [self._lines[hunk, number] for number in numbers if (hunk, number) in self._lines]
                survivors = tuple(line.survivor for line in lines if line.survivor)
                found.append((state, SourceHunk(hunk.file.path, numbers[0], numbers[-1], survivors)))
        return _joined(found)

    def _state(self, hunk: Hunk, number: int) -> State:
        undone, line = self._undone.get(hunk), self._lines.get((hunk, number))
        if undone == "missed" or (line and line.survivor):
            return "unproven"
        if undone is None:
            return "untried"
        if line:
            # That the hunk cannot be undone says nothing of any one line in it.
            return "proven" if line.noticed and not line.waiting else "untried"
        if not (hunk.has_grammar or hunk.file.old) and _has_several_lines(hunk.file.content):
            return "untried"  # That a new file must exist says nothing of what is in it.
        if undone == "noticed" and not hunk.alterations:
            return "proven"
        return "idle" if hunk.has_grammar else "untried"


def _joined(stretches: list[tuple[State, SourceHunk]]) -> list[tuple[State, SourceHunk]]:
    """A removal is shown at the line before it, so it may touch the stretch above, or share its line."""
    joined: list[tuple[State, SourceHunk]] = []
    for state, stretch in stretches:
        if joined and stretch.first and joined[-1][1].path == stretch.path:
            earlier, above = joined[-1]
            if above.last == stretch.first or (above.last == stretch.first - 1 and earlier == state):
                state = min(state, earlier, key=_WORST_FIRST.index)
                stretch = SourceHunk(
                    above.path, above.first, stretch.last, above.survivors + stretch.survivors
                )
                joined.pop()
        joined.append((state, stretch))
    return joined


def _has_several_lines(content: bytes) -> bool:
    return b"\0" not in content and b"\n" in content.strip()


def _compiles(python: bytes) -> bool:
    try:
        compile(python, "<altered>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
