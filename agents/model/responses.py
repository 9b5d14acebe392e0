"""Calls the Responses API, through OpenAI's SDK."""

from typing import Any

import httpx2
import openai
from openai.resources.responses import Responses as Endpoint

from agents.model import chat, response_items
from agents.model.interface import Progress, Request
from schemas.calls import Reply
from schemas.work import ModelAccess


class Responses(chat.ChatCompletions):
    """Limits are negotiated, and errors read, as for chat completions."""

    cuts_in_silence = False

    def __init__(self, access: ModelAccess, key: str, is_openai: bool) -> None:
        super().__init__(access, key)
        self._is_openai = is_openai

    def _post(self, request: Request, headers: dict[str, str], tokens: int) -> Reply:
        asked: dict[str, Any] = self._body(request) | {"max_output_tokens": tokens}
        response: httpx2.Response
        try:
            # Raw, because its items must go back exactly as they came.
            sent = Endpoint(self._sdk()).with_raw_response.create(**asked, extra_headers=headers)
            response = sent.http_response
        except openai.APIStatusError as error:
            response = error.response
        body = chat.json_of(response)
        if response.status_code != 200 or not (body.get("error") or "output" in body):
            raise chat.error_in(response, body)
        reply = response_items.reply(body)
        if reply.stop != "failed":
            return reply
        failure = chat.error_in(response, body | {"error": body.get("error") or "the reply broke off"})
        failure.billed |= bool(reply.usage.output or body.get("output"))
        if reply.usage.output:
            failure.progress = Progress(reply.usage)
        raise failure

    def _sdk(self) -> openai.OpenAI:
        http = chat.client(self._access.base_url)
        # The meter retries, and counts each try. The SDK wants a key even if the server does not.
        sdk = openai.OpenAI(
            api_key=self._key or "none",
            base_url=self._base_url,
            http_client=http,
            timeout=http.timeout,
            max_retries=0,
        )
        if not self._is_openai:
            # It took these from the environment, where they are meant for OpenAI alone.
            sdk.organization = sdk.project = sdk.admin_api_key = None
            sdk._custom_headers = {}
        return sdk

    def _body(self, request: Request) -> dict[str, Any]:
        prompt = request.prompt
        body: dict[str, Any] = {
            "model": self._access.model,
            "instructions": prompt.system,
            "input": response_items.items(request),
            "store": False,
        }
        if self._quirks.reasons:
            body["include"] = ["reasoning.encrypted_content"]
        if self._access.effort:
            body["reasoning"] = {"effort": self._access.effort}
        if request.tools:
            # Strict is the default here, and would make every optional argument a required one.
            kind = {"type": "function", "strict": False}
            body["tools"] = [
                kind | {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
                for tool in request.tools
            ]
        if prompt.reply_schema:
            wanted = {"type": "json_schema", "name": "reply", "strict": True, "schema": prompt.reply_schema}
            body["text"] = {"format": wanted}
        return body
