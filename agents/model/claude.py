"""The backend for Claude: on Anthropic's API, on Bedrock or on Vertex."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, cast

import anthropic
from anthropic.lib.streaming import MessageStream
from anthropic.types import RawMessageStreamEvent
from msgspec.structs import replace

from agents.model import network, pictures
from agents.model.catalogue import known_model
from agents.model.claude_clients import Sdk
from agents.model.interface import CallError, Progress, Request, redacting
from agents.model.plain_text import without_thinking
from agents.model.rejections import forbids_schema, lower_limit, rejection, status_of
from schemas import codec
from schemas.calls import Reply, ToolCall, Usage
from schemas.inbox import Attachment
from schemas.work import ModelAccess

_CACHED = {"type": "ephemeral"}


@cache
def _schemaless(sdk: Sdk) -> set[str]:
    """The models for which this provider has forbidden structured outputs."""
    return set()


class Claude:
    """`credentials` tells a person where the key comes from."""

    def __init__(self, access: ModelAccess, sdk: Callable[[], Sdk], credentials: str) -> None:
        self._access = access
        self._sdk = sdk
        self._credentials = credentials

    def send(self, request: Request, headers: dict[str, str]) -> Reply:
        """What the provider rejects costs nothing, and is put in another way if there is one."""
        sdk, access = self._sdk(), self._access
        while True:
            unenforced = bool(request.prompt.reply_schema) and access.model in _schemaless(sdk)
            progress = Progress()
            try:
                reply = self._send(sdk, _body(access, request, unenforced), headers, progress)
                return replace(reply, unenforced=unenforced)
            except CallError as error:
                # An older model, or one behind a gateway, may not write that much.
                if lower := lower_limit(error, access.max_tokens):
                    access = replace(access, max_tokens=lower)
                elif request.prompt.reply_schema and not unenforced and forbids_schema(error):
                    _schemaless(sdk).add(access.model)
                else:
                    error.progress = progress
                    raise

    def _send(self, sdk: Sdk, body: dict[str, Any], headers: dict[str, str], progress: Progress) -> Reply:
        secrets = [getattr(sdk, name, None) for name in ("api_key", "auth_token", "access_token")]
        with redacting(*secrets), network.calling(self._credentials):
            try:
                with sdk.messages.create(**body, stream=True, extra_headers=headers) as stream:
                    message = _assembled(stream, progress)
            except anthropic.APIStatusError as error:
                raise self._status_error(error, begun=progress.has_content) from None
            if message.stop_reason is None:
                raise CallError("the stream ended early", "wait", billed=True)
            return _reply(message)

    def _status_error(self, error: anthropic.APIStatusError, *, begun: bool) -> CallError:
        parts = (error.type, error.error_code, error.api_message or error.message)
        said = ": ".join(str(part) for part in parts if part)
        if begun:
            return CallError(f"an error in mid-stream: {said}", "wait", billed=True)
        status = error.status_code
        if "SpendLimit" in type(error).__name__:
            status = 402
        elif status == 200:
            status = status_of(error.type)
        retry_after = error.response.headers.get("retry-after")
        return rejection(status, said, retry_after, self._credentials, http=error.status_code)


def _body(access: ModelAccess, request: Request, unenforced: bool) -> dict[str, Any]:
    prompt = request.prompt
    body: dict[str, Any] = {
        "model": access.model,
        "max_tokens": access.max_tokens,
        "system": [{"type": "text", "text": prompt.system, "cache_control": _CACHED}],
        "messages": _messages(request),
    }
    if prompt.tools:
        # Only a tool loop reads its prefix again; elsewhere a cache write would just cost more.
        # The clouds may refuse the short form of this, which stands at the top of the request.
        if access.backend == "anthropic":
            body["cache_control"] = _CACHED
        else:
            body["messages"][-1]["content"][-1]["cache_control"] = _CACHED
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in prompt.tools
        ]
    if unenforced:
        asked = "Your final reply is one JSON object, and nothing else. It must fit this JSON Schema:"
        body["system"][0]["text"] += f"\n\n{asked}\n{json.dumps(prompt.reply_schema)}"
    elif prompt.reply_schema:
        body["output_config"] = {"format": {"type": "json_schema", "schema": prompt.reply_schema}}
    known = known_model(access.model)
    if access.effort and (not known or known.takes_effort):
        body.setdefault("output_config", {})["effort"] = access.effort
    return body


def preload() -> None:
    """What the SDK leaves for the first call, at which each agent would make its own copy."""
    types = anthropic.types
    blocks = (types.TextBlock, types.ThinkingBlock, types.ToolUseBlock, types.ParsedTextBlock)
    for model in (*blocks, types.Usage, types.Message, types.ParsedMessage):
        model.model_rebuild()
    with suppress(ImportError):
        import_module("opentelemetry.propagate")


def _messages(request: Request) -> list[dict[str, Any]]:
    opening = [*_images(request, request.prompt.images), {"type": "text", "text": request.prompt.user}]
    messages: list[dict[str, Any]] = [{"role": "user", "content": opening}]
    for turn in request.turns:
        if turn.whole:
            messages += [{"role": "assistant", "content": turn.reply.raw}, {"role": "user", "content": []}]
        content = messages[-1]["content"]
        for result in turn.feedback.results:
            said: str | list[dict[str, Any]] = result.content
            if result.images:
                said = [{"type": "text", "text": result.content}, *_images(request, result.images)]
            block = {"tool_use_id": result.id, "content": said, "is_error": result.is_error}
            content.append({"type": "tool_result", **block})
        if turn.feedback.complaint:
            content.append({"type": "text", "text": turn.feedback.complaint})
    return messages


def _images(request: Request, images: tuple[Attachment, ...]) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = []
    for image in images:
        if data := request.encoded.get(image.file.sha256):
            source = {"type": "base64", "media_type": image.media_type, "data": data}
            blocks.append({"type": "image", "source": source})
    if unsent := request.unsent(images):
        blocks.append({"type": "text", "text": pictures.not_seen(unsent)})
    return blocks


def _note(progress: Progress, event: RawMessageStreamEvent) -> None:
    if event.type == "message_start":
        progress.usage = _usage(event.message.usage)
    elif event.type == "message_delta" and progress.usage:
        progress.usage = replace(progress.usage, output=event.usage.output_tokens)
    elif event.type == "content_block_start":
        progress.has_content = True
    elif event.type == "content_block_delta":
        for name in ("text", "thinking", "partial_json"):
            progress.received += len(getattr(event.delta, name, "").encode(errors="replace"))


def _usage(used: anthropic.types.Usage) -> Usage:
    read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
    return Usage(used.input_tokens, used.output_tokens, read, written)


def _assembled(
    stream: anthropic.Stream[RawMessageStreamEvent], progress: Progress
) -> anthropic.types.Message:
    """Tools' arguments are kept from the SDK, whose parser gives up on half of a surrogate pair."""
    arguments: dict[int, str] = defaultdict(str)

    def other_events() -> Iterator[RawMessageStreamEvent]:
        for event in stream:
            _note(progress, event)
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
    return Reply(
        stop=codec.encodable(str(message.stop_reason)),
        text=without_thinking("".join(block["text"] for block in blocks if block["type"] == "text")),
        tool_calls=tuple(ToolCall(use["id"], use["name"], use["input"]) for use in uses),
        usage=_usage(message.usage),
        raw=blocks,
    )
