"""Hands a model the tools of its role's row, and runs those that it calls."""

from dataclasses import dataclass
from functools import cache
from inspect import cleandoc
from typing import cast

import msgspec
from jsonschema import Draft202012Validator

from agents.model import pictures
from agents.runtime import file_faults
from agents.runtime.step import AnyStep, Step
from agents.runtime.tools import editing, reading, running
from agents.runtime.tools.base import ToolOutput, ToolUse
from blackboard import artifacts
from schemas.calls import Tool, ToolCall, ToolResult
from schemas.errors import Invalid
from schemas.validation import explain, snake_case
from schemas.work import BuildItem
from workspace.git.draft import Draft

TOOLS: dict[str, type[ToolUse]] = {
    snake_case(name): tool
    for module in (reading, editing, running)
    for name, tool in vars(module).items()
    if tool in ToolUse.__subclasses__()
}


def offered(step: AnyStep) -> tuple[Tool, ...]:
    writes = "edit_file" in step.tools
    return tuple(described(name, writes) for name in step.tools if TOOLS[name].is_available(step))


@dataclass(frozen=True)
class Toolbox:
    step: AnyStep
    draft: Draft

    def use(self, call: ToolCall) -> ToolResult:
        before = self.draft.tree()
        try:
            if call.name not in [tool.name for tool in offered(self.step)]:
                raise Invalid(f"refused: your role has no tool {call.name}")
            for error in Draft202012Validator(described(call.name).parameters).iter_errors(call.arguments):
                raise Invalid(explain(error))
            said = msgspec.convert(call.arguments, TOOLS[call.name], strict=False).run(self.step, self.draft)
        except (Invalid, msgspec.ValidationError) as error:
            return ToolResult(call.id, str(error), is_error=True)
        text = str(said) or "(nothing)"
        if warning := self._warning(before):
            text = f"{text.removeprefix('Done.')}\n{warning}".strip()
        if not isinstance(said, ToolOutput):
            return ToolResult(call.id, text, is_error=False)
        step = self.step
        images = tuple(artifacts.save_image(step.board, step.item.task_id, image) for image in said.images)
        if images and not step.sizes.sees_images:
            text, images = f"{text}\n{pictures.not_seen(images)}", ()
        return ToolResult(call.id, text, False, said.unsuccessful, images)

    def _warning(self, before: str) -> str:
        if self.draft.tree() == before:
            return ""
        # Only the steps of a build can write.
        return file_faults.warning(cast("Step[BuildItem]", self.step), before, self.draft.tree())


@cache
def described(name: str, writes: bool = False) -> Tool:
    (parameters,) = msgspec.json.schema(TOOLS[name])["$defs"].values()
    del parameters["title"]
    description = cleandoc(parameters.pop("description"))
    if writes:
        description += TOOLS[name].for_writers
    return Tool(name, description, parameters)
