"""The verifier runs the user's tests and checks: on the base, on the new tests alone, and on the change."""

import dataclasses
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from agents.gates.category import categorise
from agents.gates.evidence import find_evidence
from agents.runtime import file_faults, integrating, projects
from agents.runtime.demo import with_demo
from agents.runtime.joining import ProjectVerdict, joined
from agents.runtime.projects import record
from agents.runtime.step import AnyStep, Step
from schemas.inbox import Task
from schemas.outcomes import (
    MAX_NAMES,
    Baselined,
    Caveat,
    Change,
    Merged,
    NewFindings,
    Probed,
    Proof,
    TestResults,
    TestRun,
    Verified,
)
from schemas.work import BaselineItem, BuildItem, MergeItem, ProbeItem, VerifyItem
from workspace.checks.green_run import Expected, judge
from workspace.checks.guard import Guard
from workspace.checks.linting import new_findings
from workspace.checks.new_tests import new_tests
from workspace.checks.old_tests import OldTests
from workspace.checks.proof.search import prove
from workspace.checks.proof.verdicts import Verdict
from workspace.checks.renames import only_renames
from workspace.git import paths, repository, snapshots
from workspace.git.draft import Draft
from workspace.git.store import SUBMODULE
from workspace.runners.chains import may_be_cut_short
from workspace.runners.project import Project
from workspace.runners.results import NAMING, excused
from workspace.runners.suite import SuiteRun
from workspace.runners.table import narrow
from workspace.sandbox import lfs

B = TypeVar("B", bound=BuildItem)
_CUT_SHORT = "the command stops at a failure, so a known one may have kept other tests from running"


def baseline(step: Step[BaselineItem]) -> Baselined:
    layout, is_integration = step.layout, step.item.is_integration
    if step.item.defers and _is_question(step.task):
        return Baselined(layout.base.tree(), None, _caveats(step, layout.base), deferred=True)
    run = projects.run_on_base(step, is_integration=is_integration)
    others = []
    for folder in sorted({layout.declared_around(path) for path in step.item.paths}):
        if folder in layout.declared and folder != step.item.tests.folder:
            others.append(projects.run_on_base(step.within(folder), is_integration=is_integration))
    others_have_tests = any(layout.command(folder) for folder in layout.others)
    return Baselined(
        layout.base.tree(), run, _caveats(step, layout.base), tuple(filter(None, others)), others_have_tests
    )


def _is_question(task: Task) -> bool:
    if not task.skip_gates:
        return True  # The gate has said so.
    return categorise(task.task, find_evidence(task.task)) == "question"


def _ready(step: Step[B], *, is_integration: bool = False) -> Step[B]:
    """With its own project's baseline. The work item has only that of the task's."""
    if not step.is_visiting:
        return step
    baselined = replace(step.item.baselined, run=projects.run_on_base(step, is_integration=is_integration))
    return dataclasses.replace(step, item=replace(step.item, baselined=baselined))


def merge(step: Step[MergeItem]) -> Merged:
    return integrating.merged(step)


def probe(step: Step[ProbeItem]) -> Probed:
    """Do the tester's tests fail without the change?"""
    testers = step.writable(step.item.planned.test_files)
    files = [file.path for file in step.item.change.files if file.path in testers]
    probes = []
    for project in map(_ready, projects.steps_for(step, files)):
        if base_run := project.item.baselined.run:
            probes.append(_probed(project, base_run))
    if not probes:
        nothing = SuiteRun(
            "empty", None, "No project with a test command holds them.", 0, True, TestResults()
        )
        return Probed(record(step, "", nothing), failed_on_base=False)
    first, *rest = sorted(probes, key=lambda one: not one.failed_on_base)
    return replace(first, others=tuple(one.run for one in rest))


def _probed(step: Step[ProbeItem], base_run: TestRun) -> Probed:
    tree, cases = _with_tests_alone(step)
    cases = [path for path in cases if path not in step.elsewhere]
    command = narrow(base_run.command, cases, Draft(step.store, tree), step.item.tests.folder)
    run = step.suite.run(tree, command)
    new_failures = set(run.results.failed) - set(step.load(base_run.results, TestResults).failed)
    unnamed = run.ending in ("failed", "timeout") and not run.results.failed and base_run.outcome != "failed"
    # Part of a suite can fail for being a part, as under a coverage threshold.
    unnamed = unnamed and (command == base_run.command or not run.results.passed)
    return Probed(record(step, command, run), failed_on_base=bool(new_failures) or unnamed)


def _with_tests_alone(step: Step[ProbeItem | VerifyItem]) -> tuple[str, list[str]]:
    """The base with the tester's files, and those of them that hold cases."""
    written, testers = step.store.files(step.tree), step.writable(step.item.planned.test_files)
    files = [file.path for file in step.item.change.files if file.path in testers]
    cases = [path for path in files if path in written and paths.is_test(Path(path).name)]
    return step.store.edit(step.base_tree, {path: written.get(path) for path in files}), cases


def verify(step: Step[VerifyItem]) -> Verified:
    return with_demo(step, _tested(step))


def _tested(step: Step[VerifyItem]) -> Verified:
    change, tree = step.item.change, step.tree
    for project in projects.steps_for(step, _paths(change)):
        tree = project.sandbox.with_lock_files(step.base_tree, tree)
    tree = file_faults.normalized(step, tree)
    if tree != change.tree:
        change = step.change(tree)
    # All the baselines come first: if one is unfit, no run on the change is of use.
    is_integration = bool(step.item.integrates)
    ready = [_ready(one, is_integration=is_integration) for one in projects.steps_for(step, _paths(change))]
    parts: list[ProjectVerdict] = []
    for project in ready:
        goes_back = any(part.verified.result == "failed" or part.verified.findings for part in parts)
        parts.append(ProjectVerdict(project, _tested_by(project, change, with_proof=not goes_back)))
    verified = joined(parts)
    if verified.proof and verified.proof.unproven:
        is_rename = only_renames(Draft(step.store, step.base_tree), Draft(step.store, tree), step.is_test)
        verified = replace(verified, only_renames=is_rename)
    if not (verified.run or verified.projects):
        return verified
    loose = tuple(path for path in _paths(change) if projects.is_loose(step, path))
    return replace(verified, loose=loose[:MAX_NAMES])


def _paths(change: Change) -> list[str]:
    return [file.path for file in change.files]


def _tested_by(step: Step[VerifyItem], change: Change, *, with_proof: bool) -> Verified:
    """What one project's tests and checks say."""
    base_run, tree = step.item.baselined.run, change.tree
    guard, findings = _guard(step, tree), _findings(step, tree)
    if base_run is None:
        return Verified(change, "untested", findings=findings, guarded=guard.edits())

    expected = _expected(step, base_run, tree)
    run = first = step.suite.run(tree, base_run.command)
    judged = at_first = judge(run, expected)
    if judged.may_be_a_flake:
        run = step.suite.run(tree, base_run.command)
        judged = judge(run, expected)
    if run.unready:  # The run says so itself.
        findings = tuple(found for found in findings if found.command.partition("  #")[0] != run.unready)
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
        record(step, base_run.command, run),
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
        flake = record(step, base_run.command, first)
        # Luck turned a flaky test green, and not the change.
        mended = tuple(name for name in judged.turned_green if name not in at_first.failures)
        verified = replace(
            verified, flake=flake, flaky=at_first.failures[:MAX_NAMES], turned_green=mended[:MAX_NAMES]
        )
    if judged.proves_nothing and not failed:
        return replace(verified, result="untested")
    if judged.excused and not failed:
        scripts = Project(guard.changed, step.item.tests.folder).scripts
        if may_be_cut_short(base_run.command, scripts, run.output):
            return replace(verified, result="untested", doubt=_CUT_SHORT)
    if failed or verified.findings or not (with_proof and step.item.tests.unproven_timeout_s):
        return verified
    # A known failure that passed this time may well fail the next.
    unsteady = verified.flaky + excused(expected.base, expected.base, expected.known_failures)
    return replace(verified, proof=_proof(step, base_run.command, tree, run, unsteady))


def _expected(step: Step[VerifyItem], base_run: TestRun, tree: str) -> Expected:
    before = step.load(base_run.results, TestResults)
    if before.naming != NAMING:
        before = step.suite.run_once(step.base_tree, base_run.command).results
    probe = TestResults()
    if probed := step.item.probed:
        for run in (probed.run, *probed.others):
            if run.command and run.project == base_run.project:
                probe = step.load(run.results, TestResults)
    if probe.naming != NAMING:
        probe = TestResults()
    base, changed = Draft(step.store, step.base_tree), Draft(step.store, tree)
    added = dict.fromkeys(new_tests(base, changed) + integrating.contested_tests(step))
    return Expected(
        base=before,
        probe=probe,
        new_tests=tuple(test for test in added if test.path not in step.elsewhere),
        known_failures=step.item.tests.known_failures,
        own_command=bool(step.task.test) and not step.is_visiting,
    )


def _proof(step: Step[VerifyItem], command: str, tree: str, green: SuiteRun, flaky: tuple[str, ...]) -> Proof:
    known: dict[str, Verdict] = {}
    # Without its source the work is the base and the new tests, and those have been run.
    if step.item.probed and step.item.probed.failed_on_base and not step.elsewhere:
        known[_with_tests_alone(step)[0]] = "noticed"
    return prove(
        step.suite,
        step.base_tree,
        tree,
        command,
        step.item.tests.unproven_timeout_s,
        green=green,
        is_test=step.is_not_its_source,
        flaky=flaky,
        known=known,
    )


def _guard(step: Step[VerifyItem], tree: str) -> Guard:
    edited = [file.path for file in step.store.changes(step.base_tree, tree)]
    waived = {*paths.matching(step.task.allow, edited), *integrating.settled(step, tree)}
    # The runner's configuration can reach into a project from above it.
    waived.update(path for path in step.elsewhere if paths.is_manifest(path) or not step.is_check(path))

    def is_test(path: str) -> bool:
        is_foreign = path in step.elsewhere and not paths.is_inside(step.item.tests.folder, path)
        return not is_foreign and step.is_test(path)

    return Guard(
        base=Draft(step.store, step.base_tree),
        changed=Draft(step.store, tree),
        command=step.test_command or "",
        is_test=is_test,
        is_check=step.is_check,
        waived=waived,
        own_tests=step.item.own_tests,
        folder=step.item.tests.folder,
    )


def _findings(step: Step[VerifyItem], tree: str) -> tuple[NewFindings, ...]:
    suite, files = step.suite, step.store.files(tree).keys() | step.store.files(step.base_tree).keys()
    findings = [*integrating.markers_left(step, tree), *file_faults.findings(step, tree)]
    for check in projects.checks_of(step, has_tests=bool(step.item.baselined.run)):
        before, after = suite.run_once(step.base_tree, check), suite.run(tree, check)
        if after.unready:  # The check never ran, so what went wrong is not told in its name.
            check = after.unready
        if found := new_findings(check, before, after, files, step.item.tests.folder):
            if step.is_visiting:
                found = replace(found, command=f"{check}  # in {step.item.tests.folder or '.'}/")
            findings.append(found)
        if after.unready:
            break  # The other checks would say the same.
    return tuple(findings)


def _caveats(step: AnyStep, base: Draft) -> tuple[Caveat, ...]:
    caveats: list[Caveat] = []
    repo = step.store.repo
    if repository.is_dirty(repo) and not snapshots.snapshot_under(repo, step.item.base):
        caveats.append("dirty")
    if any(blob.mode == SUBMODULE for blob in base.files.values()):
        caveats.append("submodules")
    if lfs.content(step.store, base.tree(), base.tree()).pointers:
        caveats.append("lfs")
    return tuple(caveats)
