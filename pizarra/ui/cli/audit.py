"""Check trails: their hash chains, their schemas and their artifacts.

Exits 0 if all is whole, else 1, naming each task's first bad file.

Example: pizarra audit --since 2026-12-01 --export december.tar.gz
"""

import argparse
import logging
from contextlib import nullcontext
from pathlib import Path

from agents.workspace.git.repository import find_root
from blackboard.board import Board, open_board
from blackboard.home import expanded
from pizarra.audit import bundle, commits
from pizarra.audit.check import check_task, known_ids
from pizarra.tasks.record import TaskRecord
from pizarra.text.escape import one_line
from pizarra.ui.cli import values
from schemas.errors import Damaged, PizarraError

log = logging.getLogger("pizarra")


def arguments(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("id", nargs="?", metavar="ID", help="only this task")
    which.add_argument("--commit", metavar="SHA", help="only the task that made this commit")
    which.add_argument(
        "--since", type=values.day, metavar="DATE", help="only tasks with entries from then on"
    )
    parser.add_argument("--repo", type=Path, metavar="DIR", help="where the commit is; default: here")
    parser.add_argument("--export", type=Path, metavar="FILE", help="write them to a .tar.gz or .zip bundle")
    parser.add_argument("--bundle", type=Path, metavar="FILE", help="check a bundle in place of the board")


def run(args: argparse.Namespace) -> int:
    with bundle.opened(args.bundle) if args.bundle else nullcontext(open_board(args.board)) as board:
        tasks, whole = _by_commit(board, args) if args.commit else _by_id(board, args)
        if not whole:
            return 1
        entries = sum(len(task.trail.entries) for task in tasks)
        print(f"Whole: {len(tasks)} task{'s' * (len(tasks) != 1)}, {entries} entries.")
        if args.export:
            print(f"Exported to {args.export}, SHA-256 {bundle.export(tasks, args.export)}")
    return 0


def _by_id(board: Board, args: argparse.Namespace) -> tuple[list[TaskRecord], bool]:
    tasks, whole = [], True
    for task_id in [board.find(args.id)] if args.id else known_ids(board):
        try:
            task = check_task(board, task_id)
        except (Damaged, OSError) as error:
            log.error("%s", error)
            whole = False
            continue
        if task and task.trail.entries[-1].at.astimezone().date().isoformat() >= (args.since or ""):
            tasks.append(task)
    return tasks, whole


def _by_commit(board: Board, args: argparse.Namespace) -> tuple[list[TaskRecord], bool]:
    origin = commits.trace(board, args.commit, find_root(expanded(args.repo)) if args.repo else Path.cwd())
    for task in origin.tasks:
        asked = task.state.submitted
        print(one_line(f"{task.id}, found by {origin.found_by}: {asked.title} (asked by {asked.by})"))
    if not origin.same_change:
        raise PizarraError("the trail is whole, but the commit's change is not the one that was delivered")
    return origin.tasks, True
