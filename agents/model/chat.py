"""The client of OpenAI-style chat completions: OpenRouter, Ollama, vLLM, and the embedded model."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
from msgspec.structs import replace

from agents.model import chat_messages, network, window
from agents.model.interface import WINDOW_EXCEEDED, CallError, Overflow, Request, redacting
from agents.model.prices import prompt_tokens
from agents.model.rejections import FEWEST_TOKENS, excerpt, forbids_schema, lower_limit, rejection, status_of
from schemas import codec
from schemas.calls import Reply
from schemas.work import ModelAccess

_CREDENTIALS = "OPENAI_API_KEY"
# As OpenRouter names it. It caches only what it is told to.
_CLAUDE = re.compile(r"~?anthropic/")
_WINDOW = re.compile(r"(?:context (?:length|window|size)|max_model_len|model length)\D{0,12}(\d{3,})")
_WANTS_NEW_FIELD = re.compile(r"unsupported.*max_completion_tokens|use .?max_completion", re.IGNORECASE)
_DOES_NOT_REASON = "Encrypted content is not supported"


@dataclass
class Quirks:
    """What a server's rejections have shown about one of its models."""

    limit_field: str = "max_tokens"
    most_output: int | None = None
    context_tokens: int | None = None
    takes_schema: bool = True
    wants_responses: bool = False
    reasons: bool = True


@cache
def quirks_of(base_url: str, model: str) -> Quirks:
    return Quirks()


@cache
def client(base_url: str) -> httpx2.Client:
    # A model on a CPU can take many minutes, more so with other tasks ahead of it.
    timeout = httpx2.Timeout(3600, connect=10)
    if network.is_loopback(base_url):
        return network.direct_client(timeout, secure=base_url.startswith("https:"))
    return network.http_client(httpx2.Client, timeout=timeout)


class ChatCompletions:
    cuts_in_silence = True

    def __init__(self, access: ModelAccess, key: str) -> None:
        self._access = access
        self._key = key
        self._quirks = quirks_of(access.base_url, access.model)

    def send(self, request: Request, headers: dict[str, str]) -> Reply:
        reply, tokens = self._negotiate(request, headers)
        if self.cuts_in_silence and window.was_cut(request, reply):
            read, sent = prompt_tokens(reply.usage), window.usual_tokens(request)
            how = f"the server cut the prompt: it read {read:,} tokens of about {sent:,}"
        elif reply.stop == "max_tokens" and tokens < self._most_tokens:
            how = f"it left only {tokens:,} tokens for the reply"
        else:
            return replace(
                reply, unenforced=bool(request.prompt.reply_schema) and not self._quirks.takes_schema
            )
        return Reply(WINDOW_EXCEEDED, how, (), reply.usage, None)

    @property
    def _most_tokens(self) -> int:
        return min(self._access.max_tokens, self._quirks.most_output or self._access.max_tokens)

    def _negotiate(self, request: Request, headers: dict[str, str]) -> tuple[Reply, int]:
        """The reply, and its limit on tokens. A rejected limit costs nothing, and is put in another way."""
        quirks, tokens = self._quirks, min(self._most_tokens, self._room(request))
        while True:
            field = quirks.limit_field
            try:
                with redacting(self._key), network.calling(_CREDENTIALS):
                    return self._post(self._as_taken(request), headers, tokens), tokens
            except CallError as error:
                if field == "max_tokens" and error.cure == "none" and _WANTS_NEW_FIELD.search(str(error)):
                    quirks.limit_field = "max_completion_tokens"
                elif isinstance(error, Overflow) and tokens > FEWEST_TOKENS:
                    tokens = self._after_overflow(error, request, tokens)
                elif lower := lower_limit(error, tokens):
                    tokens = quirks.most_output = lower
                elif quirks.takes_schema and request.prompt.reply_schema and forbids_schema(error):
                    quirks.takes_schema = False
                elif quirks.reasons and _DOES_NOT_REASON in str(error):
                    quirks.reasons = False
                else:
                    raise

    def _as_taken(self, request: Request) -> Request:
        """A server that takes no schema is told it in words."""
        prompt = request.prompt
        if self._quirks.takes_schema or not prompt.reply_schema:
            return request
        asked = f"Your final reply must fit this JSON Schema:\n{json.dumps(prompt.reply_schema)}"
        told = replace(prompt, system=f"{prompt.system}\n\n{asked}", reply_schema=None)
        return Request(told, request.turns, request.encoded, request.dropped)

    def _room(self, request: Request) -> int:
        """What the window leaves for the reply. If that seems to be nothing, the server decides."""
        size = self._quirks.context_tokens or self._access.context_tokens
        if not size:
            return self._access.max_tokens
        return max(size - window.usual_tokens(request) * 11 // 10, FEWEST_TOKENS)

    def _after_overflow(self, error: Overflow, request: Request, tokens: int) -> int:
        if named := _WINDOW.search(str(error)):
            self._quirks.context_tokens = int(named[1])
        room = self._room(request)
        if room < tokens:
            return room
        return max(tokens // 2, FEWEST_TOKENS)

    @property
    def _base_url(self) -> str:
        base = self._access.base_url.rstrip("/")
        if not urlsplit(base).path:
            base += "/v1"
        return base

    def _post(self, request: Request, headers: dict[str, str], tokens: int) -> Reply:
        if self._key:
            headers = headers | {"authorization": f"Bearer {self._key}"}
        asked = self._body(request) | {self._quirks.limit_field: tokens}
        response = self._respond(f"{self._base_url}/chat/completions", asked, headers)
        body = json_of(response)
        if response.status_code != 200 or not body.get("choices"):
            raise error_in(response, body)
        choice = body["choices"][0]
        if choice.get("error") or choice.get("finish_reason") == "error":
            raise error_in(response, body | {"error": choice.get("error") or "the reply broke off"})
        return chat_messages.reply(body, request)

    def _respond(self, url: str, body: dict[str, Any], headers: dict[str, str]) -> httpx2.Response:
        return client(self._access.base_url).post(url, json=body, headers=headers)

    def _body(self, request: Request) -> dict[str, Any]:
        prompt = request.prompt
        body: dict[str, Any] = {"model": self._access.model, "messages": chat_messages.messages(request)}
        if _CLAUDE.match(self._access.model):
            chat_messages.mark_for_cache(body["messages"])
        if self._access.effort:
            body["reasoning_effort"] = self._access.effort
        if request.tools:
            # No response format here: servers that enforce one by grammar could then never call a tool.
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
                }
                for t in request.tools
            ]
        elif prompt.reply_schema:
            wanted = {"name": "reply", "strict": True, "schema": prompt.reply_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        return body


def json_of(response: httpx2.Response) -> dict[str, Any]:
    """Empty if it holds no object."""
    try:
        body = codec.encodable(response.json())
    except ValueError:
        return {}
    if isinstance(body, list) and body:
        body = body[0]  # Google wraps its errors in a list.
    if not isinstance(body, dict):
        return {}
    return body


def error_in(response: httpx2.Response, body: dict[str, Any]) -> CallError:
    http, retry_after = response.status_code, response.headers.get("retry-after")
    error = body.get("error")
    if not error and body.get("object") == "error":
        error = body
    if not error and http == 200:
        return CallError(f"the reply is not a chat completion: {excerpt(response.text)}", "wait", billed=True)
    if not error:
        return rejection(http, response.text, retry_after, _CREDENTIALS)
    if not isinstance(error, dict):
        error = {"message": error}
    # OpenRouter's `raw` is the error of the provider behind it. The rest of `metadata` may quote the request.
    parts = (
        error.get("type"),
        error.get("code"),
        error.get("message"),
        (error.get("metadata") or {}).get("raw"),
    )
    said = ": ".join(dict.fromkeys(str(part) for part in parts if part)) or response.text
    if http != 200:
        return rejection(http, said, retry_after, _CREDENTIALS)
    messages = [choice.get("message") or {} for choice in body.get("choices") or []]
    if chat_messages.usage(body).output or any(message.get("content") for message in messages):
        return CallError(f"an error in mid-reply: {excerpt(said)}", "wait", billed=True)
    code = str(error.get("code"))
    if re.fullmatch(r"[45]\d\d", code):
        return rejection(int(code), said, retry_after, _CREDENTIALS, http=200)
    return rejection(status_of(error.get("type")), said, retry_after, _CREDENTIALS, http=200)
