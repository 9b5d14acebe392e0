"""The inbox: posting a file, taking it once it is whole, and setting aside one that cannot be used."""

import os
import re
import secrets
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from blackboard import atomic
from blackboard.board import Board
from schemas.errors import Invalid

GRACE_S = 2.0
DIFF_SUFFIXES = (".diff", ".patch")


@dataclass(frozen=True)
class Taken:
    """A file in `inbox/.taken/TICKET/`, from where a restart takes it up again."""

    path: Path

    @property
    def ticket(self) -> str:
        return self.path.parent.name

    @property
    def name(self) -> str:
        return os.fsencode(self.path.name).decode(errors="replace")

    def release(self) -> None:
        self.path.unlink(missing_ok=True)
        self.path.parent.rmdir()


def read_whole(path: Path) -> bytes:
    found = path.lstat()
    if not stat.S_ISREG(found.st_mode):
        kind = "a special file"
        if stat.S_ISDIR(found.st_mode):
            kind = "a folder"
        elif stat.S_ISLNK(found.st_mode):
            kind = "a link"
        raise Invalid(f"this is {kind}; put the task file itself in the inbox")
    megabytes = 20 if path.suffix.lower() in DIFF_SUFFIXES else 1
    if found.st_size > megabytes * 2**20:
        raise Invalid(f"the file is too large: {found.st_size:,} bytes is over the limit of {megabytes} MB")
    try:
        return path.read_bytes()
    except PermissionError:
        raise Invalid("the supervisor has no permission to read this file") from None


def take(board: Board, path: Path) -> Taken:
    folder = board.taken / f"{time.time_ns():x}{secrets.token_hex(2)}"
    atomic.make_folder(folder)
    taken = Taken(path.rename(folder / path.name))
    atomic.sync_folder(folder)
    return taken


def already_taken(board: Board) -> list[Taken]:
    folders = sorted(board.taken.glob("*/"))
    found = [Taken(path) for folder in folders for path in folder.iterdir()]
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()  # Succeeds only where a kill left it empty.
    return found


def reject(board: Board, taken: Taken, cause: str) -> Path:
    """Moves the file, whole, to `rejected/`, beside the cause. An earlier file of its name is kept."""
    # Cut by bytes, so that the longest name still has room for its number and for `.error.txt`.
    stem = os.fsdecode(os.fsencode(taken.path.stem)[:200])
    suffix = os.fsdecode(os.fsencode(taken.path.suffix)[:20])
    target, number = board.rejected / f"{stem}{suffix}", 1
    while os.path.lexists(target):
        number += 1
        target = board.rejected / f"{stem}-{number}{suffix}"
    atomic.replace(target.with_name(f"{target.name}.error.txt"), f"{cause}\n".encode(errors="replace"))
    taken.path.rename(target)
    atomic.sync_folder(board.rejected)
    taken.release()
    return target


def post(board: Board, name: str, data: bytes) -> None:
    """The one way in which Pizarra's own commands ask anything of the supervisor."""
    atomic.create(board.inbox / f"{name}.json", data)


def is_arriving(board: Board, task_id: str) -> bool:
    """In the inbox, or taken from it and yet to get its first entry."""
    return is_in_inbox(board, task_id) or any(board.taken.glob(f"*/{task_id}.json"))


def find_unread(board: Board, prefix: str) -> str | None:
    """The one submitted task that `prefix` names, if it has no trail yet."""
    if not re.fullmatch(r"[\w-]{1,80}", prefix) or (board.tasks / prefix / "head.json").exists():
        return None
    # The inbox first: a file goes from there to `.taken`, and then gets its trail.
    files = [*board.inbox.glob(f"{prefix}*.json"), *board.taken.glob(f"*/{prefix}*.json")]
    ids = {path.stem for path in files if "." not in path.stem}
    if prefix in ids:
        return prefix
    return ids.pop() if len(ids) == 1 and not any(board.tasks.glob(f"{prefix}*/head.json")) else None


def is_in_inbox(board: Board, task_id: str) -> bool:
    return "/" not in task_id and os.path.lexists(board.inbox / f"{task_id}.json")
