"""Writes the schema files from the message classes: `python -m schemas.export`."""

import json
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import msgspec

import schemas
from schemas.base import Message
from schemas.validation import FOLDER, file_name


def _messages(base: type[Message]) -> list[type[Message]]:
    """The classes that nothing extends."""
    return [leaf for kind in base.__subclasses__() for leaf in _messages(kind) or [kind]]


def schema_files() -> dict[str, str]:
    for module in iter_modules(schemas.__path__, "schemas."):
        import_module(module.name)
    _, components = msgspec.json.schema_components(_messages(Message), ref_template="{name}")
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        file_name(name): json.dumps(dialect | json.loads(json.dumps(body), object_hook=_standard), indent=1)
        + "\n"
        for name, body in components.items()
    }


def _standard(node: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in node:
        return {"$ref": file_name(node["$ref"])}
    if "enum" in node:
        return {"type": "string"} | node
    if "discriminator" in node:
        # if/then rather than anyOf: one branch is checked, and its error is the one reported.
        tags = node["discriminator"]["mapping"]
        return {
            "type": "object",
            "required": ["type"],
            "properties": {"type": {"enum": list(tags)}},
            "allOf": [
                {"if": {"properties": {"type": {"const": tag}}}, "then": {"$ref": file_name(name)}}
                for tag, name in tags.items()
            ],
        }
    return node


if __name__ == "__main__":
    for stale in FOLDER.glob("*.json"):
        stale.unlink()
    for name, text in schema_files().items():
        (FOLDER / name).write_text(text)
