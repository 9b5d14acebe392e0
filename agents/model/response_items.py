"""A conversation as the items of the Responses API, and a response as a reply."""

import json
from typing import Any

from agents.model import chat_messages, pictures
from agents.model.interface import Request
from schemas.calls import Reply, ToolCall
from schemas.inbox import Attachment

# Why a response is incomplete. Any other reason is a limit on its length or its time.
_INCOMPLETE = {"content_filter": "refusal"}


def are_in(reply: Reply) -> bool:
    return isinstance(reply.raw, dict) and "output" in reply.raw


def items(request: Request) -> list[dict[str, Any]]:
    prompt = request.prompt
    said: list[dict[str, Any]] = [{"role": "user", "content": _content(request, prompt.user, prompt.images)}]
    for turn in request.turns:
        if turn.whole:
            said += _sent_back(turn.reply)
        for result in turn.feedback.results:
            output = _content(request, chat_messages.result_text(result), result.images)
            said.append({"type": "function_call_output", "call_id": result.id, "output": output})
        if turn.feedback.complaint:
            said.append({"role": "user", "content": turn.feedback.complaint})
    return said


def _content(request: Request, text: str, images: tuple[Attachment, ...]) -> str | list[dict[str, Any]]:
    if unsent := request.unsent(images):
        text += f"\n\n{pictures.not_seen(unsent)}"
    urls = chat_messages.image_urls(request, images)
    if not urls:
        return text
    parts = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in urls]
    return [*parts, {"type": "input_text", "text": text}]


def _sent_back(reply: Reply) -> list[dict[str, Any]]:
    if are_in(reply):
        # The server stores nothing, so it could not look up reasoning that came without its content.
        output = reply.raw["output"]
        return [item for item in output if item["type"] != "reasoning" or item.get("encrypted_content")]
    # The conversation began as chat completions.
    said = []
    if reply.text:
        said.append({"role": "assistant", "content": reply.text})
    for call in reply.tool_calls:
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        said.append({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
    return said


def reply(body: dict[str, Any]) -> Reply:
    """Its `stop` is "failed" if the response is an error."""
    output = body.get("output") or []
    text, calls, refused = "", [], False
    for item in output:
        if item["type"] == "function_call":
            calls.append(ToolCall(item["call_id"], item["name"], chat_messages.arguments(item["arguments"])))
        elif item["type"] == "message":
            # Earlier messages are remarks on the way to the answer.
            text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
            refused |= any(part["type"] == "refusal" for part in item["content"])
    status, error = body.get("status") or "completed", body.get("error")
    if refused or (isinstance(error, dict) and "policy" in str(error.get("code"))):
        stop = "refusal"
    elif error or status not in ("completed", "incomplete"):
        stop = "failed"
    elif status == "incomplete":
        stop = _INCOMPLETE.get((body.get("incomplete_details") or {}).get("reason", ""), "max_tokens")
    elif calls:
        stop = "tool_use"
    else:
        stop = "end_turn"
    return Reply(stop, text, tuple(calls), chat_messages.usage(body, "input", "output"), {"output": output})
