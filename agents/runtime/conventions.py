"""Finds what a repository tells agents: its conventions files, and what those link to or import."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from schemas.errors import Invalid
from workspace.git.draft import Draft
from workspace.git.store import SYMLINK

_IN_ANY_FOLDER = ("AGENTS.md", "CLAUDE.md")
_AT_THE_ROOT = (*_IN_ANY_FOLDER, ".claude/CLAUDE.md", ".github/copilot-instructions.md", ".cursorrules")
_MAX_IMPORT_DEPTH = 5
_MAX_LINKS = 10
_MAX_FILES = 40
# What `pizarra install` writes. It tells an assistant to question its user, which is the gates' job here.
_PROTOCOL = re.compile(r"(?ms)^<!-- pizarra:begin -->[ \t]*$.*?^<!-- pizarra:end -->[ \t]*$")
_CODE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`")
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |\S)+)")


def conventions(base: Draft, near: Iterable[str]) -> dict[str, str]:
    """By path: the root's files, those of the folders that lead to `near`, and then what they import."""
    # A planned folder ends in a slash, and is among the parents of a name in it.
    folders = {folder for path in near for folder in PurePosixPath(f"{path}_").parents if folder.name}
    wanted = [*_AT_THE_ROOT, *(f"{folder}/{name}" for folder in sorted(folders) for name in _IN_ANY_FOLDER)]
    found: dict[str, str] = {}
    seen: set[str] = set()
    for _ in range(_MAX_IMPORT_DEPTH + 1):
        imported = []
        for path in wanted:
            target = _resolved(base, path)
            if target is None or target in seen or len(seen) >= _MAX_FILES:
                continue
            seen.add(target)
            text = _text(base, target)
            if text and text not in found.values():
                found[path] = text
            imported += _imports(target, text)
        wanted = list(dict.fromkeys(imported))
    return found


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
