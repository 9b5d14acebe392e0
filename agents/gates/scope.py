"""The Scope Governor: finds the independent changes that a request asks for."""

import re
from collections.abc import Sequence

from agents.gates import boundaries
from agents.gates.clauses import CONNECTIVE, Clause, find_clauses
from agents.gates.evidence import FILE
from agents.gates.model import load
from agents.gates.prose import PASTED, fold, pasted_blocks, phrases, plain, prose
from agents.gates.verbs import KIND_OF_VERB

# Log-odds that a clause opens a new request. Splitting at all takes more than adding one more part.
SPLIT_ODDS = 0.0
PART_ODDS = -1.0
MAX_CLAUSES = 60
MAX_PARTS = 20

_RANGE = re.compile(
    r"\W*(?:(?:ok|vale|now|ahora|please|por favor),? )?"
    r"(?:do|fix|implement|apply|address|haz|hace|implementa|aplica|arregla|corrige|ejecuta|resuelve)"
    r"(?: (?:the|el|los|las|del|de|la|from|desde))*"
    r"(?: (?P<noun>items|points|tasks|steps|issues|findings|puntos|tareas|pasos|hallazgos|mejoras))?"
    r"(?: (?:del|de|la|from))* #?(?P<first>\d\d?) ?(?:-|a|al|a la|hasta el|to|through) ?#?(?P<last>\d\d?)"
    r"(?P<source> (?:of|from|in|de|del|en) [^\n]{1,80}?)?(?:,? (?:please|por favor))?\W*"
)
_ITEM = re.compile(r"^[ \t]*(\d\d?)[.)] +(.+)", re.MULTILINE)
_REPORT = phrases(
    r"""
    (?:steps|how|code) (?:to|for) reproduc\\w+, to reproduce, expected
    (?:behaviou?r|results?|outcome|output), describe the bug, acceptance criteria, (?:para|como)
    reproducir\\w*, (?:comportamiento|resultado) esperado, criterios de aceptacion
    """
)
_SAME_FILE = phrases(
    "(?:in )?(?:the|that) same file, (?:en )?(?:el|ese) mismo (?:archivo|fichero), ahi mismo"
)


def find_parts(text: str, prev_assistant: str | None = None) -> tuple[str, ...]:
    """Empty when the request is one thing. The previous turn gives words to a range such as "do 1 to 5"."""
    own = prose(text)
    if parts := _range(own, prev_assistant or ""):
        return parts
    clauses = find_clauses(own)
    # Past this size it is a specification or a report, whose many sentences are about one thing.
    if not 1 < len(clauses) <= MAX_CLAUSES or _REPORT.search(plain(own)):
        return ()
    model = load()
    odds = model.boundary(boundaries.features(clauses, model.vectors))
    if odds.max() < SPLIT_ODDS + _caution(own, prev_assistant):
        return ()
    starts = [at for at in range(1, len(clauses)) if odds[at - 1] >= PART_ODDS]
    starts = _with_siblings(clauses, [_first_request(clauses, starts[0]), *starts])
    parts = _wording(own, clauses, starts)
    return _with_pasted(parts, text) if 1 < len(parts) <= MAX_PARTS else ()


def _caution(own: str, prev_assistant: str | None) -> float:
    """Each sentence of a long text is one more chance of a false alarm, and a reply often covers several points."""
    return min(4.0, max(0, len(own.split()) - 45) / 20) + (2.0 if prev_assistant else 0.0) + (PASTED in own)


def _range(own: str, prev_assistant: str) -> tuple[str, ...]:
    items = dict(_ITEM.findall(own) or _ITEM.findall(prev_assistant))
    lines = [line for line in own.splitlines() if line.strip() and not _ITEM.match(line) and len(line) < 200]
    line, found = next(
        ((line, found) for line in lines[:2] if (found := _RANGE.fullmatch(fold(line)))), ("", None)
    )
    if not found or not 0 < int(found["last"]) - int(found["first"]) < MAX_PARTS:
        return ()
    source = line[found.start("source") : found.end("source")] if found["source"] else ""
    english = re.search(r"\b(?:do|fix|implement|apply|address)\b", found[0])
    numbers = map(str, range(int(found["first"]), int(found["last"]) + 1))
    return tuple(
        items.get(n, f"{'Do item' if english else 'Haz el punto'} {n}{source}").strip() for n in numbers
    )


def _first_request(clauses: Sequence[Clause], second: int) -> int:
    """Where the first part begins: after an introduction such as "Three things:"."""
    if clauses[second].joint == "item":
        items = [at for at in range(second) if clauses[at].joint == "item"]
        if items:
            return items[0]
    introduced = [at for at in range(1, second) if clauses[at].joint == "colon"]
    if introduced and not clauses[0].verb and boundaries.SEVERAL.search(" ".join(clauses[0].body)):
        return introduced[0]
    return 0


def _with_siblings(clauses: Sequence[Clause], starts: list[int]) -> list[int]:
    """A list is split into all its items or not at all."""
    items = [at for at, clause in enumerate(clauses) if clause.joint == "item"]
    if len(items) > 1 and set(items[1:]) & set(starts):
        introduction = (
            items[0] > 0
            and clauses[0].verb
            and not re.search(r"\b(?:follow|siguiente|est|thes)", " ".join(clauses[items[0] - 1].body))
        )
        return [0] * bool(introduction and len(clauses[0].body) > 4) + items
    if len(starts) > 2 and not clauses[0].verb and boundaries.SEVERAL.search(" ".join(clauses[0].body)):
        return starts[1:] if starts[0] == 0 else starts
    return starts


def _wording(own: str, clauses: Sequence[Clause], starts: Sequence[int]) -> tuple[str, ...]:
    parts: list[str] = []
    for first, following in zip(starts, [*starts[1:], len(clauses)], strict=True):
        clause = clauses[first]
        part = _without_connectives(own[clause.start : clauses[following - 1].end])
        previous = parts[-1].split() if parts else [""]
        if _SAME_FILE.search(plain(part)) and parts and (named := FILE.search(parts[-1])):
            part = f"{part} ({named[0]})"
        elif clause.joint in ("and", "comma") and not clause.verb and plain(previous[0]) in KIND_OF_VERB:
            # "Add a login and a status page": the second part borrows the verb.
            part = f"{previous[0]} {part}" if len(clause.body) < 6 else part
        parts.append(
            part[:1].upper() + part[1:] if part.split()[0].isalpha() and part.split()[0].islower() else part
        )
    return tuple(dict.fromkeys(parts))


def _without_connectives(part: str) -> str:
    tokens = list(re.finditer(r"\S+", part[:200]))
    skip = 0
    while found := CONNECTIVE.match(" ".join(plain(token[0]) for token in tokens[skip:])):
        skip += len(found[0].split())
    if 0 < skip < len(tokens):
        part = part[tokens[skip].start() :].rstrip("?")
    return part.strip(" \t\n,;.") or part


def _with_pasted(parts: tuple[str, ...], text: str) -> tuple[str, ...]:
    """Puts code and logs back in the part that they were pasted into."""
    blocks = iter(pasted_blocks(text))
    return tuple(re.sub(PASTED, lambda _: next(blocks, ""), part) for part in parts)
