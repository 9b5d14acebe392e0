import subprocess
import sys
from decimal import Decimal
from functools import partial

import pytest
from msgspec.structs import replace

from agents.model import chat, prices
from agents.model.interface import CallError, Overflow, Request, Turn
from agents.model.openai_server import is_openai
from agents.model.structured import reply_schema
from schemas.base import Ref
from schemas.calls import Feedback, ToolResult, Usage
from schemas.config import Price
from schemas.inbox import Attachment
from schemas.replies import Verdict
from tests.support import calling
from tests.support.api import Refuse, Say, use
from tests.support.calling import ASK
from tests.support.chat_server import ChatServer
from tests.support.script import FIXED

MODEL = "gpt-6.2-sol"


@pytest.fixture
def send(api):
    api.chat = ChatServer(wants_responses=True)
    return partial(calling.send, backend="openai", base_url=api.url, models={"default": MODEL})


def answered(reply, request=ASK, images=()):
    results = tuple(ToolResult(call.id, "the text", False, images=images) for call in reply.tool_calls)
    return request.followed_by(Turn(reply, Feedback(results)))


def spoken(api):
    return ["responses" if "input" in seen.body else "chat" for seen in api.seen]


def test_a_server_that_wants_responses_says_so_once_and_gets_its_reasoning_back(api, send):
    api.roles["builder"] = use("read_file", path="a")
    first = send(effort={"builder": "high"})
    assert (first.stop, first.tool_calls[0].arguments) == ("tool_use", {"path": "a"})
    assert api.seen[-1].body["reasoning"] == {"effort": "high"}
    send()
    chat.quirks_of.cache_clear()  # As after a restart.
    send(answered(first))
    assert spoken(api) == ["chat", "responses", "responses", "responses"]
    assert api.seen[-1].body["input"][1:3] == first.raw["output"]


def test_only_openai_is_spoken_to_so_at_once_and_told_the_organisation(api, send, monkeypatch):
    assert is_openai("https://api.openai.com/v1") and is_openai("https://eu.api.openai.com")
    assert not is_openai("https://api.openai.com.example.org/v1") and not is_openai(api.url)
    for name in ("ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: Bearer private")
    monkeypatch.setenv("OPENAI_API_KEY", "the-key")
    sent = []
    chat.client(api.url).event_hooks["request"].append(lambda request: sent.append(dict(request.headers)))
    send()
    assert "private" not in str(sent) and sent[-1]["authorization"] == "Bearer the-key"
    chat.quirks_of.cache_clear()
    monkeypatch.setattr("agents.model.openai_server.is_openai", lambda url: True)
    send()
    assert spoken(api)[2:] == ["responses"] and sent[-1]["openai-organization"] == "private-ORG_ID"


def test_a_conversation_that_began_as_chat_completions_goes_on(api, send):
    api.chat, api.roles["builder"] = ChatServer(), use("read_file", path="a")
    first = send()
    api.chat = ChatServer(wants_responses=True)
    send(answered(first))
    call, result = api.seen[-1].body["input"][1:]
    assert (call["arguments"], result["output"]) == ('{"path": "a"}', "the text")


def test_images_go_in_the_prompt_and_in_a_result(api, send):
    image = Attachment(name="a.png", media_type="image/png", file=Ref(path="a.png", sha256="a" * 64, bytes=3))
    api.roles["builder"] = use("read_file", path="a.png")
    request = Request(replace(ASK.prompt, images=(image,)), (), {"a" * 64: "UE5H"})
    send(answered(send(request), request, (image,)))
    assert api.seen[-1].images == [("image/png", b"PNG")] * 2
    assert api.seen[-1].body["input"][-1]["output"][0]["type"] == "input_image"


@pytest.mark.parametrize(
    ("said", "stop"),
    [
        (Say("{", (("read_file", {}),), "max_output_tokens"), "max_tokens"),
        (Say(stop="content_filter"), "refusal"),
        (Say("I cannot help.", stop="refusal"), "refusal"),
        (Say(message={"status": "failed", "error": {"code": "bio_policy", "message": "No"}}), "refusal"),
    ],
)
def test_an_unfinished_reply_is_paid_for_and_never_sent_back(api, send, said, stop):
    api.roles["builder"] = said
    reply = send()
    assert (reply.stop, reply.usage.output) == (stop, 100)
    send(ASK.followed_by(Turn(reply, Feedback(complaint="Try again."))))
    assert [item["role"] for item in api.seen[-1].body["input"]] == ["user", "user"]


@pytest.mark.parametrize(
    ("said", "cure", "billed"),
    [
        (Refuse(429, "insufficient_quota", "You exceeded your current quota"), "person", False),
        (Refuse(429, "billing_not_active", "Your account is not active"), "person", False),
        (Refuse(200, "insufficient_quota", "You exceeded your current quota"), "person", False),
        (Refuse(429, "rate_limit_exceeded", "Slow down"), "wait", False),
        (Say(message={"status": "failed", "error": {"code": "server_error", "message": "x"}}), "wait", True),
    ],
)
def test_an_error_is_tried_once_and_says_what_cures_it(api, send, said, cure, billed):
    api.roles["builder"] = said
    with pytest.raises(CallError) as raised:
        send()
    assert (raised.value.cure, raised.value.billed, spoken(api)) == (cure, billed, ["chat", "responses"])


def test_a_gateway_that_forbids_a_schema_is_told_it_in_words(api, send):
    refusal = Refuse(400, "invalid_request_error", "Structured outputs are not allowed")
    api.roles["builder"] = lambda seen: refusal if "text" in seen.body else Say("{}")
    assert send(Request(replace(ASK.prompt, reply_schema=reply_schema(Verdict)), ())).unenforced
    assert '"approved"' in api.seen[-1].body["instructions"]


def test_a_prompt_that_is_too_long_overflows(api, send):
    api.roles["builder"] = Refuse(400, "context_length_exceeded", "Your input exceeds the context window.")
    with pytest.raises(Overflow):
        send()


def test_a_model_that_neither_reasons_nor_writes_much_is_asked_as_it_can_be(api, send):
    def answer(seen):
        if "include" in seen.body:
            return Refuse(400, "invalid_request_error", "Encrypted content is not supported with this model.")
        if seen.body["max_output_tokens"] > 4096:
            return Refuse(400, "invalid_request_error", "Invalid 'max_output_tokens': expected <= 4096")
        return Say("Hi")

    api.roles["builder"] = answer
    assert [send().text, send().text, len(api.seen)] == ["Hi", "Hi", 5]


@pytest.mark.parametrize("prompt", ["input", "prompt"])
def test_cache_writes_cost_a_quarter_more_and_no_more_than_was_reserved(api, send, prompt):
    api.chat = ChatServer(wants_responses=prompt == "input")
    details = {"cached_tokens": 100, "cache_write_tokens": 800}
    api.roles["builder"] = Say("Hi", usage={f"{prompt}_tokens": 1000, f"{prompt}_tokens_details": details})
    usage, price = send().usage, Price(2, 10)
    assert usage == Usage(100, 100, 100, 800)
    assert prices.cost(price, usage) == Decimal("0.00322") < prices.worst_case(price, 1000, 100)


def test_only_claude_is_told_what_to_cache(api, send):
    api.chat, api.roles["builder"] = ChatServer(), use("read_file", path="a")
    request = answered(send())
    send(request, models={"default": "anthropic/claude-fable-5.2"})
    marked = [said["role"] for said in api.seen[-1].body["messages"] if "cache_control" in str(said)]
    assert marked == ["system", "tool"] and "cache_control" not in api.seen[0].text


def test_the_sdk_is_not_imported_until_it_is_needed():
    code = "import sys, agents.model.providers; sys.exit('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_task_is_delivered_with_strict_schemas_and_replays(world):
    world.configure(backend="openai", base_url=world.api.url, models={"default": MODEL})
    world.api.chat = ChatServer(wants_responses=True)
    world.submit()
    world.run()
    assert world.delivered("calc.py").decode() == FIXED
    last = world.api.of("builder")[-1].body
    assert last["tools"] and last["text"]["format"]["strict"] and last["input"][1]["type"] == "reasoning"
    world.cli("replay", "fix")
