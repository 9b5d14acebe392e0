"""Small tasks with hidden tests, through Pizarra, through mini-swe-agent, and through a single call.

python -m benchmarks.quality --backend local --keep DIR
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from shutil import rmtree
from typing import get_args

import msgspec
import tomlkit

from agents.model.access import model_access
from agents.model.interface import CallError
from agents.small.profiles import fitted
from benchmarks.quality.attempt import Attempt
from benchmarks.quality.cases import Case, load_cases
from benchmarks.quality.results import Score, tables
from blackboard import atomic
from blackboard.board import Board, open_board
from pizarra.supervisor.processes import start_local_model
from pizarra.tasks.settings import Settings
from schemas.config import Backend
from schemas.errors import PizarraError

# The module that solves a task in each way.
_SYSTEMS = {"pizarra": "pipeline", "mini-swe-agent": "peer", "single-call": "single_call"}


def main() -> None:
    args = _arguments()
    cases = load_cases("tuning" if args.tuning else "tasks")
    if unknown := set(args.only or ()) - {case.name for case in cases}:
        sys.exit(f"there is no task {', '.join(sorted(unknown))} in this collection")
    if "mini-swe-agent" in args.systems and not find_spec("minisweagent"):
        sys.exit('mini-swe-agent is missing: run pip install ".[bench]", or leave it out with --systems')
    cases = [case for case in cases if not args.only or case.name in args.only]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        try:
            with suppress(KeyboardInterrupt):
                _run(folder, _board(folder, args), cases, args)
        except (PizarraError, CallError) as error:
            sys.exit(str(error))
        print(tables({case.name: _scores(folder / case.name) for case in cases}, args.systems))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=get_args(Backend))
    parser.add_argument("--config", type=Path, help="a config.toml, for other models or an openai server")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keeps the run; give it again to go on")
    parser.add_argument("--only", nargs="+", metavar="TASK")
    parser.add_argument("--systems", nargs="+", choices=_SYSTEMS, default=list(_SYSTEMS))
    parser.add_argument("--tokens", type=int, default=100_000, help="each system's allowance for a task")
    parser.add_argument("--tuning", action="store_true", help="the tasks on which prompts may be tuned")
    return parser.parse_args()


def _board(folder: Path, args: argparse.Namespace) -> Board:
    """Holds the run's config, so that a run cannot go on under another."""
    config = tomlkit.parse(args.config.read_text() if args.config else "")
    if args.backend:
        config["backend"] = args.backend
    text = f"# {args.tokens} tokens a task\n{tomlkit.dumps(config)}"
    board = open_board(folder / "settings")
    if board.config.exists() and board.config.read_text() != text:
        sys.exit(f"{folder} holds a run with another config or allowance; name a new folder")
    board.config.write_text(text)
    return board


def _run(folder: Path, board: Board, cases: list[Case], args: argparse.Namespace) -> None:
    """Task by task, so that a run that is stopped compares the systems on the same tasks."""
    config = Settings(board).config
    for case in cases:
        for system in args.systems:
            if system in _scores(folder / case.name):
                continue
            place = folder / case.name / system
            rmtree(place, ignore_errors=True)
            place.mkdir(parents=True)
            solve = import_module(f"benchmarks.quality.{_SYSTEMS[system]}").solve
            started = time.monotonic()
            with ExitStack() as stack:
                # Pizarra starts a server for each run, so the others too begin with nothing cached.
                url = ""
                if config.backend == "local" and system != "pizarra":
                    server, url = start_local_model(board, config)
                    stack.callback(server.stop)
                model = model_access(config, "builder", url)
                assert model
                attempt = Attempt(
                    case, place, board.config.read_text(), fitted(model, "builder"), args.tokens
                )
                solution = solve(attempt)
            score = Score(
                delivered=solution.delivered and attempt.tokens_left >= 0,
                seconds=time.monotonic() - started,
                right=solution.code is not None and case.passes(solution.code),
                read=attempt.read,
                written=attempt.written,
                cost_usd=attempt.cost_usd,
            )
            atomic.create(place / "score.json", msgspec.json.encode(score))
            print(f"{case.name}, {system}: {score.ending} in {score.seconds:.0f} s", file=sys.stderr)


def _scores(folder: Path) -> dict[str, Score]:
    files = folder.glob("*/score.json")
    return {file.parent.name: msgspec.json.decode(file.read_bytes(), type=Score) for file in files}


if __name__ == "__main__":
    main()
