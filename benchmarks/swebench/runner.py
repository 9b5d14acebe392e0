"""Takes the instances through a board of their own, a batch at a time, within the total budget."""

from decimal import Decimal
from pathlib import Path

import msgspec
import tomlkit
from msgspec.structs import replace

from benchmarks.swebench.instances import Instance, Problem
from benchmarks.swebench.results import is_finished, met_fault, task_of, wants_clarification
from benchmarks.swebench.secrecy import copy_past
from blackboard import atomic
from blackboard.board import Board
from blackboard.calls import task_calls, total
from blackboard.inbox import is_in_inbox
from blackboard.removal import remove
from pizarra.inbox.post import post_answer, post_task
from pizarra.supervisor.loop import Options, check_credentials, supervise
from pizarra.tasks.settings import Settings, dollars
from pizarra.ui.cli.signals import stop_requests
from pizarra.ui.terminal.plain import print_step
from schemas.config import Config
from schemas.errors import PizarraError
from schemas.inbox import Answer, Task
from workspace.git.store import Store

_NOBODY = "Nobody can answer questions. Take the most reasonable reading of the request, and go on."


def spent(board: Board) -> Decimal:
    """By every run on this board. A call that got no reply counts at its worst case."""
    return sum((total(task_calls(board, task_id)) for task_id in board.task_ids()), Decimal(0))


class Runner:
    def __init__(self, board: Board, config: Config, budget: Decimal, keep: bool) -> None:
        self._board = board
        self._budget = budget
        self._keep = keep
        self._config = replace(
            config, daily_budget_usd=float(budget), sandbox="required", notify="", broker="", remote_roles=()
        )

    def run(self, problems: list[Problem]) -> str:
        """Says why it stopped early, if it did."""
        board = self._board
        due = [problem for problem in problems if not is_finished(task_of(board, problem.instance))]
        # Work that is already paid for in part comes first.
        due.sort(key=lambda problem: task_of(board, problem.instance) is None)
        while due:
            batch = self._affordable(due)
            if not batch:
                left, needed = self._budget - spent(board), self._may_spend(due[0].instance)
                return (
                    f"${max(left, 0):.2f} of the budget is left, and {due[0].instance.instance_id} may need "
                    f"${needed:.2f}. Raise --budget to go on."
                )
            self._configure(batch)
            check_credentials(board, Settings(board))
            for problem in batch:
                self._post(problem)
            self._work(batch)
            self._discard_copies(batch)
            due = due[len(batch) :]
        return ""

    def _affordable(self, due: list[Problem]) -> list[Problem]:
        """The meter holds each task to its cap before every call. So the total holds if the caps all fit."""
        left, batch = self._budget - spent(self._board), []
        for problem in due[: self._config.parallel]:
            left -= self._may_spend(problem.instance)
            if left < 0:
                break
            batch.append(problem)
        return batch

    def _may_spend(self, instance: Instance) -> Decimal:
        if task := task_of(self._board, instance):
            return max(task.state.budget_usd - total(task_calls(self._board, task.id)), Decimal(0))
        return dollars(self._config.task_budget_usd)

    def _copy(self, instance: Instance) -> Path:
        # Commands can see this path, and an instance's id holds the number of the pull request that fixed it.
        return self._board.new_repos / instance.digest

    def _configure(self, batch: list[Problem]) -> None:
        repos = {str(self._copy(problem.instance)): problem.settings for problem in batch}
        written = _without_nulls(msgspec.to_builtins(replace(self._config, repos=repos)))
        atomic.replace(self._board.config, tomlkit.dumps(written).encode())

    def _post(self, problem: Problem) -> None:
        board, instance = self._board, problem.instance
        copy = self._copy(instance)
        if not copy.exists():
            copy_past(problem.clone, instance.base_commit, copy)
        task = task_of(board, instance)
        if task and met_fault(task):
            post_answer(board, Answer("answer", task.id, text="Try again."))
        elif not task and not is_in_inbox(board, instance.task_id):
            text = instance.problem_statement
            post_task(board, Task(text, instance.task_id, str(copy), instance.base_commit, skip_gates=True))

    def _work(self, batch: list[Problem]) -> None:
        self._supervise(batch)
        tasks = (task_of(self._board, problem.instance) for problem in batch)
        if asking := [task for task in tasks if task and wants_clarification(task)]:
            for task in asking:
                post_answer(self._board, Answer("answer", task.id, text=_NOBODY))
            self._supervise(batch)

    def _supervise(self, batch: list[Problem]) -> None:
        board, ids = self._board, frozenset(problem.instance.task_id for problem in batch)
        with stop_requests() as stopping:
            options = Options(once=True, only=ids, listeners=[print_step], stopping=stopping)
            supervise(board, Settings(board), options)
        if stopping():
            raise KeyboardInterrupt
        if board.pause_notice.exists():
            raise PizarraError("the provider refuses the key or the balance; mend that, and run this again")

    def _discard_copies(self, batch: list[Problem]) -> None:
        """Hundreds of histories and environments would fill a disk."""
        for problem in batch:
            if not self._keep and is_finished(task_of(self._board, problem.instance)):
                copy = self._copy(problem.instance)
                remove(Store(self._board.work, copy).folder)
                remove(copy)


def _without_nulls(table: dict[str, object]) -> dict[str, object]:
    return {
        name: _without_nulls(value) if isinstance(value, dict) else value
        for name, value in table.items()
        if value is not None
    }
