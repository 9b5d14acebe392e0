"""Makes text fit to be put on a forge, and marks it so that it is never put there twice."""

import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from pizarra.forge.client import Forge
from pizarra.forge.payloads import Writing
from pizarra.tasks.record import TaskRecord
from text.references import set_apart
from text.secrets import without_tokens

# GitHub's limit is 65,536.
_MAX_CHARS = 60_000
_FENCE = re.compile(r"`{3,}")
_SPAN_OR_MENTION = re.compile(r"(`+).+?\1(?!`)|(?<![\w/])(@[\w-]+(?:/[\w-]+)?)")
MARK_START = "<!-- pizarra "


def mark(task: TaskRecord, seq: int, about: str = "") -> str:
    """Made from a trail entry's hash, so that nobody else can have written it first."""
    return named_mark(sha256(f"{task.trail.hashes[seq - 1]}{about}".encode()).hexdigest()[:24])


def named_mark(name: str) -> str:
    return f"{MARK_START}{name} -->"


def marked(writings: Iterable[Writing], wanted: str) -> Writing | None:
    return next((writing for writing in writings if wanted in (writing.body or "")), None)


def comment_once(forge: Forge, number: int, text: str, own_mark: str) -> None:
    if not marked(forge.comments(number), own_mark):
        forge.comment(number, f"{text}\n\n{own_mark}")


def public(task: TaskRecord, markdown: str) -> str:
    """Without this machine's folders, and within a forge's limit. It mentions nobody and closes nothing."""
    for folder, name in ((task.board.root, "BOARD"), (task.repo, "."), (Path.home(), "~")):
        if len(folder.parts) > 2:
            markdown = re.sub(rf"(?<![\w/.-]){re.escape(str(folder))}(?![\w-])", name, markdown)
    rows, fence, room = [], "", _MAX_CHARS
    for row in without_tokens(markdown).rstrip().split("\n"):
        # A squash can make a commit message of this, in which a fence is nothing.
        shown = set_apart(row) if fence else inert(row)
        if (room := room - len(shown) - 1) < 0:
            rows += [fence, "", f"… `pizarra show {task.id}`"]
            break
        rows.append(shown)
        if not fence and (opening := _FENCE.match(row)) and "`" not in row[opening.end() :]:
            fence = opening[0]
        elif row == fence:
            fence = ""
    return "\n".join(rows)


def inert(row: str) -> str:
    def as_code(found: re.Match[str]) -> str:
        return f"`{found[2]}`" if found[2] else found[0]

    return set_apart(_SPAN_OR_MENTION.sub(as_code, row))
