"""What can be deleted from a board with nothing lost."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from blackboard import artifacts
from blackboard.board import Board
from blackboard.removal import remove
from pizarra.flow.steps import End
from pizarra.inbox import dependencies
from pizarra.tasks.card import Card
from pizarra.tasks.merge import Merge, Merges
from pizarra.tasks.patches import waiting_patches
from pizarra.tasks.projection import Projection
from pizarra.tasks.record import TaskRecord
from schemas.errors import PizarraError
from schemas.inbox import Answer
from workspace.git import snapshots
from workspace.git.command import GitError
from workspace.git.store import Store
from workspace.sandbox import warm


def strays(board: Board) -> Iterator[Path]:
    """What lost attempts left in tasks that are done. Call files stay: they are the record of money."""
    for task in filter(None, (_load(board, task_id) for task_id in board.task_ids())):
        if task.state.next == End("done"):
            named = {
                board.root / ref.path for entry in task.trail.entries for ref in artifacts.named_in(entry)
            }
            yield from (p for p in board.artifacts(task.id).iterdir() if p.is_file() and p not in named)


def caches(board: Board) -> Iterator[Path]:
    """Only for the holder of the supervisor's lock."""
    tasks = [_load(board, task_id) for task_id in Projection(board).refresh().open_ids()]
    yield from (warm.set_aside(board.work, path) for path in list(board.work.glob("checkouts/*")))
    yield from board.work.glob("repos/*/index-*")
    yield from board.queues.glob("damaged/*")
    yield from board.queues.glob("workers/*")
    yield from board.queues.glob(".*.tmp")
    # A task that cannot be read may have work in any of the repositories.
    if None not in tasks:
        still_open = (task for task in tasks if task and not isinstance(task.state.next, End))
        needed = {Store(board.work, task.repo).folder for task in still_open}
        unneeded = [folder for folder in board.work.glob("repos/*") if folder not in needed]
        yield from (warm.set_aside(board.work, folder) for folder in unneeded)
    for kept in (*board.work.glob("repos/*/warm"), *board.work.glob("repos/*/builds")):
        yield warm.set_aside(board.work, kept)


def merged_branches(board: Board) -> list[Merge]:
    """Those whose every change is in their target's history, and that no checkout or task still needs."""
    known, needed = _known_and_needed(board)
    found = []
    for merge in Merges(board, afresh=True).of(known).values():
        branch = merge.branch
        if not merge.is_exact or not branch or branch.is_checked_out:
            continue
        if merge.task_id not in needed and branch.tip not in needed:
            found.append(merge)
    return found


def spent_snapshots(board: Board) -> list[tuple[Path, str, str]]:
    """The repository, ref and commit of this board's private work that no task or waiting patch stands on."""
    known, needed = _known_and_needed(board)
    needed |= waiting_patches(board, known).keys()
    ours: dict[Path, set[str]] = defaultdict(set)
    in_use: dict[Path, set[str]] = defaultdict(set)
    for card in known.values():
        repo, commits = board.repo_now(Path(card.repo)), set(card.holds)
        if card.delivery:
            commits.add(card.delivery.commit)
        ours[repo] |= commits
        in_use[repo] |= commits if card.id in needed else commits & needed
    found = []
    for repo, commits in ours.items():
        with suppress(GitError):  # The repository, or a commit that a task needs, is gone.
            held = snapshots.kept(repo, in_use[repo]) if in_use[repo] else {}
            for ref, commit in snapshots.kept(repo).items():
                if commit in commits and ref not in held:
                    found.append((repo, ref, commit))
    return found


def _known_and_needed(board: Board) -> tuple[dict[str, Card], set[str]]:
    """The tasks, and the ids and commits that open or unread ones need."""
    # The inbox first: a file leaves it only after its task is on the board.
    needed = _needed_by_inbox(board)
    projection = Projection(board).refresh()
    known = projection.cards()
    if any(task_id not in known for task_id in projection.open_ids()):
        return {}, set()  # A task that cannot be read may need anything, so nothing is offered.
    needed |= {card.id for card in known.values() if card.stage != "ended"}
    return known, _with_foundations(needed, known)


def _needed_by_inbox(board: Board) -> set[str]:
    """The ids of the tasks, and the commits, that unread files name."""
    names: list[str] = []
    found: set[str | None] = set()
    for _, message in dependencies.unread_messages(board):
        if isinstance(message, Answer):
            names.append(message.task_id)
            continue
        names += message.after + message.integrate
        for revisions in (message.base, message.review):
            found.update(re.findall(r"pizarra/([\w-]+)", revisions or ""))
        found.add(message.pinned.commit if message.pinned else message.base)
    found.update(dependencies.task_named(board, name) for name in names)
    return set(filter(None, found))


def _with_foundations(needed: set[str], known: dict[str, Card]) -> set[str]:
    """`needed` are ids and commits. To them comes what the open ones wait for, integrate or start from."""
    below: dict[str, list[str]] = defaultdict(list)
    for card in known.values():
        if card.stage != "ended":
            below[card.id] += card.holds + card.needs
            if card.comes_from:
                below[card.id].append(card.comes_from)
        if card.delivery:
            below[card.delivery.commit].append(card.id)
        if card.parent and not card.is_follow_up:
            below[card.parent].append(card.id)
    found: set[str] = set()
    waiting = list(needed)
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += below[name]
    return found


def free(paths: Iterable[Path]) -> int:
    """Deletes `paths`, and returns how many bytes they held."""
    return sum(remove(path) for path in paths)


def _load(board: Board, task_id: str) -> TaskRecord | None:
    try:
        return TaskRecord.load(board, task_id)
    except PizarraError:
        return None
