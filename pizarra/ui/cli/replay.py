"""Run a task again from its stored replies: offline, and with no change to the board or the repository.

Exits 0 if it reaches the same change, and 1, naming the entry, if it does not.

Example: pizarra replay fix-total
"""

import argparse

from blackboard.board import Board, open_board
from pizarra.audit.check import check_task, family_ids
from pizarra.audit.replay import replay
from pizarra.inbox.post import find_task
from pizarra.ui.cli.values import add_id
from schemas.errors import PizarraError


def arguments(parser: argparse.ArgumentParser) -> None:
    add_id(parser)


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    _replay(board, find_task(board, args.id))
    return 0


def _replay(board: Board, task_id: str) -> None:
    task = check_task(board, task_id)
    if task is None:
        raise PizarraError(f"{task_id} has no trail yet")
    replay(task)
    reached = f"the same change, tree {task.change.tree}" if task.change else "the same end, with no change"
    print(f"{task_id}: the replay reaches {reached}")
    for member in family_ids(task):
        _replay(board, member)
