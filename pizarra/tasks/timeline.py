"""One line for each trail entry."""

from pizarra.text.escape import one_line
from schemas import outcomes, trail
from schemas.trail import Entry

_MAX_CHARS = 300


def line(entry: Entry) -> str:
    return f"{entry.at.astimezone():%H:%M:%S}  {entry.task_id}  {entry.kind}  {describe(entry)}".rstrip()


def describe(entry: Entry) -> str:
    part = f"{entry.work.job}, part {entry.work.part}: " if entry.work and entry.work.part else ""
    text = one_line(part + _words(entry.event))
    return text if len(text) <= _MAX_CHARS else text[: _MAX_CHARS - 1] + "…"


def _words(event: trail.Event) -> str:
    match event:
        case trail.Submitted():
            return f"{event.title} (by {event.by})"
        case trail.Answered():
            budget = "" if event.budget_usd is None else f"budget ${event.budget_usd} "
            return f"{event.text} {budget}(by {event.by})"
        case trail.Accepted() | trail.Cancelled():
            return f"by {event.by}"
        case trail.Asked():
            return f"needs you, for {event.waiting_for}. {' '.join(event.questions)}"
        case trail.Escalated():
            return f"needs you ({event.reason}): {event.detail}"
        case trail.Split():
            return ", ".join(part.id for part in event.parts)
        case trail.PartEnded():
            return event.id
        case trail.Crashed() | outcomes.Failed():
            return event.detail
        case trail.Delivered():
            return f"branch {event.branch}"
        case outcomes.Reflected():
            return f"{event.action}, {event.category}" if event.category else event.action
        case outcomes.Scoped():
            return f"{len(event.parts)} things" if event.parts else "one thing"
        case outcomes.Baselined():
            return f"tests on the base: {_run(event.run)}"
        case outcomes.Planned():
            files = ", ".join(event.files_to_modify + event.test_files)
            return "has questions" if event.questions else files or "no file needs to change"
        case outcomes.Edited():
            files = ", ".join(f"{file.path} +{file.added} -{file.removed}" for file in event.change.files)
            return f"blocked: {event.blocker}" if event.blocker else files or "no change"
        case outcomes.Probed():
            return f"the new tests {'fail' if event.failed_on_base else 'do not fail'} on the base"
        case outcomes.Verified():
            count = f", {event.run.ran} ran" if event.run and event.run.ran else ""
            return (
                f"tests {event.result}{count} {' '.join(event.failures)}" if event.run else "no test command"
            )
        case outcomes.Reviewed():
            return "approved" if event.approved else "not approved"
        case outcomes.Inspected():
            return f"{event.findings} found"
    return ""


def _run(run: outcomes.TestRun | None) -> str:
    if run is None:
        return "no test command"
    return run.outcome.replace("_", " ") + (f", {run.ran} ran" if run.ran else "")
