"""Reads an inbox file, as people really save it, into a task or an answer."""

import logging
import re
import unicodedata
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, TypeVar

from msgspec.structs import replace

from agents.review.diff import read_diff
from blackboard.inbox import DIFF_SUFFIXES
from pizarra.inbox.documents import fields_and_body, json_fields
from pizarra.inbox.front_matter import field_name
from pizarra.inbox.strays import SURE_FIELDS, refuse_stray_fields
from schemas import codec
from schemas.errors import Invalid
from schemas.inbox import Answer, Task
from text.decoding import decode, typed_text
from text.secrets import MARK, tokens_in, without_tokens

log = logging.getLogger("pizarra")

Sent = TypeVar("Sent", bound=Task | Answer)
_PROSE = ("task", "acceptance", "prev_assistant_preview", "text")
_KEY_ADVICE = "grant a key to the tests with `env` or `env_file` in config.toml"
_FIELDS = (*Task.__struct_fields__, *Answer.__struct_fields__)
_TEXT_SUFFIXES = ("", ".md", ".markdown", ".txt")
NO_ATTACHMENTS_IN_REVIEWS = "attachments: a review looks at its diff alone, so it takes none"
WORKING_IS_THE_BASE = "working: the checkout is where it starts, so leave out `base` and `integrate`"
_TRUTHS = {"true": True, "yes": True, "sí": True, "si": True, "false": False, "no": False}


@dataclass(frozen=True)
class InboxFile:
    """What a file says. `body` is the text under an answer's front matter."""

    message: Task | Answer
    body: str = ""


def read_inbox_file(name: str, raw: bytes) -> InboxFile:
    suffix = PurePath(name).suffix.lower()
    if suffix in DIFF_SUFFIXES:
        read_diff(raw)
        return InboxFile(Task(review=name))
    text = typed_text(raw)
    # `fix-v1.2` has no extension, only a dot.
    if suffix not in (*_TEXT_SUFFIXES, ".json") and re.fullmatch(r"\.[a-z][a-z0-9]{0,4}", suffix):
        raise Invalid(f"a task file ends in .md, .txt or .json, or has no extension; not {suffix}")
    if suffix == ".json":
        written, body = json_fields(text), ""
    else:
        written, body = _text_fields(name, text)
    fields = {}
    for key, value in written.items():
        if value is not None or key not in _FIELDS:
            fields[key] = _value(key, value)
    if "command" in fields and "task" not in fields:
        return InboxFile(codec.parse(Answer, fields), body)
    if body and isinstance(fields.get("task", ""), str):
        fields["task"] = f"{fields.get('task', '')}\n\n{body}".strip()
    task = codec.parse(Task, fields)
    if task.issue is not None and (task.review or task.integrate):
        raise Invalid("issue: a review or an integration takes none")
    if not (task.task or task.review or task.integrate or task.issue):
        raise Invalid('the file has no request: write one as its text, or in the field "task"')
    if task.working and not task.review and (task.base or task.integrate):
        raise Invalid(WORKING_IS_THE_BASE)
    if task.review and task.attachments:
        raise Invalid(NO_ATTACHMENTS_IN_REVIEWS)
    return InboxFile(task)


def without_keys(message: Sent) -> Sent:
    """Before the board stores it, or a model is shown it.

    Raises Invalid for a key in the test command, which would not run as meant without it."""
    if isinstance(message, Task) and tokens_in(message.test or ""):
        raise Invalid(
            f"test: the command holds a key, and would be stored and shown to a model; {_KEY_ADVICE}"
        )
    changes: dict[str, object] = {}
    for name in _PROSE:
        value = getattr(message, name, None)
        if isinstance(value, str):
            changes[name] = without_tokens(value)
        elif isinstance(value, tuple):
            changes[name] = tuple(map(without_tokens, value))
    cleaned = replace(message, **changes)
    if cleaned != message:
        log.warning("a key or a password in the text was replaced by %s; %s", MARK, _KEY_ADVICE)
    return cleaned


def file_without_keys(raw: bytes) -> bytes:
    """A text file with every other byte as it was."""
    mark, encoding, text = decode(raw)
    return mark + without_tokens(text).encode(encoding)


def _text_fields(name: str, text: str) -> tuple[dict[str, Any], str]:
    """Editors add `.txt` to any name, so the content decides what a text file is."""
    inner = PurePath(PurePath(name).stem).suffix.lower()
    if text.startswith("{\\rtf"):
        raise Invalid("this is rich text (RTF); save it as plain text")
    if inner in DIFF_SUFFIXES and re.search(r"(?m)^@@ -\d", text):
        raise Invalid(f"this is a diff; to have it reviewed, give it a name that ends in {inner}")
    if _is_json(inner, text):
        return json_fields(text), ""
    fields, body = fields_and_body(text, _FIELDS)
    if body == text.strip():
        refuse_stray_fields(text, _FIELDS)
    return fields, body


def _is_json(inner_suffix: str, text: str) -> bool:
    """Broken JSON counts too, so that it is refused. A request may open with an example of other JSON."""
    opens = bool(re.match(r"\s*(```\w*\s*|//.*\n\s*)?(\[\s*)?\{", text))
    keys = {field_name(key) for key in re.findall(r"""[{,]\s*["'“]?([\w -]{1,30})["'”]?\s*:""", text)}
    has_fields = not keys.isdisjoint(("task", "tasks", "review", *SURE_FIELDS))
    if inner_suffix == ".json":
        return opens or has_fields
    return opens and has_fields


def read_amount(text: str) -> float:
    """Dollars, with a decimal point or a decimal comma."""
    found = re.fullmatch(r"(?:\$|usd)?\s*([0-9]{0,7})(?:([.,])([0-9]+))?\s*(?:\$|usd)?", text.strip().lower())
    if not found or not (found[1] or found[3]):
        raise Invalid(f'budget_usd: "{text[:40]}" is not an amount in dollars, like 1.50')
    if found[2] == "," and len(found[3]) == 3 and found[1].strip("0"):
        raise Invalid(f'budget_usd: "{text}" could mean two amounts; write it with a decimal point or none')
    return float(f"{found[1] or 0}.{found[3] or 0}")


def _value(key: str, value: Any) -> Any:
    items = value if isinstance(value, list) else [value]
    if key in ("files", "allow") and all(isinstance(item, str) for item in items):
        return [glob for item in items for glob in _globs(key, _clean(item))]
    if key in ("after", "integrate") and isinstance(value, str | int | list):
        names = re.findall(r"[^\s,;]+", " ".join(map(str, items)))
        return [name.removeprefix("pizarra/") for name in names]
    if isinstance(value, list):
        return [_clean(item) if isinstance(item, str) else item for item in value]
    if isinstance(value, float) and value != value:
        raise Invalid(f"{key}: NaN is not a number")
    if not isinstance(value, str):
        return value
    text = _clean(value)
    match key:
        case "budget_usd":
            return read_amount(text) if text else None
        case "seq" if text.isdecimal() and len(text) < 9:
            return int(text)
        case "skip_gates" | "working":
            return _TRUTHS.get(text.lower(), text)
        case "command":
            return text.lower()
        case "acceptance" | "attachments":
            return [text] if text else []
        case "id" | "repo" | "base" | "review" | "by" | "issue":
            return text or None
    return text


def _globs(key: str, text: str) -> list[str]:
    """One value may list several. As a single glob it would match nothing, which shows only after a plan."""
    if re.search(r"\{[^{},]*(?<!\\),[^{}]*\}", text):
        raise Invalid(f'{key}: "{text[:80]}" has braces, which globs do not expand; list each path')
    globs = []
    for piece in re.split(r"(?<!\\)[,;]|\n", re.sub(r"(?<=\w)\\(?=[\w*])", "/", text)):
        words = [word.strip("`") for word in piece.split() if word not in ("and", "y", "-")]
        # A name may have spaces in it, so they divide only what are plainly paths.
        if all(re.search(r"\.\w+$|\*|/$", word) for word in words):
            globs += words
        else:
            globs.append(piece.strip().strip("`"))
    return globs


def _clean(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise Invalid("a field holds a null character or half of a surrogate pair")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n")).strip()
