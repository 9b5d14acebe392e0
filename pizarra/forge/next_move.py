"""What an open pull request needs next, as a pure function of how it stands and of what was done for it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pizarra.forge.client import CommitCheck
from pizarra.forge.payloads import ForgeReview
from schemas.config import Config
from schemas.following import Followed

# How long a failure waits for the same check on the target, which tells whose failure it is.
PATIENCE = timedelta(minutes=30)
# How long it waits for the other checks, to be mended with them. Some never report.
GATHERING_POLLS = 5


@dataclass(frozen=True)
class Standing:
    """`checks` are those of `head`, and `on_target` those of the branch that it is to be merged into."""

    head: str
    reviews: tuple[ForgeReview, ...] = ()
    conflicts: bool = False
    checks: tuple[CommitCheck, ...] = ()
    on_target: tuple[CommitCheck, ...] = ()


@dataclass(frozen=True)
class PullMove:
    """Once it is made, its `events` count as handled."""

    events: tuple[str, ...]


@dataclass(frozen=True)
class AnswerReview(PullMove):
    review: ForgeReview


@dataclass(frozen=True)
class MergeTarget(PullMove):
    pass


@dataclass(frozen=True)
class MendChecks(PullMove):
    checks: tuple[CommitCheck, ...]


@dataclass(frozen=True)
class ReportChecks(PullMove):
    """They fail on the target too."""

    checks: tuple[CommitCheck, ...]


@dataclass(frozen=True)
class ReportLimit(PullMove):
    pass


def events_in(standing: Standing) -> list[str]:
    """All that could start a revision."""
    events = [f"review {review.id}" for review in standing.reviews]
    events += [f"check {standing.head} {name}" for name in sorted(_named(standing.checks, "failed"))]
    if standing.conflicts:
        events.append(f"conflict {standing.head}")
    return events


def next_move(standing: Standing, followed: Followed, config: Config, now: datetime) -> PullMove | None:
    """`max_corrections` is for the rounds that no person asked for. A conflict comes before the checks,
    because they run again on its merge."""
    handled = set(followed.handled)
    for review in _requests_for_changes(standing.reviews):
        if (event := f"review {review.id}") not in handled:
            return AnswerReview((event,), review)

    broken = _named(standing.on_target, "failed")
    failed = [check for check in standing.checks if check.result == "failed"]
    inherited = {f"on the target {check.name}": check for check in failed if check.name in broken}
    if news := {event: check for event, check in inherited.items() if event not in handled}:
        return ReportChecks(tuple(news), tuple(news.values()))

    move = _repair(standing, [check for check in failed if check.name not in broken], handled)
    if isinstance(move, MendChecks) and _is_early(standing, move.checks, config.forge_poll_s, now):
        return None
    if move is None or sum(one.review is None for one in followed.rounds) < config.max_corrections:
        return move
    if "limit" in handled:
        return None
    return ReportLimit(("limit",))


def _repair(standing: Standing, failed: list[CommitCheck], handled: set[str]) -> PullMove | None:
    conflict = f"conflict {standing.head}"
    if standing.conflicts and conflict not in handled:
        return MergeTarget((conflict,))
    fresh = {f"check {standing.head} {check.name}": check for check in failed}
    fresh = {event: check for event, check in fresh.items() if event not in handled}
    if not fresh:
        return None
    return MendChecks(tuple(fresh), tuple(fresh.values()))


def _is_early(standing: Standing, failed: tuple[CommitCheck, ...], poll_s: float, now: datetime) -> bool:
    ends = [check.ended_at for check in failed if check.ended_at]
    if not ends:
        return False  # Nothing would end the wait.
    waited = now - min(ends)
    if waited < PATIENCE and _named(standing.on_target, "pending") & _named(failed, "failed"):
        return True
    return waited.total_seconds() < GATHERING_POLLS * poll_s and bool(_named(standing.checks, "pending"))


def _requests_for_changes(reviews: tuple[ForgeReview, ...]) -> list[ForgeReview]:
    """Oldest first, less those whose author has approved since."""
    standing: list[ForgeReview] = []
    # A review has its id from when it was begun, which may be long before it was sent.
    sent = [(at, review.id, review) for review in reviews if (at := review.updated_at or review.submitted_at)]
    for _, _, review in sorted(sent, key=lambda row: row[:2]):
        if review.verdict == "changes":
            standing.append(review)
        elif review.verdict == "approved":
            standing = [earlier for earlier in standing if earlier.user != review.user]
    return standing


def _named(checks: tuple[CommitCheck, ...], result: str) -> set[str]:
    return {check.name for check in checks if check.result == result}
