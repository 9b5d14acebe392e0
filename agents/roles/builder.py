"""The builder edits the plan's source files, and no others. The tester works in the same way."""

from functools import partial
from typing import TypeVar

from agents.model.structured import read_reply
from agents.runtime import whole_files
from agents.runtime.conversation import converse
from agents.runtime.prompting import house_rules, make_prompt, shown_files
from agents.runtime.step import Step, present
from agents.workspace.git.draft import Draft
from schemas.calls import Prompt
from schemas.outcomes import Built, Edited, Failed
from schemas.replies import Verdict, WorkReport
from schemas.work import Stopped

E = TypeVar("E", bound=Edited)


def build(step: Step) -> Built:
    planned = present(step.item.planned)
    return edit(step, Built, writable=planned.files_to_modify, also_shown=planned.test_files)


def edit(step: Step, kind: type[E], writable: tuple[str, ...], also_shown: tuple[str, ...]) -> E:
    draft = Draft(step.store, step.base_tree if step.profile.corrects_from_base else step.tree, writable)
    prompt = partial(_prompt, step, draft, also_shown)
    if step.profile.uses_tools:
        report = converse(step, prompt, partial(read_reply, WorkReport), draft)
    else:
        report = converse(step, prompt, whole_files.reader(step, draft))
    # The draft has refused these already; the diff is checked in case it ever does not.
    if strays := [f.path for f in step.store.changes(step.tree, draft.tree()) if f.path not in writable]:
        raise Stopped(Failed("invalid_output", f"the change touches unplanned files: {', '.join(strays)}"))
    blocker = (report.blocker or "").strip() or None
    return kind(step.change(draft.tree()), report.summary, blocker, tuple(dict.fromkeys(draft.refused)))


def _prompt(step: Step, draft: Draft, also_shown: tuple[str, ...]) -> Prompt:
    reviewed = step.item.reviewed
    return make_prompt(
        step,
        WorkReport if step.profile.uses_tools else None,
        writable=draft.writable,
        failing=partial(whole_files.failing, step),
        shown=shown_files(draft, draft.writable + also_shown, step.profile.files_chars),
        rules=house_rules(step, Draft(step.store, step.base_tree)),
        verdict=step.load(reviewed.verdict, Verdict) if reviewed else None,
    )
