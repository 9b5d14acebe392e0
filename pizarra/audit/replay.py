"""Runs a task's model steps again from their stored replies, in a scratch board, and compares the outcomes.

No test or command is run again: their output varies, so their results are taken from the trail.
"""

import shutil
import tempfile
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from agents.jobs import perform
from agents.model.access import profile_name
from agents.model.prices import FREE
from agents.runtime.step import Step
from blackboard import artifacts, atomic
from blackboard.board import Board
from pizarra.flow import lifecycle
from pizarra.flow.state import BuildState, State
from pizarra.flow.steps import Deliver, Run
from pizarra.flow.work_items import work_item
from pizarra.tasks.record import TaskRecord
from schemas import outcomes
from schemas.errors import PizarraError
from schemas.trail import Delivering, Entry
from schemas.work import ModelAccess, Stopped
from workspace.git.store import Store

_FROM_A_MODEL = (
    *(outcomes.Planned, outcomes.TestsWritten, outcomes.Built, outcomes.Reviewed),
    *(outcomes.Analyzed, outcomes.Inspected, outcomes.Synthesized),
)


class Diverged(PizarraError):
    """The replay did not reach what the trail records."""


def replay(task: TaskRecord) -> None:
    """Raises Diverged, naming the entry, unless it reaches what the trail has."""
    with tempfile.TemporaryDirectory(prefix="pizarra-replay-") as folder:
        scratch = Board(Path(folder))
        shutil.copytree(task.board.tasks / task.id, scratch.tasks / task.id)
        for ref in artifacts.named_in(task.trail.entries[0]):  # Some are its parent's, such as the request.
            atomic.replace(scratch.root / ref.path, artifacts.read(task.board, ref), sync=False)
        store = Store(scratch.work, task.repo)
        state = lifecycle.state_of(task.trail.entries[:1])
        for entry in task.trail.entries[1:]:
            if difference := _difference(scratch, store, state, entry):
                raise Diverged(f"{task.trail.path(entry)}: the replay diverged: {difference}")
            state = lifecycle.advance(state, entry)


def _difference(scratch: Board, store: Store, state: State, entry: Entry) -> str | None:
    if entry.work and not (isinstance(state.next, Run) and entry.work in state.next.works):
        return f"the flow does not lead to the step `{entry.work.job}`"
    match event := entry.event:
        case outcomes.Baselined():
            if store.copy_commit(state.submitted.base) != event.tree:
                return "the base differs"
        case outcomes.Verified() | outcomes.Merged():
            # What git merged, or a lock file that `setup` added, is only in the recorded patch.
            store.restore(state.submitted.base, event.change.tree, artifacts.read(scratch, event.change.diff))
        case Delivering():
            change = state.change if isinstance(state, BuildState) else None
            if not (isinstance(state.next, Deliver) and change and change.tree == event.tree):
                return "the flow does not lead to delivering this tree"
        case _ if entry.work and isinstance(event, _FROM_A_MODEL):
            item = work_item(entry.task_id, state, entry.work, _stored_model(state))
            others = tuple(replace(other, fix=None) for other in item.tests.others)
            item = replace(item, repo=str(store.repo), tests=replace(item.tests, fix=None, others=others))
            again = perform(Step(scratch, item, lambda: True, _offline))
            if _described(again) != _described(event):
                return f"it gives {_described(again)}, and the trail has {_described(event)}"
    return None


def _described(outcome: object) -> str:
    match outcome:
        case outcomes.Planned():
            steps = [step.id for step in outcome.steps]
            return f"a plan for {[*outcome.files_to_modify, *outcome.test_files, *outcome.questions, *steps]}"
        case outcomes.Edited():
            return f"the tree {outcome.before_fix or outcome.change.tree}"
        case outcomes.Reviewed():
            return "an approval" if outcome.approved else "a rejection"
        case (
            outcomes.Analyzed(analysis=said)
            | outcomes.Inspected(verdict=said)
            | outcomes.Synthesized(synthesis=said)
        ):
            return f"the reply {said.sha256[:12]}"
        case outcomes.Failed():
            return f"a failure ({outcome.detail})"
    return type(outcome).__name__


def _stored_model(state: State) -> ModelAccess:
    models = state.models
    return ModelAccess(models.backend, "", "stored", FREE, 1, 0, profile_name(models))


def _offline(access: ModelAccess) -> NoReturn:
    raise Stopped(outcomes.Failed("model_error", "it needs a reply that was never stored"))
