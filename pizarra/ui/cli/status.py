"""List what is ready to merge, the open tasks, and the last ten that ended.

Example: pizarra status --json
"""

import argparse
import json

from blackboard import room
from blackboard.board import Board, open_board
from blackboard.cache import Cache
from blackboard.inbox import find_unread
from blackboard.lock import is_supervised
from blackboard.saving import is_leftover
from pizarra.tasks.catalog import cards
from pizarra.tasks.labels import note, urgency
from pizarra.tasks.merge import merges
from pizarra.tasks.summary import Summary, load_summary, summaries, unread_summary, with_merge, with_merges
from pizarra.text.escape import one_line, terminal
from pizarra.ui.terminal.plain import is_terminal

_OLDER_READY = 20


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="only this task")
    parser.add_argument("--all", action="store_true", help="every task")
    parser.add_argument("--json", action="store_true", help="print an array with an object per task")


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    if args.id and (unread := find_unread(board, args.id)):
        found = [unread_summary(unread)]
    elif args.id:
        found = list(filter(None, [load_summary(board, board.find(args.id))]))
    else:
        found = summaries(board, args.all)
    if args.json:
        print(json.dumps([task.printed() for task in with_merges(board, found)], indent=1))
        return 0
    found, left_out = (with_merges(board, found), 0) if args.id or args.all else _with_ready(board, found)
    found.sort(key=urgency)
    if found and is_terminal():
        from pizarra.ui.terminal import screen, tables

        console = screen.open_console()
        console.print(tables.task_table(found, console.width))
    else:
        width = max((len(task.id) for task in found), default=0)
        for task in found:
            print(f"{task.id:{width}}  {_state(task):10}  ${task.cost_usd:.4f}  {one_line(_note(task))}")
    if left_out:
        print(f"{left_out:,} more are ready to merge; `pizarra status --all` lists them.")
    for remark in _remarks(board, found):
        print(terminal(remark))
    return 0


def _with_ready(board: Board, recent: list[Summary]) -> tuple[list[Summary], int]:
    """Adds older tasks that are still to be merged, and counts those that there is no room for."""
    cache = Cache(board)
    known, shown = merges(cache, cards(cache)), {task.id for task in recent}
    older = [
        merge.task_id for merge in known.values() if merge.status == "ready" and merge.task_id not in shown
    ]
    added = filter(None, (load_summary(board, task_id) for task_id in older[-_OLDER_READY:]))
    return [with_merge(task, known) for task in (*added, *recent)], len(older[:-_OLDER_READY])


def _state(task: Summary) -> str:
    return task.merge.status if task.state == "done" and task.merge else task.state


def _note(task: Summary) -> str:
    if task.state == "waiting":
        return f"{task.reason}: {task.detail[:200]}" if task.reason else f"for {task.waiting_for}"
    if task.state != "running" and task.branch:
        return note(task)
    return task.step or task.branch or task.title


def _remarks(board: Board, found: list[Summary]) -> list[str]:
    unread = sum(not is_leftover(path.name) for path in board.inbox.iterdir())
    remarks = [] if found else ["No tasks yet."]
    if unread:
        remarks.append(f"Files in the inbox: {unread}.")
    if room.is_full(board):
        remarks.append(f"No space left on the disk that holds {board.root}; work goes on when there is room.")
    if board.pause_notice.exists():
        remarks.append(f"The board is paused; see {board.pause_notice}")
    if any(task.state == "waiting" for task in found):
        remarks.append(f"What needs you is in {board.needs_you}")
    if (unread or any(task.state == "running" for task in found)) and not is_supervised(board):
        remarks.append("No supervisor is running; start one with `pizarra run`.")
    return remarks
