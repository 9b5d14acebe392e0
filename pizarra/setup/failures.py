"""Decides which failures of a trial are the project's own, and may be recorded as known."""

import shlex
from collections.abc import Callable

from agents.runtime.tools.excerpts import some
from pizarra.setup.install_commands import install_commands
from pizarra.setup.missing_packages import fails_to_load
from pizarra.setup.trial import Trial, Trials
from workspace.runners.results import excused, none_passed
from workspace.runners.suite import SuiteRun, lacks_dependencies

_SHOWN = 20


def settle_failures(
    trials: Trials, best: Trial, known: tuple[str, ...], record: bool, confirm: Callable[[str], bool]
) -> tuple[tuple[str, ...], str]:
    """The known failures to write, and what still keeps the tests from running, if anything does."""
    run, say = best.run, trials.say
    new = _unexcused(run, known)
    if run.results.failed and not new:
        return known, ""
    if obstacle := _obstacle(trials, best):
        return known, obstacle
    if new:
        for name in new[:_SHOWN]:
            say(f"  fails: {name}")
        question = f"Record these failures ({len(new)}) as known_failures, so that they block no delivery?"
        if record or confirm(question):
            known += new
    elif run.ending == "failed":
        say(run.output[-3000:])
        say("The command fails and names no test, so a change is delivered only if it makes it pass.")
    if unloaded := sorted(set(run.results.unloaded).intersection(_unexcused(run, known))):
        return known, f"the tests in {some(unloaded)} cannot load; mend them, or record them with --yes"
    return known, ""


def _obstacle(trials: Trials, best: Trial) -> str:
    """Why the run says too little about the project for its failures to be recorded."""
    run = best.run
    if missing := trials.missing(best):
        trials.say(f"{run.output[-3000:]}\nNot installed: {some(missing)}")
        advice = "Add that to the project's dependencies, or give --setup"
        others = [command for command in install_commands(trials.project, missing) if command != best.setup]
        if others and best.setup:
            advice += f", such as {shlex.quote(others[0])}"
        return f"the tests cannot run without {some(missing)}. {advice}"
    if _cannot_load(run):
        trials.say(run.output[-3000:])
        return "the tests cannot load, and none passes; mend that, or give --setup, --lend or --test"
    return ""


def _cannot_load(run: SuiteRun) -> bool:
    if lacks_dependencies(run):
        return True
    if run.results.unloaded and none_passed(run.results):
        return True
    return run.ending == "failed" and not run.results.ran and fails_to_load(run.output)


def _unexcused(run: SuiteRun, known: tuple[str, ...]) -> tuple[str, ...]:
    recorded = excused(run.results, run.results, known)
    return tuple(name for name in dict.fromkeys(run.results.failed) if name not in recorded)
