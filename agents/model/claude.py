"""The Anthropic backend."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, cast

import anthropic
import httpx2
from anthropic.lib.streaming import MessageStream
from anthropic.types import RawMessageStreamEvent

from agents.model.interface import CallError, Request, rejection
from schemas import codec
from schemas.calls import Reply, ToolCall, Usage
from schemas.work import ModelAccess

_CACHED = {"type": "ephemeral"}


@cache
def client() -> anthropic.Anthropic:
    # Retries are ours: the SDK's own obey `retry-after` for days, and leave no record.
    return anthropic.Anthropic(max_retries=0)


def has_credentials() -> bool:
    """A key, a token, or one of the SDK's profiles."""
    if any(os.environ.get(name, "").strip() for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")):
        return True
    try:
        return anthropic.Anthropic().credentials is not None
    except anthropic.AnthropicError:
        return False


class Claude:
    def __init__(self, access: ModelAccess) -> None:
        self._access = access

    def send(self, request: Request, headers: dict[str, str]) -> Reply:
        if not has_credentials():
            raise CallError("there is no Anthropic key; set ANTHROPIC_API_KEY", "person", billed=False)
        try:
            with client().messages.create(
                **self._body(request), stream=True, extra_headers=headers
            ) as stream:
                message = _assembled(stream)
        except anthropic.APIStatusError as error:
            raise _status_error(error) from None
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            unsent = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise CallError(_redact(f"the connection failed: {cause}"), "wait", billed=not unsent) from None
        except (anthropic.AnthropicError, AssertionError, LookupError, RuntimeError, ValueError) as error:
            # The SDK's accumulator raises these on a stream that is empty or out of order.
            raise CallError(_redact(f"the stream was malformed: {error!r}"), "wait", billed=True) from None
        if message.stop_reason is None:
            raise CallError("the stream ended early", "wait", billed=True)
        return _reply(message)

    def _body(self, request: Request) -> dict[str, Any]:
        prompt = request.prompt
        body: dict[str, Any] = {
            "model": self._access.model,
            "max_tokens": self._access.max_tokens,
            "system": [{"type": "text", "text": prompt.system, "cache_control": _CACHED}],
            "messages": _messages(request),
        }
        if prompt.tools:
            # Only a tool loop reads its prefix again; elsewhere a cache write would just cost more.
            body["cache_control"] = _CACHED
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in prompt.tools
            ]
        if prompt.reply_schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": prompt.reply_schema}}
        return body


def _messages(request: Request) -> list[dict[str, Any]]:
    images = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}}
        for image in request.images
    ]
    messages: list[dict[str, Any]] = [
        {"role": "user", "content": [*images, {"type": "text", "text": request.prompt.user}]}
    ]
    for turn in request.turns:
        if turn.whole:
            messages += [{"role": "assistant", "content": turn.reply.raw}, {"role": "user", "content": []}]
        content = messages[-1]["content"]
        for result in turn.feedback.results:
            block = {"tool_use_id": result.id, "content": result.content, "is_error": result.is_error}
            content.append({"type": "tool_result", **block})
        if turn.feedback.complaint:
            content.append({"type": "text", "text": turn.feedback.complaint})
    return messages


def _assembled(stream: anthropic.Stream[RawMessageStreamEvent]) -> anthropic.types.Message:
    """Tools' arguments are kept from the SDK, whose parser gives up on half of a surrogate pair."""
    arguments: dict[int, str] = defaultdict(str)

    def other_events() -> Iterator[RawMessageStreamEvent]:
        for event in stream:
            if event.type == "content_block_delta" and event.delta.type == "input_json_delta":
                arguments[event.index] += event.delta.partial_json
            else:
                yield event

    message = MessageStream[None](cast(Any, other_events()), anthropic.not_given).get_final_message()
    # In a reply that ended otherwise they may be cut off, and no tool is run.
    if message.stop_reason == "tool_use":
        for index, text in arguments.items():
            if text and (block := message.content[index]).type == "tool_use":
                block.input = json.loads(text)
    return message


def _reply(message: anthropic.types.Message) -> Reply:
    dumped = [block.model_dump(exclude_none=True, exclude={"parsed_output"}) for block in message.content]
    # Thinking blocks must go back as they came; the API refuses empty text blocks.
    blocks = [block for block in codec.encodable(dumped) if block["type"] != "text" or block["text"].strip()]
    uses = [block for block in blocks if block["type"] == "tool_use"]
    used = message.usage
    return Reply(
        stop=codec.encodable(str(message.stop_reason)),
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        tool_calls=tuple(ToolCall(use["id"], use["name"], use["input"]) for use in uses),
        usage=Usage(
            used.input_tokens,
            used.output_tokens,
            used.cache_read_input_tokens or 0,
            used.cache_creation_input_tokens or 0,
        ),
        raw=blocks,
    )


def _status_error(error: anthropic.APIStatusError) -> CallError:
    said = (error.type, error.error_code, error.api_message or error.message)
    detail = _redact(": ".join(str(part) for part in said if part))
    if error.status_code == 200:
        return CallError(f"an error in mid-stream: {detail}", "wait", billed=True)
    if "SpendLimit" in type(error).__name__:
        return CallError(detail, "person", billed=False)
    return rejection(error.status_code, detail, error.response.headers.get("retry-after"))


def _redact(text: str) -> str:
    for secret in (client().api_key, client().auth_token):
        if secret and secret.strip():
            text = text.replace(secret.strip(), "[key]")
    return text
