"""Sends ready steps to the agents, applies their results, and notices attempts that are lost."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from msgspec.structs import replace

from agents.model import prices
from agents.model.access import EDITORS, model_access
from agents.model.providers import PROVIDERS
from blackboard.heartbeat import StallClock
from blackboard.queues import Queue, try_lock
from pizarra.flow import family
from pizarra.flow.admission import Budget, Demand, Go, Load, OverCap, admit
from pizarra.flow.state import FamilyState, ReviewState
from pizarra.flow.steps import Escalate, Run, Wait
from pizarra.flow.work_items import work_item
from pizarra.supervisor.family import at_work
from pizarra.supervisor.open_tasks import SUPERVISOR, OpenTasks
from pizarra.supervisor.pause import Pause
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.rounds import rounds
from pizarra.tasks.settings import test_policy
from schemas.base import Work
from schemas.calls import Call
from schemas.errors import PizarraError
from schemas.outcomes import Failed
from schemas.roles import ROLE_OF
from schemas.trail import Crashed, Escalated, Reconfigured, Resumed
from schemas.work import (
    EditItem,
    NeedsFunds,
    NoRoom,
    Paused,
    RequestItem,
    Result,
    RetryLater,
    Tried,
    WorkItem,
)
from text.messages import message

log = logging.getLogger("pizarra")

# A grant covers a prompt of this size, or this much more than the agent asked for, so that top-ups are rare.
_USUAL_PROMPT_TOKENS = 40_000
_HEADROOM = Decimal("1.5")


@dataclass
class Slot:
    """A piece of work of a task that holds a slot. `item` is the attempt that is out, if one is."""

    item: WorkItem | None = None
    model: str = ""
    needs: Decimal = Decimal(0)
    full: Decimal = Decimal(0)
    not_before: float = 0
    stall: StallClock = field(default_factory=StallClock)


class Dispatcher:
    def __init__(
        self, open_tasks: OpenTasks, queue: Queue, local_url: str, in_scope: Callable[[TaskRecord], bool]
    ) -> None:
        self.pause = Pause(open_tasks.board)
        self.poll_s = queue.poll_s
        self._open = open_tasks
        self._queue = queue
        self._local_url = local_url
        self._in_scope = in_scope
        self._slots: dict[str, dict[Work, Slot]] = {}
        self._unserved: set[str] = set()
        self._closed_models: set[str] = set()
        open_tasks.withdraw = self.withdraw

    @property
    def attempts(self) -> list[WorkItem]:
        return [slot.item for slots in self._slots.values() for slot in slots.values() if slot.item]

    def send_ready(self) -> None:
        open_tasks = self._open
        self._slots = {
            task_id: slots for task_id, slots in self._slots.items() if task_id in open_tasks.ready
        }
        for task in open_tasks.ready.values():
            if len(self._slots) >= open_tasks.settings.config.parallel:
                break
            if self._in_scope(task):
                self._slots.setdefault(task.id, {})
        for task_id in list(self._slots):
            if task_id in open_tasks.ready:
                with open_tasks.guard(task_id):
                    self._send(open_tasks.ready[task_id])
        self.pause.keep_only({slot.model for slots in self._slots.values() for slot in slots.values()})

    def collect(self) -> None:
        for result in self._queue.results():
            # A late or repeated result finds no attempt, and is dropped.
            for item in self.attempts:
                if (item.task_id, item.attempt) == (result.task_id, result.attempt):
                    with self._open.guard(item.task_id):
                        self._apply(item, result)
                    self.send_ready()  # At once, so that its agent works while the next result is written.

    def check_pulses(self) -> None:
        stall_s = max(self._open.settings.config.stall_timeout_s, 2)
        for item in self.attempts:
            with self._open.guard(item.task_id):
                slot = self._slots.get(item.task_id, {}).get(item.work)
                pulse = self._queue.pulse(item)
                stalled = slot and slot.stall.seconds(pulse) > stall_s
                hung = stalled and isinstance(pulse, int)
                if stalled and pulse == "queued" and item.role not in self._unserved:
                    self._unserved.add(item.role)
                    log.warning(
                        "steps wait for a free %s; `pizarra agent %s` starts one", item.role, item.role
                    )
                if slot and (pulse == "lost" or hung):
                    self._take_back(slot)
                    lost = Crashed(f"the {item.role} agent {'hung' if hung else 'stopped'} during this step")
                    self._open.record(self._open.tasks[item.task_id], SUPERVISOR, lost, item.work)

    def resume_funded(self) -> None:
        """Tasks that the daily cap stopped go on by themselves when it has room."""
        room = self._open.settings.daily_budget - self._open.ledger.spent_today()
        for task in list(self._open.tasks.values()):
            stop = task.state.next.event if isinstance(task.state.next, Wait) else None
            if isinstance(stop, Escalated) and stop.cap == "daily" and (needs := stop.needs_usd or 0) <= room:
                room -= needs
                self._open.record(task, SUPERVISOR, Resumed())

    def withdraw(self, task_id: str) -> None:
        for slot in self._slots.pop(task_id, {}).values():
            self._take_back(slot)

    def _take_back(self, slot: Slot) -> None:
        if item := slot.item:
            slot.item = None
            self._queue.withdraw(item)
            self._open.ledger.count(item.task_id, item.step_name)

    def _send(self, task: TaskRecord) -> None:
        settings, slots = self._open.settings, self._slots[task.id]
        if not slots:
            folder, given = task.state.tests.folder, task.state.folder_tests
            tests = test_policy(settings.config, task.repo, task.state.test, folder, given)
            now = Reconfigured(settings.models, tests)
            if (now.models, now.tests) != (task.state.models, task.state.tests):
                self._open.record(task, SUPERVISOR, now)
            self._open.stop_at_hazard(task)
        step = task.state.next
        if not isinstance(step, Run):
            return
        for work in step.works[: PROVIDERS[settings.models.backend].jobs_at_once]:
            slot = slots.setdefault(work, Slot())
            if task.id in self._slots and not slot.item and time.monotonic() >= slot.not_before:
                self._try_unless_curator_counts(task, work, slot)

    def _try_unless_curator_counts(self, task: TaskRecord, work: Work, slot: Slot) -> None:
        """It never waits for the lock: a `curate` that is suspended must not freeze the loop."""
        if lock := try_lock(self._open.board.money_lock):
            try:
                self._try(task, work, slot)
            finally:
                lock.release()

    def _try(self, task: TaskRecord, work: Work, slot: Slot) -> None:
        open_tasks, role = self._open, ROLE_OF[work.job]
        is_extra = work.job == "pin"
        last = role in EDITORS and task.build.corrections > 0 and task.build.corrections_left == 0
        last = last and not is_extra
        model = model_access(open_tasks.settings.config, role, self._local_url, last_correction=last)
        usual = Decimal(0)
        if model:
            usual = prices.worst_case(model.price, _USUAL_PROMPT_TOKENS, model.max_tokens)
        if work.job == "reflect" and self.pause.on:
            model = None  # The gate does without its second opinion rather than wait for one.
        demand = Demand(
            bool(model), slot.needs, max(usual, slot.full * _HEADROOM), work in task.state.crashes, slot.full
        )
        out = self.attempts
        slot.model = model.model if model else ""
        is_held = self.pause.holds(slot.model)
        load = Load(is_held, any(item.role == role for item in out), self._has_suspect(role))
        head = open_tasks.head_of(task)
        members = {head.id, *at_work(head, open_tasks.tasks)}
        own = _granted(item for item in out if item.task_id in members)
        kept = self._price_of_a_review() if is_extra else Decimal(0)
        budget = Budget(head.state.budget_usd - kept, open_tasks.spent(head), own)
        day = Budget(open_tasks.settings.daily_budget - kept, open_tasks.ledger.spent_today(), _granted(out))
        match admit(demand, load, budget, day):
            case Go(grant):
                item = work_item(task.id, task.state, work, model)
                if last and isinstance(item, EditItem):
                    item = replace(item, tried=_tried(task))
                if isinstance(item, RequestItem) and item.is_step and isinstance(head.state, FamilyState):
                    item = replace(item, steps=family.results(head.state, task.id))
                slot.item = replace(
                    item,
                    repo=str(task.repo),
                    grant_usd=grant,
                    grant_is_all=grant >= min(budget.unspent, day.unspent),
                )
                slot.stall = StallClock()
                self._queue.put(role, slot.item)
                if model:
                    self.pause.note_trial(slot.model)
            case OverCap(cap) if isinstance(task.state, ReviewState) or is_extra:
                # Nobody is there to answer for a review, and green work does not wait for the extra round.
                del self._slots[task.id][work]
                open_tasks.record(
                    task, SUPERVISOR, Failed("budget", f"the {cap} budget cannot cover it"), work
                )
            case OverCap(cap):
                stop = Escalate("budget", cap=cap, needs_usd=slot.needs, daily_budget_usd=day.cap)
                open_tasks.stop_at_cap(task, stop)

    def _price_of_a_review(self) -> Decimal:
        """The tester's extra round must leave this much, or it could hold up the work that it adds to."""
        model = model_access(self._open.settings.config, "reviewer", self._local_url)
        if model is None:
            return Decimal(0)
        return prices.worst_case(model.price, _USUAL_PROMPT_TOKENS, model.max_tokens)

    def _has_suspect(self, role: str) -> bool:
        """Whether a step of this role that has crashed is out, or is due to go."""
        now = time.monotonic()
        return any(
            ROLE_OF[work.job] == role and slots.get(work, Slot()).not_before <= now
            for task_id, slots in self._slots.items()
            if (task := self._open.ready.get(task_id)) and isinstance(task.state.next, Run)
            for work in task.state.crashes
            if work in task.state.next.works
        )

    def _apply(self, item: WorkItem, result: Result) -> None:
        slots = self._slots[item.task_id]
        slot = slots[item.work]
        self._take_back(slot)
        calls = self._open.ledger.calls(item.task_id)
        calls = [call for call in calls if call.id.startswith(f"{item.step_name}/")]
        self.pause.end_if_answered(calls, slot.model)
        self._tell_of_stand_ins(calls)
        match outcome := result.outcome:
            case NeedsFunds():
                slot.needs, slot.full = outcome.usd, max(outcome.usd, outcome.full_usd)
            case RetryLater():
                slot.not_before = time.monotonic() + outcome.seconds
                if outcome.seconds and not self.pause.holds(slot.model):
                    said = "%s: %s; the %s retries in %g s"
                    log.warning(said, item.task_id, outcome.detail, item.role, outcome.seconds)
            case NoRoom():
                raise PizarraError(outcome.detail)  # As a fault, the step is tried again a little later.
            case Paused():
                self.pause.begin(outcome, slot.model)
            case _:
                del slots[item.work]
                self._open.record(self._open.tasks[item.task_id], item.role, outcome, item.work)

    def _tell_of_stand_ins(self, calls: list[Call]) -> None:
        for call in calls:
            handover = call.handover
            if handover and handover.cause == "retention" and handover.instead_of not in self._closed_models:
                self._closed_models.add(handover.instead_of)
                said = message(
                    "cost.retention", "en", role=call.role, first=handover.instead_of, model=call.model
                )
                log.warning("%s %s", said, message("cost.retention_remedy", "en"))


def _tried(task: TaskRecord) -> tuple[Tried, ...]:
    return tuple(
        Tried(tuple(edit.summary for _, edit in past.edits), past.change, past.verified, past.reviewed)
        for past in rounds(task)
        if past.number < task.build.corrections
    )


def _granted(items: Iterable[WorkItem]) -> Decimal:
    return sum((item.grant_usd for item in items), Decimal(0))
