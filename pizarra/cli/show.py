"""Tell one task's story: its steps, its report or its question, and its diff.

Example: pizarra show fix-total
"""

import argparse

from blackboard.board import open_board
from pizarra.cli.deciding import add_id
from pizarra.intake.post import find_task
from pizarra.notices.escape import terminal
from pizarra.supervision.task import TaskRecord
from pizarra.terminal.plain import is_terminal
from pizarra.views import story


def arguments(parser: argparse.ArgumentParser) -> None:
    add_id(parser)


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    task = TaskRecord.load(board, find_task(board, args.id))
    if is_terminal():
        from pizarra.terminal import screen, telling

        screen.open_console().print(*telling.tell(task))
        return 0
    for entry in task.trail.entries:
        print(story.line(entry))
    last = task.trail.entries[-1].event
    shown = getattr(last, "report", None) or getattr(last, "notice", None)
    print(terminal(f"\n{task.text(shown) if shown else task.request.task}"))
    if task.state.change:
        print(terminal(task.text(task.state.change.diff)))
    return 0
