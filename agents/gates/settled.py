"""Works out what need not be asked: it was asked before, or the user's memory file answers it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agents.gates.evidence import find_evidence
from agents.gates.prose import phrases, plain, read_lists

if TYPE_CHECKING:
    from agents.gates.topics import Wording

_LISTS = read_lists("settled")
# How anyone, the planner included, would word a question on the topic.
_ASKS = {
    "steps": phrases(_LISTS["asks_steps"]),
    "expected": phrases(_LISTS["asks_expected"]),
    "metric": phrases(_LISTS["asks_metric"]),
}
# How a line of memory would word the answer.
_ANSWERS = {
    "metric": phrases(_LISTS["answers_metric"]),
    "goal": phrases(_LISTS["answers_goal"]),
    "look": phrases(_LISTS["answers_look"]),
    "cases": phrases(_LISTS["answers_cases"]),
    "focus": phrases(_LISTS["answers_focus"]),
    "start": phrases(_LISTS["answers_start"]),
    "reference": phrases(_LISTS["answers_reference"]),
}


def asked_topics(asked: Sequence[str]) -> set[str]:
    # The hook imports this module, and must not pay for msgspec.
    from agents.gates.topics import TOPICS

    settled = set()
    for question in map(plain, asked):
        ours = set()
        for wordings in TOPICS.values():
            ours |= {topic for topic, wording in wordings.items() if _is_worded(question, wording)}
        if ours:
            settled |= ours
        else:
            settled |= {topic for topic, cue in _ASKS.items() if cue.search(question)}
    if settled & {"part", "start", "missing_file"}:
        settled |= {"part", "start"}
    return settled


def _is_worded(question: str, wording: "Wording") -> bool:
    for form in (wording.about, wording.bare):
        if form and all(plain(piece) in question for piece in form.split("{words}")):
            return True
    return False


def remembered_topics(memory: str) -> set[str]:
    settled = set()
    for whole_line in memory.splitlines():
        line = whole_line[:400]
        said = plain(line)
        topics = {topic for topic, cue in _ANSWERS.items() if cue.search(said)}
        if "metric" in topics and not find_evidence(line).metrics:
            topics.remove("metric")
        settled |= topics
    return settled
