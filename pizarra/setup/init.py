"""`init`: detects a project's settings, tries them in the sandbox, and writes those that work."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict, replace

from agents.model.sizes import Sizes
from agents.runtime.conventions import cut_notice
from agents.runtime.tools.excerpts import some
from blackboard.board import Board
from blackboard.config import load_config, repo_config, write_repo_settings, written_settings
from blackboard.home import expanded
from pizarra.setup import service_choice
from pizarra.setup.command_choice import try_tests, without_tests
from pizarra.setup.discovery import FoundProjects, find_projects
from pizarra.setup.failures import settle_failures
from pizarra.setup.install_commands import detect_setup
from pizarra.setup.linter_choice import choose_linters
from pizarra.setup.trial import Trials
from pizarra.tasks.projects import configured_folder, inner_folder, project_folder
from pizarra.tasks.settings import test_policy
from schemas.config import Config
from schemas.errors import PizarraError
from workspace.git import repository
from workspace.git.draft import Draft
from workspace.git.store import Store
from workspace.runners.detect import detect_test
from workspace.runners.project import Project
from workspace.sandbox import dependencies, isolation, readable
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

    @property
    def names_settings(self) -> bool:
        """They are one project's, so no others are looked for."""
        return any(given is not None for given in (self.test, self.setup, self.lend, self.fix, self.checks))


@dataclass(frozen=True)
class _Session:
    board: Board
    config: Config
    store: Store
    options: Options
    say: Say
    confirm: Confirm


def init(board: Board, options: Options, say: Say, confirm: Confirm) -> None:
    config = load_config(board)
    repo, folder, commit = _find_project(config, options)
    store = Store(board.work, repo)
    base = Draft(store, store.copy_commit(commit))
    say(f"Repository {repo}\nSandbox    {isolation.describe(config.sandbox)}")
    if repository.is_dirty(repo):
        say("Uncommitted work is not included.")
    if notice := cut_notice(base, Sizes().conventions_chars):
        say(notice)
    session = _Session(board, config, store, options, say, confirm)
    found = FoundProjects([], [], only_holds=False)
    if not folder and not options.names_settings:
        found = find_projects(base, _configured_folders(config, repo, base))
    if found.passed_over:
        say(f"Passed over {some(found.passed_over)}. To set one up, give it as --repo.")
    if found.shared:
        say(
            f"Shared     {some(list(found.shared))}: other packages use that, so the root's command tests it."
        )
    if found.inner:
        _set_up_all(session, base, found)
        return
    if folder:
        say(f"Project    {folder}")
    elif not options.repo and project_folder(config, repo, inner_folder(repo, Path.cwd()), commit):
        say("This sets up the whole repository. For the project that you are in, give `--repo .`.")
    _set_up(session, folder, alone=True)


def _configured_folders(config: Config, repo: Path, base: Draft) -> list[str]:
    folders = (inner_folder(repo, expanded(key)) for key in config.repos)
    return [folder for folder in folders if folder and Project(base, folder).files]


def _set_up_all(session: _Session, base: Draft, found: FoundProjects) -> None:
    """One that fails does not keep the others from being set up."""
    repo, faults = session.store.repo, []
    root_is_project = not found.only_holds or bool(repo_config(session.config, repo).test)
    folders = list(found.inner)
    if root_is_project:
        folders.append("")
    elif detect_test(base):
        # A task would detect a command that only repeats the projects' own, without their settings.
        write_repo_settings(session.board, repo, {"test": ""})
    for folder in folders:
        name = folder or "the root"
        session.say(f"\nProject    {name}")
        try:
            _set_up(session, folder, alone=False)
        except PizarraError as error:
            session.say(f"Not ready  {name}")
            faults.append(f"{name}: {error}")
    if faults:
        raise PizarraError("\n".join(faults))


def _set_up(session: _Session, folder: str, *, alone: bool) -> None:
    board, store, options, say = session.board, session.store, session.options, session.say
    repo = store.repo
    own, written = repo_config(session.config, repo, folder), written_settings(board, repo / folder)
    commit = repository.resolve_base(repo, own.base or "HEAD")
    project = Project(Draft(store, store.copy_commit(commit)), folder)
    # `own` has the settings that the user chose. What it leaves open is detected.
    own = replace(own, test=options.test or own.test)
    if options.setup is not None:
        own = replace(own, setup=options.setup)
    if options.lend is not None:
        own = replace(own, lend=tuple(filter(None, options.lend)))
        written.add("lend")
    test = own.test or detect_test(project.draft, folder) or ""
    setup = own.setup
    if setup is None:
        setup = detect_setup(project.draft, repo, folder)

    say(f"Test       {test or 'none'}\nSetup      {setup or 'none'}")
    if not setup and (borrowed := dependencies.borrowed(repo, project.draft.files, folder)):
        say(f"Borrowed   {', '.join(list(borrowed)[:_SHOWN])}")
    if unset := [name for name in own.env if name not in os.environ]:
        say(f"Listed in `env`, but not set here: {', '.join(unset)}")
    readable.folders(own.readable, repo, board.root)  # A wrong entry is no fault of the test command.
    policy = test_policy(session.config, repo, test, folder)
    untried = Trials(Sandbox(board, store, commit, policy, "init", lambda: None), project, say)

    # A new entry replaces the one above it, so it must repeat what the trial took from there.
    settings = {name: value for name, value in asdict(own).items() if value and name not in written}
    obstacle = ""
    if test and (tried := try_tests(untried, test, setup, own, written)):
        trials, best, faults = tried
        linting = choose_linters(trials, best, options.fix, options.checks, written)
        if faults and best.run.ending != "passed":
            obstacle = f"the tests fail without a service that the project declares. {' '.join(faults)}"
        else:
            record = options.record_failures
            known, obstacle = settle_failures(trials, best, own.known_failures, record, session.confirm)
            settings["known_failures"] = known or None
        settings["test"] = best.test
    else:
        trials, best = untried, without_tests(untried, setup, own)
        linting = choose_linters(trials, best, options.fix, options.checks, written)
        if alone and not (test or linting or own.checks):
            raise PizarraError(f"no test command was found in {repo / folder}; give one with --test COMMAND")
        say("No tests   A change here is delivered as not tested. --test COMMAND gives a command.")
        if test:
            settings["test"] = ""
    settings["setup"] = best.setup
    if best.lend or options.lend is not None:
        settings["lend"] = best.lend
    write_repo_settings(board, repo / folder, settings | linting | _service_settings(trials, written))
    say(f"Written to {board.config}")
    if obstacle:
        raise PizarraError(obstacle)


def _service_settings(trials: Trials, written: set[str]) -> dict[str, object]:
    policy, settings = trials.sandbox.policy, dict[str, object]()
    if policy.services and "services" not in written:
        settings["services"] = service_choice.as_setting(policy.services)
    if policy.prepare:
        settings["prepare"] = policy.prepare
    return settings


def _find_project(config: Config, options: Options) -> tuple[Path, str, str]:
    """The repository, the project's folder in it, and the commit to try."""
    repo = repository.find_root(expanded(options.repo or "."))
    if options.repo:
        named = inner_folder(repo, expanded(options.repo))
    else:
        named = inner_folder(repo, configured_folder(config, repo, Path.cwd()))
    commit = repository.resolve_base(repo, repo_config(config, repo, named).base or "HEAD")
    return repo, project_folder(config, repo, named, commit), commit
