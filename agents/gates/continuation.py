"""Recognises a turn in a conversation, which leans on the turn before it."""

import re

from agents.gates.prose import read_lists, word_set, words

_LISTS = read_lists("continuation")
MAX_CONTINUATION_WORDS = 6
MAX_BONUS_WORDS = 15
PREVIEW_CHARS = 1024

_CUES = word_set(_LISTS["cues"])
_GLUE = word_set(_LISTS["glue"])
_CHOICE = re.compile(r"\d{1,2}[a-h]?|[a-hy]")
_MARKER = re.compile(r"^[ \t]*(?:[-*] |\d+[.)] |\|.*\|[ \t\r]*$)", re.MULTILINE)


def is_continuation(text: str) -> bool:
    """True for "1 y 2", "sí" or "do the plan": a choice or a go-ahead that adds nothing of its own."""
    if len(text) > 200 or len(text.split()) > MAX_CONTINUATION_WORDS:
        return False
    said = words(text)
    own = [word for word in said if word not in _GLUE]
    if not own:
        return said in (["all"], ["todo"], ["todas"], ["todos"], ["all", "of", "them"], ["run", "it"])
    return all(word in _CUES or _CHOICE.fullmatch(word) for word in own)


def context_bonus(text: str, prev_assistant: str | None) -> float:
    """A short prompt after a list of options is probably about that list."""
    if not prev_assistant or len(text.split()) > MAX_BONUS_WORDS:
        return 0.0
    return 1.0 if len(_MARKER.findall(prev_assistant[-PREVIEW_CHARS:])) >= 2 else 0.0
