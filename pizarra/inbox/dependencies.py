"""A task's `after`. It enters the board only after those that it names, so the board holds no cycle."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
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


def is_early(board: Board, task: Task, name: str, fresh: bool) -> bool:
    """Whether a task that it names is still in the inbox or, for a `fresh` file, may be about to arrive."""
    if all(_is_id(board, given) for given in task.after):
        return False
    own = _unread(task, name)
    chains = list(_chains(board, own, _in_inbox(board)))
    return (fresh or bool(chains)) and not any(chain[-1].name == own.name for chain in chains)


def check(board: Board, task: Task, name: str) -> tuple[str, ...]:
    """The ids in full. One that is still in the inbox keeps the name that it has there."""
    if not task.after:
        return ()
    if task.review:
        raise Invalid("after: a review is of a fixed change, so it waits for nothing")
    own, waiting = _unread(task, name), _in_inbox(board)
    for chain in _chains(board, own, waiting):
        if chain[-1].name == own.name:
            cycle = " -> ".join(one.name for one in chain)
            raise Invalid(f"after: this is a cycle, so none could ever start: {cycle}")
    try:
        return tuple(dict.fromkeys(_found(board, given, waiting) for given in task.after))
    except PizarraError as error:
        raise Invalid(f"after: {error}") from None


def awaited(board: Board, task_id: str) -> set[str]:
    """For a task in the inbox: the ids that it waits for, and the names of the files that come before it."""
    waiting = _in_inbox(board)
    if not (own := waiting.get(task_id)):
        return set()
    unread = [own, *(chain[-1] for chain in _chains(board, own, waiting))]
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
    for task_id in board.task_ids():
        if task_id.rpartition("-")[0] == stem:
            for entry in Trail(board, task_id).entries[:1]:
                if isinstance(entry.event, Submitted) and _stem(entry.event.source) == stem:
                    found.append((entry.at, task_id))
    return max(found)[1] if found else None


def _unread(task: Task, file: str) -> _Unread:
    return _Unread(task.id or _stem(file), file, task.after)


def _in_inbox(board: Board) -> dict[str, _Unread]:
    messages = _messages(board.inbox.iterdir())
    found = [_unread(message, name) for name, message in messages if isinstance(message, Task)]
    return {one.name: one for one in found}


def _messages(paths: Iterable[Path]) -> Iterator[tuple[str, Task | Answer]]:
    for path in paths:
        with suppress(Invalid, OSError):
            if not saving.is_leftover(path.name):
                yield path.name, read_inbox_file(path.name, inbox.read_whole(path)).message


def _among(board: Board, given: str, waiting: dict[str, _Unread]) -> _Unread | None:
    if _is_id(board, given):
        return None
    names = (given, _stem(given), inbox.find_unread(board, given))
    return next((waiting[name] for name in names if name in waiting), None)


def _chains(board: Board, own: _Unread, waiting: dict[str, _Unread]) -> Iterator[list[_Unread]]:
    """One way from `own` to each task in the inbox that it waits for, itself included if there is a cycle."""
    waiting, chains, seen = waiting | {own.name: own}, [[own]], set()
    while chains:
        chain = chains.pop()
        for given in chain[-1].after:
            if (unread := _among(board, given, waiting)) and unread.name not in seen:
                seen.add(unread.name)
                chains.append([*chain, unread])
                yield chains[-1]
