"""The gates as a protocol for a CLAUDE.md or AGENTS.md. Its figures come from the code that applies them."""

import re
from pathlib import Path
from typing import get_args

from jinja2 import Environment, StrictUndefined

from agents.gates import continuation, dimensions
from agents.gates.questions import MAX_QUESTIONS
from schemas.base import Lang
from schemas.errors import Invalid
from schemas.gates import Dimensions, Smell
from text.messages import message

BEGIN, END = "<!-- pizarra:begin -->", "<!-- pizarra:end -->"
_MARKER = re.compile(rf"^({BEGIN}|{END})[ \t\r]*$", re.MULTILINE)


def protocol(lang: Lang, memory: Path) -> str:
    source = Path(__file__).with_name(f"protocol.{lang}.md.j2").read_text(encoding="utf-8")
    home = Path.home().resolve()
    shown = f"~/{memory.relative_to(home)}" if memory.is_relative_to(home) else str(memory)
    smells = {}
    for smell in get_args(Smell):
        smells[message(f"smell_example.{smell}", lang)] = message(f"smell_lacks.{smell}", lang)
    templates = Environment(undefined=StrictUndefined, trim_blocks=True)
    return templates.from_string(source).render(
        weight=dict(zip(Dimensions.__struct_fields__, dimensions.WEIGHTS, strict=True)),
        limits=dimensions,
        turn=continuation,
        questions=MAX_QUESTIONS,
        opening=message("question.opening", lang),
        smells=smells,
        memory=shown.replace(" ", "\\ "),
    )


def installed_language(text: str) -> Lang | None:
    span = _span(text)
    if span is None:
        return None
    if message("question.opening", "es") in text[span[0] : span[1]]:
        return "es"
    return "en"


def with_protocol(text: str, body: str) -> str:
    block = f"{BEGIN}\n{body}\n{END}"
    if span := _span(text):
        return text[: span[0]] + block + text[span[1] :]
    if not text:
        return f"{block}\n"
    # The file keeps its final newline or its lack of one, so that removal gives back the same bytes.
    if text.endswith("\n"):
        return f"{text}\n{block}\n"
    return f"{text}\n\n{block}"


def without_protocol(text: str) -> str:
    if not (span := _span(text)):
        return text
    before, after = text[: span[0]], text[span[1] :]
    if not after:
        return before.removesuffix("\n").removesuffix("\n")
    if before.endswith("\n\n"):
        before = before[:-1]
    return before + after[1:]


def _span(text: str) -> tuple[int, int] | None:
    markers = list(_MARKER.finditer(text))
    if not markers:
        return None
    if [marker[1] for marker in markers] != [BEGIN, END]:
        raise Invalid(f"expected one {BEGIN} line and then one {END} line; mend or remove them")
    return markers[0].start(), markers[1].end()
