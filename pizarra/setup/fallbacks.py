"""Turns to a project's other declarations when the likeliest one runs no test."""

from dataclasses import replace

from pizarra.setup.install_commands import detect_setup
from pizarra.setup.trial import Trial, Trials
from workspace.runners.declared.tox import SPHINX_DOCTESTS
from workspace.runners.detect import candidates

_MAX_OTHERS = 4


def first_that_runs(trials: Trials, best: Trial, given_setup: str | None, *, lend: bool) -> Trial:
    """A command under which some tests pass is kept, even if another would be green: that may run fewer."""
    project, last = trials.project, best
    if runs_tests(best) or best.run.ending == "timeout" or best.run.overrun:
        return best
    for candidate in candidates(project)[1 : _MAX_OTHERS + 1]:
        if candidate.test == last.test and last.run.ending != "cannot_start":
            continue  # It only installs less.
        setup = given_setup
        if setup is None:
            setup = detect_setup(project.draft, trials.sandbox.store.repo, project.folder, candidate)
        if _fails_in_sphinx(last):
            trials.say(f"{last.run.output[-1500:]}\nLeft out   Sphinx's doctests, which fail on the base")
        else:
            trials.say(f"No tests   passed under {last.test} ({last.summary})")
        trials.say(f"Trying     {candidate.test}, from {candidate.source}")
        other = replace(trials, candidate=candidate)
        last = other.run(candidate.test, setup, best.lend)
        last = other.improve(last, setup=given_setup is None, build=True, lend=lend)
        if runs_tests(last):
            return last
    return best


def _fails_in_sphinx(trial: Trial) -> bool:
    """It names no test, so its failure could not be recorded, and would block every delivery."""
    results = trial.run.results
    ran_well = bool(results.ran) and not results.failed
    return SPHINX_DOCTESTS in trial.test and trial.run.ending == "failed" and ran_well


def runs_tests(trial: Trial) -> bool:
    results = trial.run.results
    if _fails_in_sphinx(trial):
        return False
    return trial.run.ending == "passed" or bool(results.passed) or (results.ran or 0) > len(results.failed)
