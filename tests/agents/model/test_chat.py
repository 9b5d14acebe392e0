import json
from functools import partial

import pytest
from msgspec.structs import replace

from agents.model.interface import WINDOW_EXCEEDED, CallError, Overflow, Request, Turn
from agents.model.plain_text import without_thinking
from schemas.calls import Feedback, ToolResult, Usage
from tests.support import calling
from tests.support.api import Refuse, Say, use
from tests.support.calling import ASK
from tests.support.chat_server import ChatServer
from tests.support.script import turns

CALL = '{"name": "read_file", "arguments": {"path": "7", "line": 3}}'


@pytest.fixture
def send(api):
    return partial(calling.send, backend="openai", base_url=api.url, models={"default": "m"})


def answered(reply, content="the text", request=ASK):
    results = tuple(ToolResult(call.id, content, False) for call in reply.tool_calls)
    return request.followed_by(Turn(reply, Feedback(results)))


def asking(lines):
    text = "".join(f"total_{n} = price(item, {n})\n" for n in range(lines))
    return Request(replace(ASK.prompt, user=text), ())


def test_the_limit_on_tokens_is_put_as_the_server_wants_and_remembered(api, send):
    api.chat = ChatServer(limit_field="max_completion_tokens", most_output=4096)
    assert [send(effort={"builder": "minimal"}).text for _ in range(2)] == ["Hi", "Hi"]
    assert [seen.body.get("max_completion_tokens") for seen in api.seen] == [None, 16_000, 4096, 4096]
    assert api.seen[-1].body["reasoning_effort"] == "minimal"


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning_details"])
def test_reasoning_is_sent_back(api, send, field):
    api.chat = ChatServer(reasoning_field=field)
    api.roles["builder"] = turns(use("read_file", path="a"), Say("Done"))
    assert send(answered(send())).text == "Done"


def test_a_small_window_lowers_the_limit_or_is_named(api, send):
    api.chat = ChatServer(window=8192)
    assert send(asking(300)).text == "Hi"
    assert len(api.seen) == 2 and api.seen[-1].body["max_tokens"] > 5000
    with pytest.raises(Overflow, match="8192"):
        send(asking(2000))


@pytest.mark.parametrize(("window", "lines"), [(1024, 200), (4096, 600), (2050, 2000)])
def test_a_reply_to_a_prompt_that_was_cut_in_silence_is_never_used(api, send, window, lines):
    api.chat = ChatServer(window=window, truncates=True)
    api.roles["builder"] = use("read_file", path="a")
    fits, cut = send(asking(50)), send(asking(lines))
    assert (fits.stop, cut.stop, cut.tool_calls) == ("tool_use", WINDOW_EXCEEDED, ())
    assert f"it read {window:,} tokens" in cut.text


def test_earlier_messages_that_were_dropped_are_noticed(api, send):
    counts = ({"prompt_tokens": 3000}, {"prompt_tokens": 3100})
    api.roles["builder"] = lambda seen: Say(tools=(("read_file", {}),), usage=counts[seen.turn])
    assert send(answered(send(), "word " * 50)).stop == "tool_use"
    assert send(answered(send(), "word " * 1500)).stop == WINDOW_EXCEEDED


@pytest.mark.parametrize(
    ("usage", "output"),
    [
        ({"total_tokens": 9110}, 9100),
        ({"completion_tokens_details": {"reasoning_tokens": 9000}}, 9100),
        ({"total_tokens": 110, "completion_tokens_details": {"reasoning_tokens": 60}}, 100),
        ({"total_tokens": None, "prompt_tokens_details": None}, 100),
    ],
)
def test_thinking_is_paid_for_wherever_it_is_counted(api, send, usage, output):
    api.roles["builder"] = Say("Hi", usage={"prompt_tokens": 10} | usage)
    assert send().usage == Usage(10, output)


@pytest.mark.parametrize(
    ("kind", "cure"),
    [("overloaded", "wait"), ("invalid_request_error", "none"), ("insufficient_quota", "person")],
)
def test_an_error_inside_http_200_is_quoted_and_costs_nothing(api, send, kind, cure):
    api.roles["builder"] = Refuse(200, kind, "Upstream said no")
    with pytest.raises(CallError, match="Upstream said no") as raised:
        send()
    assert (raised.value.cure, raised.value.billed) == (cure, False)


@pytest.mark.parametrize(
    ("given", "read"),
    [('{"path": "a', '{"path": "a'), ("", {}), ({"path": "a"}, {"path": "a"}), ("[1]", [1])],
)
def test_tool_calls_go_back_well_formed_however_they_came(api, send, given, read):
    call = {"function": {"name": "read_file", "arguments": given}}
    api.roles["builder"] = turns(Say(message={"content": None, "tool_calls": [call]}), Say("Done"))
    first = send()
    assert first.tool_calls[0].arguments == read
    assert send(answered(first)).text == "Done"


def test_a_complaint_keeps_the_roles_alternating(api, send):
    api.roles["builder"] = use("read_file", path="a")
    for request in (ASK, answered(send())):
        empty = replace(send(), stop="end_turn", tool_calls=())
        send(request.followed_by(Turn(empty, Feedback(complaint="Try again."))))
        assert api.seen[-1].body["messages"][-1]["content"].endswith("\n\nTry again.")


def test_content_may_be_a_list(api, send):
    parts = [
        {"type": "thinking", "thinking": []},
        {"type": "text", "text": "A"},
        {"type": "text", "text": "B"},
    ]
    api.roles["builder"] = Say(message={"content": parts})
    assert send().text == "AB"


def test_a_tool_call_in_plain_text_is_run_and_goes_back_as_text(api, send):
    forms = [
        f"I will look.\n<tool_call>\n{CALL}\n</tool_call>",
        f"[{CALL}]",
        f"<|tool_call|>[{CALL}]",
        f"```json\n{CALL.replace('arguments', 'parameters')}\n```",
        f'<think>{{"name": "delete_file", "arguments": {{}}}}</think><tool_call>{CALL}',
        "<function=read_file>\n<parameter=path>\n7\n</parameter>\n<parameter=line>\n3\n</parameter>\n</function>",
    ]
    for text in forms:
        api.roles["builder"] = Say(text)
        reply = send()
        assert [(call.name, call.arguments) for call in reply.tool_calls] == [
            ("read_file", {"path": "7", "line": 3})
        ]
        send(answered(reply))
        said, told = api.seen[-1].body["messages"][-2:]
        assert (reply.stop, said["content"], "the text" in told["content"]) == ("tool_use", text, True)


def test_a_final_reply_that_quotes_a_tool_call_is_not_one(api, send):
    quoting = json.dumps({"summary": f"<tool_call>{CALL}</tool_call> <tool_call><function=a></function>"})
    for text in (quoting, f'It wrote {CALL}.\n{{"approved": false}}'):
        api.roles["builder"] = Say(text)
        assert (send().stop, send().text) == ("end_turn", text)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>\n```\ndraft\n```\n</think>\n\nAnswer", "Answer"),
        ("<think>one</think><think>two</think>Answer", "Answer"),
        ("<think>never closed\n```\ndraft\n```", ""),
        ('Perhaps {"approved": true}\n</think>\nAnswer', "Answer"),
        ('{"approved": true}\nNo, wait.</think>Answer', "Answer"),
        ("Well. <think>\n```\ndraft\n```\n</think>Answer", "Well. Answer"),
        ("```\nfile\n```\n<think>\n```\ndraft\n```\n</think>", "```\nfile\n```\n"),
        ('{"summary": "It strips <think> and </think> now"}', None),
        ('{\n "summary": "It strips </think> now"\n}', None),
        ("It strips `<think>` and `</think>`.\n```\nfile\n```", None),
        ("a.txt\n```\n<think>\nkept\n</think>\n```", None),
    ],
)
def test_thinking_is_no_part_of_the_answer_but_a_files_tags_are(text, answer):
    assert without_thinking(text) == (text if answer is None else answer)


def test_a_server_that_takes_no_schema_is_asked_without_one(api, send):
    refusal = Refuse(400, "invalid_request_error", "This response_format type is unavailable now")
    api.roles["builder"] = lambda seen: refusal if "response_format" in seen.body else Say("{}")
    request = Request(replace(ASK.prompt, tools=(), reply_schema={"type": "object"}), ())
    assert [send(request).text for _ in range(2)] == ["{}", "{}"] and len(api.seen) == 3
