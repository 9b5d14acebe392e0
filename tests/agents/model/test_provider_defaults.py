"""What each provider does by default, and on a bad day, through the real SDK and the meter."""

from decimal import Decimal
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest

from agents.model import meter
from agents.model.access import model_access
from agents.model.outage import MAX_OUTAGES
from agents.model.trial import try_models
from agents.runtime.conversation import take_turns
from blackboard.board import open_board
from blackboard.calls import step_files, total
from pizarra.setup.doctor import _trial_prompt
from pizarra.supervisor.pause import Pause, lasting_notice
from schemas.calls import Prompt
from schemas.config import Config
from schemas.roles import ROLES
from schemas.work import Paused, RetryLater, Stopped
from tests.support.api import Refuse, Say
from tests.support.clouds import NO_STRUCTURED_OUTPUTS

SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
PROMPT = Prompt("v", "Be brief.", "Hello", (), SCHEMA)
OVERLOADED = Refuse(529, "overloaded_error")


@pytest.fixture
def files(tmp_path):
    return step_files(open_board(tmp_path), "task", "0001-plan")


def attempt(files, role="builder", **settings):
    """The final reply, or why the step stopped."""
    access = model_access(Config(**settings), role, "")
    paying = meter.Meter(access, files, role, "task", outlasts_outages=True)
    try:
        return take_turns(paying, lambda: PROMPT, str)
    except Stopped as stopped:
        return stopped.outcome


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ("vertex", NO_STRUCTURED_OUTPUTS),
        ("anthropic", "output_config.format: Extra inputs are not permitted"),
        ("vertex", "The organization policy does not allow structured_outputs"),
    ],
)
def test_a_forbidden_schema_moves_to_the_prompt_and_is_refused_once(api, files, backend, words):
    api.no_schema = words
    api.roles["builder"] = lambda seen: Say("Hi", stop="" if seen.turn else "pause_turn")
    assert attempt(files, backend=backend) == "Hi"
    assert ["output_config" in seen.body for seen in api.seen] == [True, False, False]
    assert "additionalProperties" in api.seen[-1].body["system"][0]["text"]
    assert [call.state for call in files.calls()] == ["replied"] * 2


def test_a_trial_of_one_model_for_all_roles_sends_tools_and_names_a_refused_schema(api):
    def reply(seen):
        if "response_format" in seen.body:
            return Refuse(400, "invalid_request_error", "Unsupported parameter: 'response_format'")
        return Say("OK")

    api.roles.update(dict.fromkeys(ROLES, reply))
    config = Config(backend="openai", base_url=api.url, models={"default": "m"})
    [trial] = try_models(config, partial(_trial_prompt, config))
    assert "edit_file" in api.seen[0].tools
    assert not trial.problem and len(trial.notes) == 1


def test_a_fault_in_the_schema_is_still_that_error(api, files):
    api.no_schema = "output_config.format.schema: 'minimum' is not supported"
    assert "minimum" in attempt(files).detail and len(api.seen) == 1


def test_a_default_model_that_needs_retention_is_replaced_and_a_named_one_is_not(api, files):
    api.retained, api.roles["planner"] = {"claude-opus-5-6"}, Say("Hi")
    named = {"planner": "global.anthropic.claude-opus-5-6"}
    stop = attempt(files, "planner", backend="bedrock", models=named)
    assert isinstance(stop, Paused) and "aws_review" in stop.detail
    assert attempt(files, "planner", backend="bedrock") == "Hi"
    *refused, answered = files.calls()
    assert (total(refused), answered.handover.cause) == (0, "retention")
    assert answered.model == "global.anthropic.claude-sonnet-5-6"


@pytest.mark.parametrize("is_set", [True, False])
def test_a_key_that_needs_a_workspace_gets_it_or_pauses(api, files, monkeypatch, is_set):
    api.workspace = "wrkspc_01"
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_01" if is_set else "")
    ended = attempt(files)
    if is_set:
        assert ended == "Hi"
    else:
        assert isinstance(ended, Paused) and "ANTHROPIC_WORKSPACE_ID" in ended.detail


@pytest.mark.parametrize(("seconds", "output"), [(0, 501), (9, 5001), (600, 64_000)])
def test_a_broken_stream_costs_what_can_have_been_written(api, files, monkeypatch, seconds, output):
    monkeypatch.setattr(meter, "time", SimpleNamespace(monotonic=count(0, seconds).__next__))
    api.roles["builder"] = Say(fault="thinking", usage={"input_tokens": 1000, "output_tokens": 1})
    assert isinstance(attempt(files), RetryLater)
    assert total(files.calls()) == Decimal(1000 * 2 + output * 10) / 1_000_000


@pytest.mark.parametrize("backend", ["anthropic", "openai"])
def test_an_outage_is_met_with_probes_and_uses_up_no_retry(api, files, backend):
    settings = {"backend": backend, "base_url": api.url, "models": {"default": "claude-sonnet-5-6"}}
    settings["model_retries"] = 2
    api.outage = OVERLOADED
    stops = [attempt(files, **settings) for _ in range(8)]
    assert [type(stop) for stop in stops] == [RetryLater] * 3 + [Paused] * 5
    assert stops[-1].is_outage and len(api.of("builder")) == 3
    api.outage = None
    assert attempt(files, **settings).seconds == 0
    assert attempt(files, **settings) == "Hi"


def test_a_request_that_brings_the_server_down_fails_in_the_end(api, files):
    def crash(seen):
        api.outage = OVERLOADED
        return OVERLOADED

    api.roles["builder"] = crash
    for _ in range(3 * (MAX_OUTAGES + 1)):
        if isinstance(stop := attempt(files, model_retries=0), Paused):
            api.outage = None
    assert stop.reason == "model_error"


def test_an_outage_holds_only_its_model_and_only_while_a_step_needs_it(files):
    pause = Pause(files.board)
    pause.begin(Paused("529", is_outage=True, seconds=60), "opus")
    assert (pause.holds("opus"), pause.holds("sonnet"), pause.lasts(1)) == (True, False, False)
    assert not lasting_notice(files.board, 6)
    pause.keep_only({"sonnet"})
    assert not files.board.pause_notice.exists()
    pause.begin(Paused("no key", seconds=60), "opus")
    assert pause.holds("sonnet") and "no key" in lasting_notice(files.board, 6)


def test_a_reply_that_the_provider_failed_to_enforce_is_asked_for_again_unchanged(api, files):
    api.roles["builder"] = Say("{", stop="schema_enforcement_failed")
    assert attempt(files).reason == "invalid_output"
    assert [seen.body for seen in api.seen] == [api.seen[0].body] * 3
    assert all(call.cost_usd for call in files.calls())
    assert attempt(files).reason == "invalid_output" and len(api.seen) == 3
