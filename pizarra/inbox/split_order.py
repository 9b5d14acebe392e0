"""Reads the answer to a proposed split."""

import re
from typing import Literal

from agents.gates.prose import word_set, words
from pizarra.inbox import phrases

_TOGETHER = re.compile(
    r"\b(?:junt[oa]s?|together|a la vez|de una vez|at once|in one go|(?:una sola|one|single) (?:tarea|task)"
    r"|no (?:l[oa]s? )?(?:dividas|separes|dividir|separar)|sin (?:dividir|separar)"
    r"|(?:dont|do not|no) split)\b"
)
_NOT_TOGETHER = re.compile(r"\b(?:no|not|dont|never|nunca)\b(?: \w+){0,3} (?:junt[oa]s?|together)\b")
_FILLER = word_set(
    """
    y e and then luego despues el la las los the part parte partes parts task tarea in en order orden this
    este that ese as is esta please por favor de do haz start with empieza con finally ultimo finalmente
    al final last after gracias thanks si yes ok vale dale a to
    """
)
_NUMBERS = {
    word: number
    for number, spellings in enumerate(
        (
            "uno first primero primera",
            "dos two second segundo segunda",
            "tres three third tercero tercera",
            "cuatro four fourth cuarto cuarta",
            "cinco five fifth quinto quinta",
        ),
        start=1,
    )
    for word in spellings.split()
}


def parse_order(text: str, count: int) -> tuple[int, ...] | Literal["together"] | None:
    """The parts to do, numbered from 1 as they were shown. Parts that the answer leaves out are not in it."""
    if phrases.is_one_of((*phrases.APPROVE, "in that order", "en ese orden"), text):
        return tuple(range(1, count + 1))
    if text.count("-") == 1:  # "1-3" is a range, and "3-1-2" is a list.
        text = re.sub(r"(?<=\d)-(?=\d)", " to ", text)
    said = words(text)
    has_digits = any(word.isdecimal() for word in said)
    if _TOGETHER.search(" ".join(said)) and not has_digits:
        # "no, todas juntas" refuses the split; "no todas juntas" does not.
        last_clause = " ".join(words(text.rpartition(",")[2]))
        if _NOT_TOGETHER.search(last_clause):
            return None
        return "together"
    if has_digits:
        # Beside digits, "first" is an adverb: "first 2, then 1".
        said = [word for word in said if _NUMBERS.get(word) != 1]
    said = [str(_NUMBERS.get(word, word)) for word in said]
    if any(not word.isdecimal() and word not in _FILLER for word in said):
        return None
    order = _numbers(said, count)
    if not order or len(set(order)) < len(order) or min(order) < 1 or max(order) > count:
        return None
    return order


def _numbers(said: list[str], count: int) -> tuple[int, ...]:
    order: list[int] = []
    for before, word in zip(["", *said], said, strict=False):
        if not word.isdecimal():
            continue
        number = int(word) if len(word) < 5 else 0
        if order and before in ("a", "al", "to") and order[-1] < number <= count:
            order.extend(range(order[-1] + 1, number))
        order.append(number)
    return tuple(order)
