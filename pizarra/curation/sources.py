"""Where the Curator's evidence comes from: the board's tasks, the git log and a transcript."""

import logging
import re
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from agents.gates.answers import added_by
from blackboard.board import Board
from pizarra.claude_code.transcript import read_line
from pizarra.flow import lifecycle
from pizarra.flow.steps import Ask, Wait
from pizarra.tasks.projection import Projection
from pizarra.tasks.record import TaskRecord
from schemas.errors import Invalid, PizarraError
from schemas.trail import Answered, Escalated
from text import reading
from text.decoding import typed_text
from workspace.git import repository
from workspace.git.command import git, line

MAX_COMMITS = 500
MAX_TURNS = 300
_UNIT_HOURS = {"hour": 1, "hora": 1, "day": 24, "día": 24, "dia": 24, "week": 168, "semana": 168}

log = logging.getLogger("pizarra")


class Exchange(NamedTuple):
    """A task's question or escalation, and what the person said to it. `answer` may be empty."""

    at: datetime
    task_id: str
    repo: Path
    request: str
    questions: tuple[str, ...]
    escalation: str
    answer: str


class Move(NamedTuple):
    """A file that a commit deleted, or renamed to `new`."""

    commit: str
    old: str
    new: str


class TranscriptTurn(NamedTuple):
    """What the person typed in Claude Code, and the end of what they had just been told."""

    number: int
    told: str
    said: str


def exchanges(board: Board, since: datetime, most_tasks: int) -> list[Exchange]:
    """Those of the latest tasks, oldest first."""
    projection = Projection(board).refresh()
    ids = dict.fromkeys(projection.open_ids()[:most_tasks] + projection.ended_ids()[:most_tasks])
    found: list[Exchange] = []
    for task_id in ids:
        # Reading a trail checks all of it; its file names say whether that is worth the time.
        names = [path.name for path in (board.tasks / task_id / "trail").glob("*.json")]
        if any(name.endswith(("-answered.json", "-escalated.json")) for name in names):
            try:
                found += dict.fromkeys(_exchanges(TaskRecord.load(board, task_id)))
            except (PizarraError, OSError) as error:
                log.warning("%s; the Curator leaves this task out", error)
    return sorted(exchange for exchange in found if exchange.at >= since)


def _exchanges(task: TaskRecord) -> Iterator[Exchange]:
    request = task.request.task
    replies = {
        e.event.answers: (e.at, e.event.text) for e in task.trail.entries if isinstance(e.event, Answered)
    }
    for state in lifecycle.states(task.trail.entries):
        if not isinstance(wait := state.next, Wait):
            continue
        at, text = replies.get(wait.seq, (task.trail.entries[wait.seq - 1].at, ""))
        if isinstance(wait.event, Escalated):
            escalation = f"{wait.event.reason}: {wait.event.detail}"
            yield Exchange(at, task.id, task.repo, request, (), escalation, text)
        elif isinstance(wait.cause, Ask) and wait.cause.waiting_for != "split" and text:
            questions = tuple(question.text for question in wait.cause.questions)
            yield Exchange(at, task.id, task.repo, request, questions, "", added_by(text, request))


def commits(repo: Path, span: list[str]) -> list[str]:
    """Short id and message, oldest first."""
    listing = git(repo, "log", "-z", "--no-show-signature", f"-{MAX_COMMITS}", "--format=%h %B", *span, "--")
    return line(listing).split("\0")[-2::-1]


def moves(repo: Path, span: list[str]) -> list[Move]:
    """Those whose old path is gone from HEAD. `new` is where the file is now."""
    options = ("-z", "--no-show-signature", f"-{MAX_COMMITS}", "--format=%h", "--name-status", "-M")
    fields = iter(line(git(repo, "log", *options, "--diff-filter=DR", *span, "--")).split("\0"))
    tracked = set(repository.tracked_files(repo, "HEAD"))
    found: dict[str, Move] = {}
    commit = ""
    for field in (field.strip() for field in fields):
        if field[:1] not in ("D", "R"):
            commit = field
            continue
        old, new = next(fields), next(fields) if field[0] == "R" else ""
        # Newest first, so a later move of the new path is known already.
        found.setdefault(
            old, Move(commit, old, found[new].new if new in found and new not in tracked else new)
        )
    return [move for move in found.values() if move.old not in tracked and not (repo / move.old).exists()]


def turns(path: Path, since: datetime | None) -> list[TranscriptTurn]:
    """The person's latest turns, oldest first."""
    found: deque[TranscriptTurn] = deque(maxlen=MAX_TURNS)
    told, understood, unread = "", False, []
    for number, raw in enumerate(_lines(path), 1):
        if (row := read_line(raw)) is None:
            unread += [number] * bool(raw.strip())
            continue
        understood = True
        if row.speaker == "assistant":
            told = row.text or told
        elif row.speaker == "user":
            if not since or (_moment(row.at) or since) >= since:
                found.append(TranscriptTurn(number, told, row.text))
            told = ""
    if unread and not understood:
        raise Invalid(f"{path} is not a Claude Code transcript, which has one JSON object on each line")
    if unread:
        log.warning("%s: line %d is not understood and is left out (%d in all)", path, unread[0], len(unread))
    if not found:
        log.warning("%s: found nothing that you typed%s", path, " since then" * bool(since))
    return list(found)


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as file:
            # Line by line: a transcript can be very large, and a torn character must spoil one line only.
            read = reading.read_line
            if b"\0" in file.peek()[:4]:
                read = reading.read_all  # UTF-16 cannot be cut at a byte.
            while piece := read(file, f"an entry of {path}", megabytes=100):
                try:
                    yield from typed_text(piece).removesuffix("\n").split("\n")
                except Invalid:
                    yield "\ufffd"
    except OSError as error:
        raise PizarraError(f"{path}: {error.strerror}") from None


def read_since(text: str, repo: Path | None) -> tuple[datetime, list[str]]:
    """The moment that `--since` means, and the arguments that bound a git log to it."""
    if repo and (commit := repository.resolve(repo, text)):
        seconds = line(git(repo, "log", "-1", "--no-show-signature", "--format=%ct", commit))
        return datetime.fromtimestamp(int(seconds), UTC), [f"{commit}..HEAD"]
    said = {"yesterday": "1 day", "ayer": "1 day"}.get(text.lower(), text.lower())
    moment = _moment(text)
    if ago := re.fullmatch(rf"(?:hace )?(\d{{1,3}})[ .]?({'|'.join(_UNIT_HOURS)})s?(?:[ .]ago)?", said):
        moment = datetime.now(UTC) - timedelta(hours=int(ago[1]) * _UNIT_HOURS[ago[2]])
    if moment is None:
        raise Invalid(f'--since: "{text}" is neither a commit nor a time like 2026-12-01 or "3 days ago"')
    return moment, [f"--max-age={max(0, int(moment.timestamp()))}", "HEAD"]


def _moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
