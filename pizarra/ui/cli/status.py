"""List what is ready to merge, the open tasks, and the last ten that ended.

Example: pizarra status --json
"""

import argparse
import json
from contextlib import suppress

from blackboard import rejected, room
from blackboard.board import Board, open_board
from blackboard.cache import Cache
from blackboard.forge_files import ForgeFiles
from blackboard.inbox import find_unread
from blackboard.lock import is_supervised
from blackboard.saving import is_leftover, why_ignored
from pizarra.audit.standing import audited
from pizarra.tasks.labels import counted, label, note, urgency
from pizarra.tasks.listing import Listing
from pizarra.tasks.summary import Summary, load_summary, summaries, unread_summary
from pizarra.ui.terminal.plain import is_terminal
from text.escape import one_line, terminal

# Of the last hundred tasks to end, so that the list is as quick on a large board.
_LOOKED_BACK, _OLDER_READY = 100, 20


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
    cache = Cache(board)
    is_overview = not (args.id or args.json)
    listing = Listing(cache) if args.all else Listing.covering(cache, found, _LOOKED_BACK * is_overview)
    found = [listing.current(task) for task in found]
    if args.json:
        print(json.dumps([task.printed() for task in found], indent=1))
        return 0
    shown = {task.id for task in found}
    older = [task_id for task_id in listing.groups()["ready"] if task_id not in shown] if is_overview else []
    found += filter(None, map(listing.summary, older[:_OLDER_READY]))
    found = sorted(audited(cache, found), key=urgency)
    if found and is_terminal():
        from pizarra.ui.terminal import screen, tables

        console = screen.open_console()
        console.print(tables.task_table(found, console.width))
    else:
        width = max((len(task.id) for task in found), default=0)
        for task in found:
            print(f"{task.id:{width}}  {_state(task):10}  {task.cost:.4f}  {one_line(_note(task))}")
    if older[_OLDER_READY:]:
        print("More branches are still to be merged; `pizarra status --all` lists them.")
    for remark in _remarks(board, found):
        print(terminal(remark))
    return 0


def _state(task: Summary) -> str:
    return task.merge.status if task.state == "done" and task.merge else task.state


def _note(task: Summary) -> str:
    if task.state == "waiting":
        return f"{task.reason}: {task.detail[:200]}" if task.reason else f"for {task.waiting_for}"
    if task.state != "running" and task.branch:
        return note(task)
    if task.panel or (task.part and task.part.state == "waiting"):
        return f"{label(task)}: {task.step or task.title}"
    return task.step or task.branch or task.title


def _remarks(board: Board, found: list[Summary]) -> list[str]:
    unread = sum(not is_leftover(path.name) for path in board.inbox.iterdir())
    remarks = [] if found else ["No tasks yet."]
    if unread:
        remarks.append(f"Files in the inbox: {unread}.")
    for path in sorted(board.inbox.iterdir()):
        with suppress(FileNotFoundError):
            if why := why_ignored(path.name, path.lstat()):
                remarks.append(f"inbox/{path.name} is ignored: {why}.")
    if room.is_full(board):
        remarks.append(f"No space left on the disk that holds {board.root}; work goes on when there is room.")
    if board.pause_notice.exists():
        remarks.append(f"The board is paused; see {board.pause_notice}")
    remarks += [f"A forge needs you; see {notice}" for notice in ForgeFiles(board).notices()]
    if count := len(rejected.standing(board)):
        remarks.append(f"{counted(count, 'rejected file')} in {board.rejected}")
    if count := sum(task.is_capped for task in found):
        remarks.append(
            f"The daily cap holds {counted(count, 'task')}; `daily_budget_usd` in the config raises it."
        )
    if any(task.state == "waiting" and not task.is_capped for task in found):
        remarks.append(f"What needs you is in {board.needs_you}")
    if (unread or any(task.state == "running" for task in found)) and not is_supervised(board):
        remarks.append("No supervisor is running; start one with `pizarra run`.")
    return remarks
