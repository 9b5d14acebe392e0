"""Finds the request's own words for the thing that it is about."""

import re

from agents.gates.clauses import find_clauses
from agents.gates.evidence import FILE, NAME
from agents.gates.prose import fold, read_lists, word_set
from agents.gates.verbs import CHANGES, KIND_OF_VERB
from schemas.base import Lang

_LISTS = read_lists("subject")
_TOKEN = re.compile(r"[^\W_][\w'-]*|[^\w\s]")
_ARTICLES = word_set(_LISTS["articles"])
_LINKS = word_set(_LISTS["links"])
_ENDS = word_set(_LISTS["ends"])
_EMPTY = word_set(_LISTS["empty"])
_INDEFINITE = {"en": word_set(_LISTS["indefinite_en"]), "es": word_set(_LISTS["indefinite_es"])}
_ASIDES = word_set(_LISTS["asides"])
_RETOLD = {"al": "el", "del": "el", "my": "your", "mi": "tu", "mis": "tus"}
_MAX_WORDS = 4


def find_subject(own: str, lang: Lang) -> str:
    """Such as "the checkout page" or "cart.py"; empty when the prose names nothing."""
    if named := FILE.search(own) or NAME.search(own):
        return named[0].strip("`").rstrip(".")
    clauses = find_clauses(own)
    candidates = [clause for clause in clauses if clause.verb in CHANGES][:1]
    # In a long message the first noun is usually small talk, and a wrong subject is worse than none.
    if len(own) < 100:
        candidates += clauses[:1]
    for clause in candidates:
        articles = _ARTICLES
        if clause.verb == "add":
            articles |= _INDEFINITE[lang]
        if subject := _noun_phrase(_TOKEN.findall(own[clause.start : clause.end]), articles):
            return subject
    return ""


def _noun_phrase(tokens: list[str], articles: frozenset[str]) -> str:
    said = [fold(token).replace("'", "") for token in tokens]
    for at, word in enumerate(said[:8]):
        if at and word in _ASIDES:
            break
        found = _nouns(tokens[at + 1 :], said[at + 1 :])
        if found and word in articles:
            return f"{_RETOLD.get(word, word)} {found}"
        if found and (KIND_OF_VERB.get(word) in CHANGES or word in ("need", "want")) and at < 2:
            return found
        if 0 < at < 3 and word in ("is", "are") and (found := _nouns(tokens[:at], said[:at])):
            return found.lower() if found.istitle() else found
    return ""


def _nouns(tokens: list[str], said: list[str]) -> str:
    end = 0
    for at, word in enumerate(said[:_MAX_WORDS]):
        if at and (word in _LINKS or (word in _ARTICLES and said[at - 1] in _LINKS)):
            continue
        if word in _ENDS or word in _ARTICLES or word in _LINKS or not word[:1].isalpha():
            break
        end = at + 1
    empty = _EMPTY.intersection(said[:end])
    if end > 1:
        empty -= {"error"}
    if empty:
        return ""
    return " ".join(tokens[:end])
