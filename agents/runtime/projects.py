"""Which project answers for each file of the work, and how that project fares on the base."""

import dataclasses
import posixpath
import re
from collections.abc import Iterable
from typing import TypeVar

from agents.runtime.broken_base import broken_base, unready_base
from agents.runtime.step import AnyStep, Step
from schemas.outcomes import Failed, TestResults, TestRun
from schemas.work import Stopped, WorkItem
from text.messages import message
from workspace.checks.protected_files import files_with_tests
from workspace.git import paths
from workspace.runners.layout import CODE
from workspace.runners.suite import SuiteRun

Item = TypeVar("Item", bound=WorkItem)
_NOTHING = "true # services and prepare"
_CD = re.compile(r"""\s*cd +(["']?)(?P<folder>[^\n"'$`;&|]+?)\1 *(&&|;|\n)""")


def steps_for(step: Step[Item], files: Iterable[str]) -> list[Step[Item]]:
    """A step in each project that must judge these files, the task's own first. There is at least one."""
    files, own = list(files), step.item.tests.folder
    held: dict[str, list[str]] = {}
    if step.task.test:
        held[own] = []
    holders: dict[tuple[str, str | None], str] = {}
    loose = []
    for path in files:
        outer, guess = step.layout.declared_around(path), step.layout.guessed_around(path)
        if (outer, guess) not in holders:
            holders[outer, guess] = _holder(step, outer, guess)
        holder = holders[outer, guess]
        # A guess takes nothing away from what the settings ask for.
        if outer in step.layout.declared and (step.layout.declared[outer].checks or command_of(step, outer)):
            held.setdefault(outer, [])
        if not holder and is_loose(step, path):
            loose.append(path)
        else:
            held.setdefault(holder, []).append(path)
    if loose or not held:
        # Some tests may depend on them, and the search for unproven lines will tell.
        tested = [folder for folder in (own, *held) if command_of(step, folder)]
        held.setdefault(next(iter(tested), next(iter(held), own)), []).extend(loose)
    for folder in _dependants(step, files):
        held.setdefault(folder, [])
    steps = []
    for folder in sorted(held, key=lambda folder: (folder != own, folder)):
        elsewhere = frozenset(files).difference(held[folder])
        steps.append(dataclasses.replace(step.within(folder), elsewhere=elsewhere))
    return steps


def _dependants(step: AnyStep, files: list[str]) -> list[str]:
    """The projects that a shared file among these may break, less those that are broken already."""
    layout = step.layout
    shared = [path for path in files if layout.is_shared(path)]
    if not shared:
        return []
    folders = [step.item.tests.folder, *layout.others]
    if command_of(step, ""):
        # The root is a project, so its files are its own, except those that say what is installed.
        if not any(paths.is_manifest(path) or paths.is_lock(path) for path in shared):
            return []
        folders = list(layout.declared)
    return [folder for folder in folders if _can_judge(step, folder)]


def _can_judge(step: AnyStep, folder: str) -> bool:
    policy, command = step.layout.policy(folder), command_of(step, folder)
    if not command:
        return bool(policy.checks)
    run = step.within(folder).suite.run_once(step.layout.base.tree(), command)
    return run.ending == "passed" or (run.ending == "failed" and bool(policy.known_failures))


def follow_cd(step: Step[Item], command: str) -> tuple[Step[Item], str]:
    """A command that begins with a `cd` to another project with settings runs there, under those."""
    if found := _CD.match(command):
        target = posixpath.normpath(posixpath.join(step.item.tests.folder, found["folder"]))
        folder = "" if target == "." else target
        # A root with no tests has nothing to offer in place of what the task's project has.
        if folder in step.layout.declared and (folder or step.layout.command(folder)):
            return step.within(folder), command[found.end() :]
    return step, command


def is_loose(step: AnyStep, path: str) -> bool:
    """Whether no project holds it, as with a README at a root that has no tests."""
    layout = step.layout
    if layout.declared_around(path) or layout.guessed_around(path) or command_of(step, ""):
        return False
    is_code = path.endswith(CODE) and bool(layout.languages(""))
    return not (is_code or paths.is_test(path))


def _holder(step: AnyStep, outer: str, guess: str | None) -> str:
    if guess is None or (outer == step.item.tests.folder and step.task.test is not None):
        return outer
    command = command_of(step, outer)
    if command is None:
        return guess
    results = step.within(outer).suite.run_once(step.layout.base.tree(), command).results
    if any(paths.is_inside(guess, path) for path in files_with_tests(results, step.layout.base, outer)):
        return outer  # Its command runs the member's tests.
    if command_of(step, guess) or _has_a_red_suite(step, guess, results):
        return guess
    # Tests in one language can reach a member in the same. The unproven lines tell whether they do.
    languages = step.layout.languages(outer)
    if not languages or languages & step.layout.languages(guess):
        return outer
    return guess


def _has_a_red_suite(step: AnyStep, folder: str, outer: TestResults) -> bool:
    """Its tests load and fail, and are not among the `outer` ones, which must not pass for them."""
    command = step.layout.command(folder)
    if command is None:
        return False
    results = step.within(folder).suite.run_once(step.layout.base.tree(), command).results
    failed = tuple(set(results.failed) - set(results.unloaded))
    if any(name.endswith(failed) for name in outer.passed + outer.failed):
        return False  # As in a Cargo workspace, whose tests are named without their files.
    return bool(failed or results.passed)


def command_of(step: AnyStep, folder: str) -> str | None:
    """A guessed project has one only if it passes on the base, so that a guess never fails good work."""
    command = step.layout.command(folder)
    if command is None or folder in step.layout.declared:
        return command
    if folder not in step.passes_on_base:
        run = step.within(folder).suite.run_once(step.layout.base.tree(), command)
        step.passes_on_base[folder] = run.ending == "passed"
    return command if step.passes_on_base[folder] else None


def run_on_base(step: AnyStep, *, is_integration: bool) -> TestRun | None:
    """The tests and checks of the step's project. Stops the step if they are unfit to judge any work."""
    tree, run = step.layout.base.tree(), None
    if command := command_of(step, step.item.tests.folder):
        on_base = step.suite.run_once(tree, command)
        _require_limits(step, command, on_base)
        if failed := broken_base(step, on_base, is_integration=is_integration):
            raise _stop(step, failed.detail)
        # For the task's own project the flow decides this, and shows the run.
        if step.is_visiting and on_base.ending in ("cannot_start", "timeout"):
            raise _stop(step, f"`{command}` cannot run on the base:\n{on_base.output[-2000:]}")
        run = record(step, command, on_base)
    for check in checks_of(step, has_tests=bool(command)):
        tried = step.suite.run_once(tree, check)
        _require_limits(step, check, tried)
        if failed := unready_base(step, tried):
            raise _stop(step, failed.detail)
        if tried.ending in ("cannot_start", "timeout"):
            raise _stop(step, f"the check `{check}` cannot run on the base:\n{tried.output[-2000:]}")
    return run


def require_services(step: AnyStep) -> None:
    """For a step that pays for a call before the base has been run."""
    if step.item.tests.services or step.item.tests.prepare:
        run = step.suite.run_once(step.layout.base.tree(), _NOTHING)
        if failed := unready_base(step, run):
            raise Stopped(failed)


def checks_of(step: AnyStep, *, has_tests: bool) -> tuple[str, ...]:
    """With nothing else to run, an empty command shows whether the services and `prepare` work."""
    policy = step.item.tests
    if not (has_tests or policy.checks) and (policy.services or policy.prepare):
        return (_NOTHING,)
    return policy.checks


def _require_limits(step: AnyStep, command: str, run: SuiteRun) -> None:
    if run.overrun:
        advice = message("stopped.base_over_a_limit", step.item.lang)
        raise _stop(step, f"{advice}\n\n$ {command[:500]}\n{run.output[-2000:]}")


def _stop(step: AnyStep, detail: str) -> Stopped:
    if step.is_visiting:
        folder = step.store.repo / step.item.tests.folder
        detail = f"{message('stopped.other_project', step.item.lang, folder=str(folder))}\n\n{detail}"
    return Stopped(Failed("environment", detail))


def record(step: AnyStep, command: str, run: SuiteRun) -> TestRun:
    log, results = step.save("tests.log", run.output.encode()), step.save("results.json", run.results)
    ran, skipped = run.results.ran, run.results.skips
    folder = step.item.tests.folder if step.is_visiting else None
    return TestRun(command, run.ending, ran, run.seconds, run.sandboxed, log, results, skipped, folder)
