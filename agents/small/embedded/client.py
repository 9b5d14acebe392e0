"""The client of the embedded server, which holds every turn to a grammar: one tool call, or the final reply.

Left free, a small model talks about its tools, or copies out their descriptions, until it is cut off."""

import json
from collections.abc import Iterable
from typing import Any

import httpx2

from agents.model.chat import ChatCompletions, client
from agents.model.interface import Request
from agents.model.plain_text import is_looping
from schemas.calls import Tool

# It does not give up by itself. After these, the verifier runs the tests, and a correction starts afresh.
MAX_CALLS = 6
# With these, each event counts the tokens so far, so a reply that is left has its usage too.
_STREAMING = {"stream": True, "timings_per_token": True}
# Code repeats a line or draws a rule for less than this many characters.
_REPEATED = 500


class EmbeddedChat(ChatCompletions):
    def _respond(self, url: str, body: dict[str, Any], headers: dict[str, str]) -> httpx2.Response:
        """Leaves a reply that goes round in circles: the server stops when the connection closes."""
        http = client(self._access.base_url)
        with http.stream("POST", url, json=body | _STREAMING, headers=headers) as response:
            if response.status_code != 200:
                response.read()
                return response
            events = (event.data for event in httpx2.EventSource(response))
            sent = "\n".join(str(message["content"]) for message in body["messages"])
            return httpx2.Response(200, json=_completion(events, sent))

    def _body(self, request: Request) -> dict[str, Any]:
        body = super()._body(request)
        if not request.tools:
            return body
        allowed = []
        if request.number <= MAX_CALLS:
            allowed = [_call(tool) for tool in request.tools]
        # Only the builder has tools here, and it would open by reporting work that it has not done.
        if request.number > 1 and request.prompt.reply_schema:
            allowed.append(request.prompt.reply_schema)
        wanted = {"type": "json_schema", "json_schema": {"name": "turn", "schema": {"anyOf": allowed}}}
        # The tools are still described to the model. Its call comes back as text.
        return body | {"tool_choice": "none", "response_format": wanted}


def _call(tool: Tool) -> dict[str, Any]:
    """Without a thought first it edits at random, and with `all` it replaces a word all over the file."""
    parameters = {name: field for name, field in tool.parameters["properties"].items() if name != "all"}
    fields = {
        "thought": {"type": "string", "maxLength": 300},
        "name": {"const": tool.name},
        "arguments": tool.parameters | {"properties": parameters},
    }
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _completion(events: Iterable[str], sent: str) -> dict[str, Any]:
    """The server's events as one chat completion. A loop ends as it would have: cut off."""
    text, stop = "", "error"
    usage: dict[str, Any] = {}
    for data in events:
        if data == "[DONE]":
            break
        event: dict[str, Any] = json.loads(data)
        if "error" in event:
            return event
        if "timings" in event:
            usage = _usage(event["timings"])
        for choice in event["choices"]:
            text += choice["delta"].get("content") or ""
            stop = choice["finish_reason"] or stop
        if _is_stuck(text, sent):
            stop = "length"
            break
    return {"choices": [{"message": {"content": text}, "finish_reason": stop}], "usage": usage}


def _is_stuck(text: str, sent: str) -> bool:
    """A passage that it was sent may be a repetitive file, which it has to copy out."""
    tail = text[-_REPEATED:]
    return tail in text[:-1] and is_looping(text) and tail not in sent


def _usage(timings: dict[str, int]) -> dict[str, Any]:
    return {
        "prompt_tokens": timings["cache_n"] + timings["prompt_n"],
        "prompt_tokens_details": {"cached_tokens": timings["cache_n"]},
        "completion_tokens": timings["predicted_n"],
    }
