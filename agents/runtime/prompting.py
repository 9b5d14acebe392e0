"""Turns a role's prompt file into what its model is shown."""

import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from msgspec.structs import replace

from agents.model.structured import reply_schema
from agents.runtime.conventions import conventions
from agents.runtime.step import Step
from agents.runtime.tools.toolbox import offered
from blackboard import artifacts
from blackboard.memory import read_memory
from schemas.base import Message
from schemas.calls import Prompt, Tool
from schemas.errors import Invalid
from text.clipping import clip
from text.decoding import typed_text
from workspace.git.draft import Draft

_FOLDER = Path(__file__).parents[1] / "roles" / "prompts"
# What stands above this line holds no text from a user or a repository.
_DIVIDER = "\n=== user ===\n"
# All conventions together get the room of this many long files.
_CONVENTIONS_IN_FULL = 3
_SHOWN_ATTACHMENTS = ("planner", "tester", "builder", "reviewer")


def make_prompt(step: Step, reply: type[Message] | dict[str, Any] | None, **values: object) -> Prompt:
    """The role's prompt, as its model's profile wants it. `reply` is the final reply's class or schema."""
    role, profile, tools = step.item.role, step.profile, offered(step)
    schema = reply_schema(reply, profile.reply_bounds.get(role, {})) if isinstance(reply, type) else reply
    values |= {"step": step, "profile": profile, "tools": [tool.name for tool in tools]}
    language = {"en": "English", "es": "Spanish"}[step.item.lang]
    attached = step.item.attachments if role in _SHOWN_ATTACHMENTS else ()
    images = tuple(one for one in attached if one.media_type != "text/plain")
    texts = [
        (one.name, typed_text(artifacts.read(step.board, one.file))) for one in attached if one not in images
    ]
    values |= {"attached_images": images, "attached_texts": texts}
    prompt = render_prompt(profile.prompts.get(role, role), tools, schema, language=language, **values)
    return replace(prompt, images=images)


def render_prompt(
    name: str, tools: tuple[Tool, ...], schema: dict[str, Any] | None, /, **values: object
) -> Prompt:
    system, _, user = _templates().get_template(f"{name}.j2").render(**values).partition(_DIVIDER)
    return Prompt(_version(name), system.strip(), user.strip(), tools, schema)


def house_rules(step: Step, base: Draft, near: Iterable[str] = ()) -> dict[str, str]:
    """By name: the conventions for the paths `near` and those of the work so far, and the user's memory."""
    item, limit = step.item, step.profile.conventions_chars
    paths = list(near)
    if item.planned:
        paths += item.planned.files_to_modify + item.planned.test_files
    if item.change:
        paths += [file.path for file in item.change.files]
    rules, room = {}, _CONVENTIONS_IN_FULL * limit
    for name, text in conventions(base, paths).items():
        size = min(len(text), limit)
        if size <= room:
            rules[name] = clip(text, limit)
            room -= size
        else:
            rules[name] = "[Left out for lack of room.]"
    if memory := read_memory(step.board, Path(item.repo)):
        rules["The user's memory"] = clip(memory, limit)
    return rules


def shown_files(draft: Draft, paths: tuple[str, ...] | list[str], room: int) -> dict[str, str]:
    """The text of those of `paths` that exist and fit whole."""
    shown = {}
    for path in paths:
        try:
            text = draft.read(path)
        except Invalid:
            continue
        if len(text) <= room:
            shown[path] = text
            room -= len(text)
    return shown


def fence(text: str, path: str = "") -> str:
    """A code fence that `text` cannot close, tagged with the suffix of its `path`."""
    marks = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    suffix = Path(path).suffix[1:]
    return f"{marks}{suffix if suffix.isalnum() else ''}\n{text.rstrip()}\n{marks}"


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(_FOLDER)
    templates = Environment(
        loader=loader,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(fence=fence, clip=clip)
    return templates


@cache
def _version(name: str) -> str:
    files = [_FOLDER / f"{name}.j2", *sorted(_FOLDER.glob("_*.j2"))]
    return f"{name}-{sha256(b''.join(file.read_bytes() for file in files)).hexdigest()[:12]}"
