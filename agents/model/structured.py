"""Asks for JSON in the form that providers accept, and reads what comes back."""

import json
import re
from collections.abc import Mapping
from typing import Any

from schemas import codec
from schemas.base import Message
from schemas.errors import Invalid
from schemas.validation import file_name, schema


class Malformed(Invalid):
    """A reply does not fit its schema, whatever it meant to say."""


def reply_schema(kind: type[Message], bounds: Mapping[str, Mapping[str, int]] = {}) -> dict[str, Any]:
    """A copy of the schema file that the caller may narrow. `bounds` are for fields at any depth, by name.

    Every field is required, as structured output prefers, even one that stored replies may lack."""

    def bounded(node: dict[str, Any]) -> dict[str, Any]:
        for name, field in node.get("properties", {}).items():
            field |= bounds.get(name, {})
            field.pop("default", None)
        if "properties" in node:
            node["required"] = list(node["properties"])
        return node

    copied: dict[str, Any] = json.loads(json.dumps(schema(file_name(kind.__name__))), object_hook=bounded)
    return copied


def without(schema: dict[str, Any], *names: str) -> dict[str, Any]:
    """For a model that is not asked for these fields."""
    properties = {name: field for name, field in schema["properties"].items() if name not in names}
    return schema | {"properties": properties, "required": list(properties)}


def read_reply(kind: type[codec.M], text: str) -> codec.M:
    """The reply in `text`: all of it, or else the only JSON object in fences or prose."""
    try:
        objects = _objects(text)
        if len(objects) != 1:
            # One of two may be quoted from the repository; guessing could turn a rejection into an approval.
            raise Invalid(f"expected one JSON object, found {len(objects)}")
        return codec.parse(kind, _tidy(objects[0], schema(file_name(kind.__name__))))
    except Invalid as error:
        raise Malformed(str(error)) from None


def _objects(text: str) -> list[Any]:
    found, end = [], 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() >= end:
            try:
                value, end = json.JSONDecoder().raw_decode(text, start.start())
                found.append(codec.encodable(value))
            except (ValueError, RecursionError) as error:
                raise Invalid(f"not valid JSON: {error}") from None
    return found


def _tidy(value: Any, node: dict[str, Any]) -> Any:
    """Forgives what does not change the meaning: an enum's case, an extra field, an omitted null, and
    a null for a field that may be omitted."""
    if "enum" in node and isinstance(value, str):
        return value.lower()
    if "items" in node and isinstance(value, list):
        return [_tidy(item, node["items"]) for item in value]
    if "properties" in node and isinstance(value, dict):
        tidied = {}
        for name, field in node["properties"].items():
            if field.get("default") in ([], "") and not value.get(name):
                continue
            if name in value or {"type": "null"} in field.get("anyOf", ()):
                tidied[name] = _tidy(value.get(name), field)
        return tidied
    return value
