"""The verifier runs the user's test command: on the base, on the new tests alone, and on the change."""

from pathlib import Path

from agents.runtime.step import Step, present
from agents.workspace.git import paths, repository
from agents.workspace.git.draft import Draft
from agents.workspace.git.store import SUBMODULE
from agents.workspace.testing.checks import new_findings
from agents.workspace.testing.detect import detect_test, part_of
from agents.workspace.testing.guard import Guard, guard
from agents.workspace.testing.results import is_among, none_passed
from agents.workspace.testing.suite import SuiteRun
from schemas.outcomes import Baselined, Caveat, Failed, NewFindings, Probed, TestResults, TestRun, Verified

_MAX_NAMES = 50


def baseline(step: Step) -> Baselined | Failed:
    tree = step.store.copy_commit(step.item.base)
    base = Draft(step.store, tree)
    command = step.item.tests.command
    command = detect_test(base, step.item.tests.folder) if command is None else command
    run = _record(step, command, step.suite.run_once(tree, command)) if command else None
    for check in step.item.tests.checks:
        tried = step.suite.run_once(tree, check)
        if tried.ending in ("cannot_start", "timeout"):
            return Failed(
                "environment", f"the check `{check}` cannot run on the base:\n{tried.output[-2000:]}"
            )
    return Baselined(tree, run, _caveats(step, base))


def probe(step: Step) -> Probed:
    """Do the tester's tests fail without the change?"""
    written = step.store.files(step.tree)
    testers = step.writable(present(step.item.planned).test_files)
    test_files = [file.path for file in present(step.item.change).files if file.path in testers]
    tree = step.store.edit(step.base_tree, {path: written.get(path) for path in test_files})
    base_run = present(present(step.item.baselined).run)
    cases = [path for path in test_files if path in written and paths.is_test(Path(path).name)]
    command = part_of(base_run.command, cases, Draft(step.store, tree), step.item.tests.folder)
    run = step.suite.run(tree, command)
    new_failures = set(run.results.failed) - set(step.load(base_run.results, TestResults).failed)
    unnamed = run.ending in ("failed", "timeout") and not run.results.failed and base_run.outcome != "failed"
    # Part of a suite can fail for being a part, as under a coverage threshold.
    unnamed = unnamed and (command == base_run.command or not run.results.passed)
    return Probed(_record(step, command, run), failed_on_base=bool(new_failures) or unnamed)


def verify(step: Step) -> Verified:
    base_run = present(step.item.baselined).run
    if base_run is None:
        change = present(step.item.change)
        return Verified(
            change, "untested", findings=_findings(step, step.tree), guarded=_guard(step, step.tree, ()).edits
        )
    tree = step.sandbox.with_lock_files(step.base_tree, step.tree)
    change = present(step.item.change) if tree == step.tree else step.change(tree)
    before = step.load(base_run.results, TestResults)
    run = first = step.suite.run(tree, base_run.command)
    failures = red = _unexcused(step, run, before)
    if _is_red(run, red) and run.ending == "failed" and (not red or set(red) - set(before.failed)):
        run = step.suite.run(tree, base_run.command)
        red = _unexcused(step, run, before)
    failed = _is_red(run, red)
    flaked = run is not first and not failed
    missing = _missing(before, run.results)
    guarded = _guard(step, tree, missing)
    unexplained = guarded.unexplained
    # Where the runner names no test, only the count can show that one is gone.
    shrunk = not missing and (run.results.ran or 0) < (before.ran or 0) and not guarded.changes_a_test
    fewer = not failed and (bool(unexplained) or shrunk)
    proves_nothing = run.ending == "empty" or none_passed(run.results)
    return Verified(
        change,
        "failed" if fewer or failed else "untested" if proves_nothing else "passed",
        _record(step, base_run.command, run),
        failures=red[:_MAX_NAMES],
        also_on_base=tuple(name for name in red if name in before.failed)[:_MAX_NAMES],
        excused=tuple(name for name in run.results.failed if name not in red)[:_MAX_NAMES],
        fewer_ran=fewer,
        missing=unexplained[:_MAX_NAMES] if fewer else (),
        flake=_record(step, base_run.command, first) if flaked else None,
        flaky=failures[:_MAX_NAMES] if flaked else (),
        findings=_findings(step, tree),
        guarded=guarded.edits,
    )


def _guard(step: Step, tree: str, missing: tuple[str, ...]) -> Guard:
    base, changed = Draft(step.store, step.base_tree), Draft(step.store, tree)
    return guard(
        base, changed, missing, step.task.allow, present(step.item.planned).protected, step.item.tests.folder
    )


def _findings(step: Step, tree: str) -> tuple[NewFindings, ...]:
    suite, files = step.suite, step.store.files(tree).keys() | step.store.files(step.base_tree).keys()
    found = (
        new_findings(
            check,
            suite.run_once(step.base_tree, check),
            suite.run(tree, check),
            files,
            step.item.tests.folder,
        )
        for check in step.item.tests.checks
    )
    return tuple(filter(None, found))


def _is_red(run: SuiteRun, unexcused: tuple[str, ...]) -> bool:
    if run.ending in ("passed", "empty"):
        return False
    # Known failures excuse a run only if the runner named them and ended in the ordinary way.
    ordinary = run.ending == "failed" and run.code is not None and 0 <= run.code < 126
    return not (ordinary and run.results.failed and not unexcused)


def _unexcused(step: Step, run: SuiteRun, before: TestResults) -> tuple[str, ...]:
    known = step.item.tests.known_failures
    # A name that matches only by its end may be a namesake, so it must have failed on the base too.
    red = tuple(n for n in run.results.failed if not is_among(n, known, loosely=n in before.failed))
    # A task whose own command runs known failures and nothing else is a task to mend them.
    return run.results.failed if not red and step.task.test and none_passed(run.results) else red


def _missing(before: TestResults, after: TestResults) -> tuple[str, ...]:
    """Tests that passed on the base and did not run. Parameters are left out: they may come from the code."""
    if after.ran != len(after.passed) + len(after.failed):
        return ()  # The runner did not name them all.
    ran = {name.partition("[")[0] for name in after.passed + after.failed}
    return tuple(name for name in before.passed if name.partition("[")[0] not in ran)


def _record(step: Step, command: str, run: SuiteRun) -> TestRun:
    log, results = step.save("tests.log", run.output.encode()), step.save("results.json", run.results)
    return TestRun(command, run.ending, run.results.ran, run.seconds, run.sandboxed, log, results)


def _caveats(step: Step, base: Draft) -> tuple[Caveat, ...]:
    found: dict[Caveat, bool] = {
        "dirty": repository.is_dirty(step.store.repo),
        "submodules": any(blob.mode == SUBMODULE for blob in base.files.values()),
        "lfs": ".gitattributes" in base.files
        and b"filter=lfs" in step.store.read(base.files[".gitattributes"]),
    }
    return tuple(caveat for caveat, applies in found.items() if applies)
