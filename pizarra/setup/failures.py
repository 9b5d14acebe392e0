"""Decides which failures of a trial are the project's own, and may be recorded as known."""

import shlex
from collections.abc import Callable

from agents.runtime.tools.excerpts import some
from pizarra.setup.causes import outside_causes
from pizarra.setup.install_commands import install_commands
from pizarra.setup.missing_packages import fails_to_load
from pizarra.setup.probes import Probes, sandbox_of
from pizarra.setup.trial import Trial, Trials
from workspace.runners.results import excused, none_passed
from workspace.runners.suite import Suite, SuiteRun, lacks_dependencies

_SHOWN = 20
_RERUNS = 2


def settle_failures(
    trials: Trials, best: Trial, known: tuple[str, ...], record: bool, confirm: Callable[[str], bool]
) -> tuple[tuple[str, ...], str]:
    """The known failures to write, and what still keeps the tests from running, if anything does."""
    run, say = best.run, trials.say
    new = _unexcused(run, known)
    if run.results.failed and run.results.unnamed_failure:
        say("Something that is no test fails too, so a change is delivered only if it mends that.")
    if run.results.failed and not new:
        return known, ""
    if obstacle := _obstacle(trials, best, new):
        return known, obstacle
    if new:
        new = _steady(trials, best, new)
        if not new:
            return known, ""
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


def _steady(trials: Trials, best: Trial, failures: tuple[str, ...]) -> tuple[str, ...]:
    """Those that fail every time. Recording a flaky test would excuse the change that really breaks it."""
    suite = Suite(sandbox_of(trials, best))
    for _ in range(_RERUNS):
        again = suite.run(trials.project.draft.tree(), best.test)
        if again.ending == "passed":
            flaky = set(failures)
        elif again.results.passed:
            flaky = set(again.results.passed).difference(again.results.failed)
        elif again.results.failed:  # This runner names only its failures.
            flaky = set(failures).difference(again.results.failed)
        else:
            continue
        for name in failures:
            if name in flaky:
                trials.say(f"  flaky: {name} failed and then passed, so it is not recorded")
        failures = tuple(name for name in failures if name not in flaky)
        if not failures:
            break
    return failures


def _obstacle(trials: Trials, best: Trial, failures: tuple[str, ...]) -> str:
    """Why the run says too little about the project for its failures to be recorded."""
    run = best.run
    if missing := trials.missing(best):
        if other := _trial_that_had(trials, best, missing):
            trials.say(other.run.output[-3000:])
            return (
                f"the tests need {some(missing)}. The setup `{other.setup}` installs that, but they do worse "
                f"under it ({other.summary}). Mend the error above, and give it as --setup"
            )
        trials.say(f"{run.output[-3000:]}\nNot installed: {some(missing)}")
        advice = "Add that to the project's dependencies, or give --setup"
        others = [command for command in install_commands(trials.project, missing) if command != best.setup]
        if others and best.setup:
            advice += f", such as {shlex.quote(others[0])}"
        return f"the tests cannot run without {some(missing)}. {advice}"
    if run.unready:
        trials.say(run.output[-3000:])
        return (
            f"no test ran, because {run.results.dispute}. Mend what is named above, or change `{run.unready}`"
        )
    if run.ending == "failed":
        trials.say("Trying     to find whether the sandbox causes the failures")
        if causes := outside_causes(Probes(trials, best, failures)):
            trials.say(run.output[-3000:])
            needs = "".join(f"\n  They need {cause}." for cause in causes[:_SHOWN])
            return (
                f"the tests fail for what they lack here, so no failure was recorded.{needs}\n"
                f"Settings go in this repository's entry in {trials.sandbox.board.config}. "
                "Then run `pizarra init` again"
            )
    if _cannot_load(run):
        trials.say(run.output[-3000:])
        return "the tests cannot load, and none passes; mend that, or give --setup, --lend or --test"
    return ""


def _trial_that_had(trials: Trials, best: Trial, missing: list[str]) -> Trial | None:
    for trial in reversed(trials.history):
        is_alike = trial.test == best.test and trial.run.ending == "failed"
        if is_alike and trial.setup and set(missing).isdisjoint(trials.missing(trial)):
            return trial
    return None


def _cannot_load(run: SuiteRun) -> bool:
    if lacks_dependencies(run):
        return True
    if run.results.unloaded and none_passed(run.results):
        return True
    return run.ending == "failed" and not run.results.ran and fails_to_load(run.output)


def _unexcused(run: SuiteRun, known: tuple[str, ...]) -> tuple[str, ...]:
    recorded = excused(run.results, run.results, known)
    return tuple(name for name in dict.fromkeys(run.results.failed) if name not in recorded)
