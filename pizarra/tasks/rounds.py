"""A task's work, round by round: the first attempt, then each correction."""

from dataclasses import dataclass, field

from pizarra.flow import lifecycle
from pizarra.flow.state import BuildState
from pizarra.tasks.record import TaskRecord
from schemas.outcomes import Change, Edited, Merged, Probed, Reviewed, Verified


@dataclass
class WorkRound:
    """`change` is all the work so far, from the base. `edits` are by actor."""

    number: int
    change: Change
    edits: list[tuple[str, Edited]] = field(default_factory=list)
    probed: Probed | None = None
    verified: Verified | None = None
    reviewed: Reviewed | None = None


def rounds(task: TaskRecord) -> list[WorkRound]:
    found: list[WorkRound] = []
    for state, entry in zip(lifecycle.states(task.trail.entries), task.trail.entries[1:], strict=False):
        if not isinstance(state, BuildState):
            break
        event = entry.event
        if isinstance(event, Merged):
            found.append(WorkRound(state.corrections, event.change))
        elif isinstance(event, Edited):
            if not found or found[-1].number != state.corrections:
                found.append(WorkRound(state.corrections, event.change))
            found[-1].change = event.change
            found[-1].edits.append((entry.actor, event))
        elif found and isinstance(event, Probed):
            found[-1].probed = event
        elif found and isinstance(event, Verified):
            found[-1].verified, found[-1].change = event, event.change
        elif found and isinstance(event, Reviewed):
            found[-1].reviewed = event
    return found
