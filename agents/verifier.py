"""The verifier runs the user's test command: on the base, on the new tests alone, and on the change."""

from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec.structs import replace

from agents.step import Step, present
from agents.workspace import environment, paths, repository, sandbox
from agents.workspace.detect import detect_test, narrowed
from agents.workspace.draft import Draft
from agents.workspace.results import is_among
from agents.workspace.store import SUBMODULE
from agents.workspace.suite import Run
from blackboard import atomic
from schemas.outcomes import Baselined, Caveat, Probed, TestResults, TestRun, Verified

_MAX_NAMES = 50


def baseline(step: Step) -> Baselined:
    tree = step.store.copy_commit(step.item.base)
    base = Draft(step.store, tree)
    command = step.item.tests.command
    command = detect_test(base) if command is None else command
    run = _record(step, command, _run_once_per_base(step, tree, command)) if command else None
    return Baselined(tree, run, _caveats(step, base))


def probe(step: Step) -> Probed:
    """Do the tester's tests fail without the change?"""
    written = step.store.files(step.tree)
    test_files = present(step.item.planned).test_files
    tree = step.store.edit(step.base_tree, {path: written.get(path) for path in test_files})
    base_run = present(present(step.item.baselined).run)
    cases = [path for path in test_files if path in written and paths.is_test(Path(path).name)]
    command = (narrowed(base_run.command, cases) if cases else None) or base_run.command
    run = step.suite.run(tree, command)
    new_failures = set(run.results.failed) - set(step.load(base_run.results, TestResults).failed)
    unnamed = run.ending in ("failed", "timeout") and not run.results.failed and base_run.outcome != "failed"
    return Probed(_record(step, command, run), failed_on_base=bool(new_failures) or unnamed)


def verify(step: Step) -> Verified:
    base_run = present(step.item.baselined).run
    if base_run is None:
        return Verified(present(step.item.change), "untested")
    tree = step.suite.with_lock_files(step.base_tree, step.tree)
    change = present(step.item.change) if tree == step.tree else step.change(tree)
    before = step.load(base_run.results, TestResults)
    run = first = step.suite.run(tree, base_run.command)
    failures = _unexcused(step, run)
    if _is_red(step, run) and run.ending == "failed" and (not failures or set(failures) - set(before.failed)):
        run = step.suite.run(tree, base_run.command)
    flaked = run is not first and not _is_red(step, run)
    missing = _missing(before, run.results)
    fewer = not _is_red(step, run) and (bool(missing) or (run.results.ran or 0) < (before.ran or 0))
    fewer = fewer and not present(step.item.planned).edits_tests
    red = _unexcused(step, run)
    return Verified(
        change,
        "failed" if fewer or _is_red(step, run) else "untested" if run.ending == "empty" else "passed",
        _record(step, base_run.command, run),
        failures=red[:_MAX_NAMES],
        also_on_base=tuple(name for name in red if name in before.failed)[:_MAX_NAMES],
        excused=tuple(name for name in run.results.failed if name not in red)[:_MAX_NAMES],
        fewer_ran=fewer,
        missing=missing[:_MAX_NAMES] if fewer else (),
        flake=_record(step, base_run.command, first) if flaked else None,
        flaky=failures[:_MAX_NAMES] if flaked else (),
    )


def _is_red(step: Step, run: Run) -> bool:
    if run.ending in ("passed", "empty"):
        return False
    # Known failures excuse a run only if the runner named them and ended in the ordinary way.
    ordinary = run.ending == "failed" and run.code is not None and 0 <= run.code < 126
    return not (ordinary and run.results.failed and not _unexcused(step, run))


def _unexcused(step: Step, run: Run) -> tuple[str, ...]:
    return tuple(name for name in run.results.failed if not is_among(name, step.item.tests.known_failures))


def _missing(before: TestResults, after: TestResults) -> tuple[str, ...]:
    """Tests that passed on the base and did not run. Parameters are left out: they may come from the code."""
    if after.ran != len(after.passed) + len(after.failed):
        return ()  # The runner did not name them all.
    ran = {name.partition("[")[0] for name in after.passed + after.failed}
    return tuple(name for name in before.passed if name.partition("[")[0] not in ran)


def _run_once_per_base(step: Step, tree: str, command: str) -> Run:
    policy = step.item.tests
    variables = environment.granted_variables(policy, step.store.repo)
    key = (tree, command, replace(policy, known_failures=()), variables, sandbox.is_sandboxed(policy.sandbox))
    path = step.store.folder / "baselines" / sha256(msgspec.json.encode(key)).hexdigest()[:24]
    with environment.turn(path, 1, step.check_wanted):
        try:
            return msgspec.json.decode(path.read_bytes(), type=Run)
        except (FileNotFoundError, msgspec.DecodeError):
            run = step.suite.run(tree, command)
        if run.ending not in ("timeout", "cannot_start"):
            atomic.replace(path, msgspec.json.encode(run), sync=False)
        return run


def _record(step: Step, command: str, run: Run) -> TestRun:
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
