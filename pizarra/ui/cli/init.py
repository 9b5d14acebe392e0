"""Detect a project's tests, formatters and linters, try them in the sandbox, and write them to the config.

Settings that the config already has are kept. Exits 1 if the tests cannot run.

Example: pizarra init --test "uv run pytest -q" --setup "uv sync"
"""

import argparse
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import asdict, replace

from agents.workspace.git import repository
from agents.workspace.git.draft import Draft
from agents.workspace.git.store import Store
from agents.workspace.sandbox import dependencies, isolation
from agents.workspace.sandbox.checkout import Sandbox
from agents.workspace.testing.detect import detect_setup, detect_test, install_command
from agents.workspace.testing.linters import detect_linters, objection
from agents.workspace.testing.project import Project
from agents.workspace.testing.results import excused
from agents.workspace.testing.suite import Suite, SuiteRun, lacks_dependencies
from blackboard.board import open_board
from blackboard.config import load_config, repo_config, write_repo_settings, written_settings
from blackboard.home import expanded
from pizarra.tasks.projects import configured_folder, inner_folder, project_folder
from pizarra.tasks.settings import test_policy
from pizarra.text.escape import terminal
from schemas.errors import PizarraError

_SHOWN = 20

Attempt = Callable[[str], SuiteRun]


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repo", metavar="DIR", help="a repository or a project in one; default: this one")
    parser.add_argument("--test", metavar="COMMAND", help="the test command, in place of the detected one")
    parser.add_argument("--setup", metavar="COMMAND", help="the command that installs the dependencies")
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

    def attempt(command: str) -> SuiteRun:
        policy = replace(test_policy(config, repo, test, folder), setup=setup)
        suite = Suite(Sandbox(board, store, commit, policy, "init", lambda: None))
        return suite.run_once(tree, command, afresh=True)

    tried = attempt(test)
    if setup is None and lacks_dependencies(tried) and (setup := install_command(base, folder)):
        print(terminal(f"The tests lack something. Trying again with\nSetup      {setup}"), flush=True)
        tried = attempt(test)
    if tried.ending in ("cannot_start", "timeout"):
        print(terminal(tried.output[-3000:]))
        cause = "cannot start" if tried.ending == "cannot_start" else "ran out of time (test_timeout_s)"
        raise PizarraError(f"`{test}` {cause}, so nothing was written; try --test or --setup")
    print(f"Result     {tried.ending}, {tried.results.ran or 'an unknown number'} ran, {tried.seconds} s")
    written = written_settings(board, repo / folder)
    linting = _linting(args, written, Project(base, folder), test, attempt)
    known = [*own.known_failures, *_failures_to_record(tried, own.known_failures, args.yes)]
    # A new entry replaces the one above it, so it must repeat what the trial took from there.
    inherited = {name: value for name, value in asdict(own).items() if value and name not in written}
    settings = {"test": test, "setup": setup, "known_failures": known or None}
    write_repo_settings(board, repo / folder, inherited | settings | linting)
    print(terminal(f"Written to {board.config}"))
    return 0


def _linting(
    args: argparse.Namespace, written: set[str], project: Project, test: str, attempt: Attempt
) -> dict[str, object]:
    """`fix` and `checks`: as the flags give them, or else detected if the config does not have them."""
    for command in filter(None, [args.fix, *(args.check or ())]):
        if (tried := attempt(command)).ending in ("cannot_start", "timeout"):
            print(terminal(tried.output[-3000:]))
            raise PizarraError(f"`{command}` cannot run on the base, so nothing was written")
    fixes, checks = [], []
    for linter in detect_linters(project, test):
        fix = linter.fix if args.fix is None and "fix" not in written else None
        check = linter.check if args.check is None and "checks" not in written else None
        if not fix and not check:
            continue
        # The check is the same program, and also shows whether the base is in its format.
        if why := objection(linter, attempt(linter.check or fix or ""), project):
            print(terminal(f"Left out   {' and '.join(filter(None, (fix, check)))}: {why}"), flush=True)
            continue
        if fix and linter.check and (why := objection(linter, attempt(fix), project)):
            print(terminal(f"Left out   {fix}: {why}"), flush=True)
        elif fix:
            fixes.append(fix)
        if check:
            checks.append(check)
    settings: dict[str, object] = {}
    if fixes or args.fix is not None:
        settings["fix"] = args.fix or "; ".join(fixes)
        print(terminal(f"Fix        {settings['fix'] or 'none'}"))
    if checks or args.check:
        settings["checks"] = checks = list(filter(None, args.check or checks))
        print(terminal("\n".join(f"Check      {command}" for command in checks or ["none"])))
    return settings


def _failures_to_record(tried: SuiteRun, known: tuple[str, ...], agreed: bool) -> list[str]:
    recorded = excused(tried.results, tried.results, known)
    new = [name for name in dict.fromkeys(tried.results.failed) if name not in recorded]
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
