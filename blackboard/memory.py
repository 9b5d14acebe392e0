"""The user's `memory.md`: a general part, and a part under `## Repository: PATH` for each repository."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from schemas.errors import Invalid
from text.decoding import typed_text
from text.messages import LANGUAGES, message
from text.reading import read_file

if TYPE_CHECKING:
    from blackboard.board import Board

HEADING = "## Repository: "
# Known by its exact words: a free wording that mentions "all together" may mean the opposite.
KEEP_TOGETHER = {lang: message("memory.keep_together", lang) for lang in LANGUAGES}

_REPOSITORY = re.compile(r" {0,3}##?\s+repositor(?:y|io)\s*:(.*)", re.IGNORECASE)
_SECTION = re.compile(r"##?\s")
_BULLET = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?")


def read_memory(board: "Board", repo: Path | None) -> str:
    """What applies to `repo`."""
    return applying(read_whole(board.memory), repo)


def read_whole(path: Path) -> str:
    try:
        return typed_text(read_file(path))
    except FileNotFoundError:
        return ""
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from None


def applying(text: str, repo: Path | None) -> str:
    return "\n".join(line for line, owner in _owned(text) if owner in (None, _name(repo))).strip()


def keeps_together(memory: str) -> bool:
    """Whether it answers the Scope Governor's question in advance."""
    return any(statement(line) in KEEP_TOGETHER.values() for line in memory.splitlines())


def statement(line: str) -> str:
    """What a line says, without its bullet and spacing."""
    return unicodedata.normalize("NFC", " ".join(_BULLET.sub("", line, count=1).split()))


def statements(text: str, repo: Path | None) -> list[str]:
    """Those of one part: the repository's own, or the general one."""
    lines = text.split("\n")
    return [statement(lines[at]) for at in _part(text, repo) if _is_statement(lines[at])]


def edited(text: str, repo: Path | None, old: str, new: str) -> str | None:
    """`text` with one statement of a part added, changed or removed. None if `old` is not there."""
    lines, part = text.split("\n"), _part(text, repo)
    if not old:
        return _added(lines, part, repo, f"- {new}")
    for at in part:
        if not _is_statement(lines[at]) or statement(lines[at]) != old:
            continue
        bullet = _BULLET.match(lines[at])
        if not new:
            del lines[at]
        elif bullet and bullet[0].strip():
            lines[at] = bullet[0] + new
        else:
            lines[at] = f"- {new}"
        return "\n".join(lines)
    return None


def _added(lines: list[str], part: list[int], repo: Path | None, line: str) -> str:
    if not repo:
        # Above the first repository, where it cannot be taken for a part of one.
        part = [at for position, at in enumerate(part) if position == at]
    last = max((at for at in part if lines[at].strip()), default=None)
    whole = "\n".join(lines)
    if last is None and repo:
        while whole and not whole.endswith("\n\n"):
            whole += "\n"
        return f"{whole}{HEADING}{repo}\n\n{line}\n"
    if last is None:
        return f"{line}\n\n{whole}" if whole.strip() else f"{line}\n"
    before, after = lines[: last + 1], lines[last + 1 :]
    if not lines[last].startswith(("- ", "* ", "+ ", "  ")):
        before.append("")
    return "\n".join([*before, line, ""]) + "\n".join(after)


def _is_statement(line: str) -> bool:
    return bool(statement(line)) and not line.lstrip().startswith(("#", "```", "~~~"))


def _part(text: str, repo: Path | None) -> list[int]:
    name = _name(repo)
    return [at for at, (_, owner) in enumerate(_owned(text)) if owner == name]


def _owned(text: str) -> Iterator[tuple[str, str | None]]:
    """Each line, with the repository whose part it is in."""
    owner, fenced = None, False
    for line in text.split("\n"):
        if line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2:
            fenced = not fenced
        # Even in a fence: one that was left open must not hand a repository's part to all the others.
        if heading := _REPOSITORY.match(line):
            owner, fenced = _name(heading[1].strip().strip("`\"'")), False
        elif not fenced and _SECTION.match(line):
            owner = None
        yield line, owner


def _name(repo: Path | str | None) -> str | None:
    if repo is None:
        return None
    # Unlike Path's, this `expanduser` leaves an unknown `~user` alone.
    return unicodedata.normalize("NFC", os.path.realpath(os.path.expanduser(repo)))  # noqa: PTH111
