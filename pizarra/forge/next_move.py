"""What an open pull request needs next, as a pure function of how it stands and of what was done for it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pizarra.forge.client import Check
from pizarra.forge.payloads import Review
from schemas.following import Followed

# How long a failure waits for other checks. One that needs a person's approval may never end.
PATIENCE = timedelta(minutes=30)


@dataclass(frozen=True)
class Standing:
    """`checks` are those of `head`, and `on_target` those of the branch that it is to be merged into."""

    head: str
    reviews: tuple[Review, ...] = ()
    conflicts: bool = False
    checks: tuple[Check, ...] = ()
    on_target: tuple[Check, ...] = ()


@dataclass(frozen=True)
class Move:
    """Once it is made, its `events` count as handled."""

    events: tuple[str, ...]


@dataclass(frozen=True)
class AnswerReview(Move):
    review: Review


@dataclass(frozen=True)
class MergeTarget(Move):
    pass


@dataclass(frozen=True)
class MendChecks(Move):
    checks: tuple[Check, ...]


@dataclass(frozen=True)
class ReportChecks(Move):
    """They fail on the target too."""

    checks: tuple[Check, ...]


@dataclass(frozen=True)
class ReportLimit(Move):
    pass


def next_move(standing: Standing, followed: Followed, limit: int, now: datetime) -> Move | None:
    """`limit` is for the rounds that no person asked for. A conflict comes before the checks, because
    they run again on its merge."""
    handled = set(followed.handled)
    for review in _requests_for_changes(standing.reviews):
        if (event := f"review {review.id}") not in handled:
            return AnswerReview((event,), review)

    broken = _named(standing.on_target, "failed")
    failed = [check for check in standing.checks if check.result == "failed"]
    inherited = {f"on the target {check.name}": check for check in failed if check.name in broken}
    if news := {event: check for event, check in inherited.items() if event not in handled}:
        return ReportChecks(tuple(news), tuple(news.values()))

    move = _repair(standing, [check for check in failed if check.name not in broken], handled, now)
    if move is None or sum(one.review is None for one in followed.rounds) < limit:
        return move
    if "limit" in handled:
        return None
    return ReportLimit(("limit",))


def _repair(standing: Standing, failed: list[Check], handled: set[str], now: datetime) -> Move | None:
    conflict = f"conflict {standing.head}"
    if standing.conflicts and conflict not in handled:
        return MergeTarget((conflict,))
    fresh = {f"check {standing.head} {check.name}": check for check in failed}
    fresh = {event: check for event, check in fresh.items() if event not in handled}
    if not fresh:
        return None
    undecided = _named(standing.on_target, "pending") & {check.name for check in fresh.values()}
    if undecided or _named(standing.checks, "pending"):
        first = min(check.ended_at or now for check in fresh.values())
        if now - first < PATIENCE:
            return None
    return MendChecks(tuple(fresh), tuple(fresh.values()))


def _requests_for_changes(reviews: tuple[Review, ...]) -> list[Review]:
    """Oldest first, less those whose author has approved since."""
    standing: list[Review] = []
    # A review has its id from when it was begun, which may be long before it was sent.
    sent = [(at, review.id, review) for review in reviews if (at := review.updated_at or review.submitted_at)]
    for _, _, review in sorted(sent, key=lambda row: row[:2]):
        if review.verdict == "changes":
            standing.append(review)
        elif review.verdict == "approved":
            standing = [earlier for earlier in standing if earlier.user != review.user]
    return standing


def _named(checks: tuple[Check, ...], result: str) -> set[str]:
    return {check.name for check in checks if check.result == result}
