"""The builder edits the plan's source files, and no others. The tester works in the same way."""

from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from agents.model.structured import read_reply
from agents.runtime import whole_files
from agents.runtime.consulted import excerpts
from agents.runtime.conversation import converse
from agents.runtime.prompting import house_rules, make_prompt, shown_files
from agents.runtime.step import Step, present
from schemas.calls import Prompt
from schemas.outcomes import Built, Change, Edited, Failed
from schemas.replies import EditorReport, Verdict, WorkReport
from schemas.work import Stopped
from workspace.git.draft import Draft
from workspace.sandbox.commands import run_on
from workspace.sandbox.environment import SetupFailed

E = TypeVar("E", bound=Edited)


def build(step: Step) -> Built:
    planned = present(step.item.planned)
    built, _ = edit(step, Built, WorkReport, planned.files_to_modify, planned.test_files)
    return built


def edit(
    step: Step, kind: type[E], reply: type[EditorReport], named: tuple[str, ...], others: tuple[str, ...]
) -> tuple[E, EditorReport]:
    """`named` are this role's paths, and `others` the other editing role's."""
    start = _start(step, named)
    draft = Draft(step.store, start, step.writable(named, others))
    prompt = partial(_prompt, step, draft, reply)
    try:
        if step.tools:
            report = converse(step, prompt, partial(read_reply, reply), draft)
        else:
            report = converse(step, prompt, whole_files.reader(step, draft))
    except Stopped as stopped:
        if isinstance(stopped.outcome, Failed) and draft.tree() != start:
            stopped.outcome = replace(stopped.outcome, change=_change(step, draft))
        raise
    own = draft.tree()
    if own != start:
        _fix(step, draft)
    blocker = (report.blocker or "").strip() or None
    refused = tuple(dict.fromkeys(draft.refused))
    before_fix = None if own == draft.tree() else own
    caveats = tuple(filter(None, map(str.strip, report.caveats)))
    return kind(_change(step, draft), report.summary, blocker, refused, before_fix, caveats), report


def _start(step: Step, named: tuple[str, ...]) -> str:
    """For a model that would copy its own mistakes out again, the role's files are as on the base."""
    if not step.profile.corrects_from_base or step.item.merged:
        return step.tree
    base, changes = step.store.files(step.base_tree), step.store.changes(step.base_tree, step.tree)
    return step.store.edit(
        step.tree, {file.path: base.get(file.path) for file in changes if file.path in named}
    )


def _fix(step: Step, draft: Draft) -> None:
    """The repository's formatter. Under a planned folder, it keeps to the files that were edited."""
    if command := step.item.tests.fix:
        edited = {file.path for file in step.store.changes(step.base_tree, draft.tree())}
        with suppress(SetupFailed):  # The test run that follows reports it.
            run_on(step.sandbox, draft, command, {*edited, *draft.writable.named}.__contains__)


def _change(step: Step, draft: Draft) -> Change:
    # The draft has refused these already; the diff is checked in case it ever does not.
    changed = step.store.changes(step.tree, draft.tree())
    if strays := [file.path for file in changed if file.path not in draft.writable]:
        raise Stopped(Failed("invalid_output", f"the change touches unplanned files: {', '.join(strays)}"))
    return step.change(draft.tree())


def _prompt(step: Step, draft: Draft, reply: type[EditorReport]) -> Prompt:
    reviewed = step.item.reviewed
    return make_prompt(
        step,
        reply if step.tools else None,
        writable=draft.writable.named,
        existing=draft.files,
        failing=partial(whole_files.failing, step),
        shown=shown_files(draft, draft.writable.named + draft.writable.others, step.profile.files_chars),
        consulted=excerpts(step, draft),
        rules=house_rules(step, Draft(step.store, step.base_tree)),
        verdict=step.load(reviewed.verdict, Verdict) if reviewed else None,
    )
