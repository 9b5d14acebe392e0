"""The files in `rejected/` that a person has yet to deal with.

One is dealt with when it is moved away, dismissed, or sent again under its name and taken in. Dismissing
deletes nothing: it leaves a mark in `index/dismissed/`."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from blackboard import atomic
from blackboard.board import Board

_CAUSE = ".error.txt"


@dataclass(frozen=True)
class Rejection:
    """`stamp` is when its cause was written. It tells this file from a later one of the same name."""

    path: Path
    stamp: int

    @property
    def name(self) -> str:
        return os.fsencode(self.path.name).decode(errors="replace")

    @property
    def key(self) -> str:
        return f"{self.stamp:x}-{os.fsencode(self.path.name).hex()[-160:]}"

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.stamp / 1e9, UTC)

    def cause(self) -> str:
        with suppress(OSError):
            return Path(f"{self.path}{_CAUSE}").read_text(errors="replace").strip()
        return ""


def standing(board: Board) -> list[Rejection]:
    """Newest first."""
    found = []
    with suppress(FileNotFoundError), os.scandir(board.rejected) as entries:
        for entry in entries:
            path = entry.path.removesuffix(_CAUSE)
            # A rejected file may itself be a link with such a name.
            if path != entry.path and entry.is_file(follow_symlinks=False) and os.path.lexists(path):
                found.append(Rejection(Path(path), entry.stat().st_mtime_ns))
    dismissed = {path.name for path in board.index.glob("dismissed/*")} if found else set()
    return sorted((one for one in found if one.key not in dismissed), key=lambda one: -one.stamp)


def dismiss(board: Board, rejection: Rejection) -> None:
    atomic.replace(board.index / "dismissed" / rejection.key, b"", sync=False)


def dismiss_namesakes(board: Board, name: str) -> None:
    """A file of this name has now been taken in."""
    stem = Path(name).stem[:40]
    for rejection in standing(board):
        if rejection.name.startswith(stem) and rejection.cause().startswith(f"inbox/{name}: "):
            dismiss(board, rejection)
