"""Words the parts of a bundle, or of a range over a list, so that each can stand as a task."""

import re
from collections.abc import Sequence
from itertools import pairwise

from agents.gates.clauses import CONNECTIVE, Clause
from agents.gates.prose import PASTED, fold, pasted_blocks, plain
from text.messages import message

MAX_PARTS = 20

_RANGE = re.compile(
    r"\W*(?:(?:ok|vale|now|ahora|please|por favor),? )?"
    r"(?:(?P<english>do|fix|implement|apply|address)|haz|hace|implementa|aplica|arregla|corrige|ejecuta|resuelve)"
    r"(?: (?:the|el|los|las|del|de|la|from|desde))*"
    r"(?: (?:items|points|tasks|steps|issues|findings|puntos|tareas|pasos|hallazgos|mejoras))?"
    r"(?: (?:del|de|la|from))* #?(?P<first>\d\d?) ?(?:-|a|al|a la|hasta el|to|through) ?#?(?P<last>\d\d?)"
    r"(?P<source> (?:of|from|in|de|del|en) [^\n]{1,80}?)?(?:,? (?:please|por favor))?\W*"
)
_ITEM = re.compile(r"^[ \t]{0,8}(\d\d?)[.)] +(\S.*)", re.MULTILINE)


def range_parts(text: str, prev_assistant: str | None) -> tuple[str, ...]:
    """For "haz 1 a 5". The list, in the text or in the previous turn, gives the parts their words."""
    lines = [line for line in text.splitlines() if line.strip() and len(line) < 200 and not _ITEM.match(line)]
    for line in lines[:2]:
        found = _RANGE.fullmatch(fold(line))
        if found and 0 < int(found["last"]) - int(found["first"]) < MAX_PARTS:
            items = dict(_ITEM.findall(text) or _ITEM.findall(prev_assistant or ""))
            source = line[found.start("source") : found.end("source")] if found["source"] else ""
            lang = "en" if found["english"] else "es"
            parts = []
            for number in range(int(found["first"]), int(found["last"]) + 1):
                unlisted = message("parts.numbered_item", lang, number=number) + source
                parts.append(items.get(str(number), unlisted).strip())
            return tuple(parts)
    return ()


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
    if first.isalpha() and first.islower():
        return part[0].upper() + part[1:]
    return part


def _without_connectives(part: str) -> str:
    tokens = list(re.finditer(r"\S+", part[:100]))
    said = [plain(token[0]) for token in tokens]
    skip = 0
    while found := CONNECTIVE.match(" ".join(said[skip:])):
        skip += len(found[0].split())
    rest = part
    if 0 < skip < len(tokens):
        rest = part[tokens[skip].start() :].rstrip("?")
    return rest.strip().strip(",;.").strip() or part.strip()
