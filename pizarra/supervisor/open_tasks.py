"""The open tasks. It writes their entries, and takes every step that needs no agent."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import assert_never

from agents.model.estimate import steps_usd
from blackboard import artifacts, atomic, index
from blackboard.board import Board
from blackboard.trail import Trail
from pizarra.flow.family import unended
from pizarra.flow.state import Parent, State
from pizarra.flow.steps import (
    Ask,
    Await,
    Conclude,
    Deliver,
    Divide,
    End,
    Escalate,
    Follow,
    Publish,
    Run,
    Wait,
)
from pizarra.inbox.filled_notice import is_for_entry
from pizarra.reports import notices
from pizarra.supervisor import checkouts, delivery, family, hazards, predecessors
from pizarra.supervisor.ledger import Ledger
from pizarra.tasks.listing import Reader
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from schemas import codec
from schemas.base import Work
from schemas.errors import PizarraError, cause_of
from schemas.hazards import Hazard
from schemas.roles import ROLE_OF
from schemas.trail import Accepted, Asked, Cancelled, Entry, Escalated, Event, Fault, Shared, Submitted, Told
from workspace.git.command import GitError

log = logging.getLogger("pizarra")

SUPERVISOR = "supervisor"
_RETRY_HALTED_S = 5
Listener = Callable[[TaskRecord, Entry], None]


class OpenTasks:
    def __init__(self, board: Board, settings: Settings, listeners: list[Listener]) -> None:
        self.board = board
        self.settings = settings
        self._reader = Reader(board)
        self.ledger = Ledger(self._reader.projection)
        self.tasks: dict[str, TaskRecord] = {}
        # The tasks that need an agent, oldest first; and those stopped by a fault, with its message.
        self.ready: dict[str, TaskRecord] = {}
        self.halted: dict[str, str] = {}
        self.withdraw: Callable[[str], None] = lambda task_id: None
        self.tell_fault: Callable[[str, str], None] = lambda message, task_id: None
        # A fault is said once, however often it comes back before its task gains an entry.
        self._told: set[str] = set()
        self._listeners = listeners
        self._retry_at = 0.0

    def recover(self) -> None:
        index.clear_older(self.board)
        for task_id in self._reader.projection.refresh().open_ids():
            self._load(task_id)
        for task in sorted(self.tasks.values(), key=lambda task: task.trail.entries[0].at):
            self._settle(task)

    def retry_halted(self) -> None:
        if time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + _RETRY_HALTED_S
            for task_id in list(self.halted):
                if task := self._load(task_id):
                    self._settle(task)

    def open(self, task_id: str, submitted: Submitted) -> None:
        trail = Trail(self.board, task_id)
        entry = trail.append(submitted.by, submitted)
        task = self.tasks[task_id] = TaskRecord(self.board, trail)
        self._announce(task, entry)
        self._reader.projection.refresh([task_id])
        self._settle(task)

    def record(self, task: TaskRecord, actor: str, event: Event, work: Work | None = None) -> None:
        with self.guard(task.id):
            self._append(task, actor, event, work)
            self._settle(task)

    def apply(self, task: TaskRecord, actor: str, event: Event) -> None:
        """Like `record`, but a failure to write is raised, so that the person's file is kept."""
        self.tasks[task.id] = task  # A task that a fault has stopped can still be cancelled.
        try:
            self._append(task, actor, event)
        except OSError:
            with self.guard(task.id):
                raise
            raise
        self._settle(task)

    def head_of(self, task: TaskRecord) -> TaskRecord:
        """The task whose cap it spends from: its family's parent, or itself."""
        if head := task.state.submitted.family:
            return self._find(task, head)
        return task

    def spent(self, head: TaskRecord) -> Decimal:
        """By the task and all its family."""
        ended = sum((one.cost_usd for one in head.ended_parts), Decimal(0))
        return sum(map(self.ledger.spent, [head.id, *family.at_work(head, self.tasks)]), ended)

    def stop_at_cap(self, task: TaskRecord, escalation: Escalate) -> None:
        """Several steps may reach it, so their parent asks for them all, and they rest until it goes on."""
        if not task.state.is_inner:
            self.escalate(task, escalation)
            return
        self.withdraw(task.id)
        self.ready.pop(task.id, None)
        if isinstance((head := self.head_of(task)).state.next, Follow) and head.id in self.tasks:
            self.escalate(head, escalation)

    def escalate(self, task: TaskRecord, escalation: Escalate) -> None:
        with self.guard(task.id):
            self.withdraw(task.id)
            self.record(task, SUPERVISOR, self._escalated(task, escalation))

    def stop_at_hazard(self, task: TaskRecord) -> None:
        """Before a step is paid for."""
        try:
            delivery.signs_off(task, self.settings.config)
            if hazard := hazards.find(task):
                self.record(task, SUPERVISOR, self._stopped_by(task, hazard))
        except GitError as error:
            self.escalate(task, Escalate("environment", str(error)))

    def show_notice(self, task: TaskRecord) -> None:
        """Puts the question in `needs-you/`, unless it is there: the person may be writing in it."""
        path, waiting = self.board.notice(task.id), task.state.next
        if not isinstance(waiting, Wait):
            path.unlink(missing_ok=True)
        elif not path.exists() or not is_for_entry(path.read_bytes(), waiting.seq):
            atomic.replace(path, artifacts.read(self.board, waiting.event.notice), sync=False)

    @contextmanager
    def guard(self, task_id: str) -> Iterator[None]:
        """A fault stops this task, not the board. The task is read again from disk a little later."""
        try:
            yield
        except Exception as error:
            expected = isinstance(error, PizarraError | OSError)
            message = cause_of(error)
            if task_id not in self._told:
                self._told.add(task_id)
                log.error("%s is stopped: %s", task_id, message, exc_info=not expected)
                self.tell_fault(f"{task_id} is stopped by a fault: {message}", task_id)
            self.halted[task_id] = message
            self.tasks.pop(task_id, None)
            self.ready.pop(task_id, None)
            with suppress(PizarraError, OSError):
                self.withdraw(task_id)
            with suppress(OSError):
                fault = Fault(message)
                atomic.replace(self.board.fault(task_id), codec.dumps(fault), sync=False)
                atomic.replace(
                    self.board.notice(task_id), notices.halted(task_id, fault).encode(), sync=False
                )

    def _load(self, task_id: str) -> TaskRecord | None:
        with self.guard(task_id):
            self.ledger.count(task_id)
            trail = Trail(self.board, task_id)
            if not trail.entries and not self.ledger.calls(task_id):
                return None  # Its file is still in the inbox, and will be taken again.
            trail.update_head()
            self.tasks[task_id] = TaskRecord(self.board, trail)
        return self.tasks.get(task_id)

    def _append(self, task: TaskRecord, actor: str, event: Event, work: Work | None = None) -> None:
        before = task.state
        if isinstance(event, Cancelled):
            self.withdraw(task.id)  # First, so that the entry lists the calls of the attempt.
        self._announce(task, task.append(actor, event, work, self.ledger.calls(task.id)))
        if _outdates_attempt(before, event, task.state):
            self.withdraw(task.id)
        self._told.discard(task.id)

    def _announce(self, task: TaskRecord, entry: Entry) -> None:
        for listener in self._listeners:
            try:
                listener(task, entry)
            except Exception as error:  # Nothing that only watches may affect a task.
                log.warning("%s: entry %d could not be announced: %r", task.id, entry.seq, error)

    def _settle(self, task: TaskRecord) -> None:
        """Goes on until the task needs an agent or a person, or has ended."""
        if self.tasks.get(task.id) is not task:
            return
        with self.guard(task.id):
            self._share(task)
            event = None
            while event := self._own_step(task, event):
                self._append(task, SUPERVISOR, event)
            self.board.fault(task.id).unlink(missing_ok=True)
            self.show_notice(task)
            if isinstance(task.state.next, Run):
                self.ready[task.id] = task
            else:
                self.ready.pop(task.id, None)
            self.halted.pop(task.id, None)
            if isinstance(task.state.next, End):
                self._close(task)
            elif isinstance(task.state, Parent):
                self._tend(task, task.state)

    def _find(self, beside: TaskRecord, task_id: str) -> TaskRecord:
        return self.tasks.get(task_id) or TaskRecord.load(beside.board, task_id)

    def _share(self, task: TaskRecord) -> None:
        """Before the member hears from its parent, or it would be given back what the person replaced."""
        if not task.state.head:
            return
        head = self._find(task, task.state.head)
        if not isinstance(head.state.next, End) and (given := family.entry_to_share(task, head)):
            self._append(head, SUPERVISOR, given)
            self._settle(head)

    def _tend(self, head: TaskRecord, state: Parent) -> None:
        """Opens the children that have no trail yet, and wakes those for which something has changed."""
        for part in unended(state):
            if part.id not in self.tasks and part.id not in self.halted and not head.beside(part.id):
                self.open(part.id, family.first_entry(head, part, self.settings))
        pending = {part.id for part in unended(state)}
        for task_id in family.at_work(head, self.tasks):
            if not (member := self.tasks.get(task_id)):
                continue
            step = member.state.next
            is_due = (
                isinstance(step, Await) and pending.isdisjoint(step.ids) and member.join_id not in self.tasks
            )
            rests = isinstance(step, Run) and task_id not in self.ready
            if is_due or (rests and isinstance(state.next, Follow)) or family.unheard_entry(member, head):
                self._settle(member)

    def _from_relatives(self, task: TaskRecord) -> Event | None:
        state = task.state
        if state.works_for:
            last = self._find(task, state.works_for).trail.entries[-1].event
            if isinstance(last, Cancelled):
                return last
        if state.head:
            return family.unheard_entry(task, self._find(task, state.head))
        for part in unended(state) if isinstance(state, Parent) else ():
            if part.id in self.tasks or part.id in self.halted:
                continue  # Its close comes back to this, with all its calls counted.
            child = task.beside(part.id)
            if child and (ended := family.end_entry(task, child, self.ledger)):
                return ended
        return None

    def _own_step(self, task: TaskRecord, just_written: Event | None) -> Event | None:
        calls = self.ledger.calls(task.id)
        if isinstance(task.state.next, Run | Wait | Await | Follow) and (heard := self._from_relatives(task)):
            return heard
        try:
            match step := task.state.next:
                case Ask():
                    return self._asked(task, step)
                case Escalate():
                    return self._escalated(task, step)
                case Divide():
                    return self._too_dear(task, step) or family.split(task, step, self.settings)
                case Follow():
                    return None if step.parts else family.gathered(task)
                case Await():
                    return self._started(task, step)
                case Publish() if step.event is just_written:  # Hazards were looked for a moment ago.
                    return delivery.publish(task, step, calls, self.settings.config)
                case Deliver() | Publish() if hazard := hazards.find(task):
                    if hazard == task.build.accepted_despite:
                        return delivery.conclude(task, calls)
                    return self._stopped_by(task, hazard)
                case Deliver():
                    return delivery.fix_commit(task, step.accepted, self.settings.config)
                case Publish():
                    return delivery.publish(task, step, calls, self.settings.config)
                case Conclude():
                    return delivery.conclude(task, calls)
                case Run() | Wait() | End():
                    return None
                case _:
                    assert_never(step)
        except GitError as error:
            return self._escalated(task, Escalate("environment", str(error)))

    def _too_dear(self, task: TaskRecord, step: Divide) -> Asked | None:
        """The question before steps that are unlikely to fit in what is left of the budget."""
        if step.is_funded or not step.steps:
            return None
        estimate = steps_usd(self.settings.config, len(step.steps), self.ledger.costs_of_changes())
        left = max(task.state.budget_usd - self.spent(task), Decimal(0))
        if estimate <= left:
            return None
        return self._asked(task, Ask("approval", estimate_usd=estimate, left_usd=left))

    def _started(self, task: TaskRecord, step: Await) -> Event | None:
        if task.state.head:
            head = self._find(task, task.state.head).state
            assert isinstance(head, Parent)
            start = predecessors.start_in_family(task, step, head)
        else:
            start = predecessors.start(task, step, self._reader)
        if isinstance(start, Submitted):
            self.open(task.join_id, start)
            return None
        return self._stopped_by(task, start) if isinstance(start, Hazard) else start

    def _stopped_by(self, task: TaskRecord, hazard: Hazard) -> Asked | Escalated:
        if not hazard.can_be_approved:
            return self._escalated(task, Escalate("environment", hazard=hazard))
        hazards.leave_patch(task)
        return self._asked(task, Ask("approval", hazard=hazard))

    def _asked(self, task: TaskRecord, step: Ask) -> Asked:
        notice = task.save("question.md", notices.question(task, step).encode())
        return Asked(
            step.waiting_for,
            tuple(map(str, step.questions)),
            notice,
            step.hazard,
            step.estimate_usd,
            step.left_usd,
        )

    def _escalated(self, task: TaskRecord, step: Escalate) -> Escalated:
        if step.reason == "environment":
            hazards.leave_patch(task)
        notice = notices.escalation(task, step, self.ledger.calls(task.id))
        detail = step.detail or notices.explanation(task.state, step, "en")
        saved = task.save("escalation.md", notice.encode())
        return Escalated(
            step.reason, detail, saved, step.cap, step.needs_usd, step.hazard, step.daily_budget_usd
        )

    def _close(self, task: TaskRecord) -> None:
        self.ledger.close(task.id)
        del self.tasks[task.id]
        checkouts.clear(self.board, f"{task.id}.*")
        at_work = (one for one in self.tasks.values() if not isinstance(one.state.next, Wait))
        if not any(one.repo == task.repo for one in at_work):
            checkouts.drop_spares(self.board, task.repo)
        for later in [one for one in self.tasks.values() if predecessors.waits_for(one, task)]:
            self._settle(later)
        # A parent goes on when a child ends, and its children are cancelled with it.
        children = [one.id for one in self.tasks.values() if one.state.works_for == task.id]
        for relative in (task.state.works_for, *children):
            if relative in self.tasks:
                self._settle(self.tasks[relative])


def _outdates_attempt(before: State, event: Event, after: State) -> bool:
    """Whether what an agent is doing for the task has lost its point."""
    match event:
        case Told():
            return after.step != before.step
        case Accepted():
            return after.next != before.next
        case Shared() if isinstance(after.next, Run):
            return after.test != before.test and ROLE_OF[after.next.works[0].job] == "verifier"
    return False
