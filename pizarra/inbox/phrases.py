"""The published phrases that stand for a command. An answer is one only if the whole of it is."""

import re

from agents.gates.prose import fold

APPROVE = (
    *("yes", "y", "ok", "go ahead", "yes, go ahead", "ok, go ahead", "approve", "approved", "LGTM"),
    *("sí", "dale", "vale", "adelante", "sí, adelante", "de acuerdo", "apruebo", "aprobado"),
)
ACCEPT = ("accept", "aceptar", "acepto")
CANCEL = ("cancel", "cancel it", "stop", "abort", "cancelar", "cancela", "cancélala")


def is_one_of(phrases: tuple[str, ...], text: str) -> bool:
    said = _words(text)
    return any(
        said == _words(phrase + ending) for phrase in phrases for ending in ("", " please", " por favor")
    )


def opens_with(phrases: tuple[str, ...], text: str) -> bool:
    """Whether its first clause is one of them."""
    first_clause = re.split(r"[,;:!\n]|\.\s| [-\u2013\u2014] ", text)[0]
    return is_one_of(phrases, first_clause)


def mentions(phrases: tuple[str, ...], text: str) -> bool:
    said = re.findall(r"\w+", fold(text))
    return any(fold(phrase) in said for phrase in phrases)


def _words(text: str) -> list[str]:
    """Any other mark, such as "?", "..." or an emoji, stays, and so keeps the answer from matching."""
    return re.sub(r'[,!¡"“”`]|(?<!\.)\.(?!\.)', " ", fold(text)).split()
