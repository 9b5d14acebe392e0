"""A worker with a handler for the queue tests: `python -m tests.blackboard.queues.worker BOARD`.

It notes each item that it starts in `started`. It holds the task "held" until that is no longer wanted.
"""

import sys
import time

from blackboard.board import open_board
from blackboard.config import load_config
from blackboard.transport import open_queue
from schemas.outcomes import Scoped
from schemas.work import Result


def handle(item, wanted):
    with (board.root / "started").open("a") as file:
        file.write(f"{item.key}\n")
    while item.task_id == "held":
        if not wanted():
            (board.root / "let-go").touch()
            return None
        time.sleep(0.02)
    return Result(item.task_id, item.attempt, Scoped())


if __name__ == "__main__":
    board = open_board(sys.argv[1])
    open_queue(board, load_config(board)).serve("scope_governor", handle, lambda: None)
