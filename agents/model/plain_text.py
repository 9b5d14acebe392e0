"""What some servers leave in a reply's text: the model's thinking, its tool calls, and its loops."""

import json
import re
from contextlib import suppress
from typing import Any

from schemas import codec
from schemas.calls import Tool

_THINKING = re.compile(r"<(think|thinking)>.*?(?:(</\1>)\s*|\Z)", re.DOTALL)
_END_OF_THINKING = re.compile(r"</think>\s*")
_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)
_JSON = re.compile(r'\{\s*"')
_FUNCTION = re.compile(r"<function=([\w-]+)>(.*?)</function>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=(\w+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_LOOP_SAMPLE = 200


def without_thinking(text: str) -> str:
    """Tags that are part of a file or of a JSON reply stay."""
    text = _after_unopened_thinking(text)
    start = 0
    while found := _THINKING.search(text, start):
        if _is_thinking(text, found):
            text, start = text[: found.start()] + text[found.end() :], found.start()
        else:
            start = found.end(1)
    return text


def _is_thinking(text: str, found: re.Match[str]) -> bool:
    before, closed = text[: found.start()], bool(found[2])
    if _is_quoted(text, found.start()):
        return False
    if fences := len(_FENCE.findall(before)):
        # A file's own fences can upset the count, so past a fence only a block that ends the reply goes.
        return fences % 2 == 0 and closed and found.end() == len(text)
    return closed or not before.strip()


def _after_unopened_thinking(text: str) -> str:
    """Some templates open the tag themselves, so that the reply holds only its end."""
    end = _END_OF_THINKING.search(text)
    if not end or _is_quoted(text, end.start()):
        return text
    before = text[: end.start()]
    if "<think>" in before or len(_FENCE.findall(before)) % 2:
        return text
    return text[end.end() :]


def _is_quoted(text: str, at: int) -> bool:
    """Whether `at` lies in a JSON string or a code span."""
    line = re.sub(r"\\.", "", text[text.rfind("\n", 0, at) + 1 : at])
    return bool(line.count('"') % 2 or (line.endswith("`") and not line.endswith("```")))


def is_looping(text: str) -> bool:
    """Whether it ends in the same passage, four times in a row."""
    tail = text[-_LOOP_SAMPLE:]
    earlier = text.rfind(tail, 0, len(text) - 1)
    return earlier > 0 and text.endswith(4 * text[earlier + len(tail) :])


def written_calls(text: str, tools: tuple[Tool, ...]) -> list[tuple[str, Any]]:
    """Names and arguments, in tags, fences, an array or bare. Empty if the text holds any other JSON."""
    if functions := [found for found in _FUNCTION.finditer(text) if not _is_quoted(text, found.start())]:
        return [(found[1], _parameters(found[1], found[2], tools)) for found in functions]
    calls, end = [], 0
    for start in _JSON.finditer(text):
        if start.start() < end:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except (ValueError, RecursionError):
            return []
        call = value
        if isinstance(value.get("function"), dict):
            call = value["function"]
        given = [call[key] for key in ("arguments", "parameters") if key in call]
        if not (given and isinstance(call.get("name"), str)):
            return []
        calls.append((codec.encodable(call["name"]), codec.encodable(given[0])))
    return calls


def _parameters(name: str, body: str, tools: tuple[Tool, ...]) -> dict[str, Any]:
    """Qwen's form, in which only the tool's schema tells a number from a text."""
    fields = {tool.name: tool.parameters.get("properties", {}) for tool in tools}.get(name, {})
    arguments: dict[str, Any] = dict(_PARAMETER.findall(body))
    for key, value in arguments.items():
        field = fields.get(key, {})
        if all(option.get("type") != "string" for option in field.get("anyOf", [field])):
            with suppress(ValueError, RecursionError):
                arguments[key] = codec.encodable(json.loads(value.lower() if value.istitle() else value))
    return arguments
