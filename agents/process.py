"""An agent: one process that serves one role's queue."""

from collections.abc import Callable
from typing import NoReturn

from setproctitle import setproctitle

from agents.jobs import connect, perform
from agents.runtime.step import Step
from blackboard.board import Board
from blackboard.queues import Queue
from schemas.roles import Role
from schemas.work import Result, WorkItem


def serve(board: Board, queue: Queue, role: Role, beat: Callable[[], None] = lambda: None) -> NoReturn:
    setproctitle(f"pizarra agent {role} --board {board.root}")

    def handle(item: WorkItem, wanted: Callable[[], bool]) -> Result | None:
        outcome = perform(Step(board, item, wanted, connect))
        if outcome is None:
            return None
        return Result(item.task_id, item.attempt, outcome)

    queue.serve(role, handle, beat)
