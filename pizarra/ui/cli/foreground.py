"""A supervisor in a terminal: what it says at the start, and then a live table or a line for each step."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path

from blackboard.board import Board
from pizarra.supervisor.loop import Options, supervise
from pizarra.supervisor.open_tasks import Listener
from pizarra.tasks.settings import Settings
from pizarra.ui.cli.signals import stop_requests
from pizarra.ui.terminal.plain import is_terminal, print_step
from text.escape import terminal
from workspace.sandbox import isolation


def run_board(board: Board, settings: Settings, options: Options) -> int:
    listener: Listener = print_step

    # Nothing is drawn until the board is ours, so that an error at the start stands alone.
    def started() -> None:
        nonlocal listener
        _print_banner(_banner(board, settings, options.default_repo))
        listener = stack.enter_context(watching(board, options.only))

    with stop_requests() as stopping:
        with ExitStack() as stack:
            listeners: list[Listener] = [lambda task, entry: listener(task, entry)]
            options = replace(options, listeners=listeners, stopping=stopping, started=started)
            code = supervise(board, settings, options)
        if stopping():
            print("Stopped. Open tasks go on at the next start.")
    return code


def watching(board: Board, only: frozenset[str] | None) -> AbstractContextManager[Listener]:
    if not is_terminal():
        return nullcontext(print_step)

    from pizarra.ui.terminal import live, screen

    return live.LiveTable(board, screen.open_console(), only)


def _banner(board: Board, settings: Settings, repo: Path | None) -> dict[str, str]:
    config = settings.config
    roles: dict[str, list[str]] = {}
    for role, model in settings.models.roles.items():
        roles.setdefault(model, []).append(role)
    models = "; ".join(f"{model} ({', '.join(names)})" for model, names in roles.items())
    if not settings.models.has_reviewer:
        models = f"{config.local_model} (local: no tester and no reviewer, so your tests decide)"
    return {
        "Inbox": str(board.inbox),
        "Repository": str(repo or "the one that each task names, else a new empty one"),
        "Models": models,
        "Budgets": f"${config.task_budget_usd:.2f} a task, ${config.daily_budget_usd:.2f} a day",
        "Sandbox": isolation.describe(config.sandbox),
    }


def _print_banner(facts: dict[str, str]) -> None:
    if is_terminal():
        from pizarra.ui.terminal import screen, tables

        screen.open_console().print(tables.banner(facts))
    else:
        print(*(terminal(f"{name:11}{value}\n") for name, value in facts.items()), sep="")
