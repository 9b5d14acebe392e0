"""`submit --wait`: follows one task, and asks its questions in the terminal."""

import logging
import sys

from blackboard.board import Board
from pizarra.cli.session import print_step
from pizarra.cli.stopping import stop_requests
from pizarra.intake.post import post_answer, post_task
from pizarra.notices.escape import terminal
from pizarra.supervision.follow import Follower
from pizarra.supervision.state import End, Wait
from pizarra.supervision.task import TaskRecord
from schemas.errors import Invalid
from schemas.inbox import Answer, Task

log = logging.getLogger("pizarra")


def submit_and_wait(board: Board, request: Task) -> int:
    task_id = post_task(board, request)
    print(task_id)
    follower = Follower(board, task_id, print_step)
    while True:
        with stop_requests() as stopping:
            task = follower.until_rest(stopping)
        if not isinstance(task.state.next, Wait):
            return 0 if task.state.next == End("done") else 3
        if not _ask(task, task.state.next):
            return 3


def _ask(task: TaskRecord, waiting: Wait) -> bool:
    """False if no answer is given; the task then waits on the board."""
    print(terminal(task.text(waiting.event.notice).partition("\n---\n")[2].rpartition("\n## ")[0]))
    while True:
        print("Your answer (empty leaves it waiting): ", end="", flush=True)
        if not (text := sys.stdin.readline().strip()):
            print()
            return False
        try:
            post_answer(task.board, Answer("answer", task.id, waiting.seq, text))
        except Invalid as error:
            log.error("%s", error)
        else:
            return True
