"""Works out what need not be asked: it was asked before, or the user's memory file answers it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agents.gates.evidence import find_evidence
from agents.gates.prose import phrases, plain

if TYPE_CHECKING:
    from agents.gates.topics import Wording

# How anyone, the planner included, would word a question on the topic.
_ASKS = {
    "steps": phrases("steps, reproduce, pasos, reproduc\\w+"),
    "expected": phrases("expect\\w*, esper(?:as|abas|ado)"),
    "metric": phrases("how fast, what number, latency, metric, que cifra, latencia, metrica"),
}
# How a line of memory would word the answer.
_ANSWERS = {
    "metric": phrases(
        r"fast\w*, performance, latenc\w+, p9\d, respon\w+, rapid\w+, rendimiento, respuesta, optimi\w+"
    ),
    "goal": phrases(
        "(?:improv|clean|optimi|refactor|mejor|limpi)\\w* .*(?:means?|significa|quiere decir|es|is)"
    ),
    "look": phrases("style guide, design system, guia de estilo, sistema de diseno"),
    "cases": phrases("tests? .*cover\\w*, (?:tests?|pruebas) .*cubr\\w+"),
    "focus": phrases("reviews? .*(?:focus|look for), revis\\w+ .*(?:fijate|busca|centra\\w*)"),
    "start": phrases("start with, empieza por, empezar por"),
    "reference": phrases(
        "(?:like before|as usual|the usual|como antes|de siempre) .*(?:means?|significa|es|is)"
    ),
}


def asked_topics(asked: Sequence[str]) -> set[str]:
    # The hook imports this module, and must not pay for msgspec.
    from agents.gates.topics import TOPICS

    settled = set()
    for question in map(plain, asked):
        ours = {
            topic
            for wordings in TOPICS.values()
            for topic, wording in wordings.items()
            if _is_worded(question, wording)
        }
        settled |= ours or {topic for topic, cue in _ASKS.items() if cue.search(question)}
    return settled | ({"part", "start"} if settled & {"part", "start", "missing_file"} else set())


def _is_worded(question: str, wording: "Wording") -> bool:
    forms = filter(None, (wording.about, wording.bare))
    return any(all(plain(piece) in question for piece in form.split("{words}")) for form in forms)


def remembered_topics(memory: str) -> set[str]:
    settled = set()
    for line in (line[:400] for line in memory.splitlines()):
        said = plain(line)
        topics = {topic for topic, cue in _ANSWERS.items() if cue.search(said)}
        if "metric" in topics and not find_evidence(line).metrics:
            topics.remove("metric")
        settled |= topics
    return settled
