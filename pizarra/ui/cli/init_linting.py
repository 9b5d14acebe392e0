"""The part of `init` that chooses and tries formatters and linters."""

import argparse
from collections.abc import Callable

from pizarra.setup.linters import detect_linters, objection
from schemas.errors import PizarraError
from text.escape import terminal
from workspace.runners.project import Project
from workspace.runners.suite import SuiteRun

Attempt = Callable[[str], SuiteRun]


def linting(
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
