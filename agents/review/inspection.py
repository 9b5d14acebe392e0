"""One reviewer's pass over one part. The two reviewers differ only in their prompts and models."""

import dataclasses
from functools import partial

from msgspec.structs import replace

from agents.model.structured import read_reply, without
from agents.review.context import ReviewContext
from agents.review.reproduction import commands_run, reproducing
from agents.runtime.conversation import converse
from agents.runtime.step import Step
from agents.runtime.tools.toolbox import offered
from blackboard.calls import step_files
from schemas.calls import Prompt
from schemas.outcomes import Inspected
from schemas.replies import Verdict
from schemas.review import PanelVerdict
from schemas.work import PanelItem


def inspect(step: Step[PanelItem]) -> Inspected:
    context = ReviewContext(step)
    if context.head_tree is None:
        step = _without_commands(step)
        context = ReviewContext(step)
    verdict = converse(step, partial(_prompt, context), partial(read_reply, PanelVerdict), context.draft)
    ran = commands_run(step_files(step.board, step.item.task_id, step.item.step_name))
    issues = tuple(replace(issue, command=reproducing(issue, ran)) for issue in verdict.issues)
    saved = step.save(f"{step.item.role}-{step.item.work.part}.json", replace(verdict, issues=issues))
    return Inspected(saved, len(issues), at_head=context.head_tree is not None)


def _prompt(context: ReviewContext) -> Prompt:
    can_run = any(tool.name == "run_command" for tool in offered(context.step))
    if can_run:
        return context.prompt(PanelVerdict)
    return context.prompt(without(context.step.schema(Verdict), "criteria"))


def _without_commands(step: Step[PanelItem]) -> Step[PanelItem]:
    """A run of code that lacks the change would prove nothing about it. No sandbox means no command."""
    tests = replace(step.item.tests, sandbox="off")
    return dataclasses.replace(step, item=replace(step.item, tests=tests))
