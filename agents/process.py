"""An agent: one process that serves one role's queue."""

import os
import threading
from collections.abc import Callable
from typing import NoReturn

from setproctitle import setproctitle

from agents.roles import perform
from agents.step import Step
from blackboard.board import Board
from blackboard.queues import Queue
from schemas.base import Role
from schemas.work import Result, WorkItem


def serve(board: Board, queue: Queue, role: Role, beat: Callable[[], None] = lambda: None) -> NoReturn:
    setproctitle(f"pizarra agent {role} --board {board.root}")

    def handle(item: WorkItem, wanted: Callable[[], bool]) -> Result | None:
        outcome = perform(Step(board, item, wanted))
        return None if outcome is None else Result(item.task_id, item.attempt, outcome)

    queue.serve(role, handle, beat)


def exit_with(lifeline: int) -> None:
    """Ends this process when the pipe's other end closes, which the death of its holder does."""

    def wait() -> None:
        while os.read(lifeline, 1):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
