"""Words the parts of a bundle so that each can stand as a task of its own."""

import re
from collections.abc import Sequence
from itertools import pairwise

from agents.gates.clauses import CONNECTIVE, Clause
from agents.gates.prose import PASTED, pasted_blocks, plain


def word_parts(text: str, own: str, clauses: Sequence[Clause], starts: Sequence[int]) -> tuple[str, ...]:
    """`clauses` are those of `own`, the text's prose, and `starts` the ones that open a part."""
    parts: list[str] = []
    for first, following in pairwise([*starts, len(clauses)]):
        part = own[clauses[first].start : clauses[following - 1].end]
        parts.append(_capitalised(_without_connectives(part)))
    # Code and logs go back into the part that they were pasted into.
    blocks = iter(pasted_blocks(text)[own.count(PASTED, 0, clauses[starts[0]].start) :])
    return tuple(dict.fromkeys(re.sub(PASTED, lambda _: next(blocks, ""), part) for part in parts))


def _capitalised(part: str) -> str:
    first = part.split()[0]
    return part[0].upper() + part[1:] if first.isalpha() and first.islower() else part


def _without_connectives(part: str) -> str:
    tokens = list(re.finditer(r"\S+", part[:100]))
    said = [plain(token[0]) for token in tokens]
    skip = 0
    while found := CONNECTIVE.match(" ".join(said[skip:])):
        skip += len(found[0].split())
    rest = part[tokens[skip].start() :].rstrip("?") if 0 < skip < len(tokens) else part
    return rest.strip().strip(",;.").strip() or part.strip()
