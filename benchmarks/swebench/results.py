"""What became of each instance, read from its trail, and the two files that say so."""

import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Literal

import msgspec

from benchmarks.swebench.instances import Instance, Problem
from blackboard import artifacts, atomic
from blackboard.board import Board
from blackboard.calls import task_calls, total
from blackboard.trail import Trail
from pizarra.flow.steps import End, Wait
from pizarra.tasks.record import TaskRecord
from schemas.trail import Accepted, Asked, Escalated
from workspace.git.store import Store

PREDICTIONS, OUTCOMES = "predictions.jsonl", "outcomes.jsonl"
# These say nothing about the work, so the next run tries again.
_FAULTS = ("environment", "model_error", "crash")


class Prediction(msgspec.Struct, frozen=True):
    instance_id: str
    model_name_or_path: str
    model_patch: str


class InstanceOutcome(msgspec.Struct, frozen=True):
    instance_id: str
    outcome: Literal["delivered", "held back", "unfinished"]
    reason: str | None
    has_patch: bool
    cost_usd: float
    task_id: str


def task_of(board: Board, instance: Instance) -> TaskRecord | None:
    trail = Trail(board, instance.task_id)
    return TaskRecord(board, trail) if trail.entries else None


def met_fault(task: TaskRecord) -> bool:
    step = task.state.next
    return isinstance(step, Wait) and isinstance(step.event, Escalated) and step.event.reason in _FAULTS


def wants_clarification(task: TaskRecord) -> bool:
    """Only its first questions count: a task that asks again is held back."""
    events = [entry.event for entry in task.trail.entries]
    asked = [event for event in events if isinstance(event, Asked) and event.waiting_for == "clarification"]
    return len(asked) == 1 and isinstance(task.state.next, Wait) and task.state.next.event == asked[0]


def is_finished(task: TaskRecord | None) -> bool:
    if task is None or met_fault(task) or wants_clarification(task):
        return False
    return isinstance(task.state.next, End | Wait)


def write_results(board: Board, problems: list[Problem], out: Path) -> list[InstanceOutcome]:
    outcomes, predictions = [], []
    for problem in problems:
        instance, task = problem.instance, task_of(board, problem.instance)
        patch = ""
        if task and is_finished(task):
            patch = _patch(task, problem.clone)
            model = task.state.models.roles["builder"].rpartition("/")[2]
            predictions.append(Prediction(instance.instance_id, f"pizarra-{model}", patch))
        reason = _why_not_delivered(task)
        kind = "unfinished" if not is_finished(task) else "held back" if reason else "delivered"
        cost = total(task_calls(board, task.id)) if task else Decimal(0)
        outcomes.append(
            InstanceOutcome(instance.instance_id, kind, reason, bool(patch), float(cost), instance.task_id)
        )
    atomic.replace(out / PREDICTIONS, msgspec.json.Encoder().encode_lines(predictions))
    atomic.replace(out / OUTCOMES, msgspec.json.Encoder().encode_lines(outcomes))
    return outcomes


def _why_not_delivered(task: TaskRecord | None) -> str | None:
    if task is None:
        return "not_started"
    step = task.state.next
    if isinstance(step, Wait):
        return step.event.waiting_for if isinstance(step.event, Asked) else step.event.reason
    if not isinstance(step, End):
        return "stopped"
    if any(isinstance(entry.event, Accepted) for entry in task.trail.entries):
        return "accepted_by_hand"
    if step.state == "cancelled":
        return "cancelled"
    return None if task.state.delivered else "no_change"


def _patch(task: TaskRecord, clone: Path) -> str:
    change, base = task.change, task.state.submitted.base
    if change is None:
        return ""
    patch = artifacts.read(task.board, change.diff)
    try:
        return patch.decode()
    except UnicodeDecodeError:
        # JSON cannot carry these bytes. Git's binary patches are ASCII.
        with tempfile.TemporaryDirectory() as folder:
            store = Store(Path(folder), clone)
            store.restore(base, change.tree, patch)
            trees = (store.copy_commit(base), change.tree)
            Path(folder, "attributes").write_text("* -diff\n")
            as_binary = ("-c", f"core.attributesFile={folder}/attributes", "-c", "core.quotePath=true")
            return store.run(*as_binary, "diff-tree", "-p", "--binary", *trees).decode()
