"""Turns a role's prompt file into what its model is shown."""

import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from msgspec.structs import replace

from agents.runtime.conventions import catalogue, conventions, fitted
from agents.runtime.family import family_of
from agents.runtime.step import PROMPTS, Step
from agents.runtime.tools.toolbox import offered
from blackboard import artifacts
from blackboard.memory import read_memory
from schemas.base import Message
from schemas.calls import Prompt, Tool
from schemas.errors import Invalid
from schemas.work import ModelItem, RequestItem
from text.clipping import clip
from text.decoding import typed_text
from workspace.git.draft import Draft

# What stands above this line holds no text from a user or a repository.
_DIVIDER = "\n=== user ===\n"


def make_prompt(
    step: Step[ModelItem], reply: type[Message] | dict[str, Any] | None, **values: object
) -> Prompt:
    """The role's prompt. `reply` is the final reply's class or schema."""
    item, tools = step.item, offered(step)
    if isinstance(reply, type):
        reply = step.schema(reply)
    images, texts, earlier_review, conversation, family = [], [], None, None, None
    if isinstance(item, RequestItem):
        earlier_review, conversation = item.findings, item.conversation
        family = family_of(cast("Step[RequestItem]", step))
        for attached in item.attachments:
            if attached.media_type == "text/plain":
                texts.append((attached.name, typed_text(artifacts.read(step.board, attached.file))))
            else:
                images.append(attached)
    values |= {
        "step": step,
        "sizes": step.sizes,
        "tools": [tool.name for tool in tools],
        "language": {"en": "English", "es": "Spanish"}[item.lang],
        "attached_images": images,
        "attached_texts": texts,
        "earlier_review": earlier_review,
        "conversation": conversation,
        "family": family,
    }
    return replace(_rendered(step.prompt_file, tools, reply, values), images=tuple(images))


def render_prompt(role: str, schema: dict[str, Any], /, **values: object) -> Prompt:
    """For a role that has no tools, and may have no step."""
    return _rendered(PROMPTS / f"{role}.j2", (), schema, values)


def _rendered(
    file: Path, tools: tuple[Tool, ...], schema: dict[str, Any] | None, values: dict[str, object]
) -> Prompt:
    system, _, user = _templates(file.parent).get_template(file.name).render(values).partition(_DIVIDER)
    return Prompt(_version(file), system.strip(), user.strip(), tools, schema)


def house_rules(step: Step[ModelItem], base: Draft, near: Iterable[str] = ()) -> dict[str, str]:
    """By name: the conventions for the paths `near` and those of the work so far, and the user's memory."""
    item, limit = step.item, step.sizes.conventions_chars
    paths = list(near)
    if isinstance(item, RequestItem):
        if item.planned:
            paths += item.planned.files_to_modify + item.planned.test_files
        if item.change:
            paths += [file.path for file in item.change.files]
    rules = fitted(conventions(base, paths), limit)
    listed = catalogue(base, rules, before_the_plan=item.role == "planner")
    if listed and "read_file" in step.tools:
        rules["read any of these that bears on the work"] = clip(listed, limit)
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
def _templates(folder: Path) -> Environment:
    """A prompt in any folder may include the parts that the roles' prompts share."""
    templates = Environment(
        loader=FileSystemLoader([folder, PROMPTS]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(fence=fence, clip=clip)
    return templates


@cache
def _version(file: Path) -> str:
    parts = sorted({*PROMPTS.glob("_*.j2"), *file.parent.glob("_*.j2")})
    text = b"".join(path.read_bytes() for path in (file, *parts))
    return f"{file.stem}-{sha256(text).hexdigest()[:12]}"
