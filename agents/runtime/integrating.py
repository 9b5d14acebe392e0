"""What the roles do differently in an integration, where most of the change was made and judged before."""

from agents.runtime.step import Step
from blackboard import artifacts
from schemas.outcomes import Merged, NewFindings, NewTest, Planned
from schemas.plan import Plan
from schemas.work import BuildItem, MergeItem, VerifyItem
from text.clipping import clip
from text.messages import message
from workspace.checks.new_tests import new_tests
from workspace.git import paths
from workspace.git.command import git, line
from workspace.git.draft import Draft
from workspace.git.merging import is_moved_aside, markers, merge_all


def merged(step: Step[MergeItem]) -> Merged:
    item = step.item
    made = merge_all(step.store.repo, item.base, {one.id: one.commit for one in item.integrates})
    change = step.change(step.store.apply(step.base_tree, made.patch))
    steps = []
    if made.conflicts:
        steps.append(message("integration.resolve", item.lang, files=", ".join(made.conflicts)))
    title = step.task.task.partition("\n")[0]
    plan = step.save("plan.json", Plan(tuple(steps), files_to_modify=made.conflicts, commit_message=title))
    runners = [path for path in made.conflicts if step.is_check(path)]
    protected = tuple(path for path in runners if not paths.matching(step.task.allow, [path]))
    mendable = tuple(file.path for file in change.files if not step.is_check(file.path))
    return Merged(
        change, Planned(plan, made.conflicts, protected=protected), clip(made.notes, 4000), mendable
    )


def as_git_merged(step: Step[BuildItem], merged: Merged) -> Draft:
    change = merged.change
    step.store.rebuild(step.base_tree, change.tree, artifacts.read(step.board, change.diff))
    return Draft(step.store, change.tree)


def settled(step: Step[VerifyItem], tree: str) -> list[str]:
    """The changed paths that are as git took them from the deliveries, where they were judged.

    A plan's steps leave that to the whole, so that a person is asked once."""
    if not step.item.merged or step.item.is_whole:
        return []
    since = {file.path for file in step.store.changes(as_git_merged(step, step.item.merged).tree(), tree)}
    return [file.path for file in step.item.merged.change.files if file.path not in since]


def markers_left(step: Step[VerifyItem], tree: str) -> tuple[NewFindings, ...]:
    """Only those that git wrote: a file may quote others."""
    if not step.item.merged:
        return ()
    base, now = Draft(step.store, step.base_tree), Draft(step.store, tree)
    first = as_git_merged(step, step.item.merged)
    lines, files = [], []
    for path in step.item.merged.planned.files_to_modify:
        if left := markers(now.text(path)) & markers(first.text(path)) - markers(base.text(path)):
            lines += [f"{path}: leftover conflict marker {marker}" for marker in sorted(left)]
            files.append(path)
        elif is_moved_aside(path) and path in now.files:
            lines.append(f"{path}: git's temporary name for a file in conflict; it cannot be delivered")
            files.append(path)
    if not files:
        return ()
    return (NewFindings("git diff --check", tuple(lines), tuple(files)),)


def contested_tests(step: Step[VerifyItem]) -> tuple[NewTest, ...]:
    """The tests that the deliveries add in conflicted files, where a resolution could drop them."""
    if not step.item.merged:
        return ()
    conflicts = step.item.merged.planned.files_to_modify
    if not any(map(step.is_test, conflicts)):
        return ()
    store, found = step.store, []
    for one in step.item.integrates:
        fork = line(git(store.repo, "merge-base", step.item.base, one.commit))
        added = new_tests(Draft(store, store.copy_commit(fork)), Draft(store, store.copy_commit(one.commit)))
        found += [test for test in added if test.path in conflicts]
    return tuple(found)
