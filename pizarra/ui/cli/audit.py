"""Check the record: trails, artifacts, the outbox, delivered branches and curations.

Exits 0 if all is whole, else 1, naming each task's first bad file.

Example: pizarra audit --since 2026-12-01 --export december.tar.gz
"""

import argparse
import logging
from contextlib import nullcontext
from pathlib import Path

from blackboard.board import Board, open_board
from blackboard.home import expanded
from pizarra.audit import bundle, commits
from pizarra.audit.check import family_ids
from pizarra.audit.witnesses import Witnesses
from pizarra.tasks.record import TaskRecord
from pizarra.ui.cli import values
from schemas.errors import Damaged, PizarraError
from text.escape import one_line
from workspace.git.repository import find_root

log = logging.getLogger("pizarra")


def arguments(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("id", nargs="?", metavar="ID", help="only this task, with its parts or steps")
    which.add_argument("--commit", metavar="SHA", help="only the task that made this commit")
    which.add_argument(
        "--since", type=values.day, metavar="DATE", help="only tasks with entries from then on"
    )
    parser.add_argument("--repo", type=Path, metavar="DIR", help="where the commit is; default: here")
    parser.add_argument("--export", type=Path, metavar="FILE", help="write them to a .tar.gz or .zip bundle")
    parser.add_argument("--bundle", type=Path, metavar="FILE", help="check a bundle in place of the board")


def run(args: argparse.Namespace) -> int:
    opened = bundle.opened(args.bundle) if args.bundle else nullcontext(open_board(args.board))
    with opened as board:
        if args.commit:
            tasks = _by_commit(board, args)
        else:
            tasks, whole = _by_id(board, args)
            if not whole:
                return 1
        entries = sum(len(task.trail.entries) for task in tasks)
        noun = "task" if len(tasks) == 1 else "tasks"
        print(f"Whole: {len(tasks)} {noun}, {entries} entries.")
        if args.export:
            print(f"Exported to {args.export}, SHA-256 {bundle.export(tasks, args.export)}")
    return 0


def _by_id(board: Board, args: argparse.Namespace) -> tuple[list[TaskRecord], bool]:
    tasks, whole = [], True
    witnesses = Witnesses(board)
    ids = witnesses.task_ids()
    if args.id:
        ids = [args.id if args.id in ids else board.find(args.id)]
    for task_id in ids:
        try:
            task = witnesses.check_task(task_id)
            if task and args.id:
                ids += family_ids(task)
        except (Damaged, OSError) as error:
            log.error("%s", error)
            whole = False
            continue
        if task and task.trail.entries[-1].at.astimezone().date().isoformat() >= (args.since or ""):
            tasks.append(task)
    if not args.id:
        for folder in witnesses.curation_folders():
            try:
                witnesses.check_curation(folder)
            except (Damaged, OSError) as error:
                log.error("%s", error)
                whole = False
    return tasks, whole


def _by_commit(board: Board, args: argparse.Namespace) -> list[TaskRecord]:
    repo = find_root(expanded(args.repo)) if args.repo else Path.cwd()
    origin = commits.trace(board, args.commit, repo)
    for task in origin.tasks:
        asked = task.state.submitted
        print(one_line(f"{task.id}, found by {origin.found_by}: {asked.title} (asked by {asked.by})"))
    if origin.fault:
        raise PizarraError(f"the trail is whole, but {origin.fault}")
    if origin.is_copy:
        print("This is a copy of the delivered change. Its message, author and parent are not checked.")
    return origin.tasks
