"""The Scope Governor: finds the independent changes that a request asks for."""

import re
from collections.abc import Sequence

from agents.gates import boundaries
from agents.gates.clauses import ASIDE, Clause, find_clauses
from agents.gates.continuation import lends
from agents.gates.model import load
from agents.gates.parts import word_parts
from agents.gates.prose import phrases, plain, prose, read_lists, words
from agents.gates.ranges import MAX_PARTS, range_parts
from agents.gates.spelling import meant
from agents.gates.verbs import CHANGES

_LISTS = read_lists("scope")
# Splitting at all takes a wider margin than adding one more part.
SPLIT_MARGIN = 0.25
PART_MARGIN = -0.2
# What it takes, on top of that, to split what a model has read as one thing.
_OVERRULING = 0.5
# Past these sizes it is a specification or a report, whose many sentences are about one thing.
MAX_CHARS = 4000
MAX_CLAUSES = 60

_REPORT = phrases(_LISTS["report"])
_TITLED = re.compile(r"\s*([^\n]{0,120}[^\s.:;,!?])[ \t]*\n\s*\n(?=\S)")


def find_parts(
    text: str, prev_assistant: str | None = None, named: Sequence[str] | None = None
) -> tuple[str, ...]:
    """Empty when the request is one thing. `named` are the parts that a model saw, if it was asked."""
    own = prose(text)
    if parts := range_parts(own, prev_assistant):
        return parts
    parts = tuple(dict.fromkeys(filter(None, map(str.strip, named or ()))))
    if 1 < len(parts) <= MAX_PARTS:
        return parts
    clauses = find_clauses(own, meant) if len(own) <= MAX_CHARS else []
    if not 1 < len(clauses) <= MAX_CLAUSES or _REPORT.search(plain(own)):
        return ()
    cuts = _cuts(
        clauses,
        SPLIT_MARGIN + _OVERRULING * (named is not None) + _caution(own, clauses, prev_assistant),
    )
    if not cuts:
        return ()
    if _has_title(own) and not find_parts(below_title(text.lstrip()), prev_assistant, named):
        return ()
    parts = word_parts(text, own, clauses, cuts)
    return parts if 1 < len(parts) <= MAX_PARTS else ()


def below_title(issue: str) -> str:
    """An issue's title says again what its text asks for, and must not count as one more thing."""
    return issue.partition("\n")[2].strip() or issue


def _has_title(own: str) -> bool:
    """A line with no full stop, above a text on the same subject."""
    found = _TITLED.match(own)
    return bool(found and boundaries.share_a_subject(words(found[1]), words(own[found.end() :])))


def _cuts(clauses: Sequence[Clause], needed: float) -> list[int]:
    model = load()
    samples = boundaries.describe(clauses, model.vectors)
    (whole,) = model.bundle.margins([boundaries.pooled(samples)])
    # Judging each clause costs the most, and could hardly make up a shortfall this large.
    if whole < needed - 0.5:
        return []
    margins = model.boundary.margins(samples)
    # A plain boundary speaks for a bundle. A faint one says nothing against it: many are told in one breath.
    if max(whole, (whole + max(margins)) / 2) < needed:
        return []
    enough = min(PART_MARGIN, max(margins))
    # In what is already a bundle, "while you're at it, fix ..." is one more part.
    asides = [clause.verb in CHANGES and ASIDE.search(clause.lead) for clause in clauses]
    return [at for at, margin in enumerate(margins, start=1) if margin >= enough or asides[at]]


def _caution(own: str, clauses: Sequence[Clause], prev_assistant: str | None) -> float:
    """The extra margin for shapes that are seldom bundles."""
    length, changes = len(own.split()), sum(clause.verb in CHANGES for clause in clauses)
    if any(clause.joint == "item" for clause in clauses):
        # "Move to pnpm:" above a list names the one task that the items are steps of.
        is_one = clauses[0].verb in CHANGES and clauses[0].joint != "item" and clauses[1].joint == "item"
    else:
        # "Read this, then explain that" is one errand, and a text of several lines is mostly one report.
        errand = changes < 2 and any(clause.verb in ("step", "explain") for clause in clauses)
        is_one = errand or (length > 30 and "\n" in own and not ASIDE.search(plain(own)))
    is_one = is_one and not boundaries.SEVERAL.search(plain(own))
    # Each sentence of a long text is one more chance of a false alarm; a reply often covers several points.
    return min(1.0, max(0, length - 70) / 100) + 0.8 * (lends(prev_assistant) == "details") + 0.6 * is_one
