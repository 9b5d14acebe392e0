"""Detect a project's tests, formatters and linters, try them in the sandbox, and write them to the config.

If the tests lack packages or ignored files, it looks for the `setup` and the `lend` that mend that.
Settings that the config already has are kept. Exits 1 if the tests cannot run or cannot load.

Example: pizarra init --test "uv run pytest -q" --setup "uv sync"
"""

import argparse
import os
import shlex
import sys
from pathlib import Path

from msgspec.structs import asdict, replace

from agents.runtime.tools.excerpts import some
from blackboard.board import open_board
from blackboard.config import load_config, repo_config, write_repo_settings, written_settings
from blackboard.home import expanded
from pizarra.setup.installing import detect_setup, install_commands
from pizarra.setup.mending import Mender, Trial
from pizarra.setup.missing import fails_to_load
from pizarra.tasks.projects import configured_folder, inner_folder, project_folder
from pizarra.tasks.settings import test_policy
from pizarra.ui.cli.init_linting import linting
from schemas.errors import PizarraError
from text.escape import terminal
from workspace.git import paths, repository
from workspace.git.draft import Draft
from workspace.git.store import Store
from workspace.runners.detect import detect_test
from workspace.runners.project import Project
from workspace.runners.results import excused, none_passed
from workspace.runners.suite import SuiteRun, lacks_dependencies
from workspace.sandbox import dependencies, ignored, isolation
from workspace.sandbox.checkout import Sandbox

_SHOWN = 20


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repo", metavar="DIR", help="a repository or a project in one; default: this one")
    parser.add_argument("--test", metavar="COMMAND", help="the test command, in place of the detected one")
    parser.add_argument("--setup", metavar="COMMAND", help="the command that installs the dependencies")
    parser.add_argument("--lend", action="append", metavar="GLOB", help="ignored files to copy (repeatable)")
    parser.add_argument("--fix", metavar="COMMAND", help="the formatter, in place of the detected ones")
    parser.add_argument("--check", action="append", metavar="COMMAND", help="a linter, likewise (repeatable)")
    parser.add_argument("--yes", "-y", action="store_true", help="record failing tests without asking")


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    config = load_config(board)
    repo = repository.find_root(expanded(args.repo or "."))
    given = expanded(args.repo) if args.repo else configured_folder(config, repo, Path.cwd())
    named = inner_folder(repo, given)
    commit = repository.resolve_base(repo, repo_config(config, repo, named).base or "HEAD")
    folder = project_folder(config, repo, named, commit)
    own = repo_config(config, repo, folder)
    store = Store(board.work, repo)
    tree = store.copy_commit(commit)
    base = Draft(store, tree)
    test = args.test or own.test or detect_test(base, folder)
    if not test:
        raise PizarraError(f"no test command was found in {repo / folder}; give one with --test COMMAND")
    chosen = own.setup if args.setup is None else args.setup
    setup = detect_setup(base, repo, folder) if chosen is None else chosen
    print(terminal(f"Repository {repo}"))
    if folder:
        print(terminal(f"Project    {folder}"))
    elif not args.repo and project_folder(config, repo, inner_folder(repo, Path.cwd()), commit):
        print("This sets up the whole repository. For the project that you are in, give `--repo .`.")
    print(terminal(f"Test       {test}\nSetup      {setup or 'none'}"))
    if not setup and (lent := dependencies.borrowed(repo, base.files, folder)):
        print(terminal(f"Borrowed   {', '.join(list(lent)[:_SHOWN])}"))
    print(f"Sandbox    {isolation.describe(config.sandbox)}", flush=True)
    if repository.is_dirty(repo):
        print("Uncommitted work is not included.")
    if unset := [name for name in own.env if name not in os.environ]:
        print(terminal(f"Listed in `env`, but not set here: {', '.join(unset)}"))

    policy = test_policy(config, repo, test, folder)
    mender = Mender(Sandbox(board, store, commit, policy, "init", lambda: None), Project(base, folder), _say)
    written = written_settings(board, repo / folder)
    lend = own.lend if args.lend is None else tuple(filter(None, args.lend))
    first = mender.attempt(test, setup, lend)
    may_lend = args.lend is None and "lend" not in written
    trial = _mended(mender, first, setup=chosen is None, build=not (args.test or own.test), lend=may_lend)
    if trial.run.ending in ("cannot_start", "timeout"):
        _say(trial.run.output[-3000:])
        cause = "cannot start" if trial.run.ending == "cannot_start" else "ran out of time (test_timeout_s)"
        raise PizarraError(f"`{test}` {cause}, so nothing was written; try --test or --setup")
    _show(mender, first, trial)

    def attempt(command: str) -> SuiteRun:
        return mender.attempt(command, trial.setup, trial.lend).run

    linters = linting(args, written, mender.project, trial.test, attempt)
    known = own.known_failures
    if not (obstacle := _obstacle(mender, trial, known)):
        known += _failures_to_record(trial.run, known, args.yes)
        if unloaded := set(trial.run.results.unloaded) & set(_unexcused(trial.run, known)):
            obstacle = (
                f"the tests in {some(sorted(unloaded))} cannot load; mend them, or record them with --yes"
            )
    # A new entry replaces the one above it, so it must repeat what the trial took from there.
    inherited = {name: value for name, value in asdict(own).items() if value and name not in written}
    settings: dict[str, object] = {"test": trial.test, "setup": trial.setup, "known_failures": known or None}
    if trial.lend or args.lend is not None:
        settings["lend"] = trial.lend
    write_repo_settings(board, repo / folder, inherited | settings | linters)
    _say(f"Written to {board.config}")
    if obstacle:
        raise PizarraError(obstacle)
    return 0


def _mended(mender: Mender, trial: Trial, *, setup: bool, build: bool, lend: bool) -> Trial:
    """The flags say what may be changed. What the user chose stays."""
    if setup:
        trial = mender.with_setup(trial)
    if build:
        trial = mender.with_build(trial)
    if lend and (lent := mender.with_lend(trial)) is not trial:
        # A file that now loads may import a package that is not there.
        trial = mender.with_setup(lent) if setup else lent
    return trial


def _show(mender: Mender, first: Trial, trial: Trial) -> None:
    if trial.test != first.test:
        _say(f"Test       {trial.test}")
    if trial.setup != first.setup:
        _say(f"Setup      {trial.setup}")
    loan = ignored.loan(mender.sandbox.store, replace(mender.sandbox.policy, lend=trial.lend))
    for glob in trial.lend:
        count = len(paths.matching([glob.removeprefix("!")], loan.files))
        _say(f"Lend       {glob} ({count or 'no'} ignored file{'' if count == 1 else 's'})")
    if loan.files:
        _say("Tests get copies of these, which models can read and which are not rebuilt for a change.")
    if loan.withheld:
        _say(
            f"Not lent, because they look like secrets: {some(list(loan.withheld))}. Use `env` or `env_file`."
        )
    _say(f"Result     {trial.summary}, {trial.run.seconds} s")


def _obstacle(mender: Mender, trial: Trial, known: tuple[str, ...]) -> str:
    """Why the run says too little about the project for its failures to be recorded."""
    run = trial.run
    if run.results.failed and not _unexcused(run, known):
        return ""
    if missing := mender.missing(trial):
        _say(f"{run.output[-3000:]}\nNot installed: {some(missing)}")
        others = [command for command in install_commands(mender.project, missing) if command != trial.setup]
        hint = f", such as {shlex.quote(others[0])}" if others and trial.setup else ""
        advice = f"Add that to the project's dependencies, or give --setup{hint}"
        return f"the tests cannot run without {some(missing)}. {advice}"
    if (
        lacks_dependencies(run)
        or (run.results.unloaded and none_passed(run.results))
        or (not run.results.ran and run.ending == "failed" and fails_to_load(run.output))
    ):
        _say(run.output[-3000:])
        return "the tests cannot load, and none passes; mend that, or give --setup, --lend or --test"
    return ""


def _unexcused(run: SuiteRun, known: tuple[str, ...]) -> tuple[str, ...]:
    recorded = excused(run.results, run.results, known)
    return tuple(name for name in dict.fromkeys(run.results.failed) if name not in recorded)


def _failures_to_record(run: SuiteRun, known: tuple[str, ...], agreed: bool) -> tuple[str, ...]:
    if run.ending == "failed" and not run.results.failed:
        _say(run.output[-3000:])
        _say("The command fails and names no test, so a change is delivered only if it makes it pass.")
    if not (new := _unexcused(run, known)):
        return ()
    _say("\n".join(f"  fails: {name}" for name in new[:_SHOWN]))
    if not agreed:
        question = f"Record these failures ({len(new)}) as known_failures, so that they block no delivery?"
        print(f"{question} [y/N] ", end="", flush=True)
        agreed = sys.stdin.readline().strip().lower() in ("y", "yes", "s", "si", "sí")
        print()
    return new if agreed else ()


def _say(text: str) -> None:
    print(terminal(text), flush=True)
