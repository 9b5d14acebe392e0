"""Small faults to plant in a line. Tests that pass with one of them have not proven that line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from workspace.checks.proof import expressions, statements
from workspace.checks.proof.faults import Fault, Rank, is_inert
from workspace.checks.proof.syntax import Source, code_lines, code_of, parse

if TYPE_CHECKING:
    from tree_sitter import Node

__all__ = ["Alteration", "alterations", "code_lines", "code_of"]

MOST_FOR_A_LINE = 16  # Only a row of data has more, and each costs a run of the tests.
MOST_LETTERS = 60


@dataclass(frozen=True)
class Alteration:
    line: int
    start: int
    end: int
    replacement: bytes
    before: str
    after: str  # Empty when the code is dropped.

    def apply(self, content: bytes) -> bytes:
        return content[: self.start] + self.replacement + content[self.end :]


def alterations(path: str | PurePath, content: bytes, lines: Collection[int]) -> list[Alteration]:
    """The alterations of these lines, in their order, and the most telling first within each."""
    source = parse(path, content)
    if source is None:
        return []
    wanted = set(lines)
    by_line = defaultdict(list)
    for node in _nodes(source, wanted):
        for rule in (*expressions.RULES, *statements.RULES):
            for fault in rule(source, node):
                by_line[source.line(fault.start)].append(fault)
    found = []
    for line in sorted(wanted & by_line.keys()):
        for fault in _choose(content, by_line[line]):
            before, after = _words(fault.before), _words(fault.after)
            found.append(Alteration(line, fault.start, fault.end, fault.replacement, before, after))
    return found


def _nodes(source: Source, lines: set[int]) -> Iterator[Node]:
    """The nodes with behaviour that touch these lines. Syntax newer than the grammar is passed over."""
    stack = [source.root]
    while stack:
        node = stack.pop()
        if lines.isdisjoint(source.lines(node)) or is_inert(source, node):
            continue
        if not node.has_error:
            yield node
        stack.extend(reversed(node.named_children))


def _choose(content: bytes, faults: list[Fault]) -> list[Fault]:
    if any(fault.rank < Rank.MAY_NOT_COMPILE for fault in faults):
        faults = [fault for fault in faults if fault.rank != Rank.LAST_RESORT]
    chosen: dict[tuple[int, int, bytes], Fault] = {}
    for fault in sorted(faults, key=lambda fault: fault.rank):
        if fault.replacement != content[fault.start : fault.end]:
            chosen.setdefault((fault.start, fault.end, fault.replacement), fault)
    return list(chosen.values())[:MOST_FOR_A_LINE]


def _words(code: bytes) -> str:
    try:
        text = code.decode()
    except UnicodeDecodeError:
        text = code.decode("latin-1")
    text = " ".join(text.split())
    if len(text) > MOST_LETTERS:
        return text[: MOST_LETTERS - 1] + "…"
    return text
