"""A review with a critical finding needs a person until it is mended, reviewed again or dismissed."""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from blackboard import atomic
from blackboard.board import Board
from pizarra.tasks.card import Card
from pizarra.tasks.summary import Settlement, Summary
from schemas.errors import PizarraError
from workspace.git import refs

Summaries = Callable[[Collection[str]], list[Summary]]


def dismiss(board: Board, task_id: str, by: str, why: str) -> None:
    """Beside the trail, which has ended: the findings stand, and still count against a fix."""
    said = f"Dismissed by {by} at {datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}\n{why}"
    with suppress(FileExistsError):
        atomic.create(board.dismissal(task_id), f"{said.strip()}\n".encode())


def settlements(board: Board, cards: dict[str, Card], summaries: Summaries) -> dict[str, Settlement | None]:
    """For each review with a critical finding. None while it needs a person."""
    reviews = [card for card in cards.values() if card.inspected]
    found: dict[str, Settlement | None] = {}
    for review in reviews:
        if not (review.inspected and review.inspected.faulty):
            continue
        found[review.id] = None
        if board.dismissal(review.id).exists():
            found[review.id] = Settlement("dismissed")
        elif again := next((later for later in reviews if _replaces(board, later, review)), None):
            found[review.id] = Settlement("reviewed_again", again.id)
    for review_id, fix_ids in _fixes(cards, {one for one in found if not found[one]}).items():
        for fix in summaries(fix_ids):
            if _mends(fix, review_id):
                found[review_id] = Settlement("mended", fix.id)
    return found


def _fixes(cards: dict[str, Card], review_ids: set[str]) -> dict[str, list[str]]:
    """The delivered follow-ups of each review, and theirs in turn."""
    found: dict[str, list[str]] = {}
    review_of = {review_id: review_id for review_id in review_ids}
    for card in sorted((card for card in cards.values() if card.parent), key=lambda card: card.at):
        if card.is_follow_up and card.parent in review_of:
            review_of[card.id] = review_of[card.parent]
            if card.stage == "ended":
                found.setdefault(review_of[card.id], []).append(card.id)
    return found


def _mends(fix: Summary, review_id: str) -> bool:
    if fix.state != "done" or not fix.assurance.works or "unreadable" in fix.assurance.flaws:
        return False
    return all(source != review_id for source, _ in fix.assurance.open_findings)


def _replaces(board: Board, later: Card, earlier: Card) -> bool:
    """Whether `later` is a whole review of the same thing. In doubt it is not, and a person decides."""
    new, old = later.inspected, earlier.inspected
    assert new and old
    if later.at <= earlier.at or later.repo != earlier.repo or not new.is_complete:
        return False
    if old.head and new.head and old.name and new.name == old.name:
        return True
    if later.base != earlier.base or not set(old.faulty) <= {"", *new.files}:
        return False
    if old.head and new.head:
        return _has_grown_from(board.repo_now(Path(later.repo)), old.head, new.head)
    return bool(old.name) and new.name == old.name


@lru_cache(maxsize=10_000)
def _has_grown_from(repo: Path, old: str, new: str) -> bool:
    try:
        return refs.is_ancestor(repo, old, new)
    except (PizarraError, OSError):  # Git has pruned one of them, or the repository has moved.
        return False
