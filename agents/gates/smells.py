"""The seven smells. A cue counts only when the request does not supply what the cue leaves open."""

import re
from typing import TYPE_CHECKING

from agents.gates.evidence import NAME, QUOTED, READ_CHARS, Evidence, find_evidence
from agents.gates.prose import phrases, plain, prose, read_lists

if TYPE_CHECKING:
    from schemas.gates import Smell

_LISTS = read_lists("smells")
MAGIC = phrases(_LISTS["magic"])
_CREEP = phrases(_LISTS["creep"])
IMPLICIT = phrases(_LISTS["implicit"])
_IMPROVE = phrases(_LISTS["improve"])
_WHOLE = phrases(_LISTS["whole"])
BUG = phrases(_LISTS["bug"])
_SPEED = phrases(_LISTS["speed"])


def find_smells(text: str, evidence: Evidence | None = None) -> "tuple[Smell, ...]":
    has = evidence or find_evidence(text)
    own = prose(text[:READ_CHARS])
    said = plain(NAME.sub(" ", QUOTED.sub(" ", own)))
    exact = has.names + has.quotes + has.numbers
    # A colon after the cue introduces the specifics: "clean up views.py: drop the unused imports".
    method = has.means or re.search(r": +\S+ \S+ \S", own)
    specific = bool(
        has.metrics or ((method or has.outcomes or has.conditions) and not has.tastes + has.hedges)
    )
    reproducible = (
        has.errors or has.pasted or has.quotes or exact + has.files + has.conditions + has.outcomes > 1
    )
    checks: tuple[tuple[Smell, re.Pattern[str], object], ...] = (
        ("magic_words", MAGIC, (exact or has.conditions) and not has.tastes),
        ("scope_creep", _CREEP, False),
        ("implicit_context", IMPLICIT, has.files or exact),
        ("vague_improvement", _IMPROVE, specific or exact > 2),
        ("whole_system", _WHOLE, exact or (has.limits and not has.tastes)),
        ("bug_without_repro", BUG, reproducible or (has.conditions and has.words > 9 and not has.hedges)),
        ("performance_without_metric", _SPEED, has.metrics or (method and exact)),
    )
    return tuple(smell for smell, cue, supplied in checks if not supplied and cue.search(said))
