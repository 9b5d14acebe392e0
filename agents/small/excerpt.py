"""What the embedded model is shown of a file: the definitions that matter, and the names of the rest."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from agents.small.definitions import Block, blocks_of

# A file this short is read in a few seconds, and the fault may be anywhere in it.
_WHOLE_CHARS = 1_500
# Up to this, it also sees what the named definitions use. It reads about 100 characters a second.
_CONTEXT_CHARS = 2_500
_OUTLINED = 20
_WORD = re.compile(r"\w+")


class Excerpt(NamedTuple):
    code: str
    outline: str = ""


def excerpt(path: str, text: str, clues: Sequence[str], room: int) -> Excerpt:
    """`clues` are texts that may name definitions or rows, the most telling first."""
    if len(text) <= _WHOLE_CHARS:
        return Excerpt(text)
    blocks, file = blocks_of(path, text), text.split("\n")
    imports = [row for block in blocks if block.is_import for row in range(block.marks, block.end)]
    rows = set(imports[:20])
    units = [(block, member) for block in blocks for member in block.members or [block] if member.name]
    units.sort(key=lambda unit: _weight(path, unit[0], unit[1], clues), reverse=True)
    shown: list[Block] = []

    def show(owner: Block, unit: Block, limit: int) -> None:
        wanted = set(range(unit.start, unit.end))
        if owner is not unit:
            wanted.update(range(owner.marks, owner.members[0].start), range(owner.members[-1].end, owner.end))
        if sum(len(file[row]) + 1 for row in rows | wanted) <= limit:
            rows.update(wanted)
            shown.append(unit)

    for owner, unit in units:
        if not shown:
            show(owner, unit, room)
        elif _weight(path, owner, unit, clues)[0]:
            show(owner, unit, room // 2)
    used = set(_WORD.findall("\n".join(unit.text for unit in shown)))
    for owner, unit in units:
        if unit.name.rpartition(".")[2] in used:
            show(owner, unit, min(room, _CONTEXT_CHARS))
    code = "".join("\n" * (row - 1 not in rows) + f"{file[row]}\n" for row in sorted(rows))
    rest = [
        unit.name if owner is unit else f"{owner.name}.{unit.name}"
        for owner, unit in units
        if unit.head not in rows
    ]
    return Excerpt(code.lstrip("\n"), ", ".join(rest[:_OUTLINED]))


def _weight(path: str, owner: Block, unit: Block, clues: Sequence[str]) -> tuple[float, int]:
    """How plainly the clues name it, and then how many words it shares with the first."""
    name = re.escape(unit.name.rpartition(".")[2])
    weight = 0.0
    for rank, clue in enumerate(clues, 1):
        if unit.name.rpartition(".")[2] in clue and re.search(rf"\b{name}\b", clue):
            is_code = "_" in name or bool(re.search(rf"[.`]{name}\b|\b{name}\(", clue))
            weight += (1 + 2 * is_code + (owner is not unit and owner.name in clue)) / rank
        places = re.findall(rf"\b{re.escape(path.rpartition('/')[2])}(?:\", line |:)(\d{{1,9}})", clue)
        if any(unit.marks < int(row) <= unit.end for row in places):
            weight += 3 / rank
    words = set(re.findall(r"[^\W_]{3,}", f"{owner.name} {unit.text}".lower()))
    return weight, len(words.intersection(_WORD.findall(clues[0].lower())))
