"""A task's `after`. It enters the board only after those that it names, so the board holds no cycle."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePath

from blackboard import inbox, saving
from blackboard.board import Board
from blackboard.trail import Trail
from pizarra.inbox.task_file import read_inbox_file
from pizarra.inbox.title import slug
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Answer, Task
from schemas.trail import Submitted


@dataclass(frozen=True)
class _Unread:
    """A task in the inbox. A file with no `id` is known by its own name, which its id will start with."""

    name: str
    file: str
    after: tuple[str, ...]


class Batch:
    """The tasks in the inbox. Each file is read once, however many others come after it."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._files: set[str] = set()
        self._waiting: dict[str, _Unread] = {}
        self._may_have_cycle = False

    def is_in_cycle(self, task: Task, file: str) -> bool:
        own, waiting = _unread(task, file), self.waiting()
        if waiting.get(own.name) == own and not self._may_have_cycle:
            return False
        return bool(_cycle(self._board, own, waiting))

    def ahead_of(self, task: Task, file: str) -> str | None:
        """A file in the inbox that must be taken first."""
        ahead = next(_before(self._board, _unread(task, file), self.waiting()), None)
        return ahead.file if ahead else None

    def waiting(self) -> dict[str, _Unread]:
        """By name, as the inbox is now."""
        files = set(os.listdir(self._board.inbox))  # noqa: PTH208
        if files == self._files:
            return self._waiting
        new, self._files = files - self._files, files
        self._waiting = {name: one for name, one in self._waiting.items() if one.file in files}
        for file, message in _messages(self._board.inbox / file for file in new):
            if isinstance(message, Task):
                unread = _unread(message, file)
                self._waiting[unread.name] = unread
        if new:
            self._may_have_cycle = _has_cycle(self._board, self._waiting)
        return self._waiting


def are_on_board(board: Board, task: Task) -> bool:
    """Whether it names each task that it comes after by its id in full."""
    return all(_is_id(board, given) for given in task.after)


def check(board: Board, task: Task, name: str, batch: Batch | None = None) -> tuple[str, ...]:
    """The ids in full. One that is still in the inbox keeps the name that it has there."""
    if task.after and task.review:
        raise Invalid("after: a review is of a fixed change, so it waits for nothing")
    if are_on_board(board, task):
        return tuple(dict.fromkeys(task.after))
    waiting = (batch or Batch(board)).waiting()
    if cycle := _cycle(board, _unread(task, name), waiting):
        raise Invalid(f"after: this is a cycle, so none could ever start: {' -> '.join(cycle)}")
    try:
        return tuple(dict.fromkeys(_found(board, given, waiting) for given in task.after))
    except PizarraError as error:
        raise Invalid(f"after: {error}") from None


def awaited(board: Board, task_id: str) -> set[str]:
    """For a task in the inbox: the ids that it waits for, and the names of the files that come before it."""
    waiting = Batch(board).waiting()
    if not (own := waiting.get(task_id)):
        return set()
    unread = [own, *(waiting[name] for name in _reached(board, own, waiting))]
    found = {one.file.partition(".")[0] for one in unread}
    for given in (given for one in unread for given in one.after):
        with suppress(PizarraError):
            found.add(_found(board, given, waiting))
    return found


def unread_messages(board: Board) -> Iterator[tuple[str, Task | Answer]]:
    """Each readable file in the inbox by its name, and then those that are being taken in."""
    yield from _messages(board.inbox.iterdir())
    yield from _messages(board.taken.glob("*/*"))


def task_named(board: Board, given: str) -> str | None:
    """The task on the board that `after` would mean by that name."""
    try:
        return _found(board, given, {})
    except PizarraError:
        return None


def _found(board: Board, given: str, waiting: dict[str, _Unread]) -> str:
    if _is_id(board, given):
        return given
    if unread := _among(board, given, waiting):
        return unread.name
    return inbox.find_unread(board, given) or _made_from_file(board, given) or board.find(given)


def _is_id(board: Board, given: str) -> bool:
    return "/" not in given and len(given) <= 80 and (board.tasks / given / "head.json").exists()


def _stem(file: str) -> str:
    return slug(PurePath(file).stem)


def _made_from_file(board: Board, given: str) -> str | None:
    """The latest task that came from a file of that name."""
    found, stem = [], _stem(given)
    for task_id in os.listdir(board.tasks):  # noqa: PTH208
        if task_id.rpartition("-")[0] == stem:
            for entry in Trail(board, task_id).entries[:1]:
                if isinstance(entry.event, Submitted) and _stem(entry.event.source) == stem:
                    found.append((entry.at, task_id))
    return max(found)[1] if found else None


def _unread(task: Task, file: str) -> _Unread:
    return _Unread(task.id or _stem(file), file, task.after)


def _messages(paths: Iterable[Path]) -> Iterator[tuple[str, Task | Answer]]:
    for path in paths:
        with suppress(Invalid, OSError):
            if not saving.is_leftover(path.name):
                yield path.name, read_inbox_file(path.name, inbox.read_whole(path)).message


def _among(board: Board, given: str, waiting: dict[str, _Unread]) -> _Unread | None:
    if _is_id(board, given):
        return None
    unread = waiting.get(given) or waiting.get(_stem(given))
    return unread or waiting.get(inbox.find_unread(board, given) or "")


def _before(board: Board, task: _Unread, waiting: dict[str, _Unread]) -> Iterator[_Unread]:
    return filter(None, (_among(board, given, waiting) for given in task.after))


def _reached(board: Board, own: _Unread, waiting: dict[str, _Unread]) -> dict[str, str]:
    """Each task in the inbox that `own` waits for, with one that names it. A cycle has `own` too."""
    named_by: dict[str, str] = {}
    waiting, unvisited = waiting | {own.name: own}, [own]
    while unvisited:
        task = unvisited.pop()
        for earlier in _before(board, task, waiting):
            if earlier.name not in named_by:
                named_by[earlier.name] = task.name
                unvisited.append(earlier)
    return named_by


def _cycle(board: Board, own: _Unread, waiting: dict[str, _Unread]) -> list[str]:
    """The names from `own` back to itself, if there is such a way."""
    named_by = _reached(board, own, waiting)
    if own.name not in named_by:
        return []
    way = [own.name, named_by[own.name]]
    while way[-1] != own.name:
        way.append(named_by[way[-1]])
    return way[::-1]


def _has_cycle(board: Board, waiting: dict[str, _Unread]) -> bool:
    graph = {name: [one.name for one in _before(board, task, waiting)] for name, task in waiting.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return False
