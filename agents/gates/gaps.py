"""Finds the words with which a request leaves something open, so that a question can quote them."""

import re

from agents.gates.prose import fold, phrases, read_lists
from agents.gates.smells import IMPLICIT, MAGIC

_LISTS = read_lists("gaps")
_TOKEN = re.compile(r"[^\W_]+(?:['\u2019][^\W_]+)*")
_ELSEWHERE = phrases(_LISTS["elsewhere"])
_UNSTATED_RULE = phrases(_LISTS["unstated_rule"])
_UNLISTED = phrases(_LISTS["unlisted"])
_UNMEASURED = phrases(_LISTS["unmeasured"])
_CUES = {
    "reference": (_ELSEWHERE, IMPLICIT),
    "criterion": (MAGIC, _UNSTATED_RULE),
    "which": (_UNLISTED,),
    "meaning": (_UNMEASURED,),
}


def find_gaps(own: str) -> dict[str, str]:
    """For each topic that the prose leaves open, the words that do, as they were typed."""
    tokens = list(_TOKEN.finditer(own))
    said = " ".join(fold(token[0]).replace("'", "") for token in tokens)
    gaps = {}
    for topic, cues in _CUES.items():
        for cue in cues:
            if found := cue.search(said):
                first, last = said.count(" ", 0, found.start()), said.count(" ", 0, found.end())
                gaps[topic] = " ".join(token[0] for token in tokens[first : last + 1])
                break
    return gaps
