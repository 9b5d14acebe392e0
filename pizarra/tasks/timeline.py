"""The words and the tone of each trail entry."""

from typing import assert_never

from pizarra.tasks.assurance import assurance_of
from pizarra.tasks.labels import Tone, merge_tone
from pizarra.tasks.members import patch_of
from pizarra.tasks.record import TaskRecord
from schemas import outcomes, trail
from schemas.trail import Entry
from text.escape import one_line
from workspace.runners.results import describe_counts

_MAX_CHARS = 300
_TEST_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "untested": "quiet"}
_ON_THE_BASE = {
    "failed": "the new tests fail on the base",
    "passed": "the new tests do not fail on the base",
    "unknown": "the run on the base names no new failure",
}


def line(entry: Entry, task: TaskRecord) -> str:
    time = f"{entry.at.astimezone():%H:%M:%S}"
    return f"{time}  {entry.task_id}  {entry.kind}  {describe(entry, task)}".rstrip()


def describe(entry: Entry, task: TaskRecord) -> str:
    part = f"{entry.work.job}, part {entry.work.part}: " if entry.work and entry.work.part else ""
    text = one_line(part + _handovers(entry) + _tone_and_words(entry.event, task)[1])
    return text if len(text) <= _MAX_CHARS else text[: _MAX_CHARS - 1] + "…"


def _handovers(entry: Entry) -> str:
    said = []
    for call in entry.calls:
        if call.handover and call.handover.cause == "refusal":
            said.append(f"on {call.model} after a refusal by {call.handover.instead_of}: ")
        elif call.handover and call.handover.cause == "retention":
            said.append(f"on {call.model}, as {call.handover.instead_of} needs data retention: ")
        elif call.handover:
            said.append(f"last correction, on {call.model}: ")
    return "".join(dict.fromkeys(said))


def entry_tone(entry: Entry, task: TaskRecord) -> Tone:
    return _tone_and_words(entry.event, task)[0]


def _tone_and_words(event: trail.Event, task: TaskRecord) -> tuple[Tone, str]:
    match event:
        case trail.Submitted() if event.repeats:
            return "waiting", f"{event.title} (by {event.by}); the same request as {event.repeats}"
        case trail.Submitted():
            return "quiet", f"{event.title} (by {event.by})"
        case trail.Answered():
            budget = "" if event.budget_usd is None else f"budget ${event.budget_usd} "
            test = "" if event.test is None else f"test command `{event.test}` "
            said = "approved" if event.approved else event.text
            return "quiet", f"{said} {budget}{test}(by {event.by})"
        case trail.Told():
            return "quiet", f"{event.text} (by {event.by})"
        case trail.Accepted() | trail.Cancelled():
            return "quiet", f"by {event.by}"
        case trail.Asked():
            return "waiting", f"needs you, for {event.waiting_for}. {' '.join(event.questions)}"
        case trail.Escalated():
            return "bad", f"needs you ({event.reason}): {event.detail}"
        case trail.Started() if event.made_by:
            return "quiet", f"from the work of {event.made_by}"
        case trail.Started():
            return "quiet", "from its own base"
        case outcomes.Merged():
            conflicts = ", ".join(event.planned.files_to_modify)
            return "quiet", f"conflicts in {conflicts}" if conflicts else "git merged them all"
        case trail.Split():
            return "quiet", ", ".join(part.id for part in event.parts)
        case trail.Gathered():
            return "quiet", ", ".join(tip.id for tip in event.integrates)
        case trail.Shared():
            return "quiet", f"budget ${event.budget_usd:.2f}"
        case trail.PartEnded() if event.cancelled:
            return "waiting", f"{event.id} is left out"
        case trail.PartEnded():
            return "quiet", event.id
        case trail.Crashed() | outcomes.Failed():
            return "bad", event.detail
        case trail.Delivered():
            assurance = assurance_of(task)
            result = f"patch {patch_of(task)}" if event.patch else f"branch {event.branch}"
            facts = [result, *assurance.remarks(), *assurance.shown()]
            return merge_tone(assurance), ", ".join(facts)
        case trail.Concluded():
            assurance = assurance_of(task)
            return merge_tone(assurance), ", ".join(assurance.remarks())
        case outcomes.Reflected() if event.model_failure:
            return "quiet", f"{event.action}, {event.category}; judged offline: {event.model_failure}"
        case outcomes.Reflected():
            return "quiet", f"{event.action}, {event.category}" if event.category else event.action
        case outcomes.Scoped():
            return "quiet", f"{len(event.parts)} things" if event.parts else "one thing"
        case outcomes.Baselined(deferred=True):
            return "quiet", "no tests are run for a question"
        case outcomes.Baselined() if event.others:
            runs = [f"{run.project or '.'}/ {_run(run)}" for run in event.others]
            return "quiet", f"tests on the base: {'; '.join(runs)}"
        case outcomes.Baselined(run=None, others_have_tests=True):
            return "quiet", "each project is tested if the work touches it"
        case outcomes.Baselined():
            return "quiet", f"tests on the base: {_run(event.run)}"
        case outcomes.Planned():
            files = ", ".join(event.files_to_modify + event.test_files)
            if event.inherited:
                return "quiet", f"the files of the last plan: {files}"
            if event.steps:
                return "quiet", f"steps: {', '.join(step.id for step in event.steps)}"
            if event.questions:
                return "quiet", "has questions"
            return "quiet", files or "no file needs to change"
        case outcomes.Edited() if event.blocker:
            return "quiet", f"blocked: {event.blocker}"
        case outcomes.Edited():
            files = ", ".join(f"{file.path} +{file.added} -{file.removed}" for file in event.change.files)
            return "quiet", files or "no change"
        case outcomes.Probed():
            return "quiet", _ON_THE_BASE[event.on_base]
        case outcomes.Verified():
            count = describe_counts(event.run.ran, event.run.skipped) if event.run else ""
            words = f"tests {event.result}{count} {' '.join(event.failures)}"
            if event.projects:
                results = ", ".join(f"{project.name} {project.result}" for project in event.projects)
                words = f"tests: {results} {' '.join(event.failures)}"
            if event.findings:
                return "bad", f"{words.strip()}; `{event.findings[0].command}` reports something new"
            return _TEST_TONES[event.result], words if event.run or event.projects else "no test command"
        case outcomes.Reviewed() if event.approved:
            return "good", "approved"
        case outcomes.Reviewed():
            return "bad", "not approved"
        case outcomes.Inspected():
            return "quiet", f"{event.findings} found"
        case trail.Resumed() | trail.Reconfigured() | trail.Delivering():
            return "quiet", ""
        case outcomes.Analyzed() | outcomes.Synthesized():
            return "quiet", ""
        case _:
            assert_never(event)


def _run(run: outcomes.TestRun | None) -> str:
    if run is None:
        return "no test command"
    return run.outcome.replace("_", " ") + describe_counts(run.ran, run.skipped)
