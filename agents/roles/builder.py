"""The builder edits the plan's source files, and no others. The tester works in the same way."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from agents.model.structured import read_reply
from agents.runtime.consulted import excerpts
from agents.runtime.conversation import converse
from agents.runtime.file_faults import normalized
from agents.runtime.prompting import house_rules, make_prompt, shown_files
from agents.runtime.step import Step
from blackboard import artifacts
from schemas.calls import Prompt
from schemas.outcomes import Built, Change, Edited, Failed
from schemas.replies import EditorReport, ReplyingReport, Verdict, WorkReport
from schemas.work import EditItem, Stopped
from workspace.git.draft import Draft
from workspace.sandbox.environment import SetupFailed
from workspace.sandbox.formatting import fix_own_lines

log = logging.getLogger("pizarra")

E = TypeVar("E", bound=Edited)
EditStep = Step[EditItem]
_MAX_LARGE, _MAX_PRELOADED, _SMALL_CHARS = 2, 5, 8_000
# Has the model edit the draft, and gives its report, of the class that is asked for if it can.
Writer = Callable[[EditStep, Draft, type[EditorReport]], EditorReport]


def with_tools(step: EditStep, draft: Draft, reply: type[EditorReport]) -> EditorReport:
    def prompt() -> Prompt:
        if "search" not in step.tools:
            return editing_prompt(step, draft, reply, consulted=excerpts(step, draft))
        # What is preloaded is sent at every turn, and work on many files is seldom done by reading each.
        own, others = draft.writable.named, draft.writable.others
        if len(own) > _MAX_PRELOADED:
            return editing_prompt(step, draft, reply, consulted={}, shown={})
        shown = shown_files(draft, own, step.sizes.files_chars if len(own) <= _MAX_LARGE else _SMALL_CHARS)
        if len(others) <= _MAX_PRELOADED:
            shown |= shown_files(draft, others, _SMALL_CHARS)
        return editing_prompt(step, draft, reply, consulted=excerpts(step, draft), shown=shown)

    return converse(step, prompt, partial(read_reply, reply), draft)


def build(step: EditStep, write: Writer = with_tools, start: str = "") -> Built:
    """`start` is the tree to edit, if that is not the work so far."""
    planned = step.item.planned
    draft = Draft(step.store, start or step.tree, step.writable(planned.files_to_modify, planned.test_files))
    reply: type[EditorReport] = WorkReport
    if step.task.feedback and step.task.feedback.kind == "review":
        reply = ReplyingReport
    built, report = edit(step, draft, write, reply, Built)
    if isinstance(report, ReplyingReport):
        built = replace(built, replies=report.replies)
    if isinstance(report, WorkReport | ReplyingReport) and report.demo:
        return replace(built, demo=report.demo.strip() or None)
    return built


def edit(
    step: EditStep, draft: Draft, write: Writer, reply: type[EditorReport], kind: type[E]
) -> tuple[E, EditorReport]:
    start = draft.tree()
    try:
        report = write(step, draft, reply)
    except Stopped as stopped:
        if isinstance(stopped.outcome, Failed) and draft.tree() != start:
            stopped.outcome = replace(stopped.outcome, change=_change(step, draft))
        raise
    own = draft.tree()
    if own != start:
        _fix(step, draft)
    blocker = (report.blocker or "").strip() or None
    refused = tuple(dict.fromkeys(draft.refused))
    change = _change(step, draft)
    before_fix = None if own == change.tree else own
    caveats = tuple(filter(None, map(str.strip, report.caveats)))
    return kind(change, report.summary, blocker, refused, before_fix, caveats), report


def _fix(step: EditStep, draft: Draft) -> None:
    """Each file gets the `fix` of the nearest project with settings."""
    layout, holders = step.layout, {}
    for path in step.store.written(step.base_tree, draft.tree()):
        folder = layout.declared_around(path)
        holders[path] = folder if folder in layout.declared else step.item.tests.folder
    for folder in dict.fromkeys(holders.values()):
        if not (command := layout.declared[folder].fix):
            continue
        elsewhere = [path for path in holders if holders[path] != folder]
        with suppress(SetupFailed):  # The test run that follows reports it.
            finished = fix_own_lines(step.within(folder).sandbox, step.base_tree, draft, command, elsewhere)
            if finished.overrun:
                log.warning("%s: `fix` %s", step.item.task_id, finished.death)


def _change(step: EditStep, draft: Draft) -> Change:
    # The draft has refused these already; the diff is checked in case it ever does not.
    changed = step.store.changes(step.tree, draft.tree())
    if strays := [file.path for file in changed if file.path not in draft.writable]:
        raise Stopped(Failed("invalid_output", f"the change touches unplanned files: {', '.join(strays)}"))
    return step.change(normalized(step, draft.tree()))


def editing_prompt(
    step: EditStep, draft: Draft, reply: type[EditorReport] | None, **values: object
) -> Prompt:
    reviewed = step.item.reviewed
    if "shown" not in values:
        paths = draft.writable.named + draft.writable.others
        values["shown"] = shown_files(draft, paths, step.sizes.files_chars)
    return make_prompt(
        step,
        reply,
        writable=draft.writable.named,
        diff_of=partial(_with_renames, step),
        rules=house_rules(step, Draft(step.store, step.base_tree)),
        verdict=step.load(reviewed.verdict, Verdict) if reviewed and not reviewed.approved else None,
        **values,
    )


def _with_renames(step: EditStep, change: Change) -> str:
    """The stored diff has a moved file whole, twice."""
    step.store.restore(step.item.base, change.tree, artifacts.read(step.board, change.diff))
    return step.store.text_diff(step.base_tree, change.tree, "-M").decode(errors="replace")
