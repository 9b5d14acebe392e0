"""`init`: detects a project's settings, tries them in the sandbox, and writes those that work."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict, replace

from agents.runtime.tools.excerpts import some
from blackboard.board import Board
from blackboard.config import load_config, repo_config, write_repo_settings, written_settings
from blackboard.home import expanded
from pizarra.setup.failures import settle_failures
from pizarra.setup.fallbacks import first_that_runs
from pizarra.setup.install_commands import detect_setup
from pizarra.setup.linter_choice import choose_linters
from pizarra.setup.trial import Trial, Trials
from pizarra.tasks.projects import configured_folder, inner_folder, project_folder
from pizarra.tasks.settings import test_policy
from schemas.config import Config
from schemas.errors import PizarraError
from workspace.git import paths, repository
from workspace.git.draft import Draft
from workspace.git.store import Store
from workspace.runners.detect import detect_test
from workspace.runners.project import Project
from workspace.sandbox import dependencies, ignored, isolation, readable
from workspace.sandbox.checkout import Sandbox

_SHOWN = 20

Say = Callable[[str], None]
Confirm = Callable[[str], bool]


@dataclass(frozen=True)
class Options:
    """What the user gave. None leaves a setting to the config or to detection; an empty one turns it off."""

    repo: str | None
    test: str | None
    setup: str | None
    lend: list[str] | None
    fix: str | None
    checks: list[str] | None
    record_failures: bool


def init(board: Board, options: Options, say: Say, confirm: Confirm) -> None:
    config = load_config(board)
    repo, folder, commit = _find_project(config, options)
    own, written = repo_config(config, repo, folder), written_settings(board, repo / folder)
    store = Store(board.work, repo)
    base = Draft(store, store.copy_commit(commit))
    given_test = options.test or own.test
    test = given_test or detect_test(base, folder)
    if not test:
        raise PizarraError(f"no test command was found in {repo / folder}; give one with --test COMMAND")
    given_setup = options.setup
    if given_setup is None:
        given_setup = own.setup
    setup = given_setup
    if setup is None:
        setup = detect_setup(base, repo, folder)
    lend = own.lend
    if options.lend is not None:
        lend = tuple(filter(None, options.lend))

    say(f"Repository {repo}")
    if folder:
        say(f"Project    {folder}")
    elif not options.repo and project_folder(config, repo, inner_folder(repo, Path.cwd()), commit):
        say("This sets up the whole repository. For the project that you are in, give `--repo .`.")
    say(f"Test       {test}\nSetup      {setup or 'none'}")
    if not setup and (borrowed := dependencies.borrowed(repo, base.files, folder)):
        say(f"Borrowed   {', '.join(list(borrowed)[:_SHOWN])}")
    say(f"Sandbox    {isolation.describe(config.sandbox)}")
    if repository.is_dirty(repo):
        say("Uncommitted work is not included.")
    if unset := [name for name in own.env if name not in os.environ]:
        say(f"Listed in `env`, but not set here: {', '.join(unset)}")

    sandbox = Sandbox(board, store, commit, test_policy(config, repo, test, folder), "init", lambda: None)
    trials = Trials(sandbox, Project(base, folder), say)
    readable.folders(own.readable, repo, board.root)  # A wrong entry is no fault of the test command.
    first = trials.run(test, setup, lend)
    _require_folders(trials, first)
    may_lend = options.lend is None and "lend" not in written
    best = trials.improve(first, setup=given_setup is None, build=not given_test, lend=may_lend)
    if not given_test:
        best = first_that_runs(trials, best, given_setup, lend=may_lend)
    _require_folders(trials, best)
    _show_result(trials, first, best)
    linting = choose_linters(trials, best, options.fix, options.checks, written)
    known, obstacle = settle_failures(trials, best, own.known_failures, options.record_failures, confirm)

    # A new entry replaces the one above it, so it must repeat what the trial took from there.
    settings = {name: value for name, value in asdict(own).items() if value and name not in written}
    settings |= {"test": best.test, "setup": best.setup, "known_failures": known or None}
    if best.lend or options.lend is not None:
        settings["lend"] = best.lend
    write_repo_settings(board, repo / folder, settings | linting)
    say(f"Written to {board.config}")
    if obstacle:
        raise PizarraError(obstacle)


def _find_project(config: Config, options: Options) -> tuple[Path, str, str]:
    """The repository, the project's folder in it, and the commit to try."""
    repo = repository.find_root(expanded(options.repo or "."))
    if options.repo:
        named = inner_folder(repo, expanded(options.repo))
    else:
        named = inner_folder(repo, configured_folder(config, repo, Path.cwd()))
    commit = repository.resolve_base(repo, repo_config(config, repo, named).base or "HEAD")
    return repo, project_folder(config, repo, named, commit), commit


def _require_folders(trials: Trials, trial: Trial) -> None:
    """Only the user may grant a folder, and no other setting can stand in for it."""
    unseen, sandbox = trial.run.unseen, trials.sandbox
    if not unseen:
        return
    trials.say(trial.run.output[-1500:])
    for folder, origin in unseen.items():
        trials.say(f"Not seen   {folder}, which {origin} leads to")
    lines = readable.offer(unseen, sandbox.policy.readable, sandbox.store.repo / sandbox.policy.folder)
    trials.say(f"To let tests and models read there, put this in {sandbox.board.config}:\n\n{lines}\n")
    raise PizarraError(
        f"the tests depend on {some(list(unseen))}, outside the repository, so nothing was written; "
        "list that in `readable`, and run `pizarra init` again"
    )


def _show_result(trials: Trials, first: Trial, best: Trial) -> None:
    """Raises if the tests did not run at all."""
    say = trials.say
    if overrun := best.run.overrun:
        raise PizarraError(f"`{first.test}` was stopped: {overrun}. Nothing was written; raise that setting")
    causes = {"cannot_start": "cannot start", "timeout": "ran out of time (test_timeout_s)"}
    if cause := causes.get(best.run.ending):
        say(best.run.output[-3000:])
        raise PizarraError(f"`{first.test}` {cause}, so nothing was written; try --test or --setup")
    if best.test != first.test:
        say(f"Test       {best.test}")
    if best.setup != first.setup:
        say(f"Setup      {best.setup}")
    loan = ignored.loan(trials.sandbox.store, replace(trials.sandbox.policy, lend=best.lend))
    for glob in best.lend:
        count = len(paths.matching([glob.removeprefix("!")], loan.files))
        if count == 1:
            say(f"Lend       {glob} (1 ignored file)")
        else:
            say(f"Lend       {glob} ({count or 'no'} ignored files)")
    if loan.files:
        say("Tests get copies of these, which models can read and which are not rebuilt for a change.")
    if loan.withheld:
        names = some(list(loan.withheld))
        say(f"Not lent, because they look like secrets: {names}. Use `env` or `env_file`.")
    say(f"Result     {best.summary}, {best.run.seconds} s")
