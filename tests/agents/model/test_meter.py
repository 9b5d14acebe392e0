from decimal import Decimal
from types import SimpleNamespace
from typing import get_args

import pytest

from agents.model.access import model_policy
from agents.model.interface import CallError, Request
from agents.model.meter import Meter
from agents.model.providers import PROVIDERS
from blackboard.board import open_board
from blackboard.calls import step_files
from schemas.calls import Prompt, Reply, Usage
from schemas.config import Backend, Config, Price
from schemas.errors import Invalid
from schemas.outcomes import Failed
from schemas.work import ModelAccess, NeedsFunds, Paused, RetryLater, Stopped, Unwanted

# A dollar a token of output, and ten of them at most: the worst case is $10.
MODEL = ModelAccess("openai", "", "m", Price(0, 1_000_000), max_tokens=10, retries=2, profile="full")
REQUEST = Request(Prompt("v", "system", "user", (), None), ())
REPLY = Reply("end_turn", "Hello", (), Usage(5, 3), None)


@pytest.fixture
def files(tmp_path):
    return step_files(open_board(tmp_path), "task", "0001-plan")


def meter(files, answer, left=10, **options):
    def send(request, headers):
        assert states(files)[-1] == ("unconfirmed", 10), "the intent must be on disk before the call"
        if isinstance(answer, Exception):
            raise answer
        return answer

    client = SimpleNamespace(send=send)
    return Meter(MODEL, files, "planner", "task", Decimal(left), connect=lambda model: client, **options)


def states(files):
    return [(call.state, call.cost_usd) for call in files.calls()]


def stop_of(made):
    with pytest.raises(Stopped) as stopped:
        made.reply(REQUEST)
    return stopped.value.outcome


def test_a_reply_is_paid_from_the_grant_once(files):
    first = meter(files, REPLY)
    assert (first.reply(REQUEST), first.left) == (REPLY, 7)
    assert meter(files, AssertionError("asked again"), left=0).reply(REQUEST) == REPLY
    assert states(files) == [("replied", 3)]


def test_nothing_is_sent_unless_the_grant_covers_the_worst_case(files):
    assert (stop_of(meter(files, REPLY, left="9.99")), states(files)) == (NeedsFunds(10, 10), [])


def test_a_reply_with_no_usage_keeps_its_worst_case(files):
    meter(files, Reply("end_turn", "Hello", (), Usage(), None)).reply(REQUEST)
    assert states(files) == [("replied", 10)]


@pytest.mark.parametrize(("billed", "state"), [(True, ("unconfirmed", 10)), (False, ("rejected", 0))])
def test_a_failed_call_is_retried_within_its_bound_and_costs_only_if_it_may_be_billed(files, billed, state):
    stops = [stop_of(meter(files, CallError("busy", "wait", billed=billed))) for _ in range(3)]
    assert stops == [RetryLater(1, "busy"), RetryLater(2, "busy"), Failed("model_error", "busy (3 tries)")]
    assert states(files) == [state] * 3


def test_a_pause_uses_up_no_retry(files):
    for _ in range(3):
        assert stop_of(meter(files, CallError("no key", "person", billed=False))) == Paused("no key")
    assert stop_of(meter(files, CallError("busy", "wait", billed=False))) == RetryLater(1, "busy")


def test_a_step_withdrawn_after_its_intent_sends_nothing(files):
    with pytest.raises(Unwanted):
        meter(files, REPLY, wanted=lambda: not files.calls()).reply(REQUEST)
    assert states(files) == [("rejected", 0)]


def test_each_backend_has_a_provider_and_a_server_needs_its_address():
    assert tuple(PROVIDERS) == get_args(Backend)
    with pytest.raises(Invalid, match=r"config\.toml.*needs base_url"):
        model_policy(Config(backend="openai"))
