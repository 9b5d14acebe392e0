"""Detect this repository's test settings, try them in the sandbox, and write them to the config.

Settings that the config already has are kept. Exits 1 if the tests cannot run.

Example: pizarra init --test "uv run pytest -q" --setup "uv sync"
"""

import argparse
import os
import re
import sys

from msgspec.structs import replace

from agents.workspace.git import repository
from agents.workspace.git.draft import Draft
from agents.workspace.git.store import Store
from agents.workspace.sandbox import dependencies, isolation
from agents.workspace.sandbox.checkout import Sandbox
from agents.workspace.testing.detect import detect_setup, detect_test, install_command
from agents.workspace.testing.results import is_among
from agents.workspace.testing.suite import Suite, SuiteRun, lacks_dependencies
from blackboard.board import open_board
from blackboard.config import load_config, repo_config, write_repo_settings
from blackboard.home import expanded
from pizarra.tasks.settings import test_policy
from pizarra.text.escape import terminal
from schemas.errors import PizarraError

_SHOWN = 20


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repo", default=".", metavar="DIR", help="default: this repository")
    parser.add_argument("--test", metavar="COMMAND", help="the test command, in place of the detected one")
    parser.add_argument("--setup", metavar="COMMAND", help="the command that installs the dependencies")
    parser.add_argument("--yes", "-y", action="store_true", help="record failing tests without asking")


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    config = load_config(board)
    repo = repository.find_root(expanded(args.repo))
    own = repo_config(config, repo)
    store = Store(board.work, repo)
    commit = repository.resolve_base(repo, own.base or "HEAD")
    tree = store.copy_commit(commit)
    base = Draft(store, tree)
    test = args.test or own.test or detect_test(base)
    if not test:
        raise PizarraError(f"no test command was found in {repo}; give one with --test COMMAND")
    chosen = own.setup if args.setup is None else args.setup
    setup = detect_setup(base, repo) if chosen is None else chosen
    print(terminal(f"Repository {repo}\nTest       {test}\nSetup      {setup or 'none'}"))
    if not setup and (lent := dependencies.borrowed(repo, base.files)):
        print(terminal(f"Borrowed   {', '.join(list(lent)[:_SHOWN])}"))
    print(f"Sandbox    {isolation.describe(config.sandbox)}", flush=True)
    if repository.is_dirty(repo):
        print("Uncommitted work is not included.")
    if unset := [name for name in own.env if name not in os.environ]:
        print(terminal(f"Listed in `env`, but not set here: {', '.join(unset)}"))

    def attempt() -> SuiteRun:
        policy = replace(test_policy(config, repo, test), setup=setup)
        return Suite(Sandbox(board, store, commit, policy, "init", lambda: None)).run_once(
            tree, test, afresh=True
        )

    tried = attempt()
    if setup is None and lacks_dependencies(tried) and (setup := install_command(base)):
        print(terminal(f"The tests lack something. Trying again with\nSetup      {setup}"), flush=True)
        tried = attempt()
    if tried.ending in ("cannot_start", "timeout"):
        print(terminal(tried.output[-3000:]))
        cause = "cannot start" if tried.ending == "cannot_start" else "ran out of time (test_timeout_s)"
        raise PizarraError(f"`{test}` {cause}, so nothing was written; try --test or --setup")
    print(f"Result     {tried.ending}, {tried.results.ran or 'an unknown number'} ran, {tried.seconds} s")
    known = [*own.known_failures, *_failures_to_record(tried, own.known_failures, args.yes)]
    write_repo_settings(board, repo, {"test": test, "setup": setup, "known_failures": known or None})
    print(terminal(f"Written to {board.config}"))
    return 0


def _failures_to_record(tried: SuiteRun, known: tuple[str, ...], agreed: bool) -> list[str]:
    new = [name for name in tried.results.failed if not is_among(name, known)]
    if lacks_dependencies(tried):
        print(terminal(tried.output[-3000:]))
        print("No test passes and an import fails. If a dependency is missing, install it or give --setup.")
        return []
    if tried.ending == "failed" and not tried.results.failed:
        print(terminal(tried.output[-3000:]))
        print("The command fails and names no test, so a change is delivered only if it makes it pass.")
    if not new:
        return []
    print(terminal("\n".join(f"  fails: {name}" for name in new[:_SHOWN])))
    if absent := sorted(set(re.findall(r"No module named '([\w.]+)'", tried.output))):
        print(f"Not installed: {', '.join(absent[:_SHOWN])}. Installing them, or --setup, may mend these.")
    if not agreed:
        question = f"Record these failures ({len(new)}) as known_failures, so that they block no delivery?"
        print(f"{question} [y/N] ", end="", flush=True)
        agreed = sys.stdin.readline().strip().lower() in ("y", "yes", "s", "si", "sí")
        print()
    return new if agreed else []
