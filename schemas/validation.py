"""Checks JSON against the schema files, and says what is wrong in a person's words."""

import json
import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from schemas.errors import Invalid

FOLDER = Path(__file__).with_name("json")


def snake_case(class_name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", class_name).lower()


def file_name(class_name: str) -> str:
    return f"{snake_case(class_name)}.json"


@cache
def schema(name: str) -> dict[str, Any]:
    """The schema in file `name`, standing alone: references are filled in, which is also faster to check."""
    loaded: dict[str, Any] = json.loads((FOLDER / name).read_bytes(), object_hook=_follow_reference)
    del loaded["$schema"]
    return loaded


def _follow_reference(node: dict[str, Any]) -> dict[str, Any]:
    return schema(node["$ref"]) if "$ref" in node else node


@cache
def _validator(name: str) -> Draft202012Validator:
    return Draft202012Validator(schema(name))


def validate(name: str, data: Any) -> None:
    for error in _validator(name).iter_errors(data):
        raise Invalid(explain(error))


def explain(error: ValidationError) -> str:
    while error.context:
        # An optional field is "this or null"; the first branch is the one worth explaining.
        error = error.context[0]
    place = ".".join(str(part) for part in error.absolute_path)
    if error.validator == "additionalProperties":
        known = error.schema["properties"] if isinstance(error.schema, dict) else {}
        problem = _unknown(next(key for key in _keys(error.instance) if key not in known), known)
    elif error.validator == "enum" and "propertyNames" in error.schema_path:
        problem = _unknown(str(error.instance), _keys(error.validator_value))
    else:
        shown = repr(error.instance)
        problem = error.message.replace(shown, shown[:80] + "…") if len(shown) > 80 else error.message
    return f"{place}: {problem}" if place else problem


def _keys(value: Any) -> list[str]:
    return [str(key) for key in value]


def _unknown(key: str, known: Iterable[str]) -> str:
    names = list(known)
    nearest = get_close_matches(key, names, n=1, cutoff=0.5)
    advice = f'did you mean "{nearest[0]}"?' if nearest else f"the fields are {', '.join(names)}"
    return f'unknown field "{key[:80]}"; {advice}'
