"""Sends ready steps to the agents, applies their results, and notices attempts that are lost."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from msgspec.structs import replace

from agents.model import prices
from agents.model.access import model_access
from blackboard.queues import Queue
from blackboard.silence import Silence
from pizarra.supervision.admission import Floor, Go, OverCap, Purse, Ticket, admit
from pizarra.supervision.desk import SUPERVISOR, Desk
from pizarra.supervision.items import work_item
from pizarra.supervision.pause import Pause
from pizarra.supervision.settings import test_policy
from pizarra.supervision.state import Escalate, Run, Wait
from pizarra.supervision.task import TaskRecord
from schemas.base import Work
from schemas.outcomes import Failed
from schemas.trail import Crashed, Escalated, Reconfigured, Resumed
from schemas.work import ROLE_OF, NeedsFunds, Paused, Result, RetryLater, WorkItem

log = logging.getLogger("pizarra")

# A grant covers a prompt of this size, or this much more than the agent asked for, so that top-ups are rare.
_USUAL_PROMPT_TOKENS = 40_000
_HEADROOM = Decimal("1.5")


@dataclass
class Seat:
    """A piece of work of a task that holds a slot. `item` is the attempt that is out, if one is."""

    item: WorkItem | None = None
    needs: Decimal = Decimal(0)
    not_before: float = 0
    silence: Silence = field(default_factory=Silence)


class Dispatcher:
    def __init__(
        self, desk: Desk, queue: Queue, local_url: str, in_scope: Callable[[TaskRecord], bool]
    ) -> None:
        self.pause = Pause(desk.board)
        self.poll_s = queue.poll_s
        self._desk = desk
        self._queue = queue
        self._local_url = local_url
        self._in_scope = in_scope
        self._seats: dict[str, dict[Work, Seat]] = {}
        self._unserved: set[str] = set()
        desk.withdraw = self.withdraw

    @property
    def attempts(self) -> list[WorkItem]:
        return [seat.item for seats in self._seats.values() for seat in seats.values() if seat.item]

    def send_ready(self) -> None:
        desk = self._desk
        self._seats = {task_id: seats for task_id, seats in self._seats.items() if task_id in desk.ready}
        for task in desk.ready.values():
            if len(self._seats) >= desk.settings.config.parallel:
                break
            if self._in_scope(task):
                self._seats.setdefault(task.id, {})
        for task_id in list(self._seats):
            if task_id in desk.ready:
                with desk.guard(task_id):
                    self._send(desk.ready[task_id])

    def collect(self) -> None:
        for result in self._queue.results():
            # A late or repeated result finds no attempt, and is dropped.
            for item in self.attempts:
                if (item.task_id, item.attempt) == (result.task_id, result.attempt):
                    with self._desk.guard(item.task_id):
                        self._apply(item, result)
                    self.send_ready()  # At once, so that its agent works while the next result is written.

    def check_pulses(self) -> None:
        stall_s = max(self._desk.settings.config.stall_timeout_s, 2)
        for item in self.attempts:
            with self._desk.guard(item.task_id):
                seat = self._seats.get(item.task_id, {}).get(item.work)
                pulse = self._queue.pulse(item)
                stalled = seat and seat.silence.seconds(pulse) > stall_s
                hung = stalled and isinstance(pulse, int)
                if stalled and pulse == "queued" and item.role not in self._unserved:
                    self._unserved.add(item.role)
                    log.warning(
                        "steps wait for a free %s; `pizarra agent %s` starts one", item.role, item.role
                    )
                if seat and (pulse == "lost" or hung):
                    self._take_back(seat)
                    lost = Crashed(f"the {item.role} agent {'hung' if hung else 'stopped'} during this step")
                    self._desk.record(self._desk.tasks[item.task_id], SUPERVISOR, lost, item.work)

    def resume_funded(self) -> None:
        """Tasks that the daily cap stopped go on by themselves when it has room."""
        room = self._desk.settings.daily_budget - self._desk.ledger.spent_today()
        for task in list(self._desk.tasks.values()):
            stop = task.state.next.event if isinstance(task.state.next, Wait) else None
            if isinstance(stop, Escalated) and stop.cap == "daily" and (needs := stop.needs_usd or 0) <= room:
                room -= needs
                self._desk.record(task, SUPERVISOR, Resumed())

    def withdraw(self, task_id: str) -> None:
        for seat in self._seats.pop(task_id, {}).values():
            self._take_back(seat)

    def _take_back(self, seat: Seat) -> None:
        if item := seat.item:
            seat.item = None
            self._queue.withdraw(item)
            self._desk.ledger.count(item.task_id, item.step_name)

    def _send(self, task: TaskRecord) -> None:
        settings, seats = self._desk.settings, self._seats[task.id]
        if not seats:
            now = Reconfigured(
                settings.models, test_policy(settings.config, task.repo, task.state.submitted.test)
            )
            if (now.models, now.tests) != (task.state.models, task.state.tests):
                self._desk.record(task, SUPERVISOR, now)
        step = task.state.next
        for work in step.works if isinstance(step, Run) else ():
            seat = seats.setdefault(work, Seat())
            if task.id in self._seats and not seat.item and time.monotonic() >= seat.not_before:
                self._try(task, work, seat)

    def _try(self, task: TaskRecord, work: Work, seat: Seat) -> None:
        desk, role = self._desk, ROLE_OF[work.job]
        model = model_access(desk.settings.config, role, self._local_url)
        usual = (
            prices.worst_case(model.price, _USUAL_PROMPT_TOKENS, model.max_tokens) if model else Decimal(0)
        )
        # The gate does without its second opinion rather than wait for one.
        model = None if work.job == "reflect" and self.pause.on else model
        ticket = Ticket(
            bool(model), seat.needs, max(usual, seat.needs * _HEADROOM), work in task.state.crashes
        )
        out = self.attempts
        floor = Floor(self.pause.holds, any(item.role == role for item in out), self._has_suspect(role))
        own = _granted(item for item in out if item.task_id == task.id)
        purse = Purse(task.state.budget_usd, desk.ledger.spent(task.id), own)
        day = Purse(desk.settings.daily_budget, desk.ledger.spent_today(), _granted(out))
        match admit(ticket, floor, purse, day):
            case Go(grant):
                seat.item = replace(work_item(task.id, task.state, work, model), grant_usd=grant)
                seat.silence = Silence()
                self._queue.put(role, seat.item)
                if model:
                    self.pause.note_trial()
            case OverCap(cap) if task.state.submitted.review:
                # Nobody is there to answer: the report lists what could not be paid for.
                del self._seats[task.id][work]
                desk.record(task, SUPERVISOR, Failed("budget", f"the {cap} budget cannot cover it"), work)
            case OverCap(cap):
                desk.escalate(task, Escalate("budget", cap=cap, needs_usd=seat.needs))

    def _has_suspect(self, role: str) -> bool:
        """Whether a step of this role that has crashed is out, or is due to go."""
        now = time.monotonic()
        return any(
            ROLE_OF[work.job] == role and seats.get(work, Seat()).not_before <= now
            for task_id, seats in self._seats.items()
            if (task := self._desk.ready.get(task_id)) and isinstance(task.state.next, Run)
            for work in task.state.crashes
            if work in task.state.next.works
        )

    def _apply(self, item: WorkItem, result: Result) -> None:
        seats = self._seats[item.task_id]
        seat = seats[item.work]
        self._take_back(seat)
        self.pause.end_if_answered(self._desk.ledger.calls(item.task_id))
        match outcome := result.outcome:
            case NeedsFunds():
                seat.needs = outcome.usd
            case RetryLater():
                seat.not_before = time.monotonic() + outcome.seconds
                log.warning(
                    "%s: %s; the %s retries in %g s", item.task_id, outcome.detail, item.role, outcome.seconds
                )
            case Paused():
                self.pause.begin(outcome.detail)
            case _:
                del seats[item.work]
                self._desk.record(self._desk.tasks[item.task_id], item.role, outcome, item.work)


def _granted(items: Iterable[WorkItem]) -> Decimal:
    return sum((item.grant_usd for item in items), Decimal(0))
