"""Chooses the one to three questions for a request, and writes the template that can stand in for them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agents.gates import repository
from agents.gates.evidence import Evidence
from agents.gates.gaps import find_gaps
from agents.gates.prose import phrases, plain, prose, read_lists
from agents.gates.settled import asked_topics, remembered_topics
from agents.gates.subject import find_subject
from agents.gates.topics import TOPICS
from schemas.base import Lang
from schemas.gates import Category, GateReply, Question, Smell

_LISTS = read_lists("questions")
MAX_QUESTIONS = 3
_MAX_OPTIONS = 6
_QUOTED_CHARS = 600
_QUESTION_CHARS = 400
_BARE_WORDS = 6

_BY_SMELL: dict[Smell, tuple[str, ...]] = {
    "implicit_context": ("reference",),
    "bug_without_repro": ("steps", "expected"),
    "whole_system": ("start",),
    "performance_without_metric": ("metric",),
    "magic_words": ("criterion",),
    "vague_improvement": ("goal",),
    "scope_creep": ("first",),
}
_BY_CATEGORY: dict[Category, tuple[str, ...]] = {
    "bug": ("steps", "expected"),
    "tests": ("cases",),
    "refactor": ("goal",),
    "review": ("focus",),
    "architecture": ("driver",),
}
_BY_THEME = {
    "threat": phrases(_LISTS["threat"]),
    "access": phrases(_LISTS["access"]),
}
_DISLIKE = phrases(_LISTS["dislike"])
_LOOK = phrases(_LISTS["look"])
_VALUE = phrases(_LISTS["value"])
_NEW = phrases(_LISTS["new"])


class ParsedRequest(NamedTuple):
    text: str
    lang: Lang
    category: Category
    smells: tuple[Smell, ...]
    evidence: Evidence


def new_questions(reply: GateReply, asked: Sequence[str]) -> tuple[Question, ...]:
    """The model's questions, as many as may be asked, without blanks and repeats."""
    seen = {"", *map(plain, asked)}
    questions = []
    for proposed in reply.questions or ():
        text = _one_line(proposed.text)
        if plain(text) not in seen:
            seen.add(plain(text))
            options = tuple(filter(None, map(_one_line, proposed.options or ())))
            questions.append(Question(text, options[:_MAX_OPTIONS]))
    return tuple(questions[:MAX_QUESTIONS])


def reformulation(text: str, reply: GateReply, questions: Sequence[Question]) -> str:
    """The model's own, or else the request with a blank for each question."""
    blanks = [f"[{question.text}]" for question in questions]
    return (reply.reformulation or "").strip() or "\n".join([_quoted(text), *blanks])


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_QUESTION_CHARS]


def ask(
    request: ParsedRequest, files: Sequence[str], asked: Sequence[str], memory: str
) -> tuple[tuple[Question, ...], str]:
    """The questions and the reformulation. Both are empty when everything has been asked already."""
    own = prose(request.text[:_QUOTED_CHARS])
    subject, quotes = find_subject(own, request.lang), find_gaps(own)
    missing = repository.missing_file(request.text, files)
    main = _main_topics(request, plain(own), quotes)
    if missing:
        main.insert(0, "missing_file")
        quotes["missing_file"] = missing[0]
        if subject in missing[0]:
            subject = ""
    elif not subject and not quotes and request.evidence.words <= _BARE_WORDS and "start" not in main:
        main.append("part")
    settled = asked_topics(asked) | remembered_topics(memory)
    topics = [topic for topic in dict.fromkeys(main) if topic not in settled][:MAX_QUESTIONS]
    if not topics and asked and "example" not in settled:
        topics = ["example"]

    if not topics:
        return (), ""

    wordings = TOPICS[request.lang]
    questions = []
    for topic in topics:
        options = wordings[topic].options
        if topic == "missing_file" and missing:
            options = missing[1]
        elif topic in ("part", "start") and files:
            options = repository.main_parts(files)
        words = quotes.get(topic, "" if topic in ("reference", "criterion") else subject)
        questions.append(Question(wordings[topic].question(words), options))
    blanks = [wordings[topic].blank for topic in topics]
    return tuple(questions), "\n".join([_quoted(request.text), *blanks]).strip()


def _main_topics(request: ParsedRequest, said: str, gaps: Mapping[str, str]) -> list[str]:
    topics: list[str] = []
    for smell, asks in _BY_SMELL.items():
        if smell in request.smells:
            topics += asks
    if request.category == "bug":
        topics += _BY_CATEGORY["bug"]
    elif gaps:
        topics += list(gaps)[:2]
    else:
        topics += [topic for topic, cue in _BY_THEME.items() if cue.search(said)][:1]
    if not set(topics) - {"start", "first"}:
        topics += _BY_CATEGORY.get(request.category) or [_feature_topic(said)]
    if {"metric", "threat", "meaning"}.intersection(topics):
        topics = [topic for topic in topics if topic != "goal"]
    if _LOOK.search(said):
        topics = ["look" if topic in ("goal", "change") else topic for topic in topics]
    return topics


def _feature_topic(said: str) -> str:
    if _DISLIKE.search(said):
        return "goal"
    if _VALUE.search(said) and len(said) < 120:
        return "value"
    return "behaviour" if _NEW.search(said) else "change"


def _quoted(text: str) -> str:
    text = text.strip()
    if len(text) <= _QUOTED_CHARS:
        return text
    return text[:_QUOTED_CHARS].rsplit(" ", 1)[0] + " …"
