"""How servers of chat completions differ, as their documentation and their users' reports describe it."""

import json
from dataclasses import dataclass
from itertools import pairwise

from tests.support.rules import image_blocks, require


@dataclass
class ChatServer:
    """The strict habits of vLLM, llama.cpp and Mistral's templates always apply. The rest are chosen."""

    key: str = ""
    # OpenAI's reasoning models want "max_completion_tokens".
    limit_field: str = "max_tokens"
    most_output: int = 0
    # A field of the assistant's message that must come back with its tool calls.
    reasoning_field: str = ""
    # vLLM rejects a request that may pass its window. With `truncates`, it is cut in silence, as by Ollama.
    window: int = 0
    truncates: bool = False
    takes_images: bool = True
    # OpenAI's current models take tools only through the Responses API.
    wants_responses: bool = False

    def objection(self, seen):
        """A 400 that no client can foresee."""
        if self.wants_responses and seen.tools and seen.body.get("reasoning_effort") != "none":
            return (
                f"Function tools with reasoning_effort are not supported for {seen.body['model']} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort "
                "to 'none'."
            )
        if self.limit_field not in seen.body:
            return (
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead."
            )
        if seen.images and not self.takes_images:
            return "m is not a multimodal model"
        asked, prompt = seen.body[self.limit_field], seen.input_tokens
        if self.most_output and asked > self.most_output:
            return (
                f"max_tokens is too large: {asked}. This model supports at most {self.most_output} "
                f"completion tokens, whereas you provided {asked}."
            )
        if self.window and not self.truncates and prompt + asked > self.window:
            return (
                f"This model's maximum context length is {self.window} tokens. However, you requested "
                f"{prompt + asked} tokens ({prompt} in the messages, {asked} in the completion)."
            )
        return None

    def check(self, body):
        messages = body["messages"]
        for before, message in pairwise(messages):
            has_images = any(image_blocks([message]))
            require(message["role"] == "user" or not has_images, "only the user's messages may hold images")
            # Servers that take images take those of tools in this way.
            if message["role"] == "user" and not (has_images and before["role"] == "tool"):
                require(before["role"] in ("system", "assistant"), "conversation roles must alternate")
        unanswered = []
        for message in messages:
            if message["role"] == "tool":
                require(message["tool_call_id"] in unanswered, "a tool message must answer a tool call")
                unanswered.remove(message["tool_call_id"])
                continue
            require(not unanswered, "each tool call needs a tool message")
            for call in message.get("tool_calls", ()):
                require(call.get("id"), "a tool call needs an id")
                require(_is_object(call["function"]["arguments"]), "failed to parse tool call arguments")
                unanswered.append(call["id"])
            if unanswered and self.reasoning_field:
                sent_back = message.get(self.reasoning_field) == self._reasoning
                require(sent_back, f"{self.reasoning_field} must be passed back")

    def completion(self, reply, seen):
        calls = [
            {
                "id": f"call_{n}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for n, (name, arguments) in enumerate(reply.tools)
        ]
        message = {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})
        message |= {self.reasoning_field: self._reasoning} if self.reasoning_field else {}
        message |= reply.message
        stop = reply.stop or ("tool_calls" if message.get("tool_calls") else "stop")
        read = min(seen.input_tokens, self.window) if self.truncates else seen.input_tokens
        usage = {"prompt_tokens": read, "completion_tokens": 100} | reply.usage
        return {"choices": [{"message": message, "finish_reason": stop}], "usage": usage}

    def events(self, reply, seen):
        """As llama.cpp streams a reply that holds only text. A token is four characters."""
        whole = self.completion(reply, seen)
        pieces = [reply.text[start : start + 4] for start in range(0, len(reply.text), 4)]
        choices = [{"delta": {"content": piece}, "finish_reason": None} for piece in pieces]
        if not reply.fault:
            choices.append({"delta": {}, "finish_reason": whole["choices"][0]["finish_reason"]})
        events = [{"choices": [choice]} for choice in choices]
        if seen.body.get("timings_per_token"):
            read = whole["usage"]["prompt_tokens"]
            for count, event in enumerate(events, 1):
                event["timings"] = {"cache_n": 0, "prompt_n": read, "predicted_n": count}
        if reply.fault == "error":
            events.append({"error": {"code": 500, "message": "Compute error.", "type": "server_error"}})
        lines = [*map(json.dumps, events), *([] if reply.fault else ["[DONE]"])]
        return "".join(f"data: {line}\n\n" for line in lines)

    @property
    def _reasoning(self):
        if self.reasoning_field == "reasoning_details":
            return [{"type": "reasoning.encrypted", "data": "c2lnbmVk"}]
        return "It thinks."


def _is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except (TypeError, ValueError):
        return False
