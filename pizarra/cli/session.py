"""A supervisor in a terminal: what it says at the start, and a line for each step."""

from dataclasses import replace
from pathlib import Path

from agents.workspace import sandbox
from blackboard.board import Board
from pizarra.cli.stopping import stop_requests
from pizarra.notices.escape import terminal
from pizarra.supervision.settings import Settings
from pizarra.supervision.supervisor import Options, supervise
from pizarra.supervision.task import TaskRecord
from pizarra.views import story
from schemas.trail import Entry


def run_board(board: Board, settings: Settings, options: Options) -> int:
    def started() -> None:
        for name, value in banner(board, settings, options.default_repo).items():
            print(terminal(f"{name:11}{value}"))
        print()

    with stop_requests() as stopping:
        options = replace(options, listeners=[print_step], stopping=stopping, started=started)
        code = supervise(board, settings, options)
        if stopping():
            print("Stopped. Open tasks go on at the next start.")
    return code


def banner(board: Board, settings: Settings, repo: Path | None) -> dict[str, str]:
    config = settings.config
    roles: dict[str, list[str]] = {}
    for role, model in settings.models.roles.items():
        roles.setdefault(model, []).append(role)
    return {
        "Inbox": str(board.inbox),
        "Repository": str(repo or "the one that each task names, else a new empty one"),
        "Models": "; ".join(f"{model} ({', '.join(names)})" for model, names in roles.items()),
        "Budgets": f"${config.task_budget_usd:.2f} a task, ${config.daily_budget_usd:.2f} a day",
        "Sandbox": sandbox.describe(config.sandbox),
    }


def print_step(task: TaskRecord, entry: Entry) -> None:
    print(story.line(entry))
    if entry.kind in ("asked", "escalated"):
        print(terminal(f"          see {task.board.notice(task.id)}"))
    elif entry.kind in ("delivered", "concluded"):
        print(terminal(f"          see {task.board.outbox / task.id}.md"))
