"""Tries a project's formatters and linters on the base, and chooses those that `init` writes."""

from agents.runtime.tools.excerpts import some
from pizarra.setup.linters import Linter, detect_linters, why_unusable
from pizarra.setup.probes import sandbox_of
from pizarra.setup.trial import Trial, Trials
from schemas.errors import PizarraError
from workspace.git.draft import Draft
from workspace.sandbox.commands import run_on


def choose_linters(
    trials: Trials, best: Trial, given_fix: str | None, listed: list[str] | None, written: set[str]
) -> dict[str, object]:
    """`fix` and `checks`: as the options give them, or else detected if the config does not have them."""
    given_checks = list(filter(None, listed or ()))
    for command in filter(None, [given_fix, *given_checks]):
        tried = trials.run(command, best.setup, best.lend).run
        if tried.overrun or tried.ending in ("cannot_start", "timeout"):
            trials.say(tried.output[-3000:])
            raise PizarraError(f"`{command}` cannot run on the base, so nothing was written")
    wants_fix = given_fix is None and "fix" not in written
    wants_checks = listed is None and "checks" not in written
    fixes, checks = [], given_checks
    if given_fix:
        fixes.append(given_fix)
    for linter in detect_linters(trials.project, best.test):
        fix = linter.fix if wants_fix else None
        check = linter.check if wants_checks else None
        wanted = " and ".join(filter(None, (fix, check)))
        # The check is the same program, and also shows whether the base is in its format.
        if not wanted or not _works(trials, best, linter, linter.check or wanted, wanted):
            continue
        if fix and (not linter.check or _works(trials, best, linter, fix, fix)):
            if changed := _changed_by(trials, best, fix):
                trials.say(f"Left out   {fix}: it changes {some(changed)} on the untouched base")
            else:
                fixes.append(fix)
        if check:
            checks.append(check)
    settings: dict[str, object] = {}
    if fixes or given_fix is not None:
        settings["fix"] = "; ".join(fixes)
        trials.say(f"Fix        {settings['fix'] or 'none'}")
    if checks or listed:
        settings["checks"] = checks
        for command in checks or ["none"]:
            trials.say(f"Check      {command}")
    return settings


def _changed_by(trials: Trials, best: Trial, fix: str) -> list[str]:
    """A draft that may write nowhere has every change undone, and listed."""
    base = trials.project.draft
    undone = run_on(sandbox_of(trials, best), Draft(base.store, base.tree()), fix).undone
    return [path for path in undone if path in base.files]


def _works(trials: Trials, best: Trial, linter: Linter, command: str, at_stake: str) -> bool:
    """Tries one of a linter's commands on the base. If it is of no use, `at_stake` is left out."""
    why = why_unusable(linter, trials.run(command, best.setup, best.lend).run, trials.project)
    if why:
        trials.say(f"Left out   {at_stake}: {why}")
    return not why
