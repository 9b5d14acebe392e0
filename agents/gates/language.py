"""Tells English from Spanish, and both from the languages that the gates cannot judge."""

import re
from typing import Literal

from agents.gates.prose import prose, read_lists, word_set, words

_LISTS = read_lists("language")
Language = Literal["en", "es", "other"]

_ENGLISH = word_set(_LISTS["english"])
_SPANISH = word_set(_LISTS["spanish"])
_OTHER = word_set(_LISTS["other"])
_NOT_WORDS = re.compile(r"`[^`\n]*`|\"[^\"\n]*\"|(?<!\S)(?![a-z]*+ )\S*?\w[/_.@]\w\S*")
_SPANISH_ENDINGS = tuple(word_set(_LISTS["spanish_endings"]))
_ENGLISH_ENDINGS = tuple(word_set(_LISTS["english_endings"]))
_OTHER_SCRIPT = re.compile(r"[^\W\d\x00-\u036f]")
_FOREIGN_LETTER = re.compile("[ãõçàèìòùâêîôûäößłąęśżźćışğåøæčřěžơưđ]")


def detect(text: str) -> Language:
    """English when nothing tells: it is the language of code."""
    sample = _NOT_WORDS.sub(" ", prose(text[:8000])[:1500]).lower()
    if len(_OTHER_SCRIPT.findall(sample)) > 0.25 * sum(map(str.isalpha, sample)):
        return "other"
    found = words(sample)
    longer = [word for word in found if len(word) > 4]
    english: float = sum(map(_ENGLISH.__contains__, found))
    spanish: float = sum(map(_SPANISH.__contains__, found))
    other = sum(map(_OTHER.__contains__, found))
    # "no" and "me" must not decide: they are English too.
    spanish -= 0.9 * found.count("no") + 0.5 * found.count("me")
    if other:
        other += min(2, len(_FOREIGN_LETTER.findall(sample)))
    # Its neighbours share many of Spanish's small words, so a few of their own outweigh more of those.
    if other >= 2 and other > max(english, 0.45 * spanish):
        return "other"
    spanish += 0.5 * sum(word.endswith(_SPANISH_ENDINGS) for word in longer)
    spanish += 0.5 * sum(map(sample.count, "ñ¿¡áéíóú"))
    english += 0.3 * sum(word.endswith(_ENGLISH_ENDINGS) or "th" in word or "sh" in word for word in longer)
    return "es" if spanish > english + 0.2 else "en"
