"""Gives a rewritten file back the blank lines that a small model drops as it copies the file out."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

_MENTION = re.compile(r"(?i)\b(?:(?:blank|empty) lines?|newlines?|l[ií]neas? (?:en blanco|vac[ií]as?))\b")


class Row(NamedTuple):
    """`gap` is the blank lines before it."""

    gap: str
    text: str

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())


def with_blank_lines(old: str, new: str, asked: str) -> str:
    if _MENTION.search(asked):
        return new
    was, now = _rows(old), _rows(new)
    matcher = SequenceMatcher(None, [row.text for row in was], [row.text for row in now], autojunk=False)
    places = {
        begin + offset: start + offset
        for _, start, end, begin, stop in matcher.get_opcodes()
        if end - start == stop - begin
        for offset in range(end - start)
    }
    rows = []
    for at, row in enumerate(now):
        # A new line above may belong to this one, as a decorator does, unless it ends a block.
        stands_apart = at in places and at > 0 and (at - 1 in places or now[at - 1].indent > row.indent)
        gap = was[places[at]].gap if stands_apart else ""
        rows.append(max(row.gap, gap, key=lambda blank: blank.count("\n")) + row.text)
    return "\n".join(rows) + new[len("\n".join(row.gap + row.text for row in now)) :]


def _rows(text: str) -> list[Row]:
    rows, gap = [], ""
    for line in text.split("\n"):
        if line.strip():
            rows.append(Row(gap, line))
        gap = "" if line.strip() else f"{gap}{line}\n"
    return rows
