import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest
from jinja2 import Environment, nodes

from agents.gates.language import detect
from pizarra.curation.rules import _LASTING_TOPICS
from pizarra.tasks.assurance import EvidenceStatus, Flaw
from schemas.base import Lang
from schemas.gates import Dimensions, Smell
from schemas.hazards import HazardKind
from schemas.outcomes import Caveat
from schemas.replies import Severity
from schemas.review import Gap
from text.messages import LANGUAGES, catalogue, message

ROOT = Path(__file__).parents[2]
PACKAGES = ("agents", "blackboard", "pizarra", "schemas", "text", "workspace")

SPANISH_DOCUMENTS = {"pizarra/claude_code/protocol.es.md.j2"}

# The groups whose entry is chosen by a value, with the values that there are.
CHOSEN = {
    "checkout": get_args(Caveat),
    "doubt": (*get_args(Smell), *Dimensions.__struct_fields__),
    "evidence": get_args(EvidenceStatus),
    "flaw": get_args(Flaw),
    "gap": get_args(Gap),
    "hazard": get_args(HazardKind),
    "memory_lead": _LASTING_TOPICS,
    "severity": get_args(Severity),
    "side": ("before", "after"),
    "smell_example": get_args(Smell),
    "smell_lacks": get_args(Smell),
}


def flattened(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name.removeprefix("."), value
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from flattened(f"{name}.{key}", inner)


def placeholders(lang: str) -> dict[str, set[str]]:
    return {
        name: {field for _, field, _, _ in Formatter().parse(text) if field is not None}
        for name, text in flattened("", catalogue(lang))
    }


@cache
def sources() -> dict[str, ast.Module | nodes.Template]:
    trees = {}
    for package in PACKAGES:
        for pattern, parse in (("*.py", ast.parse), ("*.j2", Environment().parse)):
            for path in (ROOT / package).rglob(pattern):
                trees[str(path.relative_to(ROOT))] = parse(path.read_text(encoding="utf-8"))
    return trees


def python_uses(tree: ast.Module) -> Iterator[tuple[str, set[str]]]:
    for call in ast.walk(tree):
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or len(call.args) < 2:
            continue
        given = {keyword.arg for keyword in call.keywords}
        if call.func.id == "message":
            for piece in ast.walk(call.args[0]):
                if isinstance(piece, ast.Constant):
                    yield piece.value, given
        elif call.func.id == "say" and isinstance(call.args[1], ast.Constant):
            yield f"forge.{call.args[1].value}", given | ({"value"} if call.args[2:] else set())


def template_uses(tree: nodes.Template) -> Iterator[tuple[str, set[str]]]:
    for call in tree.find_all(nodes.Call):
        if isinstance(call.node, nodes.Name) and call.node.name == "say":
            yield call.find(nodes.Const).value, {keyword.key for keyword in call.kwargs}


def uses() -> Iterator[tuple[str, set[str]]]:
    """Each name that the source asks for, with the values that it gives."""
    for tree in sources().values():
        for name, given in python_uses(tree) if isinstance(tree, ast.Module) else template_uses(tree):
            if not name.endswith("."):
                yield name, given
            elif name != "forge.":
                yield from ((name + entry, given) for entry in CHOSEN[name[:-1]])


def texts(tree: ast.Module | nodes.Template) -> list[str]:
    if isinstance(tree, nodes.Template):
        constants = [node.value for node in tree.find_all(nodes.Const)]
        constants += [node.data for node in tree.find_all(nodes.TemplateData)]
    else:
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        constants = [n.value for n in ast.walk(tree) if isinstance(n, ast.Constant) and n not in docstrings]
    return [constant for constant in constants if isinstance(constant, str)]


def is_spanish_message(text: str) -> bool:
    """What is read from users is written as patterns or in lower case; what is said to them is not."""
    is_written_out = re.match(r"\W*[A-ZÁÉÍÓÚ][a-záéíóúñ]* \w", text) and "|" not in text
    return bool(is_written_out) and detect(text) == "es"


def test_both_catalogues_have_the_same_names_and_placeholders():
    assert get_args(Lang) == LANGUAGES
    assert placeholders("es") == placeholders("en")
    assert all(field.isidentifier() for fields in placeholders("en").values() for field in fields)


def test_every_name_in_use_exists_and_is_given_its_placeholders():
    known = placeholders("en")
    assert [(name, given) for name, given in uses() if known.get(name) != given] == []


def test_no_message_is_unused():
    # A topic is read whole, and the gates' tests ask about each.
    names = {name for name in placeholders("en") if not name.startswith("topic.")}
    assert names - {name for name, _ in uses()} == set()


def test_no_source_holds_a_spanish_message():
    english = dict(flattened("", catalogue("en")))
    spanish = {text for name, text in flattened("", catalogue("es")) if " " in text and text != english[name]}
    found = {}
    for path, tree in sources().items():
        if held := [text for text in texts(tree) if text in spanish or is_spanish_message(text)]:
            found[path] = held
    assert set(found) == SPANISH_DOCUMENTS, found


@pytest.mark.parametrize("value", ["{file}", "{0} {} {", "100% %s %(file)s", "{file.__class__}", "<b>\\1"])
def test_a_value_stays_text(value):
    assert message("confidence.missing_file", "en", file=value) == f"{value} is not in the repository"
    assert message("confidence.missing_file", "es", file=value) == f"{value} no está en el repositorio"


def test_a_language_with_no_catalogue_gets_english():
    assert message("heading.cost", "other") == "Cost"
