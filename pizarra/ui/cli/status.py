"""List what is ready to merge, the open tasks, and the last ten that ended.

Example: pizarra status --json
"""

import argparse
import gc
import json
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from blackboard import rejected, room
from blackboard.board import Board, open_board
from blackboard.forge_files import ForgeFiles
from blackboard.inbox import find_unread
from blackboard.lock import is_supervised
from blackboard.saving import is_leftover, why_ignored
from pizarra.audit.cached import audited
from pizarra.tasks.labels import counted, urgency
from pizarra.tasks.listing import Listing, Reader
from pizarra.tasks.paused import pause_cause
from pizarra.tasks.status_json import status_json
from pizarra.tasks.summary import Summary, load_summary, unread_summary
from pizarra.ui.terminal.plain import is_terminal
from pizarra.ui.terminal.rows import plain_rows
from text.escape import terminal

# Of the last hundred tasks to end, so that the list is as quick on a large board.
_LOOKED_BACK, _OLDER_READY = 100, 20
# A table takes a second for each thousand rows.
_MOST_IN_A_TABLE = 500


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="only this task")
    parser.add_argument("--all", action="store_true", help="every task")
    parser.add_argument("--json", action="store_true", help="print an array with an object per task")


def run(args: argparse.Namespace) -> int:
    gc.disable()  # The process is short, and on a large board it makes many objects and frees few.
    board = open_board(args.board)
    reader = Reader(board)
    reader.projection.refresh(quick=not args.all)
    found = _chosen(reader, args)
    is_overview = not (args.id or args.json)
    if args.all:
        listing = Listing(reader)
    else:
        branches = {task.branch for task in found}
        listing = Listing.covering(reader, branches, _LOOKED_BACK if is_overview else 0)
    found = [listing.current(task) for task in found]
    if args.json:
        # `json` escapes what could act on a terminal, but is ten times slower when it indents.
        print(msgspec.json.format(json.dumps(msgspec.to_builtins(list(map(status_json, found)))), indent=1))
        return 0
    found = _one_a_family(found)
    older = []
    if is_overview and not args.all:
        shown = {task.id for task in found}
        older = [task_id for task_id in listing.groups()["ready"] if task_id not in shown]
        found += listing.summaries([task_id for task_id in listing.open_reviews() if task_id not in shown])
    found += listing.summaries(older[:_OLDER_READY])
    found = sorted(audited(reader, found), key=urgency)
    if is_overview and not args.all:
        found = [_in_brief(task) for task in found]
    if found:
        _print_rows(found)
    if older[_OLDER_READY:]:
        print("More branches are still to be merged; `pizarra status --all` lists them.")
    for remark in _board_notes(board, found):
        print(terminal(remark))
    return 0


def _chosen(reader: Reader, args: argparse.Namespace) -> list[Summary]:
    board = reader.board
    if not args.id:
        return reader.everything() if args.all else reader.latest()
    if unread := find_unread(board, args.id):
        return [unread_summary(unread)]
    summary = load_summary(board, board.find(args.id))
    return [summary] if summary else []


def _one_a_family(found: list[Summary]) -> list[Summary]:
    """A member is drawn under its parent. It has a row of its own only for a branch that is left behind."""
    by_id = {task.id: task for task in found}
    rows = []
    for task in found:
        head = by_id.get(task.head or "")
        if head is None or (head.state == "cancelled" and task.is_unmerged):
            rows.append(task)
    return rows


def _in_brief(task: Summary) -> Summary:
    """Once a family is merged, its members are of no more interest."""
    if task.state == "done" and task.merge and not task.merge.is_pending:
        return replace(task, members=())
    return task


def _print_rows(found: list[Summary]) -> None:
    if is_terminal() and len(found) <= _MOST_IN_A_TABLE:
        from pizarra.ui.terminal import screen, tables

        console = screen.open_console()
        console.print(tables.task_table(found, console.width))
        return
    print("\n".join(plain_rows(found)))


def _is_capped(task: Summary) -> bool:
    return task.is_capped or any(member.in_hand and member.in_hand.is_capped for member in task.members)


def _board_notes(board: Board, found: list[Summary]) -> list[str]:
    unread = sum(not is_leftover(path.name) for path in board.inbox.iterdir())
    remarks = [] if found else ["No tasks yet."]
    if unread:
        remarks.append(f"Files in the inbox: {unread}.")
    for path in sorted(board.inbox.iterdir()):
        with suppress(FileNotFoundError):
            if why := why_ignored(path.name, path.lstat()):
                remarks.append(f"inbox/{path.name} is ignored: {why}.")
    if room.is_full(board):
        then = "; work goes on when there is room" if is_supervised(board) else ""
        remarks.append(f"No space left on the disk that holds {board.root}{then}.")
    if cause := pause_cause(board):
        remarks.append(f"The board is paused: {cause}; see {board.pause_notice}")
    remarks += [f"A forge needs you; see {notice}" for notice in ForgeFiles(board).notices()]
    if count := len(rejected.standing(board)):
        remarks.append(f"{counted(count, 'rejected file')} in {board.rejected}")
    if count := sum(map(_is_capped, found)):
        remarks.append(
            f"The daily cap holds {counted(count, 'task')}; `daily_budget_usd` in the config raises it."
        )
    for task in found:
        if task.is_open_review:
            moves = f"`pizarra revise {task.id} TEXT` mends it, and `pizarra dismiss {task.id}` sets it aside"
            remarks.append(f"A review found something critical: {moves}.")
    if any(task.needs_you and not task.is_open_review for task in found):
        remarks.append(f"What needs you is in {board.needs_you}")
    has_work = unread or any(task.state == "running" or task.is_capped for task in found)
    if has_work and not is_supervised(board):
        remarks.append("No supervisor is running; start one with `pizarra run`.")
    return remarks
