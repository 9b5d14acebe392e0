"""The `openai` backend, which speaks the Responses API or chat completions.

It speaks Responses to OpenAI's own host, and to any other server that has asked for it."""

import re
from urllib.parse import urlsplit

from agents.model import chat, response_items
from agents.model.interface import CallError, Request
from schemas.calls import Reply
from schemas.config import Config
from schemas.work import ModelAccess

_WANTS_RESPONSES = re.compile(r"v1/responses|function tools .*not supported", re.IGNORECASE)


def is_openai(base_url: str) -> bool:
    """A region's host counts too, like eu.api.openai.com."""
    return f".{urlsplit(base_url).hostname}".endswith(".api.openai.com")


def preload(config: Config) -> None:
    chat.client(config.base_url)
    if is_openai(config.base_url):
        import agents.model.responses  # noqa: F401


class OpenAiServer:
    def __init__(self, access: ModelAccess, key: str) -> None:
        self._access = access
        self._key = key

    def send(self, request: Request, headers: dict[str, str]) -> Reply:
        access = self._access
        quirks = chat.quirks_of(access.base_url, access.model)
        # Its turns remember what the server asked of a process that has since ended.
        has_begun = any(response_items.are_in(turn.reply) for turn in request.turns)
        if not (is_openai(access.base_url) or quirks.wants_responses or has_begun):
            try:
                return chat.ChatCompletions(access, self._key).send(request, headers)
            except CallError as error:
                if error.cure != "none" or not _WANTS_RESPONSES.search(str(error)):
                    raise
                quirks.wants_responses = True
        # The SDK takes over a second to import, so only those who speak Responses do.
        from agents.model.responses import Responses

        return Responses(access, self._key, is_openai(access.base_url)).send(request, headers)
