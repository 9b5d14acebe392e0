"""Tries a project's test command and its setup, and chooses those that `init` writes."""

import dataclasses
import re

from msgspec.structs import replace

from agents.runtime.tools.excerpts import some
from pizarra.setup import service_choice
from pizarra.setup.compose import containers
from pizarra.setup.fallbacks import first_that_runs, runs_tests
from pizarra.setup.install_commands import install_commands
from pizarra.setup.trial import Trial, Trials
from schemas.config import RepoConfig
from schemas.errors import PizarraError
from workspace.git import paths
from workspace.runners.javascript import steps
from workspace.runners.project import Project
from workspace.sandbox import dependencies, ignored, readable

_BROWSER_TESTS = re.compile(r"\b(playwright test|cypress run)\b")


def try_tests(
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


def without_tests(trials: Trials, setup: str | None, own: RepoConfig) -> Trial:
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
