"""Recognises a turn in a conversation, which leans on the turn before it."""

import re
from typing import Literal

from agents.gates.prose import read_lists, word_set, words

_LISTS = read_lists("continuation")
MAX_CONTINUATION_WORDS = 6
MAX_BONUS_WORDS = 15
PREVIEW_CHARS = 1024
_REPORT_WORDS = 25

_CUES = word_set(_LISTS["cues"])
_GLUE = word_set(_LISTS["glue"])
_SAYS_NOTHING = _CUES | _GLUE | word_set(_LISTS["status"])
_REACTIONS = word_set(_LISTS["reactions"])
_CHORES = word_set(_LISTS["chores"])
_EVERYTHING = _LISTS["everything"].split(", ")
_CHOICE = re.compile(r"\d{1,2}[a-h]?|[a-hy]")
_MARKER = re.compile(r"^[ \t]*(?:[-*] |\d+[.)] |\|.*\|[ \t\r]*$)", re.MULTILINE)


def is_continuation(text: str) -> bool:
    """True for "1 y 2", "sí" or "do the plan": a choice or a go-ahead that adds nothing of its own."""
    if len(text) > 200 or len(text.split()) > MAX_CONTINUATION_WORDS:
        return False
    said = words(text)
    own = [word for word in said if word not in _GLUE]
    if not own:
        return " ".join(said) in _EVERYTHING
    return all(word in _CUES or _CHOICE.fullmatch(word) for word in own)


def is_reaction(text: str) -> bool:
    """True for "undo that", "why?" or "now update the docs", which make sense after any turn at all."""
    said = words(text[:200])
    reacts = _REACTIONS.intersection(said[:2]) or _CHORES.intersection(said)
    return len(said) <= MAX_CONTINUATION_WORDS and bool(reacts)


def lends(prev_assistant: str | None) -> Literal["nothing", "subject", "details"]:
    """What a reply can take from the turn. "Done, the tests pass." lends nothing."""
    turn = (prev_assistant or "")[-PREVIEW_CHARS:]
    said = words(turn)
    if len(said) > _REPORT_WORDS or _has_list(turn):
        return "details"
    if all(len(word) < 4 or word in _SAYS_NOTHING for word in said):
        return "nothing"
    return "details" if "?" in turn else "subject"


def context_bonus(text: str, prev_assistant: str | None) -> float:
    """A short prompt after a list of options is probably about that list."""
    if prev_assistant and len(text.split()) <= MAX_BONUS_WORDS and _has_list(prev_assistant):
        return 1.0
    return 0.0


def _has_list(turn: str) -> bool:
    return len(_MARKER.findall(turn[-PREVIEW_CHARS:])) >= 2
