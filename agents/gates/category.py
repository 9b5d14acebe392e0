"""Names the kind of work that a request asks for."""

import re

from agents.gates.clauses import find_clauses
from agents.gates.evidence import FILE, READ_CHARS, Evidence
from agents.gates.prose import phrases, plain, prose, read_lists
from agents.gates.smells import BUG
from agents.gates.verbs import CHANGES
from schemas.gates import Category

_LISTS = read_lists("category")
_OPENING_CHARS = 200
_QUESTION = phrases(_LISTS["question"])
_YES_OR_NO = phrases(_LISTS["yes_or_no"])
_FAVOUR = phrases(_LISTS["favour"])
_REVIEW = phrases(_LISTS["review"])
_REVISIONS = re.compile(r"\w\.{2,3}\w|\b(?:branch|rama|commit|diff|PR|pull request)\b", re.IGNORECASE)
_ARCHITECTURE = phrases(
    r"""
    (?:re)?architect\w*, microservices?, monolith, system design, adr, event (?:driven|sourcing), multi
    ?tenan\w+, arquitectura, microservicios?, monolito, multiempresa, ^design (?:how|the system|a
    system), ^disena como
    """
)
_TESTS = phrases(
    r"""
    (?:add|write|create|need|more|improve|increase|raise|generate)(?: (?!with|and)\w+){0,4}
    (?:tests?|coverage), ^test, (?:anad|agreg|escrib|cre|haz|hac|gener|sub|mejor|aument|falt)\w*(?:
    (?!con|y)\w+){0,3} (?:tests?|pruebas?|cobertura), ^(?:unit )?tests, ^prueba que, ^testea
    """
)
_REFACTOR = phrases(_LISTS["refactor"])
_FIX = phrases(_LISTS["fix"])
_SYMPTOM = phrases(
    r"""
    weird, acting \w+, (?:is|are|looks?) (?:off|odd), (?:dont|doesnt) add up, unexpected, rar[oa]s?,
    inesperado, no (?:me )?cuadran?, dando guerra, expected, reproduce, wrong, incorrect(?:ly)?, throws,
    hangs, regression, ignores, (?:should|shouldnt) .* (?:but|not), returns .* (?:instead|should), esperado,
    reproducir\w*, incorrect[oa], se cuelga, ignora, devuelve .* (?:deberia|en vez)
    """
)


def categorise(text: str, has: Evidence) -> Category:
    """Never `mixed`: that is for the Scope Governor to say."""
    own = FILE.sub("file", prose(text[:READ_CHARS])[:1000])
    clauses = find_clauses(own[:_OPENING_CHARS])
    if not clauses:
        return "bug" if has.errors else "feature"
    said, opening, verb = plain(own), " ".join(clauses[0].body), clauses[0].verb
    changes = any(clause.verb in CHANGES for clause in clauses)
    asks = _QUESTION.match(opening) or (
        "?" in own and (_YES_OR_NO.match(opening) or not (verb or _FAVOUR.match(opening)))
    )
    if asks and not changes and not (BUG.search(said) and not _QUESTION.match(opening)):
        return "question"
    if _REVIEW.match(opening) and not changes:
        return "review"
    if _FIX.match(opening):
        return "bug"
    if _ARCHITECTURE.search(opening):
        return "architecture"
    if _TESTS.search(opening):
        return "tests"
    if _REFACTOR.match(opening):
        return "refactor"
    if verb not in ("add", "remove", "change") and (
        has.errors or any(cue.search(said) for cue in (BUG, _FIX, _SYMPTOM))
    ):
        return "bug"
    return "refactor" if not verb and _REFACTOR.search(said) else "feature"


def is_pointed(text: str, category: Category, has: Evidence) -> bool:
    """A question about a named thing, or a review of a range or a branch, needs no other goal."""
    if category == "review":
        return bool(_REVISIONS.search(text[:READ_CHARS]))
    return category == "question" and has.files + has.names > 0 and not has.hedges + has.tastes
