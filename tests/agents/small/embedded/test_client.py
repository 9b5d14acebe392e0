"""The embedded server's replies are read as they come, so that a loop does not take minutes."""

import pytest

from agents.model.interface import CallError, Overflow, Request
from agents.model.plain_text import is_looping
from schemas.calls import Prompt
from tests.support.api import Refuse, Say
from tests.support.calling import send

ROWS = "    [0, 0, 0, 0, 0, 0, 0, 0],\n" * 60


def ask(api, reply, prompt="Mend it."):
    api.roles["builder"] = reply
    request = Request(Prompt("v", "Be brief.", prompt, (), None), ())
    return send(request, local_url=api.url, backend="local")


@pytest.mark.parametrize("passage", ["no ", "No, that is not right. Let me try again:\n```\nx = 1\n```\n"])
def test_a_loop_is_left_early_and_only_what_was_read_is_counted(api, passage):
    reply = ask(api, Say("Let me see. " + passage * 1000, stop="length"))
    assert reply.stop == "max_tokens" and is_looping(reply.text) and len(reply.text) < 600
    assert reply.usage.output == len(reply.text) // 4 and reply.usage.input > 0


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        (f"```\nGRID = [\n{ROWS}]\n```", f"GRID = [\n{ROWS}]"),
        (f"# {'=' * 300}\nx = 1\n", "Mend it."),
        (2 * "".join(f"LIMIT_{number} = {number}\n" for number in range(80)), "Mend it."),
        ("año\u2028más\r\n\ndata: [DONE]\n", "Mend it."),
    ],
    ids=["a repetitive file", "a rule", "a file written twice", "line breaks"],
)
def test_any_other_reply_arrives_whole(api, text, prompt):
    reply = ask(api, Say(text), prompt)
    assert (reply.stop, reply.text) == ("end_turn", text)


@pytest.mark.parametrize(("fault", "said"), [("early", "broke off"), ("error", "Compute error")])
def test_half_a_reply_is_no_reply(api, fault, said):
    with pytest.raises(CallError, match=said) as caught:
        ask(api, Say("```\nx =", fault=fault))
    assert caught.value.cure == "wait"


def test_a_prompt_that_is_too_long_is_named_as_such(api):
    message = "request (12055 tokens) exceeds the available context size (8192 tokens), try increasing it"
    with pytest.raises(Overflow):
        ask(api, Refuse(400, "exceed_context_size_error", message))
