"""Finds tasks by their words. Case, accents and punctuation make no difference."""

import re
import unicodedata
from functools import lru_cache
from pathlib import PurePath

import msgspec

from blackboard.board import Board
from pizarra.tasks.card import Card

_TERM = re.compile(r'["“”«]([^"“”»]*)["“”»]|([^\s,;]+)')


class _Words(msgspec.Struct):
    task: str = ""
    review: str | None = None


def terms(search: str) -> list[str]:
    """Each phrase in quotes, and each other word."""
    return [folded(phrase or word) for phrase, word in _TERM.findall(search)]


@lru_cache(maxsize=100_000)
def text_of(board: Board, card: Card) -> str:
    """A line for each thing that is searched, so that no phrase runs from one into the next."""
    try:
        request = msgspec.json.decode((board.root / card.request).read_bytes(), type=_Words)
    except (OSError, msgspec.DecodeError):
        request = _Words()
    branch = card.delivery.branch if card.delivery else ""
    project = f"{PurePath(card.repo).name}/{card.folder}"
    return "\n".join(map(folded, (card.id, branch, project, card.title, request.task, request.review or "")))


def folded(text: str) -> str:
    """The marks of `c++`, `c#` and `$5` belong to their words."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(re.findall(r"[\w+#$%€£]+", unaccented))
