from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from pizarra.forge.client import CommitCheck
from pizarra.forge.next_move import (
    PATIENCE,
    AnswerReview,
    MendChecks,
    MergeTarget,
    ReportChecks,
    ReportLimit,
    Standing,
    events_in,
    next_move,
)
from pizarra.forge.payloads import Account, ForgeReview
from schemas.config import Config
from schemas.following import Followed, Round

NOW = datetime(2026, 1, 1, tzinfo=UTC)
CONFIG = Config(max_corrections=2, forge_poll_s=10)


def checks(**results):
    return tuple(CommitCheck(name, result, ended_at=NOW) for name, result in results.items())


def review(number, state, login="writer", **more):
    return ForgeReview(
        number, "", Account(login), state, submitted_at=NOW + timedelta(seconds=number), **more
    )


def moves(standing, rounds=(), now=NOW):
    """All that is done for it, each once."""
    made, handled = [], ()
    while move := next_move(standing, Followed(handled, rounds), CONFIG, now):
        made.append(move)
        handled += move.events
    return made


def test_checks_that_fail_together_are_one_revision_less_those_that_fail_on_the_target():
    failing = checks(lint="failed", unit="failed", old="failed", docs="passed")
    report, mend = moves(Standing("a", checks=failing, on_target=checks(old="failed", unit="passed")))
    assert (type(report), report.checks) == (ReportChecks, failing[2:3])
    assert (type(mend), mend.checks) == (MendChecks, failing[:2])


@pytest.mark.parametrize(
    ("standing", "wait"),
    [
        (Standing("a", checks=checks(unit="failed", lint="pending")), timedelta(seconds=50)),
        (Standing("a", checks=checks(unit="failed"), on_target=checks(unit="pending")), PATIENCE),
    ],
)
def test_a_failure_waits_for_pending_checks_but_not_for_ever(standing, wait):
    assert not moves(standing, now=NOW + wait - timedelta(seconds=1))
    assert [type(move) for move in moves(standing, now=NOW + wait)] == [MendChecks]
    undated = tuple(replace(check, ended_at=None) for check in standing.checks)
    assert [type(move) for move in moves(replace(standing, checks=undated))] == [MendChecks]


def test_what_stood_at_an_upgrade_starts_nothing_and_what_comes_later_does():
    old = Standing("a", (review(1, "REQUEST_CHANGES"),), True, checks(unit="failed"))
    followed = Followed(tuple(events_in(old)))
    assert next_move(old, followed, CONFIG, NOW) is None
    later = replace(old, reviews=(*old.reviews, review(2, "REQUEST_CHANGES")))
    assert next_move(later, followed, CONFIG, NOW).review.id == 2


def test_the_same_check_is_mended_again_only_on_a_new_head():
    standing = Standing("a", checks=checks(unit="failed"))
    followed = Followed(moves(standing)[0].events)
    assert next_move(standing, followed, CONFIG, NOW) is None
    assert isinstance(next_move(replace(standing, head="b"), followed, CONFIG, NOW), MendChecks)


def test_only_requests_for_changes_that_still_stand_are_answered():
    reviews = (
        review(1, "CHANGES_REQUESTED", "convinced"),
        review(2, "REQUEST_CHANGES", dismissed=True),
        review(3, "DISMISSED"),
        review(4, "PENDING"),
        review(5, "CHANGES_REQUESTED"),
        review(6, "COMMENTED"),
        review(7, "APPROVED", "convinced"),
    )
    assert [move.review.id for move in moves(Standing("a", reviews))] == [5]


def test_the_limit_is_said_once_and_holds_back_no_review():
    standing = Standing("a", (review(1, "REQUEST_CHANGES"),), True, checks(unit="failed"))
    within = (Round("one"), Round("asked", review=9))
    assert [type(move) for move in moves(standing, within)] == [AnswerReview, MergeTarget, MendChecks]
    assert [type(move) for move in moves(standing, (*within, Round("two")))] == [AnswerReview, ReportLimit]
