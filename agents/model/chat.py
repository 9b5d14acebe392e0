"""The OpenAI-style chat completions backend: Ollama, llama.cpp, vLLM, and the embedded model."""

import json
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2

from agents.model.interface import CallError, Request, rejection
from schemas import codec
from schemas.calls import Reply, ToolCall, Usage
from schemas.work import ModelAccess

_STOPS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


@cache
def _client(loopback: bool) -> httpx2.Client:
    # A model on a CPU can take many minutes, more so with other tasks ahead of it.
    return httpx2.Client(timeout=httpx2.Timeout(3600, connect=10), trust_env=not loopback)


class ChatCompletions:
    def __init__(self, access: ModelAccess, key: str) -> None:
        self._access = access
        self._key = key

    def send(self, request: Request, headers: dict[str, str]) -> Reply:
        url = self._access.base_url.rstrip("/")
        url += "/chat/completions" if urlsplit(url).path else "/v1/chat/completions"
        headers = headers | ({"authorization": f"Bearer {self._key}"} if self._key else {})
        try:
            response = _client(is_loopback(url)).post(url, json=self._body(request), headers=headers)
        except httpx2.HTTPError as error:
            unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            detail = self._redact(f"the connection to {urlsplit(url).hostname} failed: {error}")
            raise CallError(detail, "wait", billed=not unsent) from None
        if response.status_code != 200:
            retry_after = response.headers.get("retry-after")
            raise rejection(response.status_code, self._redact(response.text), retry_after)
        try:
            return _reply(codec.encodable(response.json()))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise CallError(f"the reply is not a chat completion: {error!r}", "wait", billed=True) from None

    def _body(self, request: Request) -> dict[str, Any]:
        prompt = request.prompt
        body: dict[str, Any] = {
            "model": self._access.model,
            "max_tokens": self._access.max_tokens,
            "messages": _messages(request),
        }
        if prompt.tools:
            # No response format here: servers that enforce one by grammar could then never call a tool.
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
                }
                for t in prompt.tools
            ]
        elif prompt.reply_schema:
            wanted = {"name": "reply", "strict": True, "schema": prompt.reply_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        return body

    def _redact(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def _messages(request: Request) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": request.prompt.system},
        {"role": "user", "content": _opening(request)},
    ]
    for turn in request.turns:
        if turn.whole:
            messages.append(turn.reply.raw)
        for result in turn.feedback.results:
            content = f"Error: {result.content}" if result.is_error else result.content
            messages.append({"role": "tool", "tool_call_id": result.id, "content": content})
        if turn.feedback.complaint:
            messages.append({"role": "user", "content": turn.feedback.complaint})
    return messages


def _opening(request: Request) -> str | list[dict[str, Any]]:
    if not request.images:
        return request.prompt.user  # A server for text alone may not know the list form.
    urls = [f"data:{image.media_type};base64,{image.base64}" for image in request.images]
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [*images, {"type": "text", "text": request.prompt.user}]


def _reply(body: dict[str, Any]) -> Reply:
    choice = body["choices"][0]
    message, used = choice["message"], body.get("usage") or {}
    calls = message.get("tool_calls") or []
    stop = "refusal" if message.get("refusal") else _STOPS.get(choice["finish_reason"], "unknown")
    cached = (used.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    text = str(message.get("content") or "")
    return Reply(
        stop="tool_use" if calls and stop == "end_turn" else stop,
        text=text,
        tool_calls=tuple(_tool_call(call) for call in calls),
        usage=Usage(max(used.get("prompt_tokens", 0) - cached, 0), used.get("completion_tokens", 0), cached),
        raw={"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {}),
    )


def _tool_call(call: dict[str, Any]) -> ToolCall:
    arguments = call["function"]["arguments"]
    try:
        parsed = codec.encodable(json.loads(arguments))
    except (ValueError, TypeError, RecursionError):
        parsed = arguments
    return ToolCall(str(call.get("id", "")), call["function"]["name"], parsed)
