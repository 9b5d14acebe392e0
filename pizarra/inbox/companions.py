"""Files that lie in the inbox because a task file beside them attaches them. They are not tasks."""

import os
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from blackboard import inbox, saving
from blackboard.board import Board
from blackboard.home import expanded
from pizarra.inbox.task_file import read_inbox_file
from schemas.errors import Invalid
from schemas.inbox import Answer, Task


def named_by(board: Board, message: Task | Answer) -> set[Path]:
    """The places in the inbox that a task's attachments may be at."""
    if not isinstance(message, Task):
        return set()
    places = set()
    for given in message.attachments:
        decomposed = board.inbox / expanded(unicodedata.normalize("NFD", given))
        places.add(decomposed if os.path.lexists(decomposed) else board.inbox / expanded(given))
    return {path for path in places if path.parent == board.inbox and path.name != ".."}


def are_coming(
    board: Board, message: Task | Answer, fresh: bool, is_unfinished: Callable[[Path], bool]
) -> bool:
    """`cp task.md shot.png inbox/` brings the task first, so a fresh task waits for what is not there yet."""
    for path in named_by(board, message):
        if not os.path.lexists(path):
            if fresh:
                return True
        elif is_unfinished(path):
            return True
    return False


def claimed(board: Board, files: Iterable[Path]) -> set[Path]:
    """What the tasks among `files` attach. A file that attaches others is always a task itself."""
    claims = {path: _claims(board, path) for path in files}
    return {path for named in claims.values() for path in named if not claims.get(path)}


def left_by(board: Board, message: Task | Answer) -> list[Path]:
    """Those that `message` attaches, and no task that is still in the inbox."""
    present = {
        path for path in named_by(board, message) if os.path.lexists(path) and not _claims(board, path)
    }
    if not present:
        return []
    others = (path for path in board.inbox.iterdir() if not saving.is_leftover(path.name))
    return sorted(path for path in present - claimed(board, others) if path.is_file())


def refuse_stray(name: str) -> None:
    if name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp", ".log")):
        raise Invalid(
            "an image or a log is no task. To show it to the agents, name it under `attachments` in a task "
            "file, and put the two in the inbox together"
        )


def _claims(board: Board, path: Path) -> set[Path]:
    with suppress(Invalid, OSError):
        raw = inbox.read_whole(path)
        # Parsing every file would hold up the first of a thousand tasks. The zeros are UTF-16's.
        if b"attachments" in raw.replace(b"\0", b"").lower():
            return named_by(board, read_inbox_file(path.name, raw).message)
    return set()
