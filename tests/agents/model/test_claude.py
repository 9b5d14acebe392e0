import os
import sys

import pytest

from agents.model.access import model_access, model_policy
from agents.model.interface import CallError, Turn
from agents.model.providers import PROVIDERS
from schemas.calls import Feedback, ToolResult
from schemas.config import Config, Price
from schemas.errors import Invalid
from tests.support.api import KEY, Refuse, Say, use
from tests.support.calling import ASK, send
from tests.support.script import turns

CLAUDES = pytest.mark.parametrize("backend", ["anthropic", "bedrock", "vertex"])


def failure(**settings):
    with pytest.raises(CallError) as raised:
        send(**settings)
    return raised.value


@CLAUDES
def test_a_tool_loop_runs_with_caching_and_effort(api, backend):
    api.roles["builder"] = turns(use("read_file", path="a"), Say("Done"))
    first = send(backend=backend, effort={"default": "low", "builder": "max"})
    answered = Turn(first, Feedback((ToolResult(first.tool_calls[0].id, "text", False),)))
    assert send(ASK.followed_by(answered), backend=backend).text == "Done"
    assert [seen.body.get("output_config") for seen in api.seen] == [{"effort": "max"}, None]
    assert {seen.text.count("cache_control") for seen in api.seen} == {2}


@CLAUDES
def test_an_overload_is_billed_only_once_content_has_begun(api, backend):
    for fault, billed in (("overloaded", False), ("error", True)):
        api.roles["builder"] = Say("Hi", fault=fault)
        error = failure(backend=backend)
        assert (error.cure, error.billed, "Overloaded" in str(error)) == ("wait", billed, True)


@CLAUDES
def test_wrong_credentials_need_a_person_and_a_forbidden_request_does_not(api, backend, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    api.roles["builder"] = Refuse(403, "permission_error", f"{KEY} may not")
    forbidden = failure(backend=backend)
    assert (forbidden.cure, KEY in str(forbidden)) == ("none", False)
    api.key = "another"
    assert failure(backend=backend).cure == "person"


@pytest.mark.parametrize(
    ("backend", "module", "variable"),
    [("bedrock", "boto3", "AWS_REGION"), ("vertex", "google.auth", "CLOUD_ML_REGION")],
)
def test_a_cloud_names_the_setting_or_the_extra_that_it_lacks(api, monkeypatch, backend, module, variable):
    monkeypatch.delenv(variable)
    assert variable in str(failure(backend=backend))
    monkeypatch.setitem(sys.modules, module, None)
    error = failure(backend=backend)
    assert (f".[{backend}]" in str(error), error.billed, api.seen) == (True, False, [])


@pytest.mark.parametrize(
    ("backend", "switch"), [("bedrock", "AWS_EC2_METADATA_DISABLED"), ("vertex", "NO_GCE_CHECK")]
)
def test_a_metadata_service_is_off_unless_the_user_asks_for_it(api, monkeypatch, backend, switch):
    monkeypatch.delenv(switch)
    PROVIDERS[backend].preload(Config(backend=backend))  # It makes the client, and no call.
    assert os.environ[switch] == "true"


def test_a_model_has_its_price_under_a_clouds_name(api):
    def price(backend, model):
        return model_access(Config(backend=backend, models={"default": model}), "builder", "").price

    assert price("bedrock", "global.anthropic.claude-haiku-4-5-20251001-v1:0") == Price(1, 5, 0.1)
    assert price("bedrock", "us.anthropic.claude-opus-5-6") == Price(4.4, 22, 0.22)
    assert price("vertex", "claude-haiku-4-5@20251001") == Price(1, 5, 0.1)


def test_effort_is_left_out_for_a_model_without_it_and_refused_if_unknown(api):
    assert send(models={"builder": "claude-haiku-4-5-20251001"}, effort={"default": "high"}).text == "Hi"
    with pytest.raises(Invalid, match="takes low, medium"):
        model_policy(Config(effort={"planner": "minimal"}))


def test_the_stand_ins_come_from_the_config():
    def builder(last=False, **models):
        return model_access(Config(models=models), "builder", "", last_correction=last)

    assert builder(last=True, last_correction="claude-fable-5-2").model == "claude-fable-5-2"
    assert builder(fallback="claude-opus-4-6").fallback.model == "claude-opus-4-6"
    alone = builder(last=True, default="claude-sonnet-4-6")
    assert (alone.fallback, alone.handover) == (None, None)
    with pytest.raises(Invalid, match="no known price"):
        model_policy(Config(models={"fallback": "other"}))


def test_a_model_that_cannot_write_so_much_is_asked_for_less(api):
    said = "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens"
    too_much = Refuse(400, "invalid_request_error", said)
    api.roles["builder"] = lambda seen: too_much if seen.body["max_tokens"] > 32_000 else Say("Hi")
    assert (send().text, api.seen[-1].body["max_tokens"]) == ("Hi", 32_000)
