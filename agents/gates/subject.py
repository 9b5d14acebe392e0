"""Finds the request's own words for the thing that it is about."""

import re

from agents.gates.clauses import find_clauses
from agents.gates.evidence import FILE, NAME
from agents.gates.prose import fold, word_set
from agents.gates.verbs import CHANGES, KIND_OF_VERB
from schemas.base import Lang

_TOKEN = re.compile(r"[^\W_][\w'-]*|[^\w\s]")
_ARTICLES = word_set("the our my el la los las nuestro nuestra nuestros nuestras mi mis al del")
_LINKS = word_set("de del of")
# Words that end a noun phrase.
_ENDS = word_set(
    """
    a an and or but so to for in on at by with from into as like if when that which who it its is are was
    were be been has have had do does did doesnt dont isnt arent wont cant can could should would will must
    we you i they he she not more less better faster nicer smarter cleaner saner up out again please pls now
    today very too really all some any this these those there here needs need looks look feels feel seems
    fails fail works work crashes keeps sometimes just still somewhere somehow properly automatically
    appropriately accordingly gracefully sensibly intelligently sound tell sounds changed whatever forever
    different them it us me arent where donde cada happy ready scalable faster slow broken configurable
    follow answer y e o pero que para por con sin en un una unos unas como si cuando donde es son esta estan
    sea sean no se me te le les lo nos mas menos muy ya hoy va van vaya anda falla fallan funciona tiene
    tienen debe deberia deberian podria necesita sigue tarda tardan suena suenan hace algo todo toda todos
    otra otro porfa bien mal ahora segun sobre este ese esa eso esto hay quede tenga sepa vez
    automaticamente digan parece parecen
    """
)
# Nouns that name nothing in particular.
_EMPTY = word_set(
    """
    thing things stuff rest whole entire other usual right best new old same way changes issue issues
    problem bug bugs one ones bottom code codigo parts bits situation sensible correcto cunado sobrino next
    last needful important relevant necessary remaining missing client customer boss team week month cosa
    cosas resto tema asunto cambios problema fallo error errores otro otra nuevo demas cliente jefe equipo
    semana mes verdad ano gente martes viernes
    """
)
_INDEFINITE: dict[Lang, frozenset[str]] = {"en": word_set("a an"), "es": word_set("un una")}
# What follows one of these is the occasion or the means, and not the thing itself.
_ASIDES = word_set("for before with from like on para antes con como segun en")
_RETOLD = {"al": "el", "del": "el", "my": "your", "mi": "tu", "mis": "tus"}
_MAX_WORDS = 4


def find_subject(own: str, lang: Lang) -> str:
    """Such as "the checkout page" or "cart.py"; empty when the prose names nothing."""
    if named := FILE.search(own) or NAME.search(own):
        return named[0].strip("`").rstrip(".")
    clauses = find_clauses(own)
    asking = [clause for clause in clauses if clause.verb in CHANGES]
    # In a long message the first noun is usually small talk, and a wrong subject is worse than none.
    for clause in asking[:1] + (clauses[:1] if len(own) < 100 else []):
        articles = _ARTICLES | _INDEFINITE[lang] if clause.verb == "add" else _ARTICLES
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
    empty = _EMPTY.intersection(said[:end]) - ({"error"} if end > 1 else set())
    return "" if empty else " ".join(tokens[:end])
