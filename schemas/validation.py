"""Checks JSON against the schema files, and says what is wrong in a person's words."""

import json
import re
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
    """Names every unknown field at once, since they come in groups; or else the first fault."""
    if errors := [_innermost(error) for error in _validator(name).iter_errors(data)]:
        unknown = [error for error in errors if _unknown_fields(error)]
        raise Invalid("; also ".join(map(explain, unknown or errors[:1])))


def explain(error: ValidationError) -> str:
    error = _innermost(error)
    place = ".".join(str(part) for part in error.absolute_path)
    if not (problem := _unknown_fields(error)):
        shown = repr(error.instance)
        problem = error.message.replace(shown, shown[:80] + "…") if len(shown) > 80 else error.message
    return f"{place}: {problem}" if place else problem


def _innermost(error: ValidationError) -> ValidationError:
    while error.context:
        # An optional field is "this or null"; the first branch is the one worth explaining.
        error = error.context[0]
    return error


def _unknown_fields(error: ValidationError) -> str | None:
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        known = _keys(error.schema["properties"])
        keys = [key for key in _keys(error.instance) if key not in known]
    elif error.validator == "enum" and "propertyNames" in error.schema_path:
        known, keys = _keys(error.validator_value), [str(error.instance)]
    else:
        return None
    meant = {key[:80]: _meant(key, known) for key in keys}
    listing = f"the fields are {', '.join(known)}"
    if len(meant) == 1:
        ((key, name),) = meant.items()
        return f'unknown field "{key}"; ' + (f'did you mean "{name}"?' if name else listing)
    named = [f'"{key}" (did you mean "{name}"?)' if name else f'"{key}"' for key, name in meant.items()]
    return f"unknown fields {', '.join(named)}; {listing}"


def _keys(value: Any) -> list[str]:
    return [str(key) for key in value]


def _meant(key: str, known: list[str]) -> str | None:
    """A slip of a letter, two that are swapped, or another form, as `repository` and `budget` are."""
    close = get_close_matches(key, known, n=1, cutoff=0.8)
    for name in known:
        is_a_form = name.startswith(f"{key}_") or (len(name) > 3 and key.startswith(name))
        if is_a_form or sorted(key) == sorted(name):
            close.append(name)
    return close[0] if close else None
