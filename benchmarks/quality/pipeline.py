"""A task through Pizarra, gates included, on a board of its own."""

import subprocess
import sys

from benchmarks.quality.attempt import Attempt, Solution
from benchmarks.quality.cases import TEST_COMMAND
from blackboard.board import open_board
from blackboard.calls import task_calls
from pizarra.inbox.post import post_task
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.summary import summarise
from schemas.inbox import Task
from workspace.git.draft import Draft
from workspace.git.store import Store


def solve(attempt: Attempt) -> Solution:
    case, board, repo = attempt.case, open_board(attempt.folder / "board"), attempt.folder / "repo"
    board.config.write_text(attempt.config)
    case.make_repository(repo)
    post_task(board, Task(case.request, case.name, str(repo), test=TEST_COMMAND))
    command = [sys.executable, "-m", "pizarra", "run", "--once", "--board", str(board.root)]
    if subprocess.run(command, stdout=sys.stderr).returncode not in (0, 3) or board.pause_notice.exists():
        sys.exit("the board could not run")
    for call in task_calls(board, case.name):
        if call.usage:
            attempt.count(call.usage, call.cost_usd)
    task = TaskRecord.load(board, case.name)
    change = task.change
    code = Draft(Store(board.work, repo), change.tree).text(case.file) if change else None
    return Solution(code, bool(summarise(task).branch))
