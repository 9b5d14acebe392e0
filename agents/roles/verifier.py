"""The verifier runs the user's tests and checks: on the base, on the new tests alone, and on the change."""

from pathlib import Path

from msgspec.structs import replace

from agents.runtime import file_faults, integrating
from agents.runtime.broken_base import broken_base
from agents.runtime.demo import with_demo
from agents.runtime.step import AnyStep, Step
from schemas.outcomes import (
    MAX_NAMES,
    Baselined,
    Caveat,
    Failed,
    Merged,
    NewFindings,
    Probed,
    Proof,
    TestResults,
    TestRun,
    Verified,
)
from schemas.work import BaselineItem, MergeItem, ProbeItem, VerifyItem
from text.messages import message
from workspace.checks.green_run import Expected, judge
from workspace.checks.guard import Guard
from workspace.checks.linting import new_findings
from workspace.checks.new_tests import new_tests
from workspace.checks.old_tests import OldTests
from workspace.checks.proof.search import prove
from workspace.checks.proof.verdicts import Verdict
from workspace.git import paths, repository
from workspace.git.draft import Draft
from workspace.git.store import SUBMODULE
from workspace.runners.detect import detect_test
from workspace.runners.results import NAMING, excused
from workspace.runners.suite import SuiteRun
from workspace.runners.table import narrow
from workspace.sandbox import lfs


def baseline(step: Step[BaselineItem]) -> Baselined | Failed:
    tree = step.store.copy_commit(step.item.base)
    base = Draft(step.store, tree)
    command = step.item.tests.command
    if command is None:
        command = detect_test(base, step.item.tests.folder)
    run = None
    if command:
        on_base = step.suite.run_once(tree, command)
        if failed := _over_a_limit(step, command, on_base) or broken_base(step, on_base):
            return failed
        run = _record(step, command, on_base)
    for check in step.item.tests.checks:
        tried = step.suite.run_once(tree, check)
        if failed := _over_a_limit(step, check, tried):
            return failed
        if tried.ending in ("cannot_start", "timeout"):
            return Failed(
                "environment", f"the check `{check}` cannot run on the base:\n{tried.output[-2000:]}"
            )
    return Baselined(tree, run, _caveats(step, base))


def _over_a_limit(step: Step[BaselineItem], command: str, run: SuiteRun) -> Failed | None:
    if not run.overrun:
        return None
    advice = message("stopped.base_over_a_limit", step.item.lang)
    return Failed("environment", f"{advice}\n\n$ {command[:500]}\n{run.output[-2000:]}")


def merge(step: Step[MergeItem]) -> Merged:
    return integrating.merged(step)


def probe(step: Step[ProbeItem]) -> Probed:
    """Do the tester's tests fail without the change?"""
    tree, cases = _with_tests_alone(step)
    base_run = step.item.base_run
    command = narrow(base_run.command, cases, Draft(step.store, tree), step.item.tests.folder)
    run = step.suite.run(tree, command)
    new_failures = set(run.results.failed) - set(step.load(base_run.results, TestResults).failed)
    unnamed = run.ending in ("failed", "timeout") and not run.results.failed and base_run.outcome != "failed"
    # Part of a suite can fail for being a part, as under a coverage threshold.
    unnamed = unnamed and (command == base_run.command or not run.results.passed)
    return Probed(_record(step, command, run), failed_on_base=bool(new_failures) or unnamed)


def _with_tests_alone(step: Step[ProbeItem | VerifyItem]) -> tuple[str, list[str]]:
    """The base with the tester's files, and those of them that hold cases."""
    written, testers = step.store.files(step.tree), step.writable(step.item.planned.test_files)
    files = [file.path for file in step.item.change.files if file.path in testers]
    cases = [path for path in files if path in written and paths.is_test(Path(path).name)]
    return step.store.edit(step.base_tree, {path: written.get(path) for path in files}), cases


def verify(step: Step[VerifyItem]) -> Verified:
    return with_demo(step, _tested(step))


def _tested(step: Step[VerifyItem]) -> Verified:
    base_run = step.item.baselined.run
    tree = file_faults.normalized(step, step.sandbox.with_lock_files(step.base_tree, step.tree))
    change = step.item.change
    if tree != change.tree:
        change = step.change(tree)
    guard, findings = _guard(step, tree), _findings(step, tree)
    if base_run is None:
        return Verified(change, "untested", findings=findings, guarded=guard.edits())

    expected = _expected(step, base_run, tree)
    run = first = step.suite.run(tree, base_run.command)
    judged = at_first = judge(run, expected)
    if judged.may_be_a_flake:
        run = step.suite.run(tree, base_run.command)
        judged = judge(run, expected)
    missing: tuple[str, ...] = ()
    if not judged.red:
        missing = tuple(name for name in judged.absent if not guard.homes(name))
    # Where the runner names no test, only its counts can show that one is gone.
    fewer = bool(missing) or (judged.shrunk and not guard.edited_tests)
    skips_more = judged.evidence != "names" and run.results.skips > expected.base.skips
    failed = judged.red or fewer or bool(judged.unseen or judged.doubt)
    old_tests = None
    if not (failed or findings):  # Otherwise the work goes back, and nobody is asked.
        old_tests = OldTests(
            step.suite, base_run.command, guard.base, guard.changed, expected, judged, guard.own_tests
        )
    verified = Verified(
        change,
        "failed" if failed else "passed",
        _record(step, base_run.command, run),
        failures=judged.failures[:MAX_NAMES],
        also_on_base=tuple(name for name in judged.failures if name in expected.base.failed)[:MAX_NAMES],
        excused=judged.excused[:MAX_NAMES],
        fewer_ran=fewer,
        missing=missing[:MAX_NAMES],
        findings=findings,
        guarded=guard.edits(judged.absent, judged.shrunk or skips_more, old_tests),
        unseen=judged.unseen[:MAX_NAMES],
        doubt=judged.doubt,
        evidence=judged.evidence,
        turned_green=judged.turned_green[:MAX_NAMES],
    )
    if run is not first and not judged.red:
        flake = _record(step, base_run.command, first)
        # Luck turned a flaky test green, and not the change.
        mended = tuple(name for name in judged.turned_green if name not in at_first.failures)
        verified = replace(
            verified, flake=flake, flaky=at_first.failures[:MAX_NAMES], turned_green=mended[:MAX_NAMES]
        )
    if judged.proves_nothing and not failed:
        return replace(verified, result="untested")
    if failed or verified.findings or not step.item.tests.unproven_timeout_s:
        return verified
    # A known failure that passed this time may well fail the next.
    unsteady = verified.flaky + excused(expected.base, expected.base, expected.known_failures)
    return replace(verified, proof=_proof(step, base_run.command, tree, run, unsteady))


def _expected(step: Step[VerifyItem], base_run: TestRun, tree: str) -> Expected:
    before = step.load(base_run.results, TestResults)
    if before.naming != NAMING:
        before = step.suite.run_once(step.base_tree, base_run.command).results
    probe = TestResults()
    if step.item.probed:
        probe = step.load(step.item.probed.run.results, TestResults)
    if probe.naming != NAMING:
        probe = TestResults()
    base, changed = Draft(step.store, step.base_tree), Draft(step.store, tree)
    return Expected(
        base=before,
        probe=probe,
        new_tests=tuple(dict.fromkeys(new_tests(base, changed) + integrating.contested_tests(step))),
        known_failures=step.item.tests.known_failures,
        own_command=bool(step.task.test),
    )


def _proof(step: Step[VerifyItem], command: str, tree: str, green: SuiteRun, flaky: tuple[str, ...]) -> Proof:
    known: dict[str, Verdict] = {}
    # Without its source the work is the base and the new tests, and those have been run.
    if step.item.probed and step.item.probed.failed_on_base:
        known[_with_tests_alone(step)[0]] = "noticed"
    return prove(
        step.suite,
        step.base_tree,
        tree,
        command,
        step.item.tests.unproven_timeout_s,
        green=green,
        is_test=step.is_test,
        flaky=flaky,
        known=known,
    )


def _guard(step: Step[VerifyItem], tree: str) -> Guard:
    edited = [file.path for file in step.store.changes(step.base_tree, tree)]
    return Guard(
        base=Draft(step.store, step.base_tree),
        changed=Draft(step.store, tree),
        command=step.test_command or "",
        is_test=step.is_test,
        is_check=step.is_check,
        waived={*paths.matching(step.task.allow, edited), *integrating.settled(step, tree)},
        own_tests=step.item.own_tests,
        folder=step.item.tests.folder,
    )


def _findings(step: Step[VerifyItem], tree: str) -> tuple[NewFindings, ...]:
    suite, files = step.suite, step.store.files(tree).keys() | step.store.files(step.base_tree).keys()
    findings = [*integrating.markers_left(step, tree), *file_faults.findings(step, tree)]
    for check in step.item.tests.checks:
        before, after = suite.run_once(step.base_tree, check), suite.run(tree, check)
        if found := new_findings(check, before, after, files, step.item.tests.folder):
            findings.append(found)
    return tuple(findings)


def _record(step: AnyStep, command: str, run: SuiteRun) -> TestRun:
    log, results = step.save("tests.log", run.output.encode()), step.save("results.json", run.results)
    ran, skipped = run.results.ran, run.results.skips
    return TestRun(command, run.ending, ran, run.seconds, run.sandboxed, log, results, skipped)


def _caveats(step: AnyStep, base: Draft) -> tuple[Caveat, ...]:
    caveats: list[Caveat] = []
    if repository.is_dirty(step.store.repo):
        caveats.append("dirty")
    if any(blob.mode == SUBMODULE for blob in base.files.values()):
        caveats.append("submodules")
    if lfs.content(step.store, base.tree(), base.tree()).pointers:
        caveats.append("lfs")
    return tuple(caveats)
