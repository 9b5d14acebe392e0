"""Finds the fields in a JSON file, or in a text file's YAML front matter."""

import json
import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from pizarra.inbox.front_matter import MAX_DEPTH, field_name, key_of, once_each, split_template, yaml_fields
from pizarra.inbox.title import template_title
from schemas.errors import Invalid

SEVERAL = "the file holds several tasks; give each a file of its own"
_TITLE = r"(?P<title>[^\n]*\n\s*?)??"
_BLOCK = r"^-{3,}[^\S\n]*\n(?P<block>.*?)^(?:-{3,}|\.\.\.)[^\S\n]*$"
_TOO_DEEP = f"the JSON is nested more than {MAX_DEPTH} deep"


def json_fields(text: str) -> dict[str, Any]:
    if fenced := re.fullmatch(r"(\s*)```\w*[ \t]*(\n.*)\n```\s*", text, re.DOTALL):
        text = fenced[1] + fenced[2]  # As it is copied from a chat.
    try:
        value = json.loads(text, object_pairs_hook=once_each, strict=False)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text[error.pos :].lstrip(", \n").startswith("{"):
            raise Invalid(SEVERAL) from None
        raise Invalid(f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}") from None
    except ValueError as error:
        raise Invalid(f"not valid JSON: {error}") from None
    except RecursionError:
        raise Invalid(_TOO_DEEP) from None
    _check_depth(value, MAX_DEPTH)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    match value:
        case [_, *_] | {"tasks": list()}:
            raise Invalid(SEVERAL)
        case dict():
            return value
    raise Invalid('a JSON task is one object, like {"task": "…"}')


def _check_depth(value: object, room: int) -> None:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        if not room:
            raise Invalid(_TOO_DEEP)
        for item in value:
            _check_depth(item, room - 1)


def fields_and_body(text: str, known: Collection[str]) -> tuple[dict[str, Any], str]:
    """The fields and the text after them. Markdown that merely opens with a rule has no fields."""
    blank_rows = text[: len(text) - len(text.lstrip())].count("\n")
    text = text.strip()
    found = re.match(_TITLE + _BLOCK, text, re.MULTILINE | re.DOTALL)
    if not found or not _names_fields(found["block"], known, titled=bool(found["title"])):
        return {}, text
    body = text[found.end() :].strip()
    unfenced = re.sub(r"(?ms)^```.*?^```", "", body)
    if any(_is_another_task(block, known) for block in re.split(r"(?m)^---[ \t]*\n", unfenced)[1:]):
        raise Invalid(SEVERAL)
    first_line = blank_rows + text[: found.start("block")].count("\n")
    template, ours = split_template(found["block"])
    if title := template_title(template):
        body = f"# {title}\n\n{body}"
    return yaml_fields(ours, first_line), f"{found['title'] or ''}{body}".strip()


def _keys(block: str) -> list[str]:
    """The keys of a block that opens with one."""
    keys = []
    for row in block.splitlines():
        if not row.strip() or row.lstrip().startswith("#"):
            continue
        if key := key_of(row):
            keys.append(key)
        elif not keys:
            break
    return keys


def _names_fields(block: str, known: Collection[str], *, titled: bool) -> bool:
    """`Note: …` between two rules is prose; `Budget: …` is a field with the wrong name."""
    keys = _keys(block)
    for name in map(field_name, keys):
        if name == "repository" or get_close_matches(name, known, n=1, cutoff=0.9 if titled else 0.8):
            return True
        if len(name) > 3 and any(field.startswith(name) for field in known):
            return True
    return bool(keys) and not titled and all(re.fullmatch(r"[a-z][a-z0-9_]*", key) for key in keys)


def _is_another_task(block: str, known: Collection[str]) -> bool:
    keys = _keys(block)
    return all(field_name(key) in known for key in keys) and any(key in known for key in keys)
