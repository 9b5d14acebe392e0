"""Check the set-up, without calling a model. Exits 1 if something must be mended.

Example: pizarra doctor
"""

import argparse
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from agents.model.local.fetch import check_extra
from agents.workspace import repository, sandbox
from agents.workspace.git import git, line
from blackboard.board import Board, open_board
from blackboard.config import load_config
from pizarra.notices.escape import terminal
from pizarra.supervision.lock import is_supervised
from pizarra.supervision.settings import Settings
from pizarra.supervision.supervisor import check_credentials
from schemas.errors import PizarraError

_OLDEST_GIT = (2, 36)
_LEAST_FREE_BYTES = 100_000_000


def arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    checks: dict[str, Callable[[Board], str]] = {
        "board": _board,
        "git": _git,
        "config": _config,
        "models": _models,
        "sandbox": lambda board: sandbox.describe(load_config(board).sandbox),
        "supervisor": lambda board: "running" if is_supervised(board) else "not running",
    }
    problems: list[str] = []
    for name, check in checks.items():
        try:
            print(terminal(f"ok    {name:11}{check(board)}"))
        except (PizarraError, OSError) as error:
            print(terminal(f"FAIL  {name:11}{'as above' if str(error) in problems else error}"))
            problems.append(str(error))
    return 1 if problems else 0


def _board(board: Board) -> str:
    free = shutil.disk_usage(board.root).free
    if free < _LEAST_FREE_BYTES:
        raise PizarraError(f"{board.root} has only {free / 1e6:.0f} MB free; try `pizarra gc`")
    return f"{board.root}, {free / 1e9:.1f} GB free"


def _git(board: Board) -> str:
    version = line(git(board.root, "version"))
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise PizarraError(f"{version} is too old; Pizarra needs {'.'.join(map(str, _OLDEST_GIT))}")
    return version


def _config(board: Board) -> str:
    for folder in load_config(board).repos:
        repository.find_root(Path(folder).expanduser())
    return str(board.config) if board.config.exists() else f"the defaults; there is no {board.config}"


def _models(board: Board) -> str:
    settings = Settings(board)
    check_credentials(board, settings)
    if settings.config.backend == "local":
        check_extra()
    return f"{settings.config.backend}: {', '.join(dict.fromkeys(settings.models.roles.values()))}"
