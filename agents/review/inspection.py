"""One reviewer's pass over one part. The two reviewers differ only in their prompts and models."""

from functools import partial

from agents.model.structured import read_reply, reply_schema
from agents.review.context import ReviewContext
from agents.runtime.conversation import converse
from agents.runtime.step import Step
from schemas.calls import Prompt
from schemas.outcomes import Inspected
from schemas.replies import Verdict


def inspect(step: Step, prompt_name: str) -> Inspected:
    context = ReviewContext(step)

    def prompt() -> Prompt:
        schema = reply_schema(Verdict)
        if step.model.small:
            # Unbounded, the embedded model repeats itself until it is cut off.
            issues = schema["properties"]["issues"]
            issues["maxItems"] = 2
            issues["items"]["properties"]["description"]["maxLength"] = 300
        return context.prompt(prompt_name, schema)

    verdict = converse(step, prompt, partial(read_reply, Verdict), context.tools)
    saved = step.save(f"{prompt_name}-{step.item.work.part}.json", verdict)
    return Inspected(saved, len(verdict.issues), at_head=context.head_tree is not None)
