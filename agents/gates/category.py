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
_ARCHITECTURE = phrases(_LISTS["architecture"])
_TESTS = phrases(_LISTS["tests"])
_REFACTOR = phrases(_LISTS["refactor"])
_FIX = phrases(_LISTS["fix"])
_SYMPTOM = phrases(_LISTS["symptom"])


def categorise(text: str, has: Evidence) -> Category:
    """Never `mixed`: that is for the Scope Governor to say."""
    own = FILE.sub("file", prose(text[:READ_CHARS])[:1000])
    clauses = find_clauses(own[:_OPENING_CHARS])
    if not clauses:
        return "bug" if has.errors else "feature"
    said, opening, verb = plain(own), " ".join(clauses[0].body), clauses[0].verb
    changes = any(clause.verb in CHANGES for clause in clauses)
    if not changes and _asks_question(own, opening, verb):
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
    if verb not in ("add", "remove", "change"):
        if has.errors or BUG.search(said) or _FIX.search(said) or _SYMPTOM.search(said):
            return "bug"
        if not verb and _REFACTOR.search(said):
            return "refactor"
    return "feature"


def _asks_question(own: str, opening: str, verb: str) -> bool:
    if _QUESTION.match(opening):
        return True
    if "?" not in own or BUG.search(plain(own)):
        return False
    if _YES_OR_NO.match(opening):
        return True
    return not verb and not _FAVOUR.match(opening)


def is_pointed(text: str, category: Category, has: Evidence) -> bool:
    """A question about a named thing, or a review of a range or a branch, needs no other goal."""
    if category == "review":
        return bool(_REVISIONS.search(text[:READ_CHARS]))
    return category == "question" and has.files + has.names > 0 and not has.hedges + has.tastes
