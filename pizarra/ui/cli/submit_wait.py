"""`submit --wait`: follows one task, and asks its questions in the terminal."""

import logging
import sys
from collections.abc import Callable
from functools import partial

from blackboard.board import Board
from blackboard.config import load_config
from blackboard.forge_files import ForgeFiles
from blackboard.lock import is_supervised
from pizarra.flow.steps import End, Wait
from pizarra.inbox.post import post_answer, post_task
from pizarra.reports import notices
from pizarra.supervisor.follower import Follower
from pizarra.supervisor.forge.service import await_news
from pizarra.supervisor.loop import check_can_start
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from pizarra.ui.cli.foreground import watching
from pizarra.ui.cli.signals import stop_requests
from pizarra.ui.terminal.plain import is_terminal
from schemas.errors import Invalid
from schemas.inbox import Answer, Task
from text.escape import terminal
from text.reading import typed_line

log = logging.getLogger("pizarra")


def submit_and_wait(board: Board, request: Task) -> int:
    if not is_supervised(board):
        check_can_start(board, Settings(board))
    task_id = post_task(board, request)
    print(task_id)
    # The table leaves the screen while a question is asked, so each stretch has its own listener.
    follower = Follower(board, task_id, lambda task, entry: listener(task, entry))
    while True:
        with stop_requests() as stopping, watching(board, frozenset({task_id})) as listener:
            task = follower.until_rest(stopping)
            if isinstance(task.state.next, End):
                await_news(task, load_config(board), stopping)
        if not isinstance(task.state.next, Wait):
            _print_ending(task)
            return 0 if task.state.next == End("done") else 3
        if not _get_answer(task, task.state.next):
            log.info('%s goes on waiting; answer it with: pizarra answer %s "…"', task.id, task.id)
            return 3


def _get_answer(task: TaskRecord, waiting: Wait) -> bool:
    """False if no answer is given; the task then waits on the board."""
    ask = _introduce(task, waiting)
    while True:
        try:
            if (answer := ask()) is None:
                return False
            post_answer(task.board, answer)
            return True
        except Invalid as error:
            log.error("%s", error)
            # It may have been answered from the dashboard, and then there is nothing to ask again.
            if TaskRecord.load(task.board, task.id).state.next != waiting:
                return True


def _introduce(task: TaskRecord, waiting: Wait) -> Callable[[], Answer | None]:
    if not (is_terminal() and sys.stdin.isatty()):
        print(terminal(notices.body(task, waiting, commands=True)))
        return partial(_read_line, task, waiting)

    from pizarra.ui.terminal import questions, screen

    console = screen.open_console()
    questions.introduce(console, task, waiting)
    return partial(questions.ask, console, task, waiting)


def _read_line(task: TaskRecord, waiting: Wait) -> Answer | None:
    print("Your answer (empty leaves it waiting): ", end="", flush=True)
    if text := typed_line().strip():
        return Answer("answer", task.id, waiting.seq, text)
    print()
    return None


def _print_ending(task: TaskRecord) -> None:
    if is_terminal():
        from pizarra.ui.terminal import screen, task_view

        console = screen.open_console()
        console.print(task_view.heading(task))
        if task.state.delivered:
            console.print(f"Its report and diff: pizarra show {task.id}", style="quiet")
        elif report := task.report():
            console.print(screen.Report(report))
    if url := ForgeFiles(task.board).pull_url(task.id):
        print(terminal(f"Pull request: {url}"))
