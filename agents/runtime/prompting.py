"""Turns a role's prompt file into what its model is shown."""

import re
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from agents.model.structured import reply_schema
from agents.runtime.step import Step
from agents.runtime.tools.toolbox import offered
from agents.workspace.git.draft import Draft
from blackboard.clipping import clip
from blackboard.memory import read_memory
from schemas.base import Message
from schemas.calls import Prompt, Tool
from schemas.errors import Invalid

_FOLDER = Path(__file__).parents[1] / "roles" / "prompts"
# What stands above this line holds no text from a user or a repository.
_DIVIDER = "\n=== user ===\n"
_CONVENTIONS = ("AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md", ".cursorrules")


def make_prompt(step: Step, reply: type[Message] | dict[str, Any] | None, **values: object) -> Prompt:
    """The role's prompt, as its model's profile wants it. `reply` is the final reply's class or schema."""
    role, profile, tools = step.item.role, step.profile, offered(step)
    schema = reply_schema(reply, profile.reply_bounds.get(role, {})) if isinstance(reply, type) else reply
    values |= {"step": step, "profile": profile, "tools": [tool.name for tool in tools]}
    language = {"en": "English", "es": "Spanish"}[step.item.lang]
    return render_prompt(profile.prompts.get(role, role), tools, schema, language=language, **values)


def render_prompt(
    name: str, tools: tuple[Tool, ...], schema: dict[str, Any] | None, /, **values: object
) -> Prompt:
    system, _, user = _templates().get_template(f"{name}.j2").render(**values).partition(_DIVIDER)
    return Prompt(_version(name), system.strip(), user.strip(), tools, schema)


def house_rules(step: Step, base: Draft) -> dict[str, str]:
    """The repository's conventions files and the user's memory, by name."""
    found = shown_files(base, _CONVENTIONS, 16_000)
    if memory := read_memory(step.board, Path(step.item.repo)):
        found["The user's memory"] = memory
    return {name: clip(text, step.profile.conventions_chars) for name, text in found.items()}


def shown_files(draft: Draft, paths: tuple[str, ...] | list[str], room: int) -> dict[str, str]:
    """The text of those of `paths` that exist and fit whole."""
    shown = {}
    for path in paths:
        try:
            text = draft.read(path)
        except Invalid:
            continue
        if path in _CONVENTIONS or len(text) <= room:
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
