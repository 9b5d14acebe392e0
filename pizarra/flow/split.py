"""The flow of a split: each part is a task, and they run one after another."""

from dataclasses import fields, replace

from pizarra.flow.state import ChangeState, SplitState, State
from pizarra.flow.steps import Conclude, Follow
from schemas.trail import PartEnded, Split


def begun(state: ChangeState, event: Split) -> SplitState:
    shared = {field.name: getattr(state, field.name) for field in fields(State)}
    split = SplitState(**shared, reflected=state.reflected, parts=state.parts, children=event.parts)
    return _on_to_next_part(split)


def after(state: SplitState, event: PartEnded) -> SplitState:
    state = replace(state, ended=(*state.ended, event), budget_usd=state.budget_usd + event.raised_usd)
    return _on_to_next_part(state)


def _on_to_next_part(state: SplitState) -> SplitState:
    if left := state.children[len(state.ended) :]:
        return replace(state, next=Follow(left))
    return replace(state, next=Conclude())
