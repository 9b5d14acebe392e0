"""What can be proposed without a model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from agents.gates.answers import is_real
from agents.gates.continuation import is_continuation
from agents.gates.evidence import find_evidence
from agents.gates.language import detect
from agents.gates.settled import asked_topics
from agents.gates.topics import TOPICS
from blackboard import memory
from blackboard.history import Evaluation, Override
from pizarra.claude_code.smell_wording import SMELLS
from pizarra.curation.proposals import alike, make
from pizarra.curation.sources import Exchange, Move, TranscriptTurn
from pizarra.inbox.split_order import parse_order
from schemas.curation import MAX_LINE_CHARS, Proposal

OVERRIDES = 3
SMELLY_REQUESTS = 3
SAME_ANSWERS = 2

_OFTEN = (
    "My requests often leave this open: {}. Look for it in the repository, and ask me if it is not there.",
    "Mis peticiones suelen dejar esto abierto: {}. Búscalo en el repositorio y pregúntame si no está.",
)
# Worded as the gates expect an answer in memory to be, so that they stop asking.
_LEADS = {
    "goal": ('"Improve" means:', '"Mejorar" significa:'),
    "metric": ("Performance target:", "Objetivo de rendimiento:"),
    "start": ("In a broad task, start with:", "En una tarea amplia, empieza por:"),
    "reference": ('"Like before" means:', '"Como antes" significa:'),
    "cases": ("Tests should cover:", "Las pruebas deben cubrir:"),
    "focus": ("Reviews should focus on:", "En las revisiones, fíjate en:"),
    "look": ("Style guide:", "Guía de estilo:"),
}


def kept_together(
    overrides: Sequence[Override], evaluations: Sequence[Evaluation], turns: Sequence[TranscriptTurn]
) -> Proposal | None:
    hooked = [(f"{e.at[:10]}, in Claude Code", e.text) for e in evaluations if e.source == "hook"]
    written = [(f"transcript, line {turn.number}", turn.said) for turn in turns]
    # The hook and the transcript saw the same turns, so only the one that saw more counts.
    typed = max(([pair for pair in seen if _says_together(pair[1])] for seen in (hooked, written)), key=len)
    cases = [(f"{o.at[:10]}, task {o.task_id} kept together", o.text) for o in overrides] + typed
    if len(cases) < OVERRIDES:
        return None
    line = memory.KEEP_TOGETHER["es" if _is_spanish([text for _, text in cases]) else "en"]
    return make("rule", _cited(cases), new=line, about="together")


def recurring_smells(evaluations: Sequence[Evaluation]) -> Iterator[Proposal | None]:
    hooked = {evaluation.text for evaluation in evaluations if evaluation.source == "hook"}
    # A task is scored again after each answer, and Claude may ask about a prompt that the hook has seen.
    requests = {
        e.task_id or number: e
        for number, e in enumerate(evaluations)
        if e.smells and not (e.source == "mcp" and e.text in hooked)
    }
    for smell, described in SMELLS.items():
        cases = [(f"{e.at[:10]}, {smell}", e.text) for e in requests.values() if smell in e.smells]
        if len(cases) >= SMELLY_REQUESTS:
            side = _is_spanish([text for _, text in cases])
            yield make("rule", _cited(cases), new=_OFTEN[side].format(described.missing[side]), about=smell)


def repeated_answers(exchanges: Sequence[Exchange]) -> Iterator[Proposal | None]:
    groups: list[list[Exchange]] = []
    for exchange in exchanges:
        if (
            exchange.answer
            and len(exchange.answer) <= MAX_LINE_CHARS
            and not is_continuation(exchange.answer)
        ):
            group = next((group for group in groups if alike(group[0].answer, exchange.answer)), None)
            if group is None:
                groups.append(group := [])
            group.append(exchange)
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
        for move in (move for move in moves if move.old in line and re.search("[./]", move.old)):
            changed, count = re.subn(
                rf"(?<![\w./-]){re.escape(move.old)}(?![\w/-]|\.\w)", move.new.replace("\\", r"\\"), line
            )
            if count:
                what = f"renamed {move.old} to {move.new}" if move.new else f"deleted {move.old}"
                new = changed if move.new else ""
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
    if lead := next((lead for topic, lead in _LEADS.items() if topic in topics), None):
        return lead[_is_spanish(questions)]
    return questions[0] if all(alike(questions[0], question) for question in questions) else ""


def _cited(cases: Sequence[tuple[str, str]]) -> list[str]:
    cited = [f"{where}: {text}" for where, text in cases[-3:]]
    return [*cited, f"and {len(cases) - 3} more"] if len(cases) > 3 else cited


def _is_spanish(texts: Sequence[str]) -> bool:
    return Counter(map(detect, texts[-9:])).most_common(1)[0][0] == "es"
