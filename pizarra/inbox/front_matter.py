"""Reads the YAML between a text file's two rules."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

import yaml

from schemas.errors import Invalid

MAX_DEPTH = 50
_MAX_ALIASES = 10
_MAX_KEY_CHARS = 40
_CURLY_QUOTES = "^[\u201c\u2018]([^\u201c\u201d]*)[\u201d\u2019]$"
# In these, `#`, `!` and `&` are part of what the person says, and not YAML's marks.
_FREE_TEXT = ("task", "text", "acceptance", "prev_assistant_preview", "test")
_TEMPLATE_FIELDS = (
    *("name", "about", "title", "label", "labels"),
    *("assignee", "assignees", "projects", "milestone", "type"),
)


def field_name(key: str) -> str:
    return re.sub(r"[\s-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key.strip())).lower()


def once_each(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if field_name(key) in fields:
            raise Invalid(f'the field "{field_name(key)[:80]}" appears twice')
        fields[field_name(key)] = value
    return fields


def scalar(text: str) -> str:
    """The one value that YAML reads in `text`. If it reads anything else, the text as it was typed."""
    with suppress(yaml.YAMLError, ValueError, OverflowError):
        match list(islice(yaml.parse(text.strip(), yaml.BaseLoader), 6)):
            case [_, _, yaml.ScalarEvent() as event, _, yaml.StreamEndEvent()]:
                return event.value
    return text.strip()


def key_of(row: str) -> str:
    """The name that a row gives a value, or "". By rows, so that one bad value does not hide the rest."""
    before, colon, _ = row.strip().partition(":")
    if not colon or len(before.rstrip()) > _MAX_KEY_CHARS:
        return ""
    key = scalar(before)
    if key[:1].isalpha() and field_name(key).isidentifier():
        return key
    return ""


def split_template(block: str) -> tuple[dict[str, str], str]:
    """An issue template's values as they were typed, and the block with their rows left blank.

    People write `title: [BUG] …` with no quotes, so the parser would refuse the block with them in it."""
    template: dict[str, str] = {}
    rest = []
    key = ""
    for row in block.split("\n"):
        if not row.startswith((" ", "\t", "- ")):
            key = key_of(row).lower()
            if key in _TEMPLATE_FIELDS:
                template[key] = ""
                row = row.partition(":")[2]
        if key in template:
            template[key] += f"{row}\n"
            row = ""
        rest.append(row)
    return template, "\n".join(rest)


def yaml_fields(block: str, first_line: int) -> dict[str, Any]:
    try:
        _check_size(block)
        # Every scalar stays text: `base: 1234e56` is a commit, and `test: true` a command.
        node = yaml.compose(block, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        place = ""
        if mark := error.problem_mark:
            place = f"line {first_line + mark.line + 1}, column {mark.column + 1}: "
        advice = "put quotes around a value that holds *, : or #"
        raise Invalid(f"{place}the front matter is not valid YAML: {error.problem}; {advice}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise Invalid(f"the front matter is not valid YAML: {error}") from None
    if node is None:
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise Invalid("the front matter must be lines like `repo: ~/shop`, with a space after the colon")
    pairs = []
    for key, value in node.value:
        name = str(key.value)
        source = block if field_name(name) in _FREE_TEXT else None
        pairs.append((name, _plain(value, source)))
    return once_each(pairs)


def _plain(node: yaml.Node, source: str | None) -> Any:
    """With a `source`, an unquoted value is read from it as it was typed."""
    if isinstance(node, yaml.SequenceNode):
        return [_item(item, source) for item in node.value]
    if not isinstance(node, yaml.ScalarNode):
        return {}
    if node.style:
        return node.value
    text = _as_typed(node, source) if source else node.value
    if text in ("", "~", "null"):
        return None
    return re.sub(_CURLY_QUOTES, r"\1", text)


def _item(node: yaml.Node, source: str | None) -> Any:
    match node:
        case yaml.SequenceNode():
            return []
        case yaml.MappingNode(value=[(yaml.ScalarNode() as before, yaml.ScalarNode() as after)]):
            # In a list, `- total: 0 when empty` is a sentence with a colon.
            return f"{before.value}: {_plain(after, source) or after.value}"
    return _plain(node, source)


def _as_typed(node: yaml.ScalarNode, source: str) -> str:
    text = source[node.start_mark.index : node.end_mark.index]
    rest = source[node.end_mark.index :].partition("\n")[0]
    # With nothing before it, `# a hint` is a comment all the same; `#2` is not.
    if rest.lstrip().startswith("#") and (text or rest.split()[0] != "#"):
        text += rest
    return "\n".join(re.sub(r"\s*\n\s*", " ", part) for part in re.split(r"\n\s*\n\s*", text.strip()))


def _check_size(block: str) -> None:
    depth = aliases = 0
    for event in yaml.parse(block, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
        if depth > MAX_DEPTH:
            raise Invalid(f"the front matter is nested more than {MAX_DEPTH} deep")
        if aliases > _MAX_ALIASES:
            raise Invalid(
                f"the front matter has over {_MAX_ALIASES} YAML aliases, which can expand without bound"
            )
