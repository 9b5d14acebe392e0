"""Follows a reply of the embedded server as it is written, and leaves it once it goes round in circles."""

import json
from collections.abc import Iterable
from typing import Any

from agents.model.plain_text import is_looping

# With these, each event counts the tokens so far, so a reply that is left has its usage too.
OPTIONS = {"stream": True, "timings_per_token": True}
# Code repeats a line or draws a rule for less than this many characters.
_REPEATED = 500


def completion(events: Iterable[str], sent: str) -> dict[str, Any]:
    """The server's events as one chat completion. A loop ends as it would have: cut off."""
    text, stop = "", "error"
    usage: dict[str, Any] = {}
    for data in events:
        if data == "[DONE]":
            break
        event: dict[str, Any] = json.loads(data)
        if "error" in event:
            return event
        usage = _usage(event["timings"]) if "timings" in event else usage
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
