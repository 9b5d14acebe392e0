"""Where a task stands, in the few words that the terminal and the dashboard both use."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Literal

from pizarra.tasks.amount import Amount
from pizarra.tasks.assurance import Assurance, Flaw, few
from pizarra.tasks.merge import Merge
from pizarra.tasks.summary import Member, Summary
from schemas.roles import ROLES

Tone = Literal["waiting", "running", "good", "bad", "quiet"]
_STATES = ("waiting", "running", "done", "cancelled")

_NEEDS = {"clarification": "Needs an answer", "split": "Needs an order", "approval": "Needs approval"}
_REASONS = {
    "cycle_cap": "Out of corrections",
    "no_progress": "No progress",
    "unproven": "No test notices it",
    "budget": "Over budget",
    "invalid_output": "No usable reply",
    "environment": "Set-up problem",
}
_FLAWS: dict[Flaw, tuple[str, Tone]] = {
    "failed": ("Done, tests failed", "bad"),
    "rejected": ("Done, rejected", "bad"),
    "critical": ("Done, finding open", "bad"),
    "findings": ("Done, checks fail", "bad"),
    "unreadable": ("Done, unknown base", "bad"),
    "unapproved": ("Done, tests altered", "bad"),
    "untested": ("Done, not tested", "waiting"),
    "unnoticed": ("Done, not proven", "waiting"),
    "unreviewed": ("Done, not reviewed", "waiting"),
    "accepted": ("Done, accepted", "waiting"),
    "left_out": ("Done in part", "waiting"),
    "incomplete": ("Done in part", "waiting"),
}
_STEPS = {job: label for row in ROLES.values() for job, label in row.jobs.items()}
_STEPS |= {"deliver": "Delivering", "publish": "Delivering"}


def label(task: Summary) -> str:
    return _label_and_tone(task)[0]


def tone(task: Summary) -> Tone:
    return _label_and_tone(task)[1]


def member_label(member: Member) -> str:
    return _of_member(member)[0]


def member_tone(member: Member) -> Tone:
    return _of_member(member)[1]


def _of_member(member: Member) -> tuple[str, Tone]:
    task = member.in_hand
    if task is None:
        return "Not started", "quiet"
    if task is member.join and task.state == "running" and not task.is_idle:
        return "Merging its base", "running"
    return _label_and_tone(task)


def member_note(member: Member) -> str:
    """What it follows, and what it asks."""
    said = [f"after {few(member.follows)}"] if member.follows else []
    task = member.in_hand
    if task and task.needs_you:
        said.append(note(task) if task is member.task else f"{task.id}: {note(task)}")
    return "; ".join(said) or member.title


def _label_and_tone(task: Summary) -> tuple[str, Tone]:
    if task.trouble == "damaged":
        return "Damaged", "bad"
    if task.damage:
        return "Audit fails", "bad"
    if task.is_capped:
        return "At the daily cap", "quiet"
    if task.hazard == "cancelled":
        return "Needs a decision", "waiting"
    if task.reason:
        return _REASONS.get(task.reason, words(task.reason)), "bad"
    if task.state == "waiting":
        return _NEEDS.get(task.waiting_for or "", "Needs you"), "waiting"
    if task.state == "running":
        return _at_work(task)
    if task.state == "done":
        return _done(task)
    return "Cancelled", "quiet"


def _at_work(task: Summary) -> tuple[str, Tone]:
    needing = [member for member in task.members if member.needs_you]
    if needing and task.is_split:
        return f"Part {needing[0].name} needs you", "waiting"
    if len(needing) == 1:
        return "A step needs you", "waiting"
    if needing:
        return f"{len(needing)} steps need you", "waiting"
    if task.awaits == "predecessors":
        return "Waits its turn", "quiet"
    if task.is_idle:
        return "Stopped", "quiet"
    if any(member.in_hand and member.in_hand.is_capped for member in task.members):
        return "At the daily cap", "quiet"
    if task.awaits == "members" and task.is_split:
        return f"On part {min(task.members_done + 1, len(task.members))}", "running"
    if task.awaits == "members":
        return f"{task.members_done} of {len(task.members)} steps done", "running"
    name = task.job or task.step
    return _STEPS.get(name, words(name)), "running"


def _done(task: Summary) -> tuple[str, Tone]:
    merge, panel = task.merge, task.panel
    if task.settlement:
        return words(task.settlement.how), "quiet"
    if task.lacks_repo:
        return "Repository missing", "waiting"
    if panel and panel.critical:
        return counted(panel.critical, "critical finding"), "bad"
    if panel and not panel.is_complete:
        return "Review incomplete", "waiting"
    if panel:
        return "Reviewed", "quiet"
    if merge and not merge.is_pending and not task.is_enclosed:
        return words(merge.status), "quiet"
    if flaws := task.assurance.flaws:
        return _FLAWS[flaws[0]]
    if task.to_apply:
        return "Ready to apply", "good"
    if not task.branch and task.assurance.works:
        return "Done, as a patch", "waiting"
    if not task.branch:
        return "Done", "quiet"
    if task.is_enclosed:
        return "Delivered", "good"
    if merge and merge.status == "conflicts":
        return "Conflicts", "waiting"
    if merge and merge.is_edited:
        return "Edited since", "waiting"
    if merge:
        return "Ready to merge", "good"
    if task.is_current:
        return "Branch is gone", "quiet"
    return "Delivered", "good"


def urgency(task: Summary) -> tuple[bool, bool, int, bool]:
    """Sorts what is ready to merge first, the safe before the rest, and then by state."""
    return (
        not task.is_ready,
        task.is_capped,
        _STATES.index("waiting" if task.needs_you else task.state),
        task.is_ready and tone(task) != "good",
    )


def merge_tone(assurance: Assurance) -> Tone:
    """Green is for work that is tested and approved, so an answer or a review is not green."""
    if flaws := assurance.flaws:
        return _FLAWS[flaws[0]][1]
    return "good" if assurance.works else "quiet"


def note(task: Summary) -> str:
    """What a person would ask next: the question, the cause, or the branch and its caveats."""
    if task.state == "waiting":
        if task.hazard == "cancelled":
            return "The work that it was to start from was cancelled"
        if task.waiting_for == "split":
            return f"{len(task.parts)} things in one request"
        if task.estimate_usd is not None:
            return f"Its steps may cost {usd(task.estimate_usd)}, more than its budget has left"
        return task.first_question or task.detail or "It waits for your approval"
    if task.is_open_review:
        return "Have it mended, review it again, or dismiss it"
    if task.settlement and task.settlement.by:
        return f"by {task.settlement.by}"
    if task.kept:
        steps = [member.task for member in task.members if member.task and member.id in task.kept]
        if patches := [step.patch for step in steps if step.patch]:
            return f"its finished steps are in {few(patches)}"
        return f"its finished steps are on {few([f'pizarra/{step}' for step in task.kept])}"
    work = task.branch or task.patch
    if task.state == "cancelled" and work:
        return ", ".join([f"{work} has the parts that were delivered", *remarks(task)])
    if task.state == "done" and work:
        said = [work, *remarks(task), *task.assurance.shown(), task.pull_request]
        return ", ".join(filter(None, said))
    for member in task.members:
        if task.state == "running" and member.in_hand and member.in_hand.state == "waiting":
            return f"{member.in_hand.id}: {note(member.in_hand)}"
    if task.awaits == "predecessors":
        return task.step
    if task.state == "running" and task.corrections:
        return f"Correction {task.corrections}"
    return task.branch or ""


def remarks(task: Summary) -> list[str]:
    """All that speaks against merging a delivered branch unread."""
    said = []
    if task.damage:
        said.append("the audit fails")
    if task.lacks_repo:
        said.append(f"no repository is at {task.repo}")
    if task.merge:
        said += _merge_remarks(task.merge)
    said += task.assurance.remarks()
    if task.caveats:
        said.append(counted(task.caveats, "caveat"))
    return said


def _merge_remarks(merge: Merge) -> list[str]:
    said = []
    if merge.status == "conflicts":
        said.append(f"conflicts with {merge.target}")
    elif merge.status == "superseded":
        said.append(f"its work is in {merge.by}")
    elif merge.status == "merged" and merge.branch and not merge.is_exact:
        said.append("merged with changes")
    if merge.is_edited and merge.is_pending:
        said.append("has commits that Pizarra did not test")
    return said


def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def usd(amount: float | Decimal) -> str:
    """For a cap, which is most often a round sum."""
    exact = Decimal(str(amount))
    return format(Amount(exact), ",.2f" if exact == round(exact, 2) else "")


def duration(seconds: float) -> str:
    whole = max(int(seconds), 0)
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if whole >= size:
            return f"{whole // size} {unit}"
    return f"{whole} s"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    return "just now" if seconds < 60 else f"{duration(seconds)} ago"
