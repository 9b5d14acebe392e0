"""The client of the embedded server, which holds every turn to a grammar: one tool call, or the final reply.

Left free, a small model talks about its tools, or copies out their descriptions, until it is cut off."""

from typing import Any

import httpx2

from agents.model.chat import ChatCompletions, client
from agents.model.interface import Request
from agents.model.local import stream
from schemas.calls import Tool

# It does not give up by itself. After these, the verifier runs the tests, and a correction starts afresh.
MAX_CALLS = 6


class EmbeddedChat(ChatCompletions):
    def _respond(self, url: str, body: dict[str, Any], headers: dict[str, str]) -> httpx2.Response:
        """The server stops writing when the connection closes."""
        http = client(self._access.base_url)
        with http.stream("POST", url, json=body | stream.OPTIONS, headers=headers) as response:
            if response.status_code != 200:
                response.read()
                return response
            events = (event.data for event in httpx2.EventSource(response))
            sent = "\n".join(str(message["content"]) for message in body["messages"])
            return httpx2.Response(200, json=stream.completion(events, sent))

    def _body(self, request: Request) -> dict[str, Any]:
        body = super()._body(request)
        if not request.tools:
            return body
        allowed = [_call(tool) for tool in request.tools] if request.number <= MAX_CALLS else []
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
