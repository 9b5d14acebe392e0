"""Has the Curator's model read the evidence, within the daily cap and with no secret in what it is shown."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path

from filelock import FileLock

from agents.gates.continuation import is_continuation
from agents.model.access import model_access
from agents.model.providers import PROVIDERS
from agents.roles import curator
from blackboard import memory
from blackboard.board import Board
from blackboard.curations import CurationFiles
from blackboard.queues import items_out
from pizarra.curation.evidence import RecentWork
from pizarra.curation.proposals import make, quote
from pizarra.tasks.cost import daily
from pizarra.tasks.projection import Projection
from pizarra.tasks.settings import dollars
from schemas.config import Config
from schemas.curation import Decision, Proposal, Suggestion
from schemas.errors import Invalid
from schemas.work import ModelAccess
from text.secrets import redact

# For each kind of evidence. All of them together stay under the prompt size at which Haiku's price rises.
_ROOM_CHARS = 12_000
_MAX_LINES = 300


def choose_model(config: Config) -> ModelAccess:
    """Raises NoReply, with the reason, if the rules must do alone."""
    if PROVIDERS[config.backend].embedded:
        raise curator.NoReply("the embedded model is too small to curate")
    try:
        model = model_access(config, "curator", "")
    except Invalid as error:
        raise curator.NoReply(str(error)) from None
    if model is None or not PROVIDERS[config.backend].has_credentials():
        raise curator.NoReply("there is no Anthropic key (ANTHROPIC_API_KEY)")
    return model


def news(
    evidence: RecentWork, commits: Sequence[str], repo: Path | None, since: datetime
) -> dict[str, list[str]]:
    """The evidence that no model has read yet, as lines by title."""
    stamp = since.isoformat(timespec="seconds")
    requests = dict.fromkeys(
        e.text for e in evidence.evaluations if e.at >= stamp and not is_continuation(e.text)
    )
    exchanges = [
        f"task {e.task_id} ({quote(e.request, 150)}) "
        + (
            f"escalated: {quote(e.escalation, 300)}"
            if e.escalation
            else f"asked: {quote(' '.join(e.questions), 300)}"
        )
        + f" | The person: {quote(e.answer, 600)}" * bool(e.answer)
        for e in evidence.exchanges
        if e.at >= since and repo in (None, e.repo)
    ]
    turns = [
        f"Assistant: …{quote(turn.told[-4000:], 8000)[-200:]}\n" * bool(turn.told)
        + f"The person: {quote(turn.said, 800)}"
        for turn in evidence.turns
        if not is_continuation(turn.said)
    ]
    return {
        "Commits": _latest([quote(commit, 300) for commit in commits], _ROOM_CHARS),
        "The person's requests, in any repository": _latest(
            [quote(text, 400) for text in list(requests)[-_MAX_LINES:]], _ROOM_CHARS
        ),
        "Questions and escalations": _latest(exchanges, _ROOM_CHARS),
        "A conversation in Claude Code": _latest(turns, 3 * _ROOM_CHARS),
    }


def background(text: str, repo: Path | None, decided: Sequence[Decision]) -> dict[str, list[str]]:
    refused = [d.proposal.new or f"remove: {d.proposal.old}" for d in decided if not d.accepted]
    return {
        "The memory today": [redact(memory.applying(text, repo))[:_ROOM_CHARS] or "(empty)"],
        "Refused before": _latest(refused, _ROOM_CHARS // 3),
    }


def ask(
    board: Board, config: Config, model: ModelAccess, files: CurationFiles, record: dict[str, list[str]]
) -> tuple[Suggestion, ...]:
    return curator.suggest(model, files, record, partial(reserve, board, dollars(config.daily_budget_usd)))


@contextmanager
def reserve(board: Board, cap: Decimal, worst: Decimal) -> Iterator[None]:
    """Raises NoReply unless the day has room for `worst`. Inside, the supervisor grants nothing."""
    _left_today(board, cap)  # Reads the call files now, so that the lock is held only for what is new.
    with FileLock(board.money_lock, fallback_to_soft=False):
        if worst > (left := _left_today(board, cap)):
            raise curator.NoReply(f"the call could cost ${worst:.4f}, and the daily cap has ${left:.4f} left")
        yield


def checked(suggestion: Suggestion, text: str, repo: Path | None) -> Proposal | None:
    old = memory.statement(suggestion.replaces or "")
    part = repo if suggestion.repository_only else None
    if old:
        # The line itself says which part it is in; one that is in neither was made up.
        parts = [part for part in (repo, None) if old in memory.statements(text, part)]
        if not parts:
            return None
        part = parts[0]
    return make("model", [suggestion.evidence], old=old, new=suggestion.text, repo=part)


def _left_today(board: Board, cap: Decimal) -> Decimal:
    # The grants first: by the time one leaves the queues, the calls that it paid for are on disk.
    granted = sum(item.grant_usd for item in items_out(board))
    today = date.today().isoformat()
    return max(cap - granted - daily(Projection(board).refresh(), [today])[today].usd, Decimal(0))


def _latest(lines: Sequence[str], room: int) -> list[str]:
    kept: list[str] = []
    for line in reversed(lines):
        if (room := room - len(line)) < 0:
            break
        kept.append(line)
    return kept[::-1]
