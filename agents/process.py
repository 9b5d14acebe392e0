"""An agent: one process that serves one role's queue. It is forked, or spawned with `BOARD ROLE`."""

import logging
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

from setproctitle import setproctitle

from agents.jobs import connect, perform
from agents.runtime.step import Step
from blackboard.board import Board
from blackboard.lifeline import SharedBeat, exit_with
from blackboard.queues import Queue
from blackboard.transport import open_queue
from schemas import codec
from schemas.config import Config
from schemas.roles import Role
from schemas.work import Result, WorkItem

log = logging.getLogger("pizarra")

CONFIG_VARIABLE = "PIZARRA_AGENTS_CONFIG"
# Where a spawned agent finds its heartbeat. Its lifeline is its standard input.
BEAT_DESCRIPTOR = 3


def serve(board: Board, queue: Queue, role: Role, beat: Callable[[], None] = lambda: None) -> NoReturn:
    setproctitle(f"pizarra agent {role} --board {board.root}")

    def handle(item: WorkItem, wanted: Callable[[], bool]) -> Result | None:
        outcome = perform(Step(board, item, wanted, connect))
        if outcome is None:
            return None
        return Result(item.task_id, item.attempt, outcome)

    queue.serve(role, handle, beat)


def live(
    board: Board, queue: Callable[[], Queue], role: Role, heartbeat: SharedBeat, lifeline: int
) -> NoReturn:
    """The whole life of an agent that the forkserver tends."""
    try:
        exit_with(lifeline)
        serve(board, queue(), role, heartbeat.beat)
    except BaseException:
        log.exception("the %s agent stopped", role)
        time.sleep(1)  # So that a cause that lasts does not flood the terminal.
    finally:
        os._exit(1)


def _live_spawned(root: str, role: Role) -> NoReturn:
    logging.basicConfig(format="pizarra: %(message)s")
    os.set_inheritable(BEAT_DESCRIPTOR, False)
    config = codec.loads(Config, os.environ.pop(CONFIG_VARIABLE).encode())
    board = Board(Path(root))
    live(board, partial(open_queue, board, config), role, SharedBeat(BEAT_DESCRIPTOR), lifeline=0)


if __name__ == "__main__":
    _live_spawned(sys.argv[1], sys.argv[2])
