"""A task as the supervisor and the readers of a board hold it: its trail, and the state that it gives."""

from collections.abc import Set
from pathlib import Path

from blackboard import artifacts
from blackboard.board import Board
from blackboard.trail import Trail
from pizarra.flow import lifecycle
from pizarra.flow.state import BuildState, ChangeState, Parent, SplitState
from schemas import codec
from schemas.base import Message, Ref, Work
from schemas.calls import Call
from schemas.errors import Damaged
from schemas.inbox import Task
from schemas.outcomes import Change
from schemas.plan import Plan
from schemas.trail import Concluded, Delivered, Entry, Event, Fault, Part, PartEnded, Submitted


class TaskRecord:
    def __init__(self, board: Board, trail: Trail) -> None:
        if not trail.entries:
            raise Damaged(f"{trail.folder}: the trail has no entries")
        self.id = trail.task_id
        self.board = board
        self.trail = trail
        self.state = lifecycle.state_of(trail.entries)

    @classmethod
    def load(cls, board: Board, task_id: str) -> "TaskRecord":
        return cls(board, Trail(board, task_id))

    @property
    def repo(self) -> Path:
        return self.board.repo_now(Path(self.state.submitted.repo))

    @property
    def request(self) -> Task:
        return self.read(self.state.submitted.request, Task)

    @property
    def target(self) -> str | None:
        """The full ref of the branch that its work is for, if the trail records one."""
        started = self.state.started
        return started.target if started and started.target else self.state.submitted.target

    @property
    def build(self) -> BuildState:
        """The state of a task that is known to make a commit of its own."""
        assert isinstance(self.state, BuildState)
        return self.state

    @property
    def change(self) -> Change | None:
        return self.state.change if isinstance(self.state, BuildState) else None

    @property
    def is_delivering(self) -> bool:
        return isinstance(self.state, BuildState) and self.state.delivering is not None

    @property
    def proposed_parts(self) -> tuple[str, ...]:
        return self.state.parts if isinstance(self.state, ChangeState | SplitState) else ()

    @property
    def children(self) -> tuple[Part, ...]:
        return self.state.children if isinstance(self.state, Parent) else ()

    @property
    def ended_parts(self) -> tuple[PartEnded, ...]:
        return self.state.ended if isinstance(self.state, Parent) else ()

    @property
    def delivered_parts(self) -> list[str]:
        """The ids of a split's. The branch of the last one holds them all."""
        if not isinstance(self.state, SplitState):
            return []
        return [part.id for part in self.ended_parts if part.commit]

    @property
    def join_id(self) -> str:
        """Of the task that merges the work of those that it comes after, if there are several."""
        return f"base-of-{self.id[:64]}-{self.trail.hashes[0][:4]}"

    def belongs_to(self, ids: Set[str]) -> bool:
        """Whether it is one of these tasks, or works for one."""
        return not ids.isdisjoint({self.id, self.state.works_for, self.state.head})

    def members(self) -> list["TaskRecord"]:
        """Its parts or steps, each after the merge that it starts from. It reads all their trails."""
        found: list[TaskRecord] = []
        for part in self.children:
            if (child := self.beside(part.id)) and child.state.head == self.id:
                found += filter(None, (self.beside(child.join_id), child))
        return found

    def beside(self, task_id: str) -> "TaskRecord | None":
        """Another task of the same board, if it has begun."""
        trail = Trail(self.board, task_id)
        return TaskRecord(self.board, trail) if trail.entries else None

    def lineage(self) -> list["TaskRecord"]:
        """The task, its parent, and so on. One that was deleted ends the line."""
        task, found = self, {self.id: self}
        while task.state.works_for or _continues(task.state.submitted):
            parent = task.state.submitted.parent
            if not parent or parent in found or not (self.board.tasks / parent).exists():
                break
            task = found[parent] = TaskRecord.load(self.board, parent)
        return list(found.values())

    def plan(self) -> Plan | None:
        if isinstance(self.state, BuildState) and self.state.planned:
            return self.read(self.state.planned.plan, Plan)
        return None

    def fault(self) -> Fault | None:
        path = self.board.fault(self.id)
        try:
            return artifacts.decode(path, path.read_bytes(), Fault)
        except FileNotFoundError:
            return None

    def report(self) -> str:
        """Empty unless the task is done."""
        last = self.trail.entries[-1].event
        return self.text(last.report) if isinstance(last, Delivered | Concluded) else ""

    def listed_calls(self) -> dict[str, Call]:
        """A call is listed again when more is known of it; the last listing stands."""
        return {call.id: call for entry in self.trail.entries for call in entry.calls}

    def append(self, actor: str, event: Event, work: Work | None, calls: list[Call]) -> Entry:
        listed = self.listed_calls()
        entry = self.trail.append(actor, event, work, tuple(c for c in calls if listed.get(c.id) != c))
        self.state = lifecycle.advance(self.state, entry)
        return entry

    def save(self, name: str, content: bytes | Message) -> Ref:
        return artifacts.save(self.board, self.id, name, content)

    def read(self, ref: Ref, kind: type[codec.M]) -> codec.M:
        return artifacts.load(self.board, ref, kind)

    def text(self, ref: Ref) -> str:
        return artifacts.read_text(self.board, ref)


def _continues(first: Submitted) -> bool:
    """The fix of what a review found begins a line of its own."""
    follows_answer = first.conversation is not None and first.findings is None
    return first.kind == "revision" or first.catches_up or follows_answer
