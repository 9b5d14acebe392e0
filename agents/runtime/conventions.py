"""Finds what a repository tells agents: its conventions files, and what those link to or import."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from agents.runtime.rule_files import Rule, is_rule, read_rule
from schemas.errors import Invalid
from text.clipping import clip
from workspace.git.draft import Draft
from workspace.git.store import SYMLINK

_IN_ANY_FOLDER = ("AGENTS.md", "CLAUDE.md")
_AT_THE_ROOT = (*_IN_ANY_FOLDER, ".claude/CLAUDE.md", ".github/copilot-instructions.md", ".cursorrules")
_MAX_IMPORT_DEPTH = 5
_MAX_LINKS = 10
_MAX_FILES = 200
# All conventions together get the room of this many long files.
_IN_FULL = 3
_DESCRIPTION_CHARS = 400
# What `pizarra install` writes. It tells an assistant to question its user, which is the gates' job here.
_PROTOCOL = re.compile(r"(?ms)^<!-- pizarra:begin -->[ \t]*$.*?^<!-- pizarra:end -->[ \t]*$")
_CODE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`")
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |\S)+)")


def conventions(base: Draft, near: Iterable[str]) -> dict[str, str]:
    """By path: the root's files, those of the folders that lead to `near`, its rules, and their imports."""
    near = list(near)
    # A planned folder ends in a slash, and is among the parents of a name in it.
    folders = {folder for path in near for folder in PurePosixPath(f"{path}_").parents if folder.name}
    wanted = [*_AT_THE_ROOT, *(f"{folder}/{name}" for folder in sorted(folders) for name in _IN_ANY_FOLDER)]
    rules = _rules(base)
    planned_folders = tuple(path for path in near if path.endswith("/"))
    files = near + [path for path in base.files if path.startswith(planned_folders)]
    # One that the work changes is shown too, since a tool would read it as changed.
    wanted += [path for path, rule in rules.items() if path in near or rule.applies_to(files)]
    found: dict[str, str] = {}
    seen: set[str] = set()
    for _ in range(_MAX_IMPORT_DEPTH + 1):
        imported = []
        for path in wanted:
            target = _resolved(base, path)
            if target is None or target in seen or len(seen) >= _MAX_FILES:
                continue
            seen.add(target)
            text = rules[path].body if path in rules else _text(base, target)
            if text and text not in found.values():
                found[path] = text
            imported += _imports(target, text)
        wanted = list(dict.fromkeys(imported))
    return found


def catalogue(base: Draft, shown: Iterable[str], *, before_the_plan: bool) -> str:
    """A line for each skill, and for each rule that is not `shown` and may yet bear on the work."""
    rows, left_out = [], {_resolved(base, path) for path in shown}
    for path, rule in _rules(base).items():
        target, is_for_paths = _resolved(base, path), rule.always or bool(rule.globs)
        if target in left_out or (is_for_paths and not before_the_plan):
            continue
        left_out.add(target)
        if is_for_paths:
            scope = ", ".join(rule.globs) or rule.folder
            rows.append(f"{target} (for {scope}) {rule.description}"[:_DESCRIPTION_CHARS].strip())
        elif rule.description or path.endswith("/SKILL.md"):
            rows.append(f"{target}: {rule.description[:_DESCRIPTION_CHARS]}")
    return "\n".join(rows)


def fitted(found: dict[str, str], limit: int) -> dict[str, str]:
    """As an agent is shown them, with `limit` characters for each."""
    shown, room = {}, _IN_FULL * limit
    for name, text in found.items():
        size = min(len(text), limit)
        if size <= room:
            shown[name] = clip(text, limit)
            room -= size
        else:
            shown[name] = "[Left out for lack of room.]"
    return shown


def cut_for(base: Draft, near: Iterable[str], limit: int) -> tuple[str, ...]:
    """The files of which an agent that works on `near` is not shown the whole."""
    found = conventions(base, near)
    return tuple(name for name, text in fitted(found, limit).items() if text != found[name])


def cut_notice(base: Draft, limit: int) -> str:
    """For `init` and `doctor`: what is cut in every task, and what is too long wherever it applies."""
    long = [name for name, text in conventions(base, base.files).items() if len(text) > limit]
    names = dict.fromkeys([*cut_for(base, (), limit), *long])
    if not names:
        return ""
    return (
        f"Agents are shown only part of {', '.join(names)}: {limit:,} characters of a conventions file, and "
        f"{_IN_FULL * limit:,} of all. Shorten them, or move parts to rules for the paths that they concern."
    )


def _rules(base: Draft) -> dict[str, Rule]:
    names = list(base.files)
    for link, blob in base.files.items():
        if blob.mode == SYMLINK and re.search(r"(^|/)\.(claude|cursor|agents)(/|$)", link):
            folder = _beside(link, base.store.read(blob).decode(errors="replace")) + "/"
            names += [f"{link}/{path.removeprefix(folder)}" for path in base.files if path.startswith(folder)]
    rules = {}
    for path in sorted(filter(is_rule, names)):
        if target := _resolved(base, path):
            rules[path] = read_rule(path, _text(base, target))
    return rules


def _text(base: Draft, path: str) -> str:
    try:
        return _PROTOCOL.sub("", base.read(path)).strip()
    except Invalid:
        return ""


def _imports(path: str, text: str) -> list[str]:
    names = (name.replace("\\ ", " ").rstrip(".,;:!?)*") for name in _IMPORT.findall(_CODE.sub("", text)))
    return [_beside(path, name) for name in names]


def _resolved(base: Draft, path: str) -> str | None:
    """The tracked file that `path` leads to. Links are followed in the tree, never on the disk."""
    for _ in range(_MAX_LINKS):
        steps = (path, *map(str, PurePosixPath(path).parents))
        tracked = next((step for step in steps if step in base.files), None)
        if tracked is None:
            return None
        if base.files[tracked].mode != SYMLINK:
            return path if tracked == path else None
        target = base.store.read(base.files[tracked]).decode(errors="replace")
        path = _beside(tracked, target + path.removeprefix(tracked))
    return None


def _beside(path: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
