"""Reads the rules and the skills that Claude Code, Cursor and their kin keep in folders."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

_PLACE = re.compile(
    r"(?P<folder>(?:.+/)?)\.(?:(?P<claude>claude/rules/.+\.md)|(?P<cursor>cursor/rules/.+\.mdc?)"
    r"|(?:claude|cursor|agents|codex|github)/skills/.+/SKILL\.md)"
)
_FRONT_MATTER = re.compile(r"(?s)---[ \t]*\n(.*?)(?<=\n)---[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"(?m)^([\w-]+):(.*(?:\n(?![\w-]+:).*)*)")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")
_BRACES = re.compile(r"\{([^{}]*)\}")
_MAX_GLOBS = 1000


@dataclass(frozen=True)
class Rule:
    """It is for the files in `folder`: all of them if `always`, or else those that `globs` match.

    With neither, as for a skill, an agent reads it if its description fits the work."""

    folder: str
    always: bool
    globs: tuple[str, ...]
    description: str
    body: str

    def applies_to(self, paths: Collection[str]) -> bool:
        inside = [path.removeprefix(self.folder) for path in paths if path.startswith(self.folder)]
        if self.always:
            return bool(inside) or not self.folder
        for glob in self.globs:
            # Authors of a nested rule write its globs from either place.
            if _matches(glob, inside) or _matches(glob, [self.folder + path for path in inside]):
                return True
        return False


def is_rule(path: str) -> bool:
    return _PLACE.fullmatch(path) is not None


def read_rule(path: str, text: str) -> Rule:
    """The front matter is not read as YAML, since Cursor's `globs: *.ts` is none."""
    place, fields = _PLACE.fullmatch(path), {}
    assert place
    if front := _FRONT_MATTER.match(text):
        fields = {name: value.strip() for name, value in _FIELD.findall(front[1])}
        text = text[front.end() :].strip()
    globs: tuple[str, ...] = ()
    always = False
    if place["claude"]:
        globs = _globs(fields.get("paths", ""))
        always = not globs
    elif place["cursor"]:
        globs = _globs(fields.get("globs", ""))
        always = fields.get("alwaysApply", "").strip("\"'").lower().startswith("true")
    description = re.sub(r"^[|>][+-]?\s", "", fields.get("description", ""))
    return Rule(place["folder"], always, globs, " ".join(description.split()).strip("\"'"), text)


def _globs(value: str) -> tuple[str, ...]:
    """From a YAML list in either style, or from one line with commas. Braces are spelt out."""
    value = re.sub(r"(?m)(^|\s)#.*", "", value).strip()
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    waiting = [one.strip().removeprefix("- ").strip("\"' ") for one in _GLOB.findall(value)]
    globs: list[str] = []
    while waiting and len(globs) + len(waiting) < _MAX_GLOBS:
        glob = waiting.pop(0)
        if braces := _BRACES.search(glob):
            waiting += [glob[: braces.start()] + one + glob[braces.end() :] for one in braces[1].split(",")]
        elif glob not in ("", "null"):
            globs.append(glob.removeprefix("./"))
    return tuple(globs)


def _matches(glob: str, paths: list[str]) -> bool:
    """A planned folder, which ends in a slash, also matches any glob that points into it."""
    if any(path.endswith("/") and glob.startswith(path) for path in paths):
        return True
    try:
        return any(map(GitIgnoreSpec.from_lines([glob]).match_file, paths))
    except (ValueError, re.error):
        return False
