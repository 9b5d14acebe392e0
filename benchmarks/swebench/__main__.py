"""Runs SWE-bench instances through Pizarra, and writes the predictions that SWE-bench's harness reads.

  python -m benchmarks.swebench lite.jsonl --clones ~/clones --tests tests.toml --budget 50 --out run
  python -m benchmarks.swebench --out run --results REPORT.json

The same command takes up a stopped run. It exits 0 if all is finished, 3 if not, and 1 on an error.
"""

import argparse
import os
import sys
from decimal import Decimal
from pathlib import Path

from agents.model.access import model_policy
from benchmarks.swebench.instances import Instance, problem_of, read_instances, read_test_settings
from benchmarks.swebench.results import OUTCOMES, PREDICTIONS, is_finished, task_of, write_results
from benchmarks.swebench.runner import Runner, spent
from benchmarks.swebench.score import counts, score
from benchmarks.swebench.secrecy import check_sandbox
from blackboard.board import Board, open_board
from blackboard.config import load_config
from blackboard.home import expanded
from blackboard.queues import try_lock
from pizarra.tasks.settings import dollars
from schemas.config import Config
from schemas.errors import Invalid, PizarraError
from text.escape import terminal
from workspace.sandbox import bubblewrap


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.swebench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("instances", nargs="?", type=Path, help="a file in SWE-bench's JSONL")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="this run's folder")
    parser.add_argument("--clones", type=Path, metavar="DIR", help="holds OWNER__NAME, OWNER/NAME or NAME")
    parser.add_argument("--budget", type=_budget, metavar="USD", help="for all runs in --out together")
    parser.add_argument("--tests", type=Path, metavar="FILE", help="test commands; default: your config's")
    parser.add_argument("--config", type=Path, metavar="FILE", help="default: your board's config.toml")
    parser.add_argument("--only", nargs="+", metavar="ID", help="work on these instances alone")
    parser.add_argument("--keep", action="store_true", help="keep each instance's repository and branch")
    parser.add_argument("--allow-installed", action="store_true", help="though a project is installed here")
    parser.add_argument("--results", type=Path, metavar="FILE", help="the harness's report; nothing is run")
    args = parser.parse_args()
    if not args.results and None in (args.instances, args.clones, args.budget):
        parser.error("a run needs the instances, --clones and --budget")
    try:
        if args.results:
            print(*score(args.out, args.results), sep="\n")
            return 0
        return _run(args)
    except (PizarraError, OSError) as error:
        print(terminal(f"error: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130


def _run(args: argparse.Namespace) -> int:
    config, instances = _users_config(args.config), read_instances(args.instances)
    tests = read_test_settings(args.tests) if args.tests else {}
    ids = {instance.instance_id for instance in instances}
    chosen = set(args.only or ids)
    if unknown := sorted(chosen - ids):
        raise Invalid(f"{args.instances} has no instance {unknown[0]}")
    if not bubblewrap.works():
        raise PizarraError("bubblewrap is missing or cannot run; without it, tests could read the answers")
    board = open_board(args.out / "board")
    if not (lock := try_lock(board.queues / "swebench.lock")):
        raise PizarraError(f"another run is at work in {args.out}")
    # What earlier runs began stays in the files, whatever --only says now.
    instances = [one for one in instances if one.instance_id in chosen or task_of(board, one)]
    _check_same_run(board, instances, config)
    problems = [problem_of(instance, args.clones, tests, config) for instance in instances]
    wanted = [problem for problem in problems if problem.instance.instance_id in chosen]
    check_sandbox(wanted, [args.instances, board.root], args.allow_installed)
    try:
        stopped = Runner(board, config, args.budget, args.keep).run(wanted)
    finally:
        outcomes = write_results(board, problems, args.out)
        lock.release()
        print("", *counts(outcomes), f"Spent: ${spent(board):.4f} of ${args.budget:.2f}", sep="\n")
        print(f"Written: {args.out / PREDICTIONS} and {args.out / OUTCOMES}")
    if not any(one.outcome == "unfinished" and one.instance_id in chosen for one in outcomes):
        return 0
    print(
        stopped or f"The causes are in {board.needs_you} or {board.rejected}. The same command tries again."
    )
    return 3


def _users_config(given: Path | None) -> Config:
    """The user's board is only read, and not made if there is none."""
    board = Board(given.parent if given else expanded(os.environ.get("PIZARRA_BOARD") or "~/.pizarra"))
    if given:
        board.config = given.resolve(strict=True)
    return load_config(board)


def _check_same_run(board: Board, instances: list[Instance], config: Config) -> None:
    models = model_policy(config)
    for instance in instances:
        task = task_of(board, instance)
        if task and task.state.submitted.base != instance.base_commit:
            raise Invalid(f"{instance.instance_id} was begun on another base commit; give a new --out")
        if task and is_finished(task) and task.state.models != models:
            raise Invalid(f"{instance.instance_id} was run on other models; give a new --out")


def _budget(text: str) -> Decimal:
    try:
        if 0 < float(text) <= 1_000_000:
            return dollars(float(text))
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("give a number of dollars above 0, and at most 1000000")


if __name__ == "__main__":
    sys.exit(main())
