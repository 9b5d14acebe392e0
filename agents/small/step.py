"""A step that is fitted to a small model, and the jobs that such a model does in a way of its own."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from agents.model.sizes import Sizes
from agents.model.structured import reply_schema, without
from agents.review.context import ReviewContext
from agents.roles import synthesis
from agents.runtime.step import Step
from agents.small import editors, planner
from agents.small.profiles import fitted, profile_of
from schemas.base import Message
from schemas.calls import Prompt
from schemas.outcomes import Outcome, Synthesized
from schemas.replies import Synthesis
from schemas.roles import Job
from schemas.work import EditItem, ModelItem, PanelItem, PlanItem

_PROMPTS = Path(__file__).with_name("prompts")
# The builder mends a small file more often by writing it out than by editing it, but a large one would take
# it many minutes.
_REWRITTEN_BYTES = 2_000


class SmallStep(Step[ModelItem]):
    @property
    def tools(self) -> tuple[str, ...]:
        item = self.item
        if not (isinstance(item, EditItem) and item.role == "builder"):
            return ()
        files = self.store.files(item.baselined.tree)
        size = sum(files[path].size for path in item.planned.files_to_modify if path in files)
        if size <= _REWRITTEN_BYTES:
            return ()
        return tuple(name for name in super().tools if name in profile_of(self).builder_tools)

    @property
    def sizes(self) -> Sizes:
        return profile_of(self).sizes

    @property
    def prompt_file(self) -> Path:
        if name := profile_of(self).prompts.get(self.item.role):
            return _PROMPTS / f"{name}.j2"
        return super().prompt_file

    def schema(self, reply: type[Message]) -> dict[str, Any]:
        schema = reply_schema(reply, profile_of(self).reply_bounds.get(self.item.role, {}))
        return without(schema, "demo")  # It has no way to try a command.


def small_step(step: Step[Any]) -> SmallStep:
    item = replace(step.item, model=fitted(step.item.model, step.item.role))
    if isinstance(item, PlanItem):
        item = replace(item, may_divide=False)
    return SmallStep(step.board, item, step.wanted, step.connect)


def _synthesize(step: Step[PanelItem]) -> Synthesized:
    if profile_of(step).is_embedded:
        return synthesis.synthesize(step, _prompt_without_sources)
    return synthesis.synthesize(step)


def _prompt_without_sources(context: ReviewContext, rows: list[str], unseen: int) -> Prompt:
    schema = context.step.schema(Synthesis)
    issues = schema["properties"]["issues"]
    issues["maxItems"] = len(rows)
    del issues["items"]["properties"]["sources"]
    issues["items"]["required"].remove("sources")
    return context.prompt(schema, findings=rows, unseen=unseen, with_sources=False)


SMALL_JOBS: dict[Job, Callable[[Step[Any]], Outcome]] = {
    "plan": planner.plan,
    "write_tests": editors.write_tests,
    "pin": editors.pin,
    "build": editors.build,
    "synthesize": _synthesize,
}
