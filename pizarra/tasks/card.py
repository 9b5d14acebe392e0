"""What the questions that span many tasks need to know of each one."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from pizarra.flow.state import BuildState, ReviewState
from pizarra.flow.steps import End, Next, Wait
from pizarra.tasks.amount import Amount
from pizarra.tasks.findings import panel_report
from pizarra.tasks.record import TaskRecord
from schemas.calls import Call
from schemas.errors import PizarraError
from schemas.review import Outline
from schemas.trail import Escalated

Stage = Literal["waiting", "capped", "running", "ended"]

# Midnight falls on one in every time zone.
_QUARTER_HOUR_S = 900


class Delivery(Struct, frozen=True, array_like=True, gc=False):
    branch: str
    commit: str
    patch_id: str
    is_patch: bool


class ReviewScope(Struct, frozen=True, array_like=True, gc=False):
    """What an ended review looked at. `name` is empty unless it tells the same work next time.

    A diff has no `head`. `faulty` are the files with a critical finding, which may name none."""

    name: str
    head: str | None
    files: tuple[str, ...]
    faulty: tuple[str, ...]
    is_complete: bool


class Card(Struct, frozen=True, array_like=True, gc=False):
    """`onto` is the base as the task named it, and `target` the branch that its trail records.

    `holds` are the commits whose work its own commit carries. `needs` are the tasks that it comes after or
    integrates. `head` is the parent of its family."""

    id: str
    at: datetime
    updated_at: datetime
    stage: Stage
    title: str
    request: str
    repo: str
    folder: str
    base: str
    onto: str | None
    target: str | None
    parent: str | None
    head: str | None
    is_part: bool
    is_follow_up: bool
    holds: tuple[str, ...]
    needs: tuple[str, ...]
    delivery: Delivery | None
    inspected: ReviewScope | None

    @property
    def comes_from(self) -> str | None:
        """Its parent, or the task whose branch it has as its base."""
        if self.parent:
            return self.parent
        named = self.target or self.onto or ""
        return named.partition("pizarra/")[2] or None


class Charge(Struct, frozen=True, array_like=True, gc=False):
    """The calls of one role to one model, in the quarter of an hour from the Unix time `at`."""

    at: int
    role: str
    model: str
    usd: Decimal
    unconfirmed: int

    @property
    def day(self) -> str:
        return date.fromtimestamp(self.at).isoformat()


def card_of(task: TaskRecord) -> Card:
    first, started, delivered = task.state.submitted, task.state.started, task.state.delivered
    base = started.base if started else first.base
    holds = [base, *(integrated.commit for integrated in first.integrates)]
    if isinstance(task.state, BuildState) and task.state.delivering:
        holds += task.state.delivering.merges
    if delivered:
        holds += [step.commit for step in task.ended_parts if step.commit]
    onto = inspected = delivery = None
    if delivered:
        delivery = Delivery(delivered.branch, delivered.commit, delivered.patch_id, bool(delivered.patch))
    with suppress(PizarraError, OSError):  # A damaged artifact is the audit's to report.
        onto = task.request.base
        inspected = _inspected(task)
    return Card(
        id=task.id,
        at=task.trail.entries[0].at,
        updated_at=task.trail.entries[-1].at,
        stage=stage_of(task.state.next),
        title=first.title,
        request=first.request.path,
        repo=first.repo,
        folder=first.tests.folder,
        base=base,
        onto=onto,
        target=task.target,
        parent=first.parent,
        head=task.state.head,
        is_part=first.whole_request is not None,
        is_follow_up=bool(first.parent) and not (first.whole_request or first.integrates),
        holds=tuple(dict.fromkeys(holds)),
        needs=(*first.after, *(integrated.id for integrated in first.integrates)),
        delivery=delivery,
        inspected=inspected,
    )


def _inspected(task: TaskRecord) -> ReviewScope | None:
    if not (isinstance(task.state, ReviewState) and (report := panel_report(task))):
        return None
    subject, name = task.state.subject, task.request.review or ""
    if subject.head is None:
        name = "uncommitted work" if task.request.working else ""  # Any two diffs may share a file's name.
    elif re.search(r"HEAD|@|^\.\.|\.\.$", name):
        name = ""  # It stands for whatever is checked out.
    files = tuple(file.path for file in task.read(subject.outline, Outline).files)
    faulty = tuple(issue.file or "" for issue in report.issues if issue.severity == "critical")
    return ReviewScope(name, subject.head, files, faulty, report.complete)


def stage_of(step: Next) -> Stage:
    match step:
        case End():
            return "ended"
        case Wait(event=Escalated(cap="daily")):
            return "capped"
        case Wait():
            return "waiting"
        case _:
            return "running"


def charges_of(calls: Iterable[Call]) -> tuple[Charge, ...]:
    """Oldest first."""
    sums: dict[tuple[int, str, str], Amount] = defaultdict(Amount)
    for call in calls:
        at = int(call.at.timestamp())
        sums[at - at % _QUARTER_HOUR_S, call.role, call.model] += Amount.of([call])
    return tuple(Charge(*key, amount.usd, amount.unconfirmed) for key, amount in sorted(sums.items()))
