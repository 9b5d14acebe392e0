"""Gathers the evidence for one curation, and what the rules make of it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from blackboard import history
from blackboard.board import Board
from pizarra.curation import rules, sources
from schemas.curation import Proposal

DAYS = 90
TASKS = 300


@dataclass(frozen=True)
class RecentWork:
    evaluations: list[history.Evaluation]
    overrides: list[history.Override]
    exchanges: list[sources.Exchange]
    turns: list[sources.TranscriptTurn]
    moves: list[sources.Move]

    def proposals(self, memory: str, repo: Path | None) -> list[Proposal | None]:
        found = [rules.kept_together(self.overrides, self.evaluations, self.turns)]
        found += rules.repeated_answers(self.exchanges)
        found += rules.recurring_smells(self.evaluations)
        if repo:
            found += rules.stale_lines(memory, repo, self.moves)
        return found


def days_ago(days: int) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


def from_board(board: Board, since: datetime, most_tasks: int = TASKS) -> RecentWork:
    db = board.root / history.FILE_NAME
    evaluations, overrides = [], []
    if db.exists():
        evaluations, overrides = history.evaluations(db, since), history.overrides(db, since)
    return RecentWork(evaluations, overrides, sources.exchanges(board, since, most_tasks), [], [])
