"""Tell one task's story: its steps, its plan, its report or its question, and its diff.

Example: pizarra show fix-total
"""

import argparse

from blackboard.board import open_board
from pizarra.audit.cached import audited
from pizarra.flow.steps import Wait
from pizarra.inbox.post import find_task
from pizarra.reports import notices
from pizarra.tasks import timeline
from pizarra.tasks.in_hand import in_hand
from pizarra.tasks.listing import Reader, current_summary
from pizarra.tasks.record import TaskRecord
from pizarra.ui.cli.values import add_id
from pizarra.ui.terminal.plain import is_terminal
from pizarra.ui.terminal.rows import plain_rows
from schemas.errors import Damaged
from text.escape import terminal


def arguments(parser: argparse.ArgumentParser) -> None:
    add_id(parser)


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    try:
        return _show(TaskRecord.load(board, find_task(board, args.id)))
    except Damaged as damage:
        raise Damaged(f"the audit fails: {damage}") from None


def _show(task: TaskRecord) -> int:
    reader = Reader(task.board)
    [summary] = audited(reader, [current_summary(reader, task)], every=True)
    if summary.damage:
        print(terminal(f"The audit fails, so what follows may not be what was said: {summary.damage}\n"))
    if is_terminal():
        from pizarra.ui.terminal import screen, task_view

        screen.open_console().print(*task_view.story(task))
        return 0
    for entry in task.trail.entries:
        print(timeline.line(entry, task))
    if task.children:
        print("", *plain_rows([summary]), sep="\n")
    step = task.state.next
    shown = task.text(step.event.notice) if isinstance(step, Wait) else task.report()
    print(terminal(f"\n{shown or task.request.task}"))
    if progress := notices.progress(task):
        print(terminal(f"\n{progress}"))
    work = in_hand(task)
    if work and work.command:
        print(terminal(f"Latest command:\n{work.transcript}\n"))
    if work and work.diff:
        print(terminal(f"Work so far:\n{work.diff.decode(errors='replace')}"))
    elif task.change:
        print(terminal(task.text(task.change.diff)))
    return 0
