"""What can be proposed without a model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from agents.gates.answers import is_real
from agents.gates.continuation import is_continuation
from agents.gates.evidence import find_evidence
from agents.gates.language import detect
from agents.gates.settled import asked_topics
from agents.gates.topics import TOPICS
from blackboard import memory
from blackboard.history import Evaluation, Override
from pizarra.curation.proposals import alike, make
from pizarra.curation.sources import Exchange, Move, TranscriptTurn
from pizarra.inbox.split_order import parse_order
from schemas.base import Lang
from schemas.curation import MAX_LINE_CHARS, Proposal
from schemas.gates import Smell
from text.messages import message

OVERRIDES = 3
SMELLY_REQUESTS = 3
SAME_ANSWERS = 2

# Each has a `memory_lead`, worded as the gates expect an answer in memory to be, so that they stop asking.
_LASTING_TOPICS = ("goal", "metric", "start", "reference", "cases", "focus", "look")


def kept_together(
    overrides: Sequence[Override], evaluations: Sequence[Evaluation], turns: Sequence[TranscriptTurn]
) -> Proposal | None:
    hooked = []
    for evaluation in evaluations:
        if evaluation.source == "hook" and _says_together(evaluation.text):
            hooked.append((f"{evaluation.at[:10]}, in Claude Code", evaluation.text))
    written = [(f"transcript, line {turn.number}", turn.said) for turn in turns if _says_together(turn.said)]
    # The hook and the transcript saw the same turns, so only the one that saw more counts.
    typed = max(hooked, written, key=len)
    cases = [(f"{o.at[:10]}, task {o.task_id} kept together", o.text) for o in overrides] + typed
    if len(cases) < OVERRIDES:
        return None
    line = memory.KEEP_TOGETHER[_language([text for _, text in cases])]
    return make("rule", _cited(cases), new=line, about="together")


def recurring_smells(evaluations: Sequence[Evaluation]) -> Iterator[Proposal | None]:
    hooked = {evaluation.text for evaluation in evaluations if evaluation.source == "hook"}
    # A task is scored again after each answer, and Claude may ask about a prompt that the hook has seen.
    requests = {}
    for number, evaluation in enumerate(evaluations):
        is_repeat = evaluation.source == "mcp" and evaluation.text in hooked
        if evaluation.smells and not is_repeat:
            requests[evaluation.task_id or number] = evaluation
    for smell in get_args(Smell):
        cases = [(f"{e.at[:10]}, {smell}", e.text) for e in requests.values() if smell in e.smells]
        if len(cases) >= SMELLY_REQUESTS:
            lang = _language([text for _, text in cases])
            line = message("memory.often_open", lang, lack=message(f"smell_lacks.{smell}", lang))
            yield make("rule", _cited(cases), new=line, about=smell)


def repeated_answers(exchanges: Sequence[Exchange]) -> Iterator[Proposal | None]:
    groups: list[list[Exchange]] = []
    for exchange in exchanges:
        if not 0 < len(exchange.answer) <= MAX_LINE_CHARS or is_continuation(exchange.answer):
            continue
        for group in groups:
            if alike(group[0].answer, exchange.answer):
                group.append(exchange)
                break
        else:
            groups.append([exchange])
    for group in groups:
        first = group[0]
        if len({e.task_id for e in group}) >= SAME_ANSWERS and _says_something(first):
            repo = first.repo if all(e.repo == first.repo for e in group) else None
            cases = [(f"{e.at:%Y-%m-%d}, answer to task {e.task_id}", e.answer) for e in group]
            about = f"answer\n{repo}\n{first.answer}"
            yield make("rule", _cited(cases), new=f"{_lead(group)} {first.answer}", repo=repo, about=about)


def stale_lines(text: str, repo: Path, moves: Sequence[Move]) -> Iterator[Proposal | None]:
    """Lines in the repository's part that name a file which git has seen go."""
    for line in memory.statements(text, repo):
        for move in moves:
            if move.old not in line or not re.search("[./]", move.old):
                continue
            named = re.compile(rf"(?<![\w./-]){re.escape(move.old)}(?![\w/-]|\.\w)")
            if not named.search(line):
                continue
            what, new = f"deleted {move.old}", ""
            if move.new:
                what = f"renamed {move.old} to {move.new}"
                new = named.sub(move.new.replace("\\", r"\\"), line)
            yield make("rule", [f"commit {move.commit} {what}"], old=line, new=new, repo=repo)
            break


def _says_together(text: str) -> bool:
    return is_continuation(text) and parse_order(text, 2) == "together"


def _says_something(exchange: Exchange) -> bool:
    """A shrug is worth nothing to the next task. One word can be, beside the one question that it answers."""
    if len(exchange.questions) == 1 and exchange.answer.strip(".").isalpha():
        return not find_evidence(exchange.answer).hedges
    return is_real(exchange.answer, "")


def _lead(group: Sequence[Exchange]) -> str:
    """What the answer is an answer to, if the first question was the same each time."""
    questions = [e.questions[0] if e.questions else "" for e in group]
    topics = set.intersection(*(asked_topics([question]) for question in questions))
    # The gates take "part" and "start" for one topic; only the second has an answer that lasts.
    if questions[0] not in (wordings["start"].question("") for wordings in TOPICS.values()):
        topics.discard("start")
    for topic in _LASTING_TOPICS:
        if topic in topics:
            return message(f"memory_lead.{topic}", _language(questions))
    if all(alike(questions[0], question) for question in questions):
        return questions[0]
    return ""


def _cited(cases: Sequence[tuple[str, str]]) -> list[str]:
    cited = [f"{where}: {text}" for where, text in cases[-3:]]
    if len(cases) > 3:
        cited.append(f"and {len(cases) - 3} more")
    return cited


def _language(texts: Sequence[str]) -> Lang:
    commonest, _ = Counter(map(detect, texts[-9:])).most_common(1)[0]
    return "es" if commonest == "es" else "en"
