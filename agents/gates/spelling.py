"""Mends typos, so that the rules and the classifier judge the word that was meant."""

import re
from functools import cache, lru_cache

from agents.gates.evidence import READ_CHARS
from agents.gates.model import load
from agents.gates.prose import fold
from agents.gates.verbs import KIND_OF_VERB

_MIN_LETTERS, _MAX_LETTERS = 4, 20
_BARE_WORD = re.compile(rf"(?<![^\s¿¡(])([^\W\d_]{{{_MIN_LETTERS},{_MAX_LETTERS}}})(?=[,.;:?!)]?(?:\s|$))")


def mended(text: str) -> str:
    """For judging only: whatever is shown or handed on keeps the person's own spelling."""
    pieces = _BARE_WORD.split(text[:READ_CHARS])
    pieces[1::2] = map(meant, pieces[1::2])
    return "".join(pieces) + text[READ_CHARS:]


@lru_cache(maxsize=20_000)
def meant(word: str) -> str:
    """A familiar word with two letters swapped, one doubled or one dropped; otherwise the word as it is."""
    typed = fold(word)
    is_name = not word[1:].islower() and not word.isupper()
    if is_name or not _MIN_LETTERS <= len(typed) <= _MAX_LETTERS:
        return word
    if typed in load().vectors or typed in KIND_OF_VERB:
        return word
    ranks, shortened = _index()
    places = range(1, len(typed))
    swapped = [typed[: at - 1] + typed[at] + typed[at - 1] + typed[at + 1 :] for at in places]
    undoubled = [typed[:at] + typed[at + 1 :] for at in places if typed[at] == typed[at - 1]]
    known = [guess for guess in (*swapped, *undoubled, shortened.get(typed, "")) if guess in ranks]
    return min(known, key=ranks.__getitem__, default=word)


@cache
def _index() -> tuple[dict[str, int], dict[str, str]]:
    familiar = load().familiar
    shortened = {}
    for word in reversed(familiar):
        for at in range(1, len(word) - 1):
            shortened[word[:at] + word[at + 1 :]] = word
    return {word: rank for rank, word in enumerate(familiar)}, shortened
