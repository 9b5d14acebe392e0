"""Finds the fields in a JSON file, or in a text file's YAML front matter."""

import json
import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

import yaml

from pizarra.inbox.title import TEMPLATE_FIELD, template_title
from schemas.errors import Invalid

MAX_DEPTH = 50
_MAX_ALIASES = 10
SEVERAL = "the file holds several tasks; give each a file of its own"
_TITLE = r"(?P<title>[^\n]*\n\s*?)??"
_BLOCK = r"^-{3,}[^\S\n]*\n(?P<block>.*?)^(?:-{3,}|\.\.\.)[^\S\n]*$"
_CURLY_QUOTES = "^[\u201c\u2018]([^\u201c\u201d]*)[\u201d\u2019]$"
# In these, `#`, `!` and `&` are part of what the person says, and not YAML's marks.
_FREE_TEXT = ("task", "text", "acceptance", "prev_assistant_preview", "test")


def field_name(key: str) -> str:
    return re.sub(r"[\s-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key.strip())).lower()


def json_fields(text: str) -> dict[str, Any]:
    if fenced := re.fullmatch(r"(\s*)```\w*[ \t]*(\n.*)\n```\s*", text, re.DOTALL):
        text = fenced[1] + fenced[2]  # As it is copied from a chat.
    _check_json_depth(text)
    try:
        value = json.loads(text, object_pairs_hook=_once_each, strict=False)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text[error.pos :].lstrip(", \n").startswith("{"):
            raise Invalid(SEVERAL) from None
        raise Invalid(f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}") from None
    except ValueError as error:
        raise Invalid(f"not valid JSON: {error}") from None
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if (isinstance(value, list) and value) or (
        isinstance(value, dict) and isinstance(value.get("tasks"), list)
    ):
        raise Invalid(SEVERAL)
    if not isinstance(value, dict):
        raise Invalid('a JSON task is one object, like {"task": "…"}')
    return value


def front_matter(text: str, known: Collection[str]) -> tuple[dict[str, Any], str]:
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
    # Taken out as text, because people leave `title: [BUG] …` unquoted. Its rows stay, for the line numbers.
    ours = TEMPLATE_FIELD.sub(lambda field: "\n" * field[0].count("\n"), found["block"])
    fields = _yaml_fields(ours, first_line) if re.search(r"(?m)^[ \t]*[^#\s]", ours) else {}
    title = template_title(found["block"])
    heading = f"# {title}\n\n" if title else ""
    return fields, f"{found['title'] or ''}{heading}{body}".strip()


def _keys(block: str) -> list[str]:
    """The keys of a block that opens with one."""
    rows = [row for row in block.splitlines() if row.strip() and not row.lstrip().startswith("#")]
    pairs = [re.match(r"""\s*["']?([A-Za-z][\w -]{0,30}?)["']?[ \t]*:""", row) for row in rows]
    return [pair[1] for pair in pairs if pair] if pairs and pairs[0] else []


def _names_fields(block: str, known: Collection[str], *, titled: bool) -> bool:
    """`Note: …` between two rules is prose; `Budget: …` is a field with the wrong name."""
    keys = _keys(block)
    names = [field_name(key) for key in keys]
    if any(get_close_matches(name, known, n=1, cutoff=0.9 if titled else 0.8) for name in names):
        return True
    if any(
        len(name) > 3 and (field.startswith(name) or name == "repository")
        for name in names
        for field in known
    ):
        return True
    return bool(keys) and not titled and all(re.fullmatch(r"[a-z][a-z0-9_]*", key) for key in keys)


def _is_another_task(block: str, known: Collection[str]) -> bool:
    keys = _keys(block)
    return all(field_name(key) in known for key in keys) and any(key in known for key in keys)


def _yaml_fields(block: str, first_line: int) -> dict[str, Any]:
    try:
        _check_yaml_size(block)
        # Every scalar stays text: `base: 1234e56` is a commit, and `test: true` a command.
        node = yaml.compose(block, yaml.BaseLoader)
        if not isinstance(node, yaml.MappingNode):
            raise Invalid("the front matter must be lines like `repo: ~/shop`, with a space after the colon")
        return _once_each(
            (str(key.value), _plain(value, block if field_name(str(key.value)) in _FREE_TEXT else None))
            for key, value in node.value
        )
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {first_line + mark.line + 1}, column {mark.column + 1}: " if mark else ""
        advice = "put quotes around a value that holds *, : or #"
        raise Invalid(f"{place}the front matter is not valid YAML: {error.problem}; {advice}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise Invalid(f"the front matter is not valid YAML: {error}") from None


def _plain(node: yaml.Node, source: str | None, in_list: bool = False) -> Any:
    """With a `source`, an unquoted value is read from it as it was typed."""
    if isinstance(node, yaml.ScalarNode):
        if node.style:
            return node.value
        text = _as_typed(node, source) if source else node.value
        return None if text in ("", "~", "null") else re.sub(_CURLY_QUOTES, r"\1", text)
    if isinstance(node, yaml.SequenceNode):
        return [] if in_list else [_plain(item, source, in_list=True) for item in node.value]
    # In a list, `- total: 0 when empty` is a sentence with a colon.
    texts = [part for pair in node.value for part in pair if isinstance(part, yaml.ScalarNode)]
    if in_list and len(texts) == 2 == 2 * len(node.value):
        return f"{texts[0].value}: {_plain(texts[1], source) or texts[1].value}"
    return {}


def _as_typed(node: yaml.ScalarNode, source: str) -> str:
    text = source[node.start_mark.index : node.end_mark.index]
    rest = source[node.end_mark.index :].partition("\n")[0]
    # With nothing before it, `# a hint` is a comment all the same; `#2` is not.
    if re.match(r"\s*#" if text else r"\s*#\S", rest):
        text += rest
    return "\n".join(re.sub(r"\s*\n\s*", " ", part) for part in re.split(r"\n\s*\n\s*", text.strip()))


def _check_yaml_size(block: str) -> None:
    depth = aliases = 0
    for event in yaml.parse(block, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_DEPTH:
            raise Invalid(f"the front matter is nested more than {MAX_DEPTH} deep")
        if aliases > _MAX_ALIASES:
            raise Invalid(
                f"the front matter has over {_MAX_ALIASES} YAML aliases, which can expand without bound"
            )


def _check_json_depth(text: str) -> None:
    depth = 0
    for token in re.finditer(r'"(?:[^"\\]|\\.)*+"?|[][{}]', text, re.DOTALL):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_DEPTH:
            raise Invalid(f"the JSON is nested more than {MAX_DEPTH} deep")


def _once_each(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if field_name(key) in fields:
            raise Invalid(f'the field "{field_name(key)[:80]}" appears twice')
        fields[field_name(key)] = value
    return fields
