"""What readers of a board keep to save themselves time. Losing it, or failing to write it, is no error."""

from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from blackboard import atomic
from blackboard.board import Board

T = TypeVar("T")


class Cache:
    """A command leaves it in `work/cache/` for the next. A server, without `writes`, holds it in memory."""

    def __init__(self, board: Board, *, writes: bool = True) -> None:
        self.board = board
        self._folder = board.work / "cache"
        self._writes = writes
        self._held: dict[str, Any] = {}

    def recall(self, name: str, kind: type[T]) -> T | None:
        if name not in self._held:
            with suppress(OSError, msgspec.DecodeError):
                self._held[name] = msgspec.json.decode(
                    (self._folder / f"{name}.json").read_bytes(), type=kind
                )
        return self._held.get(name)

    def keep(self, name: str, value: object) -> None:
        self._held[name] = value
        if self._writes:
            with suppress(OSError):
                atomic.replace(self._folder / f"{name}.json", msgspec.json.encode(value), sync=False)
