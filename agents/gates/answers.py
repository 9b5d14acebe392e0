"""Tells an answer or an acceptance criterion that adds something from one that does not."""

import re

from agents.gates.evidence import find_evidence
from agents.gates.prose import phrases, plain, read_lists, words
from agents.gates.smells import find_smells
from agents.gates.topics import TOPICS
from agents.gates.vagueness import vagueness

_LISTS = read_lists("answers")
# An answer is a fragment, so it is held to a far lower bar than a request.
_HOPELESS_MARGIN = 0.9
_WORDINGS = [wording for wordings in TOPICS.values() for wording in wordings.values()]
_OPTIONS = [plain(option) for wording in _WORDINGS for option in wording.options]
_CHOICE = re.compile(
    r"(?:(?:the|la|el|option|opcion) )*(?:\d ?[a-d]?|[a-d])(?: (?:y |and )?(?:\d ?[a-d]?|[a-d]))*"
)
_SHRUG = phrases(_LISTS["shrug"])
_OF_ANY_TASK = phrases(_LISTS["of_any_task"])


def is_specific(criterion: str) -> bool:
    """False for "it works" and "all the tests pass", which would fit any task."""
    has = find_evidence(criterion)
    if has.files + has.names + has.quotes + has.metrics:
        return True
    if has.words < 4 or has.hedges + has.tastes or find_smells(criterion, has):
        return False
    return not _OF_ANY_TASK.search(plain(criterion)) or has.numbers + has.conditions > 0


def added_by(answer: str, request: str) -> str:
    """The answer without the request that it repeats and the template lines that were left blank."""
    if request.strip():
        answer = answer.replace(request.strip(), "")
    for wording in _WORDINGS:
        answer = answer.replace(wording.blank, "")
    return answer.strip()


def is_real(added: str, request: str) -> bool:
    said, has = plain(added[:2000]), find_evidence(added)
    if _CHOICE.fullmatch(said) or said in _OPTIONS:
        return True
    if any(" " in option and option in said for option in _OPTIONS):
        return True
    new = set(said.split()) - set(words(request))
    if has.pasted or (new and has.files + has.names + has.numbers + has.quotes + has.errors):
        return True
    if len(new) < 2 or (_SHRUG.search(said) and len(new) < 12):
        return False
    if len(new) >= 6 and not has.hedges + has.tastes:
        return True
    return vagueness(added, has, find_smells(added, has)) < _HOPELESS_MARGIN
