"""Words the parts of a bundle so that each can stand as a task of its own."""

import re
from collections.abc import Sequence

from agents.gates.boundaries import POINTS_AHEAD, SEVERAL
from agents.gates.clauses import CONNECTIVE, Clause
from agents.gates.evidence import FILE
from agents.gates.prose import PASTED, pasted_blocks, phrases, plain, read_lists
from agents.gates.verbs import KIND_OF_VERB

_LISTS = read_lists("parts")
_SAME_FILE = phrases(_LISTS["same_file"])


def word_parts(text: str, own: str, clauses: Sequence[Clause], cuts: Sequence[int]) -> tuple[str, ...]:
    """`clauses` are those of `own`, the text's prose, and `cuts` the ones that open a new request."""
    starts = _starts(clauses, cuts)
    parts: list[str] = []
    for first, following in zip(starts, [*starts[1:], len(clauses)], strict=True):
        part = _without_connectives(own[clauses[first].start : clauses[following - 1].end])
        parts.append(_capitalised(_completed(part, clauses[first], parts[-1]) if parts else part))
    # Code and logs go back into the part that they were pasted into.
    blocks = iter(pasted_blocks(text)[own.count(PASTED, 0, clauses[starts[0]].start) :])
    return tuple(dict.fromkeys(re.sub(PASTED, lambda _: next(blocks, ""), part) for part in parts))


def _starts(clauses: Sequence[Clause], cuts: Sequence[int]) -> list[int]:
    """The first clause of each part. An introduction, such as "Three things:", is not one."""
    opening = " ".join(clauses[0].body)
    items = [at for at, clause in enumerate(clauses) if clause.joint == "item"]
    if len(items) > 1 and set(items[1:]) & set(cuts):
        # A list is split into all its items or not at all.
        asks_too = items[0] > 0 and clauses[0].verb and len(clauses[0].body) > 4
        return [0, *items] if asks_too and not POINTS_AHEAD.search(opening) else items
    if POINTS_AHEAD.search(opening) or (SEVERAL.search(opening) and not clauses[0].verb):
        first = next((at for at in range(1, cuts[0] + 1) if clauses[at].joint not in ("comma", "and")), 0)
        starts = list(dict.fromkeys([first, *cuts]))
        return starts if len(starts) > 1 else [0, *cuts]
    return [0, *cuts]


def _completed(part: str, clause: Clause, previous: str) -> str:
    """Adds what the part leans on the one before for: its file or its verb."""
    if _SAME_FILE.search(" ".join(clause.body)) and (named := FILE.search(previous)):
        return f"{part} ({named[0]})"
    verb = previous.split()[0]
    is_noun = clause.joint in ("and", "comma") and not clause.verb and len(clause.body) < 6
    return f"{verb} {part}" if is_noun and plain(verb) in KIND_OF_VERB else part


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
