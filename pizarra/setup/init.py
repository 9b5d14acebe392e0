"""`init`: detects a project's settings, tries them in the sandbox, and writes those that work."""

import dataclasses
import os
import re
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
from pizarra.setup.compose import containers
from pizarra.setup.discovery import FoundProjects, find_projects
from pizarra.setup.failures import settle_failures
from pizarra.setup.fallbacks import first_that_runs, runs_tests
from pizarra.setup.install_commands import detect_setup, install_commands
from pizarra.setup.linter_choice import choose_linters
from pizarra.setup.trial import Trial, Trials
from pizarra.tasks.projects import configured_folder, inner_folder, project_folder
from pizarra.tasks.settings import test_policy
from schemas.config import Config, RepoConfig
from schemas.errors import PizarraError
from workspace.git import paths, repository
from workspace.git.draft import Draft
from workspace.git.store import Store
from workspace.runners.detect import detect_test
from workspace.runners.javascript import steps
from workspace.runners.project import Project
from workspace.sandbox import dependencies, ignored, isolation, readable
from workspace.sandbox.checkout import Sandbox

_SHOWN = 20
_BROWSER_TESTS = re.compile(r"\b(playwright test|cypress run)\b")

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
    if test and (tried := _try_tests(untried, test, setup, own, written)):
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
        trials, best = untried, _without_tests(untried, setup, own)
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


def _try_tests(
    trials: Trials, test: str, setup: str | None, own: RepoConfig, written: set[str]
) -> tuple[Trials, Trial, list[str]] | None:
    """The best settings, and why any declared service is not among them. None if the tests are of no use."""
    declared, faults = containers(trials.project, trials.sandbox.store.repo), list[str]()
    proposes = not own.services and "services" not in written
    if proposes:
        trials, faults = service_choice.with_services(trials, declared)
    has_services = bool(trials.sandbox.policy.services)
    first = best = trials.run(test, setup, own.lend)
    _require_folders(trials, first)
    may_install, may_lend = own.setup is None, "lend" not in written
    if not own.test and _drives_a_browser(test, trials.project) and not runs_tests(first):
        trials.say(f"Left out   {test}: it drives a browser, and no test passes here ({first.summary})")
        return None
    if has_services and own.prepare is None:
        best = trials.improve(best, setup=may_install, build=False, lend=False)
        trials, best = service_choice.with_prepare(trials, best, declared)
    best = trials.improve(best, setup=may_install, build=not own.test, lend=may_lend)
    if not own.test:
        best = first_that_runs(trials, best, own.setup, lend=may_lend)
    if proposes and has_services:
        trials, best = service_choice.without_if_better(trials, best)
    if proposes:
        service_choice.name_others(trials, declared)
    _require_folders(trials, best)
    _show_result(trials, first, best)
    return trials, best, faults


def _drives_a_browser(test: str, project: Project) -> bool:
    """Such tests mostly need the whole application running, and browsers of their own."""
    return any(map(_BROWSER_TESTS.search, steps(test, project.scripts)))


def _without_tests(trials: Trials, setup: str | None, own: RepoConfig) -> Trial:
    """The settings for the checks. With no lock file, only a failing test would have asked for a setup."""
    project, repo = trials.project, trials.sandbox.store.repo
    lent = dependencies.borrowed(repo, project.draft.files, project.folder)
    needs_packages = any(project.section("package.json", key) for key in ("dependencies", "devDependencies"))
    if setup is None and needs_packages and not dependencies.serving(project.folder, lent, "node_modules"):
        setup = next(iter(install_commands(project)), None)
        trials.say(f"Setup      {setup}")
    nothing = trials.run("true", setup, own.lend)
    if nothing.run.code != 0:
        trials.say(nothing.run.output[-3000:])
        raise PizarraError("no command can start here, so nothing was written; try --setup")
    return dataclasses.replace(nothing, test="")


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
    policy = trials.sandbox.policy
    if policy.services:
        say(f"Services   {service_choice.as_setting(policy.services).as_string()}")
    if policy.prepare:
        say(f"Prepare    {policy.prepare}")
    loan = ignored.loan(trials.sandbox.store, replace(policy, lend=best.lend))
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
